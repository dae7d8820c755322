// Loads a beambake result folder into three.js. It needs nothing but three.js; docs/engines.md shows its use.
import { LinearFilter, Mesh, SRGBColorSpace, TextureLoader } from "three";
import { EXRLoader } from "three/addons/loaders/EXRLoader.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

/**
 * @import { InstancedMesh, Light, Material, MeshStandardMaterial, Object3D, Texture } from "three"
 * @import { GLTF } from "three/addons/loaders/GLTFLoader.js"
 */

/**
 * What this module reads of manifest.json.
 * @typedef {{layer: string, format: string, file: string, intensity: number, sha256: string}} PageImage
 * @typedef {{width: number, height: number, images: PageImage[]}} PageEntry
 * @typedef {{node: number, instance?: number, primitive: number, page: number, texcoord: number,
 *            scale: [number, number], offset: [number, number]}} Surface
 * @typedef {{format: number, settings: {texel_size: number}, pages: PageEntry[], surfaces: Surface[],
 *            lights: {node: number}[]}} Manifest
 */

/**
 * @typedef {object} Page
 * @property {Texture} texture Its last row is at v = 0, as three.js's loaders leave it.
 * @property {number} intensity Lux = texel × intensity.
 * @property {string} sha256 Of its file.
 */

/**
 * @typedef {object} Bake
 * @property {GLTF} gltf Add `gltf.scene` to your own.
 * @property {Manifest} manifest
 * @property {Page[]} pages
 * @property {Map<Mesh, Surface>} surfaces The meshes that a page lights.
 * @property {Light[]} lights Those that were baked. They are on no layer; `layers.set(0)` switches one on.
 * @property {Map<number, Object3D[]>} lightNodes By number, the object of each one's node, and then its parts.
 */

const MANIFEST_FORMAT = 1;
const LAST_CHANNEL = 3; // three.js has four sets of texture coordinates

/**
 * @param {string | URL} folder Holds manifest.json. It may be relative to the document.
 * @param {object} [options]
 * @param {"exr" | "png"} [options.format] Which images to read: "exr" unless given.
 * @param {GLTFLoader} [options.gltfLoader] Your own, if the scene's textures need a decoder.
 * @returns {Promise<Bake>}
 */
export async function loadBake(folder, { format = "exr", gltfLoader = new GLTFLoader() } = {}) {
    const base = withSlash(folder);
    const manifest = await loadManifest(`${base}manifest.json`);
    const images = manifest.pages.map((page) => findImage(page, format));
    const [gltf, pages] = await Promise.all([
        gltfLoader.loadAsync(`${base}scene.glb`),
        Promise.all(images.map((image) => loadPage(base, image))),
    ]);

    const parts = await partsOfNodes(gltf);
    const primitives = parts.map((own) => /** @type {Mesh[]} */ (own.filter((part) => "geometry" in part)));
    const surfaces = new Map(manifest.surfaces.map((s) => [meshOf(primitives[s.node][s.primitive], s), s]));
    for (const mesh of new Set([...primitives.flat(), ...surfaces.keys()])) {
        const surface = surfaces.get(mesh);
        const material = /** @type {MeshStandardMaterial} */ (mesh.material);
        if (!material.isMeshStandardMaterial) continue; // unlit, or points or lines
        if (surface) mesh.material = withLightMap(material, pages[surface.page], surface);
        else if (mesh.geometry.hasAttribute("_irradiance")) mesh.material = withVertexLight(material);
    }

    const baked = manifest.lights.flatMap(({ node }) => parts[node]);
    const lights = /** @type {Light[]} */ (baked.filter((part) => "isLight" in part));
    for (const light of lights) light.layers.disableAll(); // `visible = false` would hide its children too
    const lightNodes = new Map(manifest.lights.map(({ node }) => [node, parts[node] ?? []]));
    return { gltf, manifest, pages, surfaces, lights, lightNodes };
}

/**
 * Gives a bake the light of another with the same atlas, as after an edit. Only pages that differ are fetched.
 * @param {Bake} bake @param {string | URL} folder
 * @param {object} [options]
 * @param {"exr" | "png"} [options.format] As the bake was loaded with.
 * @param {Material[]} [options.materials] All that have its light maps, if you have made more.
 */
export async function relight(bake, folder, { format = "exr", materials = materialsOf(bake) } = {}) {
    const base = withSlash(folder);
    const manifest = await loadManifest(`${base}manifest.json`);
    const images = manifest.pages.map((page) => findImage(page, format));
    const fresh = await Promise.all(
        images.map((image, i) => (image.sha256 === bake.pages[i].sha256 ? null : loadPage(base, image))),
    );
    const changed = new Map();
    fresh.forEach((page, i) => {
        if (!page) return;
        const { texture } = bake.pages[i];
        texture.image = page.texture.image; // and so of all its clones
        bake.pages[i] = { ...page, texture };
        changed.set(texture.source, page.intensity);
    });
    for (const material of /** @type {MeshStandardMaterial[]} */ (materials)) {
        if (!material.lightMap || !changed.has(material.lightMap.source)) continue;
        material.lightMapIntensity = changed.get(material.lightMap.source);
        material.lightMap.needsUpdate = true;
    }
    bake.manifest = manifest;
}

/** @param {Bake} bake */
const materialsOf = (bake) => [...bake.surfaces.keys()].flatMap((mesh) => mesh.material);

/** @param {string | URL} folder */
const withSlash = (folder) => String(folder).replace(/([^/])$/, "$1/");

/** @param {string} url @returns {Promise<Manifest>} */
async function loadManifest(url) {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`cannot load ${url}: status ${response.status}`);
    const manifest = await response.json();
    if (manifest.format === MANIFEST_FORMAT) return manifest;
    throw new Error(`${url} has format ${manifest.format}, and this loader reads ${MANIFEST_FORMAT}`);
}

/** @param {PageEntry} page @param {string} format */
function findImage(page, format) {
    const image = page.images.find((each) => each.layer === "irradiance" && each.format === format);
    if (!image) throw new Error(`the result has no ${format} pages: name ${format} in the "formats" setting`);
    return image;
}

/** @param {string} base @param {PageImage} image @returns {Promise<Page>} */
async function loadPage(base, { format, file, intensity, sha256 }) {
    const texture = await (format === "exr" ? new EXRLoader() : new TextureLoader()).loadAsync(base + file);
    if (format === "png") texture.colorSpace = SRGBColorSpace;
    texture.generateMipmaps = false; // they would mix neighbouring charts
    texture.minFilter = texture.magFilter = LinearFilter;
    return { texture, intensity, sha256 };
}

/**
 * By node number, the objects that stand for that node's own primitives, light and camera, in glTF's order.
 * GLTFLoader makes a node either one of those or a group above them, and hangs child nodes beside them.
 * @param {GLTF} gltf
 * @returns {Promise<Object3D[][]>}
 */
async function partsOfNodes({ parser, scene }) {
    /** @type {Object3D[]} */
    const nodes = await parser.getDependencies("node");

    // Where scenes share a node, GLTFLoader may have given the baked scene a copy.
    scene.clear();
    for (const root of parser.json.scenes[parser.json.scene ?? 0].nodes) scene.add(nodes[root]);

    const all = new Set(nodes);
    /** @type {(object: Object3D) => Object3D[]} */
    const own = (object) => [object, ...object.children.filter((child) => !all.has(child)).flatMap(own)];
    return nodes.map(own);
}

/**
 * An InstancedMesh has one light map for all its instances, so it goes on no layer, and each becomes its child.
 * @param {Mesh} primitive @param {Surface} surface
 */
function meshOf(primitive, { instance }) {
    if (instance === undefined) return primitive;
    const mesh = new Mesh(primitive.geometry, primitive.material);
    /** @type {InstancedMesh} */ (primitive).getMatrixAt(instance, mesh.matrix);
    mesh.matrixAutoUpdate = false;
    primitive.layers.disableAll();
    primitive.add(mesh);
    return mesh;
}

/**
 * Clones of a texture share one image on the GPU, so each surface can have its own scale and offset while
 * meshes stay shared. three.js takes a light map to be irradiance, and divides by π itself.
 * @param {MeshStandardMaterial} original @param {Page} page @param {Surface} surface
 */
function withLightMap(original, page, { node, texcoord, scale, offset }) {
    if (texcoord > LAST_CHANNEL)
        throw new Error(`node ${node} needs TEXCOORD_${texcoord}, which three.js lacks`);
    const material = original.clone();
    material.lightMapIntensity = page.intensity;
    material.lightMap = page.texture.clone();
    material.lightMap.channel = texcoord;
    material.lightMap.repeat.set(scale[0], -scale[1]); // both image loaders turn the rows over
    material.lightMap.offset.set(offset[0], 1 - offset[1]);
    return material;
}

/** @param {Material} original */
function withVertexLight(original) {
    const material = original.clone();
    material.onBeforeCompile = addVertexLight;
    return material;
}

/** Adds the attribute where a light map's texel would be added. @type {Material["onBeforeCompile"]} */
function addVertexLight(shader) {
    shader.vertexShader =
        `attribute vec3 _irradiance;\nvarying vec3 vBakedLux;\n${shader.vertexShader}`.replace(
            "#include <begin_vertex>",
            "$&\nvBakedLux = _irradiance;",
        );
    shader.fragmentShader = `varying vec3 vBakedLux;\n${shader.fragmentShader}`.replace(
        "#include <lights_fragment_maps>",
        "$&\nirradiance += vBakedLux;",
    );
}

// Loads a beambake result folder into three.js. It needs nothing but three.js; docs/engines.md shows its use.
import { Color, LinearFilter, Mesh, SRGBColorSpace, TextureLoader } from "three";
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
 * @typedef {"moving" | "hidden" | "backdrop" | "outline" | "lod"} Role
 * @typedef {{format: number, settings: {texel_size: number}, pages: PageEntry[], surfaces: Surface[],
 *            lights: {node: number}[], roles?: {node: number, primitives?: number[], role: Role}[]}} Manifest
 */

/**
 * What it reads of scene.glb's JSON.
 * @typedef {{mesh?: number,
 *            extensions?: {MSFT_lod?: {ids?: number[]}, KHR_node_visibility?: {visible?: boolean}}}} NodeEntry
 * @typedef {{nodes: NodeEntry[], meshes: {primitives: {attributes: object, indices?: number}[]}[],
 *            accessors: {count: number, min?: number[], max?: number[], extras?: {checksum?: number}}[]}} SceneJson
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
 * @property {Map<Mesh, Role>} roles The meshes that are not static.
 * @property {Map<Object3D, Object3D[]>} levels For each node with MSFT_lod, its coarser levels. They are lit,
 *     but in no scene.
 * @property {Light[]} lights Those that were baked. They are on no layer; `layers.set(0)` switches one on.
 * @property {Map<number, Object3D[]>} lightNodes By number, the object of each one's node, and then its parts.
 */

const MANIFEST_FORMAT = 1;
const LAST_CHANNEL = 3; // three.js has four sets of texture coordinates
const GLB_JSON_SIZE_AT = 12;
const GLB_JSON_AT = 20;

/** What `relight` throws, having changed nothing, when the new pages do not fit the loaded scene. */
export class AtlasChanged extends Error {
    name = "AtlasChanged";
}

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

    /** @type {Object3D[]} */
    const nodes = await gltf.parser.getDependencies("node");
    const parts = partsOfNodes(gltf, nodes);
    const primitives = parts.map((own) => /** @type {Mesh[]} */ (own.filter((part) => "geometry" in part)));
    const surfaces = new Map(manifest.surfaces.map((s) => [meshOf(primitives[s.node][s.primitive], s), s]));
    const roles = rolesOf(manifest, primitives, surfaces);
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
    hideInvisible(gltf.parser.json, nodes);
    const levels = levelsOf(gltf.parser.json, nodes);
    return { gltf, manifest, pages, surfaces, roles, levels, lights, lightNodes };
}

/**
 * Gives a bake the light of another with the same atlas, as after an edit. Only pages that differ are fetched.
 * @throws {AtlasChanged} If it has another atlas, as it may after a lamp has moved. Load it with `loadBake`.
 * @param {Bake} bake @param {string | URL} folder
 * @param {object} [options]
 * @param {"exr" | "png"} [options.format] As the bake was loaded with.
 * @param {Material[]} [options.materials] All that have its light maps, if you have made more.
 */
export async function relight(bake, folder, { format = "exr", materials = materialsOf(bake) } = {}) {
    const base = withSlash(folder);
    const manifest = await loadManifest(`${base}manifest.json`);
    if (
        layoutOf(manifest) !== layoutOf(bake.manifest) ||
        geometryOf(await loadSceneJson(`${base}scene.glb`)) !== geometryOf(bake.gltf.parser.json)
    )
        throw new AtlasChanged(`${base} has another atlas or other meshes: load it afresh with loadBake`);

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

/** @param {Manifest} manifest */
const layoutOf = ({ pages, surfaces }) => JSON.stringify([pages.map((p) => [p.width, p.height]), surfaces]);

/** Charts can move while the manifest's surfaces stay the same. @param {SceneJson} json */
function geometryOf({ nodes, meshes, accessors }) {
    return JSON.stringify([
        nodes.flatMap((node) => node.mesh ?? []),
        meshes.map((mesh) => mesh.primitives.map((p) => [p.attributes, p.indices])),
        accessors.map((a) => [a.count, a.min, a.max, a.extras?.checksum]),
    ]);
}

/** @param {Bake} bake */
const materialsOf = (bake) => [...bake.surfaces.keys()].flatMap((mesh) => mesh.material);

/** @param {string | URL} folder */
const withSlash = (folder) => String(folder).replace(/([^/])$/, "$1/");

/** @param {string} url */
async function request(url) {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`cannot load ${url}: status ${response.status}`);
    return response;
}

/** Stops the download where the GLB's JSON ends. @param {string} url @returns {Promise<SceneJson>} */
async function loadSceneJson(url) {
    const reader = (await request(url)).body?.getReader();
    /** @type {BlobPart[]} */
    const chunks = [];
    let size = 0;
    /** @param {number} from @param {number} to */
    const read = async (from, to) => {
        while (size < to) {
            const chunk = (await reader?.read())?.value;
            if (!chunk) throw new Error(`${url} ends early`);
            chunks.push(chunk);
            size += chunk.length;
        }
        return new Blob(chunks).slice(from, to);
    };
    const header = new DataView(await (await read(0, GLB_JSON_AT)).arrayBuffer());
    const json = await read(GLB_JSON_AT, GLB_JSON_AT + header.getUint32(GLB_JSON_SIZE_AT, true));
    await reader?.cancel();
    return JSON.parse(await json.text());
}

/** @param {string} url @returns {Promise<Manifest>} */
async function loadManifest(url) {
    const manifest = await (await request(url)).json();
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
 * @param {GLTF} gltf @param {Object3D[]} nodes
 * @returns {Object3D[][]}
 */
function partsOfNodes({ parser, scene }, nodes) {
    // Where scenes share a node, GLTFLoader may have given the baked scene a copy.
    scene.clear();
    for (const root of parser.json.scenes[parser.json.scene ?? 0].nodes) scene.add(nodes[root]);

    const all = new Set(nodes);
    /** @type {(object: Object3D) => Object3D[]} */
    const own = (object) => [object, ...object.children.filter((child) => !all.has(child)).flatMap(own)];
    return nodes.map(own);
}

/**
 * @param {Manifest} manifest @param {Mesh[][]} primitives By node. @param {Map<Mesh, Surface>} surfaces
 * @returns {Map<Mesh, Role>}
 */
function rolesOf(manifest, primitives, surfaces) {
    const roles = new Map();
    for (const { node, primitives: numbers, role } of manifest.roles ?? [])
        for (const mesh of numbers?.map((i) => primitives[node][i]) ?? primitives[node]) roles.set(mesh, role);
    for (const [mesh, { instance }] of surfaces)
        if (instance !== undefined && roles.has(mesh.parent)) roles.set(mesh, roles.get(mesh.parent));
    return roles;
}

/** @param {SceneJson} json @param {Object3D[]} nodes */
function levelsOf(json, nodes) {
    /** @type {Map<Object3D, Object3D[]>} */
    const levels = new Map();
    json.nodes.forEach(({ extensions }, i) => {
        const coarser = extensions?.MSFT_lod?.ids?.map((id) => nodes[id]);
        if (coarser) levels.set(nodes[i], coarser);
    });
    return levels;
}

/** The bake leaves out what KHR_node_visibility hides. @param {SceneJson} json @param {Object3D[]} nodes */
function hideInvisible(json, nodes) {
    json.nodes.forEach(({ extensions }, i) => {
        if (extensions?.KHR_node_visibility?.visible === false) nodes[i].visible = false;
    });
}

/**
 * An InstancedMesh has one light map for all its instances, so it goes on no layer, and each becomes its child.
 * @param {Mesh} primitive @param {Surface} surface
 */
function meshOf(primitive, { instance }) {
    if (instance === undefined) return primitive;
    const all = /** @type {InstancedMesh} */ (primitive);
    const mesh = new Mesh(all.geometry, /** @type {MeshStandardMaterial} */ (all.material));
    all.getMatrixAt(instance, mesh.matrix);
    mesh.matrixAutoUpdate = false;
    if (all.instanceColor) {
        mesh.material = mesh.material.clone();
        mesh.material.color.multiply(new Color().fromBufferAttribute(all.instanceColor, instance));
    }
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

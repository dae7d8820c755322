// Loads a beambake result into three.js. It needs nothing but three.js; docs/engines.md shows its use.
// The files named lightmaps-*.js are imported only for layers, mixed lights, probes, lit.glb, rgbm and ktx2. So that
// this one works alone, it reads a folder's manifest itself, as lightmaps-result.js does for the other engines.
import {
    BufferAttribute,
    BufferGeometry,
    Color,
    LinearFilter,
    Matrix4,
    Mesh,
    SRGBColorSpace,
    TextureLoader,
} from "three";
import { EXRLoader } from "three/addons/loaders/EXRLoader.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

/**
 * @import { InstancedMesh, IUniform, Light, Material, MeshStandardMaterial, Object3D, Texture } from "three"
 * @import { WebGLRenderer } from "three"
 * @import { GLTF, GLTFParser } from "three/addons/loaders/GLTFLoader.js"
 * @import { KTX2Loader } from "three/addons/loaders/KTX2Loader.js"
 * @import { LightGroup } from "./lightmaps-groups.js"
 * @import { Layers } from "./lightmaps-layers.js"
 * @import { PageEntry, PageImage, Result } from "./lightmaps-result.js"
 */

/**
 * @typedef {import("./lightmaps-result.js").Manifest} Manifest
 * @typedef {import("./lightmaps-result.js").Role} Role
 * @typedef {import("./lightmaps-result.js").Surface} Surface
 * @typedef {"exr" | "png" | "rgbm" | "ktx2"} Format
 */

/**
 * @typedef {object} Options
 * @property {Format} [format] Which images of a folder to read: "exr" unless given.
 * @property {GLTFLoader} [gltfLoader] Your own, with decoders of your own.
 * @property {WebGLRenderer} [renderer] Lets the scene's KTX2 textures stay compressed on its GPU.
 * @property {boolean} [shareMaterials] Gives surfaces one material where they can have it, in place of one each.
 */

/**
 * What this module reads of scene.glb's JSON.
 * @typedef {{mesh?: number, matrix?: number[], translation?: number[], rotation?: number[], scale?: number[],
 *            children?: number[],
 *            extensions?: Record<string, {ids?: number[], visible?: boolean, light?: number}>}} NodeEntry
 * @typedef {{count: number, bufferView: number, byteOffset?: number, min?: number[], max?: number[],
 *            extras?: {checksum?: number}}} AccessorEntry
 * @typedef {{nodes: NodeEntry[], meshes: {primitives: {attributes: Record<string, number>, indices?: number}[]}[],
 *            accessors: AccessorEntry[], bufferViews: {byteOffset?: number}[],
 *            extensions?: Record<string, {lights: object[]}>}} SceneJson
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
 * @property {SceneJson} json That of scene.glb. After `relight` it is the rebake's, with the lights as edited.
 * @property {Page[]} pages
 * @property {Map<Mesh, Surface>} surfaces The meshes that a page lights.
 * @property {Map<Mesh, Role>} roles The meshes that are not static.
 * @property {Map<Object3D, Object3D[]>} levels For each node with MSFT_lod, its coarser levels. They are lit,
 *     but in no scene.
 * @property {Light[]} lights Those that were baked. They are on no layer; `layers.set(0)` switches one on.
 * @property {Light[]} liveLights Those whose direct light is left to three.js.
 * @property {Map<number, Object3D[]>} lightNodes For both kinds, by number: the node's object, then its parts.
 * @property {Map<string, LightGroup>} groups By name. It is empty unless some group has one.
 * @property {Layers["mixedTexel"]} [mixedTexel] With groups, a value of a page's image as they shine now.
 * @property {ProbeLight} [probes] If the result has any.
 * @property {() => void} dispose Frees the pages and layers on the GPU.
 */

/**
 * @typedef {object} ProbeLight
 * @property {(object: Object3D) => void} light Lights its meshes from now on, each with a clone of its material.
 * @property {Layers["sample"]} sample The lux at a place in the world, for a normal.
 * @property {Layers["listProbes"]} list Every probe's place and light, to draw them or to hand them on.
 */

/**
 * Code that a material's shaders gain. `fragment` runs before three.js's lights, and may set `vec3 bakedLux`,
 * `vec4 bakedMask` and `float bakedAo`.
 * @typedef {object} Shading
 * @property {string} [vertexHead] Declarations for `vertex`.
 * @property {string} [vertex]
 * @property {string} [fragmentHead] Declarations for `fragment`.
 * @property {string} [fragment]
 * @property {Record<string, IUniform>} [uniforms]
 * @property {Material["onBeforeCompile"]} [onBeforeCompile]
 * @property {Material["onBeforeRender"]} [onBeforeRender]
 * @property {() => void} [onDispose]
 */

const MANIFEST_FORMAT = 1;
const LAST_CHANNEL = 3; // three.js declares four sets of texture coordinates
const MOST_COPIED_VERTICES = 2 ** 18; // 2 MB of coordinates, for all the surfaces of one geometry
const SPECULAR_GLOSSINESS = "KHR_materials_pbrSpecularGlossiness";
const DIELECTRIC_REFLECTANCE = 0.04;
const GLB_JSON_SIZE_AT = 12;
const GLB_JSON_AT = 20;
const GLB_CHUNK_HEADER = 8;
const VERTEX_LIGHT = /^_(IRRADIANCE(_\d+)?|SHADOWMASK)$/;

/** What `relight` needs of a bake. @type {WeakMap<Bake, {primitives: Mesh[][], layers?: Layers}>} */
const internals = new WeakMap();

/** The hooks that each lit material had before. @type {WeakMap<Material, ReturnType<typeof hooksOf>>} */
const ownHooks = new WeakMap();

/**
 * Imports the other files. Bundlers take the name for a pattern, so they include these if they are there, and do not
 * fail if not. Some follow no pattern under node_modules, so the npm package puts plain imports here.
 * @type {{layers: () => Promise<typeof import("./lightmaps-layers.js")>,
 *         formats: () => Promise<typeof import("./lightmaps-formats.js")>}}
 */
export const importers = { layers: () => importPart("layers"), formats: () => importPart("formats") };

/** What `relight` throws, having changed nothing, when the new pages do not fit the loaded scene. */
export class AtlasChanged extends Error {
    name = "AtlasChanged";
}

/**
 * @param {string | URL} place A result's folder, or its lit.glb. It may be relative to the document.
 * @param {Options} [options]
 * @returns {Promise<Bake>}
 */
export async function loadBake(place, { format = "exr", gltfLoader, renderer, shareMaterials = false } = {}) {
    const isLit = /\.glb($|[?#])/i.test(String(place));
    const base = withSlash(place);
    const result = await (isLit ? (await importers.formats()).openLit(String(place)) : openFolder(base, format));
    const { manifest } = result;
    const images = manifest.pages.map((page) => findImage(page, result.format));
    const withoutLayers = (/** @type {Error} */ error) =>
        void console.warn(`Only the irradiance is shown. ${error.message}`);
    const [gltf, pages, layersModule] = await Promise.all([
        loadScene(result, base, gltfLoader, renderer),
        Promise.all(images.map((image) => loadPage(result, base, image))),
        hasLayers(manifest) ? importers.layers().catch(withoutLayers) : undefined,
    ]);

    /** @type {SceneJson} */
    const json = gltf.parser.json;
    /** @type {Object3D[]} */
    const nodes = await gltf.parser.getDependencies("node");
    const parts = partsOfNodes(gltf, nodes);
    const primitives = parts.map((own) => /** @type {Mesh[]} */ (own.filter((part) => "geometry" in part)));
    const surfaces = new Map(manifest.surfaces.map((s) => [meshOf(primitives[s.node][s.primitive], s), s]));
    const roles = rolesOf(manifest, primitives, surfaces);
    const levels = levelsOf(json, nodes);
    hideInvisible(json, nodes);

    const layers = await layersModule?.Layers.create(manifest, gltf.scene, json, nodes, parts);
    (await layers?.fetch(result, json, images))?.();
    const probes = manifest.probes && layers && probeLightOf(layers);
    const rest = restOf(gltf.scene, levels);
    const placeOf = shareMaterials ? placer(surfaces) : ownPlace;
    /** @type {Map<string, Material>} */
    const made = new Map();
    for (const mesh of new Set([...primitives.flat(), ...surfaces.keys()])) {
        const surface = surfaces.get(mesh);
        const material = /** @type {MeshStandardMaterial} */ (mesh.material);
        if (!material.isMeshStandardMaterial) continue; // unlit, or points or lines
        if (surface && probes && roles.get(mesh) === "moving") {
            surfaces.delete(mesh);
            mesh.material = shaded(material, layers.shadeFromProbes(mesh));
        } else if (surface) {
            const at = placeOf(mesh, surface);
            const traits = [material.uuid, at, layers?.traitsOf(mesh, at.page, rest(mesh))];
            const key = shareMaterials ? JSON.stringify(traits) : mesh.uuid;
            const shared = made.get(key);
            if (shared) {
                mesh.material = shared;
                continue;
            }
            const lit = shaded(material, [
                fromPage(at.texcoord),
                ...(layers?.shadeFromPage(at.page, rest(mesh)) ?? []),
            ]);
            made.set(key, (mesh.material = Object.assign(lit, lightMapOf(pages[at.page], at))));
        } else if (mesh.geometry.hasAttribute("_irradiance")) {
            mesh.material = shaded(material, [FROM_VERTICES, ...(layers?.shadeFromVertices(mesh) ?? [])]);
        } else if (layers?.groups.size) {
            mesh.material = material.clone(); // it takes no light, but may glow
        }
        layers?.groupGlow(mesh);
    }

    const lightsOf = (/** @type {{node: number}[]} */ entries) =>
        /** @type {Light[]} */ (entries.flatMap(({ node }) => parts[node]).filter((part) => "isLight" in part));
    const live = manifest.live_lights ?? [];
    const lights = lightsOf(manifest.lights);
    for (const light of lights) light.layers.disableAll(); // `visible = false` would hide its children too
    const lightNodes = new Map([...manifest.lights, ...live].map(({ node }) => [node, parts[node] ?? []]));

    /** @type {Bake} */
    const bake = {
        gltf,
        manifest,
        json,
        pages,
        surfaces,
        roles,
        levels,
        lights,
        lightNodes,
        probes,
        liveLights: layers?.liveLights ?? lightsOf(live),
        groups: layers?.groups ?? new Map(),
        mixedTexel: layers?.groups.size ? (...place) => layers.mixedTexel(...place) : undefined,
        dispose() {
            for (const material of materialsOf(bake)) material.lightMap?.dispose();
            layers?.dispose();
        },
    };
    internals.set(bake, { primitives, layers });
    return bake;
}

/**
 * Gives a bake the light of another with the same atlas, as after an edit. Only images that differ are fetched.
 * @throws {AtlasChanged} If it has another atlas, as it may after a lamp has moved, or other layers, groups or
 *     mixed lights. Load it with `loadBake`.
 * @param {Bake} bake @param {string | URL} folder
 * @param {object} [options]
 * @param {Format} [options.format] As the bake was loaded with.
 * @param {Iterable<Material>} [options.materials] All that have its light maps, if you have made more.
 */
export async function relight(bake, folder, { format = "exr", materials = materialsOf(bake) } = {}) {
    const base = withSlash(folder);
    const result = await openFolder(base, format);
    const { manifest } = result;
    const { primitives = [], layers } = internals.get(bake) ?? {};
    const hasVertexLight = primitives.flat().some((mesh) => mesh.geometry.hasAttribute("_irradiance"));
    const { json, binary } = await loadSceneFile(`${base}scene.glb`, hasVertexLight);
    if (layoutOf(manifest) !== layoutOf(bake.manifest) || geometryOf(json) !== geometryOf(bake.gltf.parser.json))
        throw new AtlasChanged(`${base} has another atlas, other meshes or other layers: load it with loadBake`);

    const images = manifest.pages.map((page) => findImage(page, format));
    const [applyLayers, ...fresh] = await Promise.all([
        layers?.fetch(result, json, images),
        ...images.map((image, i) => (image.sha256 === bake.pages[i].sha256 ? null : loadPage(result, base, image))),
    ]);
    const changed = new Map();
    images.forEach(({ intensity, sha256 }, i) => {
        const { texture } = bake.pages[i];
        if (fresh[i]) texture.image = fresh[i].texture.image; // and so of all its clones
        if (fresh[i] || intensity !== bake.pages[i].intensity) changed.set(texture.source, intensity);
        bake.pages[i] = { texture, intensity, sha256 };
    });
    for (const material of /** @type {Iterable<MeshStandardMaterial>} */ (materials)) {
        if (!material.lightMap || !changed.has(material.lightMap.source)) continue;
        material.lightMapIntensity = changed.get(material.lightMap.source);
        material.lightMap.needsUpdate = true;
    }
    if (binary) copyVertexLight(json, binary, primitives);
    applyLayers?.();
    Object.assign(bake, { manifest, json });
}

/**
 * One group's light on a page, for an editor to paint on. Nothing if the bake has no such group.
 * @param {Bake} bake @param {number} page @param {string} group
 */
export function groupLayerOf(bake, page, group) {
    return internals.get(bake)?.layers?.groupLayer(page, group);
}

/**
 * Gives a material of your own the light of one that the loader made. `Material.clone` keeps only the page.
 * @template {Material} T @param {Material} lit @param {T} material
 */
export function copyLight(lit, material) {
    const { lightMap, lightMapIntensity } = /** @type {MeshStandardMaterial} */ (lit);
    return Object.assign(material, { lightMap, lightMapIntensity }, hooksOf(lit));
}

/** @param {Manifest} manifest */
function hasLayers({ pages, groups, live_lights, probes }) {
    const inPages = pages.some((page) => page.images.some((image) => image.layer !== "irradiance"));
    return Boolean(inPages || groups?.length || live_lights?.length || probes);
}

/** @param {string} part */
async function importPart(part) {
    try {
        return await import(`./lightmaps-${part}.js`);
    } catch (cause) {
        throw new Error(`Put all of lightmaps-*.js beside lightmaps.js. ${cause}`, { cause });
    }
}

/** What the materials were made for. @param {Manifest} manifest */
function layoutOf({ pages, surfaces, groups = [], live_lights = [], probes }) {
    const layersOf = (/** @type {PageEntry} */ { images }) => [...new Set(images.map((image) => image.layer))];
    const sizes = pages.map((page) => [page.width, page.height, layersOf(page)]);
    return JSON.stringify([sizes, surfaces, groups, live_lights, !probes]);
}

/** Charts can move while the manifest's surfaces stay the same. @param {SceneJson} json */
function geometryOf({ nodes, meshes, accessors }) {
    return JSON.stringify([
        nodes.flatMap((node) => node.mesh ?? []),
        meshes.map((mesh) => mesh.primitives.map((p) => [p.attributes, p.indices])),
        accessors.map((a) => [a.count, a.min, a.max, a.extras?.checksum]),
    ]);
}

/** @param {SceneJson} json @param {ArrayBuffer} binary @param {Mesh[][]} primitives By node. */
function copyVertexLight({ nodes, meshes, accessors, bufferViews }, binary, primitives) {
    nodes.forEach(({ mesh = -1 }, node) => {
        meshes[mesh]?.primitives.forEach(({ attributes }, i) => {
            for (const name of Object.keys(attributes).filter((each) => VERTEX_LIGHT.test(each))) {
                const { bufferView, byteOffset = 0 } = accessors[attributes[name]];
                const start = (bufferViews[bufferView].byteOffset ?? 0) + byteOffset;
                const attribute = primitives[node][i].geometry.getAttribute(name.toLowerCase());
                attribute.array.set(new Float32Array(binary, start, attribute.array.length));
                attribute.needsUpdate = true;
            }
        });
    });
}

/** @param {Bake} bake */
const materialsOf = ({ surfaces }) =>
    /** @type {MeshStandardMaterial[]} */ ([...surfaces.keys()].flatMap((mesh) => mesh.material));

/** @param {string | URL} folder */
const withSlash = (folder) => String(folder).replace(/([^/])$/, "$1/");

/** @param {string} url */
async function request(url) {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`cannot load ${url}: status ${response.status}`);
    return response;
}

/**
 * Without `wantsBinary` it stops the download where the GLB's JSON ends.
 * @param {string} url @param {boolean} wantsBinary @returns {Promise<{json: SceneJson, binary?: ArrayBuffer}>}
 */
async function loadSceneFile(url, wantsBinary) {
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
    const wordAt = async (/** @type {number} */ at) =>
        new DataView(await (await read(at, at + 4)).arrayBuffer()).getUint32(0, true);
    const jsonEnd = GLB_JSON_AT + (await wordAt(GLB_JSON_SIZE_AT));
    const json = JSON.parse(await (await read(GLB_JSON_AT, jsonEnd)).text());
    const binaryAt = jsonEnd + GLB_CHUNK_HEADER;
    const binary = wantsBinary ? await read(binaryAt, binaryAt + (await wordAt(jsonEnd))) : undefined;
    await reader?.cancel();
    return { json, binary: await binary?.arrayBuffer() };
}

/** @param {string} base @param {string} format @returns {Promise<Result>} */
async function openFolder(base, format) {
    const url = `${base}manifest.json`;
    const manifest = await (await request(url)).json();
    const read = async (/** @type {string} */ file) => new Uint8Array(await (await request(base + file)).arrayBuffer());
    if (manifest.format === MANIFEST_FORMAT) return { manifest, format, read };
    throw new Error(`${url} has format ${manifest.format}, and this loader reads ${MANIFEST_FORMAT}`);
}

/** @param {Result} result @param {string} base @param {GLTFLoader} [own] @param {WebGLRenderer} [renderer] */
async function loadScene({ scene }, base, own, renderer) {
    const ktx2 = ktx2LoaderOnDemand(renderer);
    const loader = own ?? new GLTFLoader().setKTX2Loader(/** @type {KTX2Loader} */ (ktx2));
    const plugin = (/** @type {GLTFParser} */ { json }) => ({
        name: SPECULAR_GLOSSINESS,
        beforeRoot: async () => json.materials?.forEach(replaceSpecularGlossiness),
    });
    loader.register(plugin);
    try {
        return await (scene ? loader.parseAsync(scene.toBytes().buffer, "") : loader.loadAsync(`${base}scene.glb`));
    } finally {
        loader.unregister(plugin);
        ktx2.dispose();
    }
}

/**
 * Imports three.js's own transcoder if a texture needs it. With no renderer to ask, that gives plain RGBA.
 * @param {WebGLRenderer} [renderer] @returns {Pick<KTX2Loader, "load" | "dispose">}
 */
function ktx2LoaderOnDemand(renderer = /** @type {any} */ ({ extensions: new Set() })) {
    /** @type {Promise<KTX2Loader> | undefined} */
    let loader;
    const create = async () =>
        new (await import("three/addons/loaders/KTX2Loader.js")).KTX2Loader().detectSupport(renderer);
    return {
        load: (url, onLoad, onProgress, onError) =>
            /** @type {any} */ ((loader ??= create()).then((it) => it.load(url, onLoad, onProgress, onError), onError)),
        dispose: () =>
            /** @type {any} */ (
                loader?.then(
                    (it) => it.dispose(),
                    () => {},
                )
            ),
    };
}

/**
 * three.js lacks that extension. This gives it the diffuse colour, as the bake saw it, and at most the highlights of
 * a material that is no metal. A map of glossiness cannot be used, and counts as one half.
 * @param {Record<string, any>} material
 */
function replaceSpecularGlossiness(material) {
    const old = material.extensions?.[SPECULAR_GLOSSINESS];
    if (!old) return;
    const specularFactor = Math.min(Math.max(...(old.specularFactor ?? [1])) / DIELECTRIC_REFLECTANCE, 1);
    material.extensions.KHR_materials_specular = { specularFactor };
    material.pbrMetallicRoughness = {
        baseColorFactor: old.diffuseFactor,
        baseColorTexture: old.diffuseTexture,
        metallicFactor: 0,
        roughnessFactor: 1 - (old.glossinessFactor ?? 1) * (old.specularGlossinessTexture ? 0.5 : 1),
    };
}

/** @param {PageEntry} page @param {string} format */
function findImage(page, format) {
    const image = page.images.find((each) => each.layer === "irradiance" && each.format === format);
    if (!image) throw new Error(`the result has no ${format} pages: name ${format} in the "formats" setting`);
    return image;
}

/** @param {Result} result @param {string} base @param {PageImage} image @returns {Promise<Page>} */
async function loadPage(result, base, image) {
    const { format, file, intensity, sha256 } = image;
    const Loader = { exr: EXRLoader, png: TextureLoader }[format];
    const texture = await (Loader
        ? new Loader().loadAsync(base + file)
        : (await importers.formats()).loadTexture(result, image));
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

/**
 * Gives a function from a mesh to the world matrix with which it was baked.
 * @param {Object3D} scene @param {Map<Object3D, Object3D[]>} levels
 */
function restOf(scene, levels) {
    /** @type {Map<Object3D, Object3D | null>} */
    const parents = new Map([...levels].flatMap(([finest, all]) => all.map((level) => [level, finest.parent])));
    for (const root of [scene, ...parents.keys()]) root.updateMatrixWorld();
    /** @type {(object: Object3D | null | undefined) => Matrix4} */
    const rest = (object) =>
        object ? rest(object.parent ?? parents.get(object)).multiply(object.matrix) : new Matrix4();
    return rest;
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
 * Where a material reads its page.
 * @typedef {Pick<Surface, "page" | "texcoord" | "scale" | "offset">} Place
 */

/** @param {number} texcoord */
const uvName = (texcoord) => `uv${texcoord || ""}`;

/** @param {Mesh} mesh @param {Surface} surface @returns {Place} */
function ownPlace({ geometry }, { page, texcoord, scale, offset }) {
    const pastLast = geometry.getAttribute(`texcoord_${texcoord}`); // as GLTFLoader names a set that three.js lacks
    if (pastLast) geometry.setAttribute(uvName(texcoord), pastLast);
    return { page, texcoord, scale, offset };
}

/**
 * Gives a function like `ownPlace` that moves a surface's scale and offset into coordinates of its own, so that its
 * material need not hold them. All other attributes stay shared.
 * @param {Map<Mesh, Surface>} surfaces @returns {typeof ownPlace}
 */
function placer(surfaces) {
    /** @type {Map<BufferGeometry, number>} */
    const uses = new Map();
    for (const { geometry } of surfaces.keys()) uses.set(geometry, (uses.get(geometry) ?? 0) + 1);
    return (mesh, surface) => {
        const place = ownPlace(mesh, surface);
        const { geometry } = mesh;
        const { texcoord, scale, offset } = place;
        const uv = geometry.getAttribute(uvName(texcoord));
        const copies = (uses.get(geometry) ?? 1) - 1;
        // A texture of the material may read the same set, where that came with the mesh.
        const isRead = Object.values(mesh.material).some((map) => map?.isTexture && map.channel === texcoord);
        const isWhole = scale.every((s) => s === 1) && offset.every((o) => o === 0);
        if (isWhole || isRead || copies * uv.count > MOST_COPIED_VERTICES) return place;

        const placed = new BufferAttribute(new Float32Array(2 * uv.count), 2);
        for (let i = 0; i < uv.count; i++)
            placed.setXY(i, uv.getX(i) * scale[0] + offset[0], uv.getY(i) * scale[1] + offset[1]);
        const { name, index, morphAttributes, morphTargetsRelative, boundingBox, boundingSphere, userData } = geometry;
        const attributes = { ...geometry.attributes, [uvName(texcoord)]: placed };
        const kept = { name, index, morphAttributes, morphTargetsRelative, boundingBox, boundingSphere, userData };
        mesh.geometry = Object.assign(new BufferGeometry(), kept, { attributes });
        return { ...place, scale: [1, 1], offset: [0, 0] };
    };
}

/**
 * Clones of a texture share one image on the GPU, so each surface can have its own scale and offset while
 * meshes stay shared. three.js takes a light map to be irradiance, and divides by π itself.
 * @param {Page} page @param {Place} place
 */
function lightMapOf(page, { texcoord, scale, offset }) {
    const lightMap = page.texture.clone();
    lightMap.channel = texcoord;
    lightMap.repeat.set(scale[0], -scale[1]); // the image loaders turn the rows over
    lightMap.offset.set(offset[0], 1 - offset[1]);
    return { lightMap, lightMapIntensity: page.intensity };
}

/** @param {Layers} layers @returns {ProbeLight} */
function probeLightOf(layers) {
    /** @param {Object3D} object */
    const lightOne = (object) => {
        if (!("isMesh" in object)) return;
        const mesh = /** @type {Mesh} */ (object);
        const shadings = layers.shadeFromProbes(mesh);
        const lit = (/** @type {Material} */ own) => ("emissive" in own ? shaded(own, shadings) : own);
        mesh.material = Array.isArray(mesh.material) ? mesh.material.map(lit) : lit(mesh.material);
    };
    return {
        light: (object) => object.traverse(lightOne),
        sample: (...place) => layers.sample(...place),
        list: () => layers.listProbes(),
    };
}

/** @param {number} texcoord @returns {Shading} */
const fromPage = (texcoord) => ({
    vertexHead: texcoord > LAST_CHANNEL ? `attribute vec2 ${uvName(texcoord)};` : "",
    fragment: `
        #ifdef USE_LIGHTMAP
            bakedLux = texture2D(lightMap, vLightMapUv).rgb * lightMapIntensity;
        #endif`,
});

/** @type {Shading} */
const FROM_VERTICES = {
    vertexHead: "attribute vec3 _irradiance; varying vec3 vBakedLux;",
    vertex: "vBakedLux = _irradiance;",
    fragmentHead: "varying vec3 vBakedLux;",
    fragment: "bakedLux = vBakedLux;",
};

// The bake has the sky's diffuse light, so the environment map's is dropped. Its highlights are dimmed by the
// share of its light that the bake finds here: Lazarov, "Getting More Physical in Call of Duty: Black Ops II".
// That share has occlusion in it, so `bakedAo` limits it and does not multiply it.
const APPLY_BAKED_LIGHT = `
    vec3 ambientLux = irradiance;
    #include <lights_fragment_maps>
    irradiance = ambientLux * bakedAo + bakedLux;
    #ifdef RE_IndirectSpecular
        vec3 openLux = ambientLux;
        #ifdef USE_ENVMAP
            openLux += getIBLIrradiance(geometryNormal);
        #endif
        float bakedFacing = saturate(dot(geometryNormal, geometryViewDir));
        float bakedClear = computeSpecularOcclusion(bakedFacing, bakedAo, material.roughness);
        vec3 bakedShare = min(irradiance / max(openLux, 1e-12), bakedClear);
        radiance *= bakedShare;
        clearcoatRadiance *= bakedShare;
    #endif`;

/** @param {Material} material */
const hooksOf = ({ onBeforeCompile, onBeforeRender, customProgramCacheKey }) => ({
    onBeforeCompile,
    onBeforeRender,
    customProgramCacheKey,
});

/**
 * A clone that takes its light from `shadings`, in their order. It keeps any hooks that the original has.
 * @template {Material} T @param {T} original @param {Shading[]} shadings @returns {T}
 */
function shaded(original, shadings) {
    const own = ownHooks.get(original) ?? hooksOf(original);
    const parts = /** @type {const} */ (["vertexHead", "vertex", "fragmentHead", "fragment"]);
    const code = parts.map((part) => shadings.map((shading) => shading[part] ?? "").join("\n"));
    const [vertexHead, vertex, fragmentHead, fragment] = code;
    const key = original.customProgramCacheKey() + code.join();

    const material = original.clone();
    ownHooks.set(material, own);
    for (const { onDispose } of shadings) if (onDispose) material.addEventListener("dispose", onDispose);
    // A game may wrap the hook in one of its own, and three.js's own key would then tell it apart.
    material.customProgramCacheKey = function () {
        return key + (this.onBeforeCompile === onBeforeCompile ? "" : this.onBeforeCompile);
    };
    material.onBeforeRender = function (...drawn) {
        for (const each of [own, ...shadings]) each.onBeforeRender?.apply(this, drawn);
    };
    /** @this {Material} @type {Material["onBeforeCompile"]} */
    function onBeforeCompile(shader, renderer) {
        own.onBeforeCompile.call(this, shader, renderer);
        shader.vertexShader = shader.vertexShader
            .replace("void main() {", `${vertexHead}\n$&`)
            .replace("#include <project_vertex>", `${vertex}\n$&`);
        shader.fragmentShader = shader.fragmentShader
            .replace("void main() {", `${fragmentHead}\n$&`)
            .replace("#include <lights_fragment_maps>", APPLY_BAKED_LIGHT)
            .replace(
                "#include <lights_fragment_begin>",
                `vec3 bakedLux = vec3(0.0); vec4 bakedMask = vec4(1.0); float bakedAo = 1.0;\n${fragment}\n$&`,
            );
        for (const shading of shadings) {
            Object.assign(shader.uniforms, shading.uniforms);
            shading.onBeforeCompile?.(shader, renderer);
        }
    }
    return Object.assign(material, { onBeforeCompile });
}

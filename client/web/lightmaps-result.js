// Opens a result for any engine. A lit.glb is taken apart into what a folder holds: a manifest, a scene and files.
import { Glb } from "./lightmaps-glb.js";

/** @import { Json, Meshopt } from "./lightmaps-glb.js" */

/**
 * What the loaders read of manifest.json.
 * @typedef {{layer: string, group?: string, format: string, file: string, intensity: number,
 *            sha256: string}} PageImage
 * @typedef {{width: number, height: number, images: PageImage[]}} PageEntry
 * @typedef {{node: number, instance?: number, primitive: number, page: number, texcoord: number,
 *            scale: [number, number], offset: [number, number]}} Surface
 * @typedef {"moving" | "hidden" | "backdrop" | "outline" | "lod"} Role
 * @typedef {{texel_size?: number, scale?: number, sky?: number[], sky_image?: string | null, sky_intensity?: number,
 *            sky_rotation?: number, sky_group?: string | null,
 *            camera?: string | {eye: number[], target: number[], fov: number} | null}} Settings
 * @typedef {{format: number, settings: Settings,
 *            pages: PageEntry[], surfaces: Surface[], roles?: {node: number, primitives?: number[], role: Role}[],
 *            lights: {node: number}[], live_lights?: {node: number, group: string}[], groups?: string[],
 *            shadowmask?: {node: number, channel: number}[], probes?: {file: string, sha256: string}}} Manifest
 */

/**
 * @typedef {object} Result
 * @property {Manifest} manifest
 * @property {string} format That of the images to read.
 * @property {(file: string) => Promise<Uint8Array<ArrayBuffer>>} read
 * @property {Glb} [scene] Where it is in memory already. Else it is the file scene.glb.
 */

const MANIFEST_FORMAT = 1;
export const LIGHTMAP = "KHR_lightmap";
export const LIGHTING = "BEAMBAKE_lighting";

export const IES = "EXT_lights_ies";
export const AREA = "EXT_lights_area";
export const PUNCTUAL = "KHR_lights_punctual";
/** A node's light is the first of these that it has. The others stand in for it in engines that lack it. */
export const LIGHT_EXTENSIONS = [IES, AREA, PUNCTUAL];
/** Of an area light that states no intensity. */
export const DEFAULT_NITS = 1000;

/**
 * @param {string | URL} place A folder, or a file whose name ends in .glb.
 * @param {string} format Of a folder's images. @param {Meshopt} meshopt @returns {Promise<Result>}
 */
export async function openResult(place, format, meshopt) {
    const url = String(place);
    if (/\.glb($|[?#])/i.test(url)) return unpack(await Glb.parse(await download(url), url, meshopt), url);
    const base = url.replace(/([^/])$/, "$1/");
    const read = (/** @type {string} */ file) => download(base + file);
    const manifest = JSON.parse(new TextDecoder().decode(await read("manifest.json")));
    if (manifest.format === MANIFEST_FORMAT) return { manifest, format, read };
    throw new Error(`${base}manifest.json has format ${manifest.format}, and this loader reads ${MANIFEST_FORMAT}`);
}

/**
 * A layer's image in the wanted format if it comes in that, and else its first. PNG is too coarse to add up.
 * @param {PageEntry} page @param {string} format @param {string} layer @param {string} [group]
 */
export function findLayer({ images }, format, layer, group) {
    const all = images.filter((image) => image.layer === layer && image.group === group);
    const inFormat = (/** @type {string} */ wanted) => all.find((image) => image.format === wanted);
    if (layer !== "irradiance")
        return (format === "png" ? undefined : inFormat(format)) ?? inFormat("exr") ?? all.at(0);
    if (inFormat(format)) return inFormat(format);
    throw new Error(`the result has no ${format} pages: name ${format} in the "formats" setting`);
}

/** @param {string} url */
export async function download(url) {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`cannot load ${url}: status ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
}

/** @param {Glb} glb @param {string} url @returns {Result} */
function unpack(glb, url) {
    const { json } = glb;
    const lighting = json.extensions?.[LIGHTING];
    if (!lighting)
        throw new Error(`${url} has no ${LIGHTING}: give the lit.glb of "--formats glb", or a result's folder`);

    /** @type {Map<string, Uint8Array<ArrayBuffer>>} */
    const files = new Map();
    const takeImage = (/** @type {Json} */ { layer, group, texture, intensity }) => {
        const { source, extensions } = json.textures[texture];
        const file = `image ${source} of ${url}`;
        if (!files.has(file)) files.set(file, glb.views[json.images[source].bufferView]);
        glb.dropImage(source);
        return { layer, group, file, intensity, format: extensions[LIGHTING].encoding, sha256: "" };
    };
    const probes = lighting.probes && { file: `the probes of ${url}`, sha256: "" };
    const { accessor, byteLength } = lighting.probes ?? {};
    if (probes) files.set(probes.file, Uint8Array.from(glb.floats(accessor).subarray(0, byteLength)));

    /** @type {Json[]} */
    const marked = json.nodes.map((/** @type {Json} */ { extensions }, /** @type {number} */ node) => {
        return { node, ...extensions?.[LIGHTING] };
    });
    const manifest = {
        format: MANIFEST_FORMAT,
        settings: {},
        groups: lighting.groups,
        pages: lighting.pages.map((/** @type {Json} */ page) => ({ ...page, images: page.images.map(takeImage) })),
        surfaces: marked.flatMap(({ node }) => surfacesOf(glb, node)),
        roles: marked.filter(({ role }) => role).map(({ node, role }) => ({ node, role })),
        lights: [],
        live_lights: marked.filter(({ mode }) => mode).map(({ node, mode, group = "" }) => ({ node, mode, group })),
        shadowmask: marked.filter(({ channel }) => channel >= 0).map(({ node, channel }) => ({ node, channel })),
        probes,
    };
    for (const name of [LIGHTMAP, LIGHTING]) glb.dropExtension(name);
    return { manifest, format: "rgbm", scene: glb, read: async (file) => files.get(file) ?? new Uint8Array() };
}

/** @param {Glb} glb @param {number} node @returns {Surface[]} */
function surfacesOf(glb, node) {
    const { nodes, textures, extensions: root } = glb.json;
    const { extensions = {} } = nodes[node];
    const instancing = extensions.EXT_mesh_gpu_instancing?.attributes;
    const shifts = instancing?._LIGHTMAP_OFFSET === undefined ? undefined : glb.floats(instancing._LIGHTMAP_OFFSET);
    const instances = instancing && glb.json.accessors[Object.values(instancing)[0]].count;
    delete instancing?._LIGHTMAP_OFFSET;

    return (extensions[LIGHTMAP]?.lightmaps ?? []).flatMap((/** @type {Json} */ binding) => {
        if (binding.intensity === 0) return [];
        const { index, texCoord: texcoord = 0, extensions: more } = binding.lightmapTexture;
        const { scale = [1, 1], offset = [0, 0] } = more?.KHR_texture_transform ?? {};
        const isIt = (/** @type {Json} */ { images }) => textures[images[0].texture].source === textures[index].source;
        const surface = {
            node,
            primitive: binding.primitive,
            page: root[LIGHTING].pages.findIndex(isIt),
            texcoord,
            scale,
        };
        if (!instancing) return { ...surface, offset };
        return Array.from({ length: instances }, (_, instance) => {
            return { ...surface, instance, offset: [0, 1].map((k) => offset[k] + (shifts?.[2 * instance + k] ?? 0)) };
        });
    });
}

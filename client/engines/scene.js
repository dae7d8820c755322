// Changes a result's glTF into one that Babylon.js and PlayCanvas load alike, and with no decoder.
import { AREA, DEFAULT_NITS, IES, LIGHT_EXTENSIONS, PUNCTUAL } from "../web/lightmaps-result.js";

/**
 * @import { Glb, Json } from "../web/lightmaps-glb.js"
 * @import { Manifest, Role, Surface } from "../web/lightmaps-result.js"
 */

/**
 * What is known of a node.
 * @typedef {object} NodeFacts
 * @property {string} group The `bake_group` that it states or inherits.
 * @property {boolean} isHidden By KHR_node_visibility, on it or above it.
 * @property {ArrayLike<number>} paint A GPU instance's colour.
 * @property {(Surface | undefined)[]} surfaces By primitive.
 * @property {(Role | undefined)[]} roles By primitive.
 */

const INSTANCING = "EXT_mesh_gpu_instancing";
const BASIS = "KHR_texture_basisu";

/**
 * Leaves the baked scene alone in the file, without its baked lights or coarser levels of MSFT_lod.
 * @param {Glb} glb @param {Manifest} manifest @returns {NodeFacts[]} By node.
 */
export function prepareScene(glb, manifest) {
    const { json } = glb;
    json.scenes = [json.scenes[json.scene ?? 0]];
    json.scene = 0;
    declareExtensions(json);
    glb.dropExtension("MSFT_lod");
    for (const { node } of manifest.lights)
        for (const name of LIGHT_EXTENSIONS) delete json.nodes[node].extensions?.[name];

    /** @type {NodeFacts[]} */
    const facts = json.nodes.map(() => ({ group: "", isHidden: false, paint: [1, 1, 1], surfaces: [], roles: [] }));
    for (const { node, primitives, role } of manifest.roles ?? [])
        for (const i of primitives ?? json.meshes[json.nodes[node].mesh]?.primitives.keys() ?? [])
            facts[node].roles[i] = role;
    const firstInstances = facts.map((_, node) => expandInstances(glb, node, facts));
    glb.dropExtension(INSTANCING);
    for (const surface of manifest.surfaces) {
        const node = surface.instance === undefined ? surface.node : firstInstances[surface.node] + surface.instance;
        facts[node].surfaces[surface.primitive] = surface;
    }

    /** @param {number} node @param {Pick<NodeFacts, "group" | "isHidden">} above */
    const inherit = (node, above) => {
        const { extras, extensions, children = [] } = json.nodes[node];
        facts[node].group = typeof extras?.bake_group === "string" ? extras.bake_group : above.group;
        facts[node].isHidden = above.isHidden || extensions?.KHR_node_visibility?.visible === false;
        for (const child of children) inherit(child, facts[node]);
    };
    for (const root of json.scenes[0].nodes) inherit(root, { group: "", isHidden: false });
    return facts;
}

/** Babylon.js ignores an extension that a file uses and does not list, and the bake does not. @param {Json} json */
function declareExtensions(json) {
    const names = [json.nodes, json.materials, json.textures]
        .flat()
        .flatMap((item) => Object.keys(item?.extensions ?? {}));
    json.extensionsUsed = [...new Set([...(json.extensionsUsed ?? []), ...names])];
}

/**
 * Each GPU instance has its own place in a page, so it becomes a child node. Gives the number of the first.
 * @param {Glb} glb @param {number} number @param {NodeFacts[]} facts It gains theirs.
 */
function expandInstances(glb, number, facts) {
    const { nodes, accessors } = glb.json;
    const node = nodes[number];
    const first = nodes.length;
    const attributes = node.extensions?.[INSTANCING]?.attributes;
    if (!attributes || node.mesh === undefined) return first;

    const { count } = accessors[Object.values(attributes)[0]];
    const columns = ["TRANSLATION", "ROTATION", "SCALE", "_COLOR_0"].map((name) =>
        name in attributes ? glb.floats(attributes[name]) : undefined,
    );
    for (let i = 0; i < count; i++) {
        const [translation, rotation, scale, paint = [1, 1, 1]] = columns.map(
            (all) => all && [...all.subarray((i * all.length) / count, ((i + 1) * all.length) / count)],
        );
        const name = `${node.name ?? "instance"}_${i}`;
        (node.children ??= []).push(nodes.length);
        nodes.push({ name, mesh: node.mesh, weights: node.weights, translation, rotation, scale });
        facts.push({ ...facts[number], paint, surfaces: [] });
    }
    delete node.mesh;
    delete node.weights;
    return first;
}

/**
 * Babylon.js makes every light that a node links to, and has other defaults for an area light. Its IES light is a spot
 * that ignores the profile's candelas, so a stand-in is the better one.
 * @param {Json} json
 */
export function leaveOneLightEach({ nodes, extensions: root }) {
    for (const { extensions = {} } of nodes)
        for (const name of [AREA, PUNCTUAL, IES].filter((each) => extensions[each]).slice(1)) delete extensions[name];
    for (const light of root?.[AREA]?.lights ?? []) {
        light.type ??= "rect";
        light.intensity ??= DEFAULT_NITS;
    }
}

/** Uses each KTX2 texture's fallback, and leaves out one that has none. @param {Glb} glb */
export function avoidBasis(glb) {
    const { textures = [], materials } = glb.json;
    const lost = new Set();
    textures.forEach((/** @type {Json} */ texture, /** @type {number} */ i) => {
        const source = texture.extensions?.[BASIS]?.source;
        if (source === undefined) return;
        glb.dropImage(source);
        if (texture.source === undefined && Object.keys(texture.extensions).length === 1) lost.add(i);
        texture.source ??= source;
    });
    glb.dropExtension(BASIS);
    if (lost.size === 0) return;

    console.warn(`${lost.size} KTX2 textures are left out. Set the engine's transcoder up, and pass hasTranscoder.`);
    const forget = (/** @type {Json} */ holder) => {
        for (const [key, value] of Object.entries(holder)) {
            if (key.endsWith("Texture") && lost.has(value?.index)) delete holder[key];
            else if (value && typeof value === "object") forget(value);
        }
    };
    forget(materials ?? []);
}

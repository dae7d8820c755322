// A result, made ready for Babylon.js or PlayCanvas. It knows neither.
import { MeshoptDecoder } from "meshoptimizer/decoder";
import { Glb } from "../web/lightmaps-glb.js";
import { Probes } from "../web/lightmaps-probes.js";
import { openResult } from "../web/lightmaps-result.js";
import { avoidBasis, prepareScene } from "./scene.js";
import { MeshLight } from "./shading.js";
import { slicesOfPage, slicesOfVertices } from "./slices.js";

/**
 * @import { Json } from "../web/lightmaps-glb.js"
 * @import { Tint } from "../web/lightmaps-probes.js"
 * @import { Manifest } from "../web/lightmaps-result.js"
 * @import { Slices } from "./slices.js"
 */

/**
 * @typedef {object} Options
 * @property {"exr" | "png" | "rgbm" | "ktx2"} [format] Which images of a folder to read: "exr" unless given.
 * @property {boolean} [hasTranscoder] You have set the engine up to read the scene's own KTX2 textures.
 */

/**
 * Both multiply a group's light, and may change in every frame.
 * @typedef {{intensity: number, color: Tint}} LightGroup
 */

export class Level {
    /** The level's own world matrix, by columns. */
    toWorld = new Float64Array(16);
    version = 0;
    /** @type {Map<Json, Slices>} by primitive */
    #vertexSlices = new Map();
    #pages;
    #names;

    /** @param {string | URL} place @param {Options} [options] */
    static async load(place, { format = "exr", hasTranscoder = false } = {}) {
        const result = await openResult(place, format, MeshoptDecoder);
        const { manifest, read } = result;
        const { file } = manifest.probes ?? {};
        const [glb, pages, probes] = await Promise.all([
            result.scene ?? read("scene.glb").then((bytes) => Glb.parse(bytes, "scene.glb", MeshoptDecoder)),
            Promise.all(manifest.pages.map((page) => slicesOfPage(result, page))),
            file ? read(file).then((bytes) => Probes.parse(bytes, file)) : undefined,
        ]);
        if (!hasTranscoder) avoidBasis(glb);
        return new Level(manifest, glb, pages, probes);
    }

    /** @param {Manifest} manifest @param {Glb} glb @param {Slices[]} pages @param {Probes} [probes] */
    constructor(manifest, glb, pages, probes) {
        this.manifest = manifest;
        this.glb = glb;
        this.probes = probes;
        this.nodes = prepareScene(glb, manifest);
        this.#pages = pages;
        this.#names = manifest.groups ?? [];
        /** @type {Map<string, LightGroup>} */
        this.groups = new Map(this.#names.map((name) => [name, { intensity: 1, color: { r: 1, g: 1, b: 1 } }]));
        /** For each group, or one if there are none. @type {Tint[]} */
        this.tints = Array.from({ length: this.#names.length || 1 }, () => ({ r: 1, g: 1, b: 1 }));

        const channels = new Map(manifest.shadowmask?.map(({ node, channel }) => [node, channel]));
        /** A channel of -1 is none. */
        this.mixedLights = (manifest.live_lights ?? []).map(({ node, group }) => {
            return { node, channel: channels.get(node) ?? -1, tint: this.#tintOf(group) };
        });
    }

    /**
     * Takes in the level's place and the groups' values. Says whether the latter have changed.
     * @param {ArrayLike<number>} toWorld
     */
    update(toWorld) {
        let isTinted = false;
        [...this.groups.values()].forEach(({ intensity, color }, i) => {
            for (const c of /** @type {const} */ (["r", "g", "b"])) {
                isTinted ||= this.tints[i][c] !== intensity * color[c];
                this.tints[i][c] = intensity * color[c];
            }
        });
        if (isTinted || this.toWorld.some((value, i) => value !== toWorld[i])) this.version++;
        this.toWorld.set(toWorld);
        return isTinted;
    }

    /** The attributes of a node's primitive. @param {number} node @param {number} primitive @returns {Json} */
    attributesOf(node, primitive) {
        const { nodes, meshes } = this.glb.json;
        return meshes[nodes[node].mesh].primitives[primitive].attributes;
    }

    /** How a primitive is lit, if the bake has anything to do with it. @param {number} node @param {number} primitive */
    lightOf(node, primitive) {
        const { surfaces, roles, paint, group } = this.nodes[node];
        const surface = surfaces[primitive];
        const attributes = this.attributesOf(node, primitive);
        const own = { paint, glow: this.#tintOf(group) };
        if (surface && this.probes && roles[primitive] === "moving")
            return new MeshLight(this, { ...own, probes: this.probes });
        if (surface) return new MeshLight(this, { ...own, surface, slices: this.#pages[surface.page] });
        if ("_IRRADIANCE" in attributes) {
            const slices = this.#vertexSlices.get(attributes) ?? slicesOfVertices(this.glb, attributes, this.#names);
            this.#vertexSlices.set(attributes, slices);
            return new MeshLight(this, { ...own, slices });
        }
        return this.groups.size ? new MeshLight(this, own) : undefined; // it takes no light, but may glow
    }

    /** @param {string} group */
    #tintOf(group) {
        return this.tints[this.#names.indexOf(group)] ?? { r: 1, g: 1, b: 1 };
    }
}

/**
 * Gives a function that makes a value once for each key, and keeps them in its `made`.
 * @template K, V @param {(key: K) => V} make
 */
export function onceEach(make) {
    /** @type {Map<K, V>} */
    const made = new Map();
    const get = (/** @type {K} */ key) => {
        if (!made.has(key)) made.set(key, make(key));
        return /** @type {V} */ (made.get(key));
    };
    return Object.assign(get, { made });
}

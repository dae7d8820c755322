// Turns one layer of a bake's pages into colours, for the atlas and for the scene's surfaces alike.
import { DataTexture, HalfFloatType, LinearFilter, Vector4 } from "three";
import { loadHalves } from "./lightmaps-formats.js";
import { download } from "./lightmaps-result.js";

/**
 * @import { Texture } from "three"
 * @import { Bake, Manifest } from "./lightmaps.js"
 * @typedef {{title: string, layer: string, group?: string, channel?: number}} LayerChoice
 */

const KINDS = /** @type {Record<string, number>} */ ({ direction: 1, group_direction: 1, shadowmask: 2, ao: 2 });

/** Light is as white paint shows it, a direction as a normal map would, and a share as grey. */
export const PAINT_GLSL = `
    #include <common>
    uniform sampler2D layerMap;
    uniform float layerScale;
    uniform int layerKind;
    uniform vec4 layerChannel;
    vec4 paint(vec2 place) {
        vec4 texel = textureLod(layerMap, vec2(place.x, 1.0 - place.y), 0.0) * layerScale;
        if (layerKind == 1) return vec4(texel.xyz == vec3(0.0) ? vec3(0.0) : 0.5 + 0.5 * normalize(texel.xyz), 1.0);
        if (layerKind == 2) return linearToOutputTexel(vec4(vec3(dot(texel, layerChannel)), 1.0));
        #ifdef TONE_MAPPING
            texel.rgb = toneMapping(texel.rgb / PI);
        #endif
        return linearToOutputTexel(vec4(texel.rgb, 1.0));
    }`;

/** All that a result has, its irradiance first. @param {Manifest} manifest @returns {LayerChoice[]} */
export function layerChoices({ pages, groups = [], shadowmask = [] }) {
    const has = (/** @type {string} */ layer) => pages.some(({ images }) => images.some((it) => it.layer === layer));
    const channels = [...new Set(shadowmask.map(({ channel }) => channel))].sort();
    const nameOf = (/** @type {string} */ group) => (group ? `Group “${group}”` : "No group");
    return [
        { title: "All light", layer: "irradiance" },
        { title: "Direction", layer: "direction" },
        ...groups.map((group) => ({ title: nameOf(group), layer: "group", group })),
        ...groups.map((group) => ({ title: `${nameOf(group)}: direction`, layer: "group_direction", group })),
        ...channels.map((channel) => ({ title: `Shadowmask ${channel}`, layer: "shadowmask", channel })),
        { title: "Ambient occlusion", layer: "ao" },
    ].filter(({ layer }, i) => i === 0 || has(layer));
}

export class Paint {
    #kind = { value: 0 };
    #channel = { value: new Vector4() };
    /** Those that it has loaded, by their files' SHA-256. @type {Map<string, Texture>} */
    #textures = new Map();
    #requests = 0;
    #bake;

    /** @param {Bake} bake */
    constructor(bake) {
        this.#bake = bake;
        /** For each page, those that PAINT_GLSL needs. @readonly */
        this.uniforms = bake.pages.map(() => ({
            layerMap: { value: /** @type {Texture | null} */ (null) },
            layerScale: { value: 0 },
            layerKind: this.#kind,
            layerChannel: this.#channel,
        }));
    }

    /** Of calls that overlap, the last one counts. @param {LayerChoice} choice @param {string} folder The result's. */
    async choose({ layer, group, channel = 0 }, folder) {
        const request = ++this.#requests;
        const { manifest, pages } = this.#bake;
        const read = (/** @type {string} */ file) => download(folder + file);
        const loads = manifest.pages.map(async ({ width, height, images }, page) => {
            if (layer === "irradiance") return pages[page];
            const image = images.find((it) => it.layer === layer && it.group === group && it.format === "exr");
            if (!image) return undefined;
            const known = this.#textures.get(image.sha256);
            const halves = known ? null : await loadHalves({ manifest, format: "exr", read }, image);
            const texture = known ?? Object.assign(new DataTexture(halves, width, height), HALVES);
            return { ...image, texture };
        });
        const chosen = await Promise.all(loads);
        if (request !== this.#requests) return;
        const kept = new Map(chosen.flatMap((it) => (it ? [[it.sha256, it.texture]] : [])));
        for (const [sha256, texture] of this.#textures) if (!kept.has(sha256)) texture.dispose();
        this.#textures = layer === "irradiance" ? new Map() : kept;
        chosen.forEach((image, page) => {
            if (image) image.texture.needsUpdate = true; // a page's texels may have changed while it was not drawn
            this.uniforms[page].layerMap.value = image?.texture ?? null;
            this.uniforms[page].layerScale.value = image?.intensity ?? 0;
        });
        this.#kind.value = KINDS[layer] ?? 0;
        this.#channel.value.set(0, 0, 0, 0).setComponent(channel, 1);
    }

    dispose() {
        this.#requests++;
        for (const texture of this.#textures.values()) texture.dispose();
        for (const { texture } of this.#bake.pages) texture.dispose();
    }
}

const HALVES = { type: HalfFloatType, minFilter: LinearFilter, magFilter: LinearFilter };

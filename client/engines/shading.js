// How Babylon.js and PlayCanvas light a mesh. All that differs from one mesh to the next is in an array of uniforms
// and a texture, so meshes share their materials. One of BAKED_PAGE, BAKED_VERTICES, BAKED_PROBES and BAKED_NOTHING
// is defined.
import { HARMONICS_GLSL, RESPONSE_GLSL } from "../web/lightmaps-glsl.js";
import { SAMPLE_FLOATS, SAMPLE_MASK_AT } from "../web/lightmaps-probes.js";

/**
 * @import { Probes, Tint, Vector } from "../web/lightmaps-probes.js"
 * @import { Surface } from "../web/lightmaps-result.js"
 * @import { Slices } from "./slices.js"
 */

const MOST_GROUPS = 16;

// The vectors of the array `baked`.
const PLACE = 0; // scale and offset
const PAINT = 1; // multiplies the albedo; w is the mask's intensity
const GLOW = 2; // multiplies the emission; w is the occlusion's intensity
const TO_WORLD = 3; // three columns
const COUNTS = 6; // of groups; then the slices of direction, mask and occlusion
const LIGHT = 7; // for each group, lux and direction for a texel of 1; or else a sample of the probes
const VECTORS = LIGHT + MOST_GROUPS;

export const SOURCES = /** @type {const} */ (["BAKED_PAGE", "BAKED_VERTICES", "BAKED_PROBES", "BAKED_NOTHING"]);

const UNIFORMS = `
    uniform vec4 baked[${VECTORS}];
    #if defined(BAKED_PAGE) || defined(BAKED_VERTICES)
        uniform highp sampler2DArray bakedSlices;
    #endif
    #ifdef BAKED_PAGE
        varying vec2 vBakedUv;
    #endif
    #ifdef BAKED_VERTICES
        varying vec3 vBakedLux;
        varying vec4 vBakedMask;
    #endif`;

/** Declares the attribute `bakedUv`, and `void bakedVertex()`. */
export const VERTEX_GLSL = `
    ${UNIFORMS}
    #ifdef BAKED_PAGE
        attribute vec2 bakedUv;
    #endif
    void bakedVertex() {
        #ifdef BAKED_PAGE
            vBakedUv = bakedUv * baked[${PLACE}].xy + baked[${PLACE}].zw;
        #endif
        #ifdef BAKED_VERTICES
            ivec4 counts = ivec4(baked[${COUNTS}]);
            int side = textureSize(bakedSlices, 0).x;
            ivec2 at = ivec2(gl_VertexID % side, gl_VertexID / side);
            vBakedLux = vec3(0.0);
            for (int g = 0; g < counts.x; g++) {
                vBakedLux += baked[${LIGHT} + g].rgb * texelFetch(bakedSlices, ivec3(at, g), 0).rgb;
            }
            vBakedMask = vec4(1.0);
            if (counts.z >= 0) { vBakedMask = texelFetch(bakedSlices, ivec3(at, counts.z), 0) * baked[${PAINT}].w; }
        #endif
    }
`;

/** Declares `void bakedFragment(vertexNormal, mappedNormal)`, in the world, and the values that it sets. */
export const FRAGMENT_GLSL = `
    ${UNIFORMS}
    ${RESPONSE_GLSL}
    ${HARMONICS_GLSL}
    vec3 bakedLux = vec3(0.0);
    vec4 bakedMask = vec4(1.0);
    float bakedAo = 1.0;
    vec3 bakedPaint() { return baked[${PAINT}].rgb; }
    vec3 bakedGlow() { return baked[${GLOW}].rgb; }
    float bakedShare(float channel) { return channel < 0.0 ? 1.0 : clamp(bakedMask[int(channel)], 0.0, 1.0); }
    #ifdef BAKED_PAGE
        vec4 bakedSlice(int slice) { return textureLod(bakedSlices, vec3(vBakedUv, slice), 0.0); }
    #endif
    void bakedFragment(vec3 vertexNormal, vec3 mappedNormal) {
        mat3 toWorld = mat3(baked[${TO_WORLD}].xyz, baked[${TO_WORLD + 1}].xyz, baked[${TO_WORLD + 2}].xyz);
        vec3 n = normalize(vertexNormal * toWorld);
        vec3 m = normalize(mappedNormal * toWorld);
        #ifdef BAKED_PAGE
            ivec4 counts = ivec4(baked[${COUNTS}]);
            for (int g = 0; g < counts.x; g++) {
                vec4 scale = baked[${LIGHT} + g];
                if (scale.rgb == vec3(0.0)) { continue; }
                float response = counts.y < 0 ? 1.0 : bakedResponse(bakedSlice(counts.y + g).xyz * scale.w, n, m - n);
                bakedLux += bakedSlice(g).rgb * scale.rgb * response;
            }
            if (counts.z >= 0) { bakedMask = bakedSlice(counts.z) * baked[${PAINT}].w; }
            if (counts.w >= 0) { bakedAo = min(bakedSlice(counts.w).r * baked[${GLOW}].w, 1.0); }
        #endif
        #ifdef BAKED_VERTICES
            bakedLux = vBakedLux;
            bakedMask = vBakedMask;
        #endif
        #ifdef BAKED_PROBES
            bakedLux = harmonicsLux(${[0, 1, 2, 3, 4, 5, 6].map((i) => `baked[${LIGHT + i}]`).join(", ")}, m);
            bakedMask = baked[${LIGHT + SAMPLE_MASK_AT / 4}];
        #endif
    }
`;

/**
 * What all the meshes of a level share. `version` rises when any of it changes.
 * @typedef {{tints: Tint[], toWorld: ArrayLike<number>, version: number}} Surroundings
 */

/** The values of `baked` for one mesh. */
export class MeshLight {
    values = new Float32Array(4 * VECTORS);
    #surroundings;
    #glow;
    #version = -1;
    #centre = [NaN, NaN, NaN];

    /**
     * @param {Surroundings} surroundings
     * @param {{surface?: Surface, slices?: Slices, probes?: Probes, paint?: ArrayLike<number>, glow?: Tint}} parts
     */
    constructor(surroundings, { surface, slices, probes, paint = [1, 1, 1], glow = { r: 1, g: 1, b: 1 } }) {
        this.#surroundings = surroundings;
        this.#glow = glow;
        this.surface = surface;
        this.slices = slices;
        this.probes = probes;
        /** @type {(typeof SOURCES)[number]} */
        this.source = probes ? "BAKED_PROBES" : surface ? "BAKED_PAGE" : slices ? "BAKED_VERTICES" : "BAKED_NOTHING";

        const { mask = -1, direction = -1, ao = -1, intensities = [] } = slices ?? {};
        if (surface) this.values.set([...surface.scale, ...surface.offset], 4 * PLACE);
        this.values.set([paint[0], paint[1], paint[2], intensities[mask] ?? 1], 4 * PAINT);
        this.values[4 * GLOW + 3] = intensities[ao] ?? 1;
        this.values.set([surroundings.tints.length, direction, mask, ao], 4 * COUNTS);
    }

    /** @param {() => Vector} findCentre Of its bounds, in the space of scene.glb. Only probes ask. */
    update(findCentre) {
        const { tints, toWorld, version } = this.#surroundings;
        const isStale = version !== this.#version;
        this.#version = version;
        if (this.probes) {
            const { x, y, z } = findCentre();
            if (isStale || [x, y, z].some((value, i) => value !== this.#centre[i]))
                this.probes.lookUp({ x, y, z }, tints, this.values.subarray(4 * LIGHT, 4 * LIGHT + SAMPLE_FLOATS));
            this.#centre = [x, y, z];
        }
        if (!isStale) return;

        this.values.set([this.#glow.r, this.#glow.g, this.#glow.b], 4 * GLOW);
        for (let i = 0; i < 12; i++) this.values[4 * TO_WORLD + i] = toWorld[i];
        if (!this.slices) return;
        const { intensities, direction } = this.slices;
        tints.forEach(({ r, g, b }, i) => {
            const lux = intensities[i];
            this.values.set(
                [r * lux, g * lux, b * lux, direction < 0 ? 0 : intensities[direction + i]],
                4 * (LIGHT + i),
            );
        });
    }
}

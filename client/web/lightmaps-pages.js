// The layers of one page. They are the slices of one array texture, so any number of them takes one texture unit,
// and groups are mixed as a surface is drawn. A group that is off is not read.
import { DataArrayTexture, DataUtils, HalfFloatType, LinearFilter, Matrix3 } from "three";
import { loadHalves } from "./lightmaps-formats.js";
import { RESPONSE_GLSL } from "./lightmaps-glsl.js";
import { findLayer } from "./lightmaps-result.js";

/**
 * @import { Color, Matrix4 } from "three"
 * @import { PageEntry, Result } from "./lightmaps-result.js"
 * @import { Shading } from "./lightmaps.js"
 * @typedef {{layer: string, group?: string, sha256?: string}} Slice
 */

// `bakedTilt` is m − n, turned back by whatever has turned the mesh since the bake.
const HEAD = `
    uniform highp sampler2DArray pageLayers;
    uniform mat4 modelViewMatrix;
    uniform mat3 bakeToMesh;
    #define LAYER(i) (textureLod(pageLayers, vec3(vLightMapUv, i), 0.0) * layerScales[i])
    #if defined(USE_NORMALMAP) || defined(USE_BUMPMAP)
        #define RESPONSE(i) bakedResponse(LAYER(i).xyz, bakedNormal, bakedTilt)
    #else
        #define RESPONSE(i) 1.0
    #endif
    ${RESPONSE_GLSL}`;

const FIND_TILT = `
    mat3 bakeToView = mat3(modelViewMatrix) * bakeToMesh;
    vec3 bakedNormal = nonPerturbedNormal * bakeToView;
    vec3 bakedTilt = (normal - nonPerturbedNormal) * bakeToView / length(bakedNormal);`;

export class PageLayers {
    /** @type {Slice[]} */
    #slices;
    #texels;
    #scales;
    #tints;
    /** For each group, its slice. */
    #groupSlices;
    #code;

    /** @param {PageEntry} page @param {string[]} groups @param {Color[]} tints */
    constructor(page, groups, tints) {
        const { width, height, images } = page;
        const used = ["shadowmask", "ao", ...(groups.length ? ["group", "group_direction"] : ["direction"])];
        this.#slices = images
            .filter((image) => used.includes(image.layer) && image === findLayer(page, "exr", image.layer, image.group))
            .map(({ layer, group }) => ({ layer, group }));
        const depth = this.#slices.length;
        this.#texels = new Uint16Array(4 * width * height * depth);
        this.#scales = new Float32Array(depth);
        this.#tints = tints;
        this.#groupSlices = groups.map((name) => this.#sliceOf("group", name));
        this.#code = this.#writeCode(groups);
        this.texture = new DataArrayTexture(this.#texels, width, height, depth);
        this.texture.type = HalfFloatType;
        this.texture.minFilter = this.texture.magFilter = LinearFilter;
    }

    /**
     * Loads the images that it does not have yet, and gives the function that puts them in place.
     * @param {Result} result @param {PageEntry} page
     * @param {number} intensity The materials' `lightMapIntensity`, which goes on scaling all baked light.
     */
    async fetch(result, page, intensity) {
        const loads = this.#slices.map(async (slice, i) => {
            const image = findLayer(page, result.format, slice.layer, slice.group);
            if (!image) throw new Error(`the manifest lacks a ${slice.layer} layer`);
            const fresh = image.sha256 === slice.sha256 ? null : await loadHalves(result, image);
            return () => {
                this.#scales[i] = image.intensity / (slice.layer === "group" ? intensity : 1);
                if (!fresh) return;
                this.#texels.set(fresh, i * fresh.length);
                this.texture.needsUpdate = true;
                slice.sha256 = image.sha256;
            };
        });
        const steps = await Promise.all(loads);
        return () => steps.forEach((step) => step());
    }

    get hasDirection() {
        return this.#slices.some(({ layer }) => layer.endsWith("direction"));
    }

    /** @param {Matrix4} rest The world matrix with which a mesh was baked. @returns {Shading} */
    shading(rest) {
        if (this.#slices.length === 0) return {};
        return {
            ...this.#code,
            uniforms: {
                pageLayers: { value: this.texture },
                layerScales: { value: this.#scales },
                groupTints: { value: this.#tints },
                bakeToMesh: { value: new Matrix3().setFromMatrix4(rest).invert() },
            },
        };
    }

    /** The sum of the groups as they shine now. @param {number} texel @param {number} channel */
    mixedTexel(texel, channel) {
        const sliceSize = this.#texels.length / this.#slices.length;
        const component = /** @type {const} */ (["r", "g", "b"])[channel];
        return this.#groupSlices.reduce((sum, slice, g) => {
            const value = DataUtils.fromHalfFloat(this.#texels[slice * sliceSize + 4 * texel + channel]);
            return sum + value * this.#scales[slice] * this.#tints[g][component];
        }, 0);
    }

    /** Its RGBA halves, which `scale` takes to the units of the page's irradiance. @param {string} group */
    groupLayer(group) {
        const slice = this.#sliceOf("group", group);
        if (slice < 0) return undefined;
        const size = this.#texels.length / this.#slices.length;
        return {
            texels: this.#texels.subarray(slice * size, (slice + 1) * size),
            sha256: this.#slices[slice].sha256,
            scale: this.#scales[slice],
            upload: () => void (this.texture.needsUpdate = true),
        };
    }

    /** @param {string} layer @param {string} [group] */
    #sliceOf(layer, group) {
        return this.#slices.findIndex((each) => each.layer === layer && each.group === group);
    }

    /** @param {string[]} groups */
    #writeCode(groups) {
        /** @type {(layer: string, group: string | undefined, use: (slice: number) => string) => string} */
        const ifThere = (layer, group, use) => {
            const slice = this.#sliceOf(layer, group);
            return slice < 0 ? "" : use(slice);
        };
        const addGroup = (/** @type {string} */ name, /** @type {number} */ g) => {
            const response = ifThere("group_direction", name, (i) => ` * RESPONSE(${i})`);
            const lux = (/** @type {number} */ i) => `LAYER(${i}).rgb * lightMapIntensity${response}`;
            const tint = `groupTints[${g}]`;
            return ifThere("group", name, (i) => `if (${tint} != vec3(0.0)) bakedLux += ${tint} * ${lux(i)};`);
        };
        const declarations = [
            `uniform float layerScales[${this.#slices.length}];`,
            groups.length ? `uniform vec3 groupTints[${groups.length}];` : "",
        ];
        const statements = [
            FIND_TILT,
            groups.length ? "bakedLux = vec3(0.0);" : "",
            ...groups.map(addGroup),
            ifThere("direction", undefined, (i) => `bakedLux *= RESPONSE(${i});`),
            ifThere("shadowmask", undefined, (i) => `bakedMask = LAYER(${i});`),
            ifThere("ao", undefined, (i) => `bakedAo = saturate(LAYER(${i}).r);`),
        ];
        return {
            fragmentHead: [...declarations, HEAD].join("\n"),
            fragment: ["#ifdef USE_LIGHTMAP", ...statements, "#endif"].join("\n"),
        };
    }
}

// Multiplies each shadowmask light by its channel of `bakedMask`.
//
// three.js orders its arrays of lights afresh in every frame, by what is visible and what casts shadows, and does
// not say which entry is which light. So each is recognised by its place and colour there, as the arrays go to
// the GPU. Two lights that agree in both may be taken for each other, which changes nothing.
import { Color, ShaderChunk, Vector3 } from "three";

/**
 * @import { Camera, DirectionalLight, IUniform, Light } from "three"
 * @import { Shading } from "./lightmaps.js"
 * @typedef {{color: Color, position?: Vector3, direction?: Vector3}} LightUniforms In the camera's space.
 */

const NO_CHANNEL = -1;
const SAME = 1e-9; // as a share: both sides are doubles, computed from the same matrices

// Each kind's variable in three.js's shaders, whose plural is the array, and the length of that.
const KINDS = [
    { flag: "isPointLight", variable: "pointLight", count: "NUM_POINT_LIGHTS" },
    { flag: "isSpotLight", variable: "spotLight", count: "NUM_SPOT_LIGHTS" },
    { flag: "isDirectionalLight", variable: "directionalLight", count: "NUM_DIR_LIGHTS" },
    { flag: "isRectAreaLight", variable: "rectAreaLight", count: "NUM_RECT_AREA_LIGHTS" },
];

const countOfKinds = (/** @type {number} */ end) => KINDS.slice(0, end).map(({ count }) => `${count} + `).join("");

const HEAD = `
    uniform int maskChannels[${countOfKinds(KINDS.length)}1];
    float maskedShare(vec4 mask, int channel) { return channel < 0 ? 1.0 : saturate(mask[channel]); }`;

const MASKED_LIGHTS = KINDS.reduce(
    (code, { variable }, k) =>
        code.replace(
            `${variable} = ${variable}s[ i ];`,
            `$& ${variable}.color *= maskedShare(bakedMask, maskChannels[${countOfKinds(k)}UNROLLED_LOOP_INDEX]);`,
        ),
    ShaderChunk.lights_fragment_begin,
);

export class Shadowmask {
    /** @type {Map<Light, number>} */
    channels = new Map();

    /** @type {{renderer?: object, frame?: number, camera?: Camera}} */
    #view = {};
    /** For this view. @type {number[] | undefined} */
    #found;

    /** @type {Shading} */
    shading = {
        fragmentHead: HEAD,
        onBeforeCompile: (shader) => {
            shader.fragmentShader = shader.fragmentShader.replace("#include <lights_fragment_begin>", MASKED_LIGHTS);
            const find = () => (this.#found ??= this.#findChannels(shader.uniforms));
            shader.uniforms.maskChannels = Object.defineProperty({ value: [] }, "value", { get: find });
        },
        onBeforeRender: (renderer, _, camera) => {
            const { frame } = renderer.info.render;
            const view = this.#view;
            if (renderer === view.renderer && frame === view.frame && camera === view.camera) return;
            this.#view = { renderer, frame, camera };
            this.#found = undefined;
        },
    };

    /** One for each entry of each kind's array. @param {Record<string, IUniform<LightUniforms[]>>} uniforms */
    #findChannels(uniforms) {
        const { camera } = this.#view;
        const kinds = KINDS.map(({ flag, variable }) => {
            const entries = uniforms[`${variable}s`].value;
            const found = entries.map(() => NO_CHANNEL);
            for (const [light, channel] of this.channels) {
                if (!camera || !(flag in light)) continue;
                const isIt = recogniser(light, camera);
                const at = entries.findIndex((entry, i) => found[i] === NO_CHANNEL && isIt(entry));
                if (at >= 0) found[at] = channel;
            }
            return found;
        });
        return [...kinds.flat(), NO_CHANNEL];
    }
}

/** @param {Light} light @param {Camera} camera @returns {(entry: LightUniforms) => boolean} */
function recogniser(light, { matrixWorldInverse: view }) {
    const color = new Color().copy(light.color).multiplyScalar(light.intensity);
    const place = new Vector3().setFromMatrixPosition(light.matrixWorld);
    const { target } = /** @type {Partial<DirectionalLight>} */ (light);
    const way = target && new Vector3().setFromMatrixPosition(target.matrixWorld).negate().add(place);
    way?.transformDirection(view);
    place.applyMatrix4(view);
    return (entry) => entry.color.equals(color) && agree(entry.position, place) && agree(entry.direction, way);
}

/** @param {Vector3 | undefined} a @param {Vector3 | undefined} b */
const agree = (a, b) => !a || !b || a.distanceTo(b) <= SAME * (1 + b.length());

/** For a mesh that is lit at its vertices. @type {Shading} */
export const MASK_FROM_VERTICES = {
    vertexHead: "attribute vec4 _shadowmask; varying vec4 vBakedMask;",
    vertex: "vBakedMask = _shadowmask;",
    fragmentHead: "varying vec4 vBakedMask;",
    fragment: "bakedMask = vBakedMask;",
};

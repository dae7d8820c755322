// Draws the sky that a scene was baked with: a uniform colour plus an image, mapped as core/lights/sky.c does.
import {
    BufferAttribute,
    BufferGeometry,
    Color,
    DataTexture,
    HalfFloatType,
    LinearFilter,
    Mesh,
    RepeatWrapping,
    ShaderMaterial,
} from "three";

/** @import { Bake } from "./lightmaps.js" */

const WIDEST = 4096; // texels, which every GPU takes
const EXR_MAGIC = 20000630;
const HDR_HEADER_BYTES = 4096;

const SHADERS = {
    vertexShader: `
        varying vec3 way;
        void main() {
            vec2 slope = position.xy / vec2(projectionMatrix[0][0], projectionMatrix[1][1]);
            way = vec3(slope, -1.0) * mat3(viewMatrix);
            gl_Position = vec4(position.xy, 0.0, 1.0);
        }`,
    fragmentShader: `
        #include <common>
        uniform sampler2D map;
        uniform vec3 plain, gain, tint;
        uniform float turns;
        uniform bool isTopFirst;
        varying vec3 way;
        void main() {
            float down = atan(length(way.xz), way.y) / PI;
            vec2 at = vec2(atan(way.z, way.x) / PI2 + 0.5 + turns, isTopFirst ? down : 1.0 - down);
            gl_FragColor = vec4(tint * (plain + gain * clamp(textureLod(map, at, 0.0).rgb, 0.0, 65504.0)), 1.0);
            #include <tonemapping_fragment>
            #include <colorspace_fragment>
        }`,
};

/** @extends {Mesh<BufferGeometry, ShaderMaterial>} */
export class Sky extends Mesh {
    #settings;

    /** @param {Bake} bake */
    constructor({ manifest: { settings } }) {
        const uniforms = {
            plain: { value: new Color().fromArray(settings.sky ?? [0, 0, 0]) },
            gain: { value: new Color(0) },
            tint: { value: new Color() },
            map: { value: null },
            turns: { value: (settings.sky_rotation ?? 0) / 360 },
            isTopFirst: { value: false },
        };
        const screen = new BufferAttribute(Float32Array.of(-1, -1, 0, 3, -1, 0, -1, 3, 0), 3);
        const material = new ShaderMaterial({ ...SHADERS, uniforms, depthTest: false, depthWrite: false });
        super(new BufferGeometry().setAttribute("position", screen), material);
        Object.assign(this, { frustumCulled: false, renderOrder: -Infinity });
        this.#settings = settings;
    }

    /** Fetches the job's sky image, if it has one. @param {AbortSignal} signal */
    async load(signal) {
        const { sky_image: id, sky_intensity: intensity = 1 } = this.#settings;
        if (!id) return;
        const response = await fetch(`v1/scenes/${id}/file`, { signal });
        if (response.status === 404) throw new Error("the server no longer has it");
        if (!response.ok) throw new Error(`the server answered ${response.status}`);
        const { image, gain, isTopFirst } = await decode(await response.arrayBuffer());
        const { uniforms } = this.material;
        uniforms.map.value = textureOf(image);
        uniforms.gain.value = gain.multiplyScalar(intensity);
        uniforms.isTopFirst.value = isTopFirst;
    }

    /** Follows the sky's group. @param {Bake} bake @param {boolean} isWanted */
    update({ groups }, isWanted) {
        const { plain, gain, tint } = this.material.uniforms;
        tint.value = groups.get(this.#settings.sky_group ?? "")?.tint ?? new Color();
        this.visible = isWanted && Math.max(...plain.value, ...gain.value) > 0;
    }

    dispose() {
        this.material.uniforms.map.value?.dispose();
        this.material.dispose();
        this.geometry.dispose();
    }
}

/** @param {ArrayBuffer} file A .hdr or an .exr. */
async function decode(file) {
    const gain = new Color();
    if (new DataView(file).getUint32(0, true) === EXR_MAGIC) {
        const { EXRLoader } = await import("three/addons/loaders/EXRLoader.js");
        return { image: new EXRLoader().parse(file), gain, isTopFirst: false };
    }
    // Its pixels have been multiplied by each of these, which three.js does not undo.
    const [header] = new TextDecoder().decode(file.slice(0, HDR_HEADER_BYTES)).split(/\n\s*\n/);
    for (const [, numbers] of header.matchAll(/^\s*(?:EXPOSURE|COLORCORR)=(.*)$/gm)) {
        const [r, g = r, b = r] = numbers
            .trim()
            .split(/\s+/)
            .map((factor) => 1 / (Number(factor) || 1));
        gain.multiply(new Color(r, g, b));
    }
    const { HDRLoader } = await import("three/addons/loaders/HDRLoader.js");
    return { image: new HDRLoader().parse(file), gain, isTopFirst: true };
}

/** @param {{data?: ArrayLike<number>, width?: number, height?: number}} image One or four half floats a texel. */
function textureOf({ data = [], width = 1, height = 1 }) {
    const step = Math.ceil(Math.max(width, height) / WIDEST);
    const [columns, rows] = [width, height].map((side) => Math.ceil(side / step));
    const channels = data.length / (width * height);
    const texels = new Uint16Array(4 * columns * rows);
    for (let y = 0, out = 0; y < height; y += step)
        for (let x = 0; x < width; x += step)
            for (let c = 0; c < 4; c++) texels[out++] = data[channels * (y * width + x) + (c % channels)];
    const filters = { minFilter: LinearFilter, magFilter: LinearFilter, wrapS: RepeatWrapping };
    return Object.assign(new DataTexture(texels, columns, rows), filters, { type: HalfFloatType, needsUpdate: true });
}

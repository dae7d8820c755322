// Light groups: what a game sets, and how that reaches lights, glowing materials and light at vertices.
import { Color, DataTexture, FloatType, RGBAFormat } from "three";

/**
 * @import { BufferGeometry, Object3D } from "three"
 * @import { Shading } from "./lightmaps.js"
 */

export class LightGroup {
    #intensity = 1;
    /** @type {Map<Color, Color>} each with its value at full strength */
    #followers = new Map();

    /** `color` × `intensity`, which is kept up to date. @readonly */
    tint = new Color();

    /** Multiplies the group's light. Change it in place, as a light's. @readonly */
    color = new Proxy(new Color(), {
        set: (color, key, value) => {
            Reflect.set(color, key, value);
            this.#spread();
            return true;
        },
    });

    /** Multiplies the group's light: 1 is as baked, and 0 is off. */
    get intensity() {
        return this.#intensity;
    }

    set intensity(value) {
        this.#intensity = value;
        this.#spread();
    }

    /** Keeps a colour at its present value times the tint. @param {Color} color */
    drive(color) {
        this.#followers.set(color, color.clone());
        color.multiply(this.tint);
    }

    #spread() {
        this.tint.copy(this.color).multiplyScalar(this.#intensity);
        for (const [color, full] of this.#followers) color.copy(full).multiply(this.tint);
    }
}

/** The `bake_group` that it states or inherits. @param {Object3D | null} object @returns {string} */
export function statedGroup(object) {
    if (!object) return "";
    const name = object.userData.bake_group;
    return typeof name === "string" ? name : statedGroup(object.parent);
}

/** WebGL promises 16 attributes in all, so the groups' are read from a texture, by the vertex's number. */
export class VertexGroups {
    #geometry;
    #count;
    #texels;
    #texture;

    /** @param {BufferGeometry} geometry @param {Color[]} tints */
    constructor(geometry, tints) {
        this.#geometry = geometry;
        this.#count = tints.length;
        const side = Math.ceil(Math.sqrt(tints.length * geometry.getAttribute("_irradiance").count));
        this.#texels = new Float32Array(4 * side ** 2);
        this.#texture = new DataTexture(this.#texels, side, side, RGBAFormat, FloatType);
        /** @type {Shading} */
        this.shading = {
            uniforms: { groupLux: { value: this.#texture }, groupTints: { value: tints } },
            vertexHead: `uniform highp sampler2D groupLux; uniform vec3 groupTints[${tints.length}];`,
            vertex: `
                vBakedLux = vec3(0.0);
                for (int g = 0; g < ${tints.length}; g++) {
                    int at = gl_VertexID * ${tints.length} + g, side = textureSize(groupLux, 0).x;
                    vBakedLux += groupTints[g] * texelFetch(groupLux, ivec2(at % side, at / side), 0).rgb;
                }`,
            onDispose: () => this.#texture.dispose(),
        };
        this.readAttributes();
    }

    readAttributes() {
        for (let g = 0; g < this.#count; g++) {
            const lux = this.#geometry.getAttribute(`_irradiance_${g}`);
            for (let i = 0; i < lux.count; i++)
                for (let c = 0; c < 3; c++) this.#texels[4 * (i * this.#count + g) + c] = lux.getComponent(i, c);
        }
        this.#texture.needsUpdate = true;
    }
}

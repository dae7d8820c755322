// Draws each light probe as a white ball in its own light.
import {
    BufferAttribute,
    BufferGeometry,
    InterleavedBuffer,
    InterleavedBufferAttribute,
    Points,
    ShaderMaterial,
} from "three";
import { HARMONICS_GLSL } from "./lightmaps-glsl.js";
import { Sketch } from "./sketch.js";

/** @import { Bake } from "./lightmaps.js" */

const DIAMETER = 0.16; // of the probes' least spacing
const FLOATS = 27;
const SLOTS = [..."abcdefg"]; // the harmonics, four floats at a time

/** @param {(slot: string) => string} code */
const forSlots = (code) => SLOTS.map(code).join("\n");

const SHADERS = {
    vertexShader: `
        uniform float diameter, viewHeight;
        ${forSlots((slot) => `attribute vec4 ${slot}; flat varying vec4 ${slot}_;`)}
        void main() {
            ${forSlots((slot) => `${slot}_ = ${slot};`)}
            gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
            float share = 0.5 * diameter * projectionMatrix[1][1] / gl_Position.w;
            gl_PointSize = max(min(share, 0.12) * viewHeight, 2.0);
        }`,
    fragmentShader: `
        #include <common>
        ${forSlots((slot) => `flat varying vec4 ${slot}_;`)}
        ${HARMONICS_GLSL}
        void main() {
            vec2 across = vec2(2.0, -2.0) * (gl_PointCoord - 0.5);
            float rim = dot(across, across);
            if (rim > 1.0) discard;
            vec3 normal = vec3(across, sqrt(1.0 - rim)) * mat3(viewMatrix);
            gl_FragColor = vec4(harmonicsLux(${SLOTS.map((slot) => `${slot}_`)}, normal) / PI, 1.0);
            #include <tonemapping_fragment>
            #include <colorspace_fragment>
            if (rim > 0.8) gl_FragColor.rgb = mix(gl_FragColor.rgb, vec3(0.3), 0.7); // so that it shows on any ground
        }`,
};

export class ProbeBalls extends Sketch {
    #material = new ShaderMaterial({ ...SHADERS, uniforms: { diameter: { value: 0 }, viewHeight: { value: 0 } } });

    /** As the groups shine now. @param {Bake["probes"]} probes With none, it draws nothing. */
    update(probes) {
        this.erase();
        if (!probes) return;
        const { positions, harmonics, spacing } = probes.list();
        const geometry = new BufferGeometry().setAttribute("position", new BufferAttribute(positions, 3));
        const buffer = new InterleavedBuffer(harmonics, FLOATS);
        SLOTS.forEach((slot, i) => {
            geometry.setAttribute(slot, new InterleavedBufferAttribute(buffer, Math.min(FLOATS - 4 * i, 4), 4 * i));
        });
        const { uniforms } = this.#material;
        uniforms.diameter.value = DIAMETER * spacing;
        const balls = new Points(this.own(geometry), this.#material);
        balls.onBeforeRender = ({ domElement }) => (uniforms.viewHeight.value = domElement.height);
        this.add(balls);
    }

    dispose() {
        this.erase();
        this.#material.dispose();
    }
}

// The ways in which the viewer can draw a bake's surfaces.
import { Mesh, MeshLambertMaterial, MeshStandardMaterial, ShaderMaterial, Vector2 } from "three";
import { copyLight } from "./lightmaps.js";

/**
 * @import { Material } from "three"
 * @import { Bake, Manifest, Surface } from "./lightmaps.js"
 */

// A spot light takes 7 of the 224 uniform vectors that WebGL 2 promises a fragment shader.
const MOST_LIVE_LIGHTS = 24;

export class Looks {
    /** @type {Map<Mesh, Record<string, Material>>} by the look's name */
    #wardrobe = new Map();
    #lights;

    /** @param {Bake} bake */
    constructor({ gltf, manifest, surfaces, lights, liveLights }) {
        this.#lights = lights;
        this.canLightLive = lights.length + liveLights.length <= MOST_LIVE_LIGHTS;
        gltf.scene.traverse((mesh) => {
            if (!(mesh instanceof Mesh)) return;
            const baked = mesh.material;
            const surface = surfaces.get(mesh);
            const density = surface ? densityMaterial(manifest, surface, baked) : noTexelsMaterial(baked);
            if (baked instanceof MeshStandardMaterial) {
                baked.metalness = 0; // as the baker sees it; with nothing to mirror, a metal would be black
                this.#wardrobe.set(mesh, { baked, density, light: whitened(baked), live: unbaked(baked) });
            } else {
                this.#wardrobe.set(mesh, { baked, density });
            }
        });
    }

    /** @param {string} look "baked", "light", "live" or "density" */
    choose(look) {
        for (const [mesh, materials] of this.#wardrobe) mesh.material = materials[look] ?? materials.baked;
        for (const light of this.#lights) {
            if (look === "live") light.layers.set(0);
            else light.layers.disableAll();
        }
    }

    materials() {
        return [...this.#wardrobe.values()].flatMap((materials) => Object.values(materials));
    }
}

/** @param {MeshStandardMaterial} baked */
function whitened(baked) {
    const { side, flatShading, normalMap, normalScale } = baked;
    return copyLight(baked, new MeshLambertMaterial({ side, flatShading, normalMap, normalScale }));
}

/** A clone lacks the loader's shader code. Its glow still follows its group. @param {MeshStandardMaterial} baked */
function unbaked(baked) {
    return Object.assign(baked.clone(), { lightMap: null, emissive: baked.emissive });
}

/** @param {Material} baked */
function noTexelsMaterial({ side }) {
    return new ShaderMaterial({
        side,
        fragmentShader: "void main() { gl_FragColor = vec4(vec3(0.4), 1.0); }",
    });
}

/**
 * A square for each texel, coloured by its size in the world: the ratio of the two areas that a pixel covers.
 * @param {Manifest} manifest @param {Surface} surface @param {Material} baked
 */
function densityMaterial({ pages, settings }, { page, texcoord, scale, offset }, { side }) {
    const size = new Vector2(pages[page].width, pages[page].height);
    return new ShaderMaterial({
        side,
        uniforms: {
            scale: { value: new Vector2(...scale).multiply(size) },
            offset: { value: new Vector2(...offset).multiply(size) },
            wanted: { value: settings.texel_size },
        },
        vertexShader: `
            ${texcoord ? `attribute vec2 uv${texcoord};` : ""}
            uniform vec2 scale, offset;
            varying vec2 texel;
            varying vec3 place;
            void main() {
                texel = uv${texcoord || ""} * scale + offset;
                place = (modelViewMatrix * vec4(position, 1.0)).xyz;
                gl_Position = projectionMatrix * vec4(place, 1.0);
            }`,
        fragmentShader: `
            uniform float wanted;
            varying vec2 texel;
            varying vec3 place;
            const vec3 FINER = vec3(0.3, 0.55, 1.0), EVEN = vec3(0.4, 0.8, 0.5), COARSER = vec3(1.0, 0.4, 0.3);
            void main() {
                vec3 area = cross(dFdx(place), dFdy(place));
                float texels = abs(determinant(mat2(dFdx(texel), dFdy(texel))));
                float octaves = clamp(log2(sqrt(length(area) / max(texels, 1e-12)) / wanted), -1.0, 1.0);
                vec3 hue = mix(EVEN, octaves < 0.0 ? FINER : COARSER, abs(octaves));

                float square = mod(floor(texel.x) + floor(texel.y), 2.0) - 0.5;
                float resolved = 1.0 - smoothstep(0.3, 1.0, length(fwidth(texel)));
                float facing = 0.7 + 0.3 * dot(normalize(area), vec3(0.48, 0.8, 0.36));
                gl_FragColor = vec4(hue * facing * (0.85 + 0.3 * square * resolved), 1.0);
            }`,
    });
}

// The ways in which the viewer can draw a bake's surfaces.
import { Mesh, MeshBasicMaterial, MeshLambertMaterial, MeshStandardMaterial, ShaderMaterial, Vector2 } from "three";
import { copyLight } from "./lightmaps.js";
import { PAINT_GLSL } from "./paint.js";

/**
 * @import { IUniform, Material } from "three"
 * @import { Bake, Surface } from "./lightmaps.js"
 * @import { Paint } from "./paint.js"
 */

export class Looks {
    /** By the look's name. Each is made when it is first needed. @type {Map<Mesh, Record<string, Material>>} */
    #wardrobe = new Map();
    #bake;
    #paint;

    /** @param {Bake} bake @param {Paint} paint */
    constructor(bake, paint) {
        this.#bake = bake;
        this.#paint = paint;
        bake.gltf.scene.traverse((mesh) => {
            if (!(mesh instanceof Mesh)) return;
            const baked = mesh.material;
            // As the baker sees it: with nothing to mirror, a metal would be black.
            if (baked instanceof MeshStandardMaterial) baked.metalness = 0;
            else baked.toneMapped = false; // an unlit colour has no units
            this.#wardrobe.set(mesh, { baked });
        });
    }

    /** @param {string} look "baked", "light", "live", "density" or "layer" */
    choose(look) {
        for (const [mesh, made] of this.#wardrobe) mesh.material = made[look] ??= this.#make(look, mesh, made.baked);
    }

    /** @param {Mesh} mesh */
    bakedOf(mesh) {
        return this.#wardrobe.get(mesh)?.baked;
    }

    materials() {
        return [...new Set([...this.#wardrobe.values()].flatMap((materials) => Object.values(materials)))];
    }

    /** @param {string} look @param {Mesh} mesh @param {Material} baked */
    #make(look, mesh, baked) {
        if (look === "light" || look === "live") {
            if (!(baked instanceof MeshStandardMaterial)) return baked;
            return look === "light" ? whitened(baked) : unbaked(baked);
        }
        const surface = this.#bake.surfaces.get(mesh);
        if (!surface) return new MeshBasicMaterial({ side: baked.side, color: 0x666666, toneMapped: false });
        if (look === "layer") return inPage(surface, baked, LAYER_SHADER, this.#paint.uniforms[surface.page]);
        const { pages, settings } = this.#bake.manifest;
        return inPage(surface, baked, DENSITY_SHADER, {
            pageSize: { value: new Vector2(pages[surface.page].width, pages[surface.page].height) },
            wanted: { value: (settings.texel_size ?? 1) / (settings.scale ?? 1) },
        });
    }
}

/** Its cut-outs and its glass stay as clear as they were. @param {MeshStandardMaterial} baked */
function whitened(baked) {
    const { side, flatShading, normalMap, normalScale, alphaTest, transparent, opacity, depthWrite } = baked;
    const { transmission = 0 } = /** @type {{transmission?: number}} */ (baked);
    const map = alphaTest > 0 || transparent ? baked.map : null;
    const own = { side, flatShading, normalMap, normalScale, alphaTest, transparent, opacity, depthWrite, map };
    const glass = transmission > 0 ? { transparent: true, depthWrite: false, opacity: 1 - 0.9 * transmission } : {};
    const white = copyLight(baked, new MeshLambertMaterial({ ...own, ...glass }));
    const { onBeforeCompile } = white;
    white.onBeforeCompile = (shader, renderer) => {
        onBeforeCompile.call(white, shader, renderer);
        shader.fragmentShader = shader.fragmentShader.replace(
            "#include <color_fragment>",
            "diffuseColor.rgb = vec3(1);",
        );
    };
    return white;
}

/** A clone lacks the loader's shader code. Its glow still follows its group. @param {MeshStandardMaterial} baked */
function unbaked(baked) {
    return Object.assign(baked.clone(), { lightMap: null, emissive: baked.emissive });
}

/**
 * A material whose fragments know where they are `inPage`, from 0 to 1, and `inView`. Lines may be drawn on it.
 * @param {Surface} surface @param {Material} baked @param {string} shader @param {Record<string, IUniform>} uniforms
 */
function inPage({ texcoord, scale, offset }, { side }, shader, uniforms) {
    const varyings = "varying vec2 inPage; varying vec3 inView;";
    return new ShaderMaterial({
        side,
        polygonOffset: true,
        polygonOffsetFactor: 1,
        polygonOffsetUnits: 1,
        uniforms: { ...uniforms, scale: { value: scale }, offset: { value: offset } },
        fragmentShader: `${varyings}\n${shader}`,
        vertexShader: `
            #include <morphtarget_pars_vertex>
            #include <skinning_pars_vertex>
            ${texcoord ? `attribute vec2 uv${texcoord};` : ""}
            ${varyings}
            uniform vec2 scale, offset;
            void main() {
                #include <skinbase_vertex>
                #include <begin_vertex>
                #include <morphtarget_vertex>
                #include <skinning_vertex>
                #include <project_vertex>
                inPage = uv${texcoord || ""} * scale + offset;
                inView = mvPosition.xyz;
            }`,
    });
}

const LAYER_SHADER = `${PAINT_GLSL}
    void main() { gl_FragColor = paint(inPage); }`;

// A square for each texel, coloured by its size in the world: the ratio of the two areas that a pixel covers.
const DENSITY_SHADER = `
    uniform vec2 pageSize;
    uniform float wanted;
    const vec3 FINER = vec3(0.3, 0.55, 1.0), EVEN = vec3(0.4, 0.8, 0.5), COARSER = vec3(1.0, 0.4, 0.3);
    void main() {
        vec2 texel = inPage * pageSize;
        vec3 area = cross(dFdx(inView), dFdy(inView));
        float texels = abs(determinant(mat2(dFdx(texel), dFdy(texel))));
        float octaves = clamp(log2(sqrt(length(area) / max(texels, 1e-12)) / wanted), -1.0, 1.0);
        vec3 hue = mix(EVEN, octaves < 0.0 ? FINER : COARSER, abs(octaves));

        float square = mod(floor(texel.x) + floor(texel.y), 2.0) - 0.5;
        float resolved = 1.0 - smoothstep(0.3, 1.0, length(fwidth(texel)));
        float facing = 0.7 + 0.3 * dot(normalize(area), vec3(0.48, 0.8, 0.36));
        gl_FragColor = vec4(hue * facing * (0.85 + 0.3 * square * resolved), 1.0);
    }`;

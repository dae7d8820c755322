// Adds baked light to PlayCanvas's standard materials, in the place of their own light map.
import { SEMANTIC_TEXCOORD7, ShaderChunks, SHADERLANGUAGE_GLSL } from "playcanvas";
import { FRAGMENT_GLSL, VERTEX_GLSL } from "./shading.js";

/** @import { GraphicsDevice, StandardMaterial } from "playcanvas" */

/** Where a primitive must have its lightmap coordinates. It is the last set that PlayCanvas reads. */
export const UV_ATTRIBUTE = "TEXCOORD_7";

/** What PlayCanvas multiplies the light of a point or a spot by. */
export const LAMP_GAIN = 16;

const CHUNKS_VERSION = "2.24";

const ifDrawn = (/** @type {string} */ code) => `\n#ifdef FORWARD_PASS\n${code}\n#endif\n`;

// PlayCanvas does not say which of its lights is which, so a mixed light is known by its place, or a sun by its
// direction. `bakedLights` has those, and the channel in w. A lamp of PlayCanvas fades by 1 / (d² + 1), and a mixed
// one is brought back to 1 / d², as its bounces were baked.
const lightsGlsl = (/** @type {number} */ count) => `
    uniform vec4 bakedLights[${count}];
    float bakedLightShare(vec3 key, float correction) {
        for (int i = 0; i < ${count}; i++) {
            if (distance(key, bakedLights[i].xyz) < 1e-5 * (10.0 + length(key))) {
                return bakedShare(bakedLights[i].w) * correction;
            }
        }
        return 1.0;
    }
    float bakedLampShare(vec3 place) {
        return bakedLightShare(place, 1.0 + 1.0 / max(dot(place - vPositionW, place - vPositionW), 1e-4));
    }`;

const ADD_LIGHT = `
    void addLightMap(vec3 lightmap, vec3 dir, vec3 worldNormal, vec3 viewDir, vec3 reflectionDir, float gloss,
        vec3 specularity, vec3 vertexNormal, mat3 tbn
        #ifdef LIT_IRIDESCENCE
            , vec3 iridescenceFresnel, float iridescenceIntensity
        #endif
    ) {
        bakedFragment(dot(vertexNormal, worldNormal) < 0.0 ? -vertexNormal : vertexNormal, worldNormal);
        dDiffuseLight += bakedLux / 3.14159265;
        litArgs_albedo *= bakedPaint();
    }`;

const MASK_LIGHT = `$&
    #if LIGHT{i}TYPE == DIRECTIONAL
        lightColor *= bakedLightShare(light{i}_direction, 1.0);
    #else
        lightColor *= bakedLampShare(light{i}_position);
    #endif`;

/**
 * A clone that takes its light from a mesh's `baked`, `bakedSlices` and `bakedLights`.
 * @param {StandardMaterial} original @param {GraphicsDevice} device
 * @param {string} source One of the shading's SOURCES. @param {number} lights The length of `bakedLights`.
 */
export function shaded(original, device, source, lights) {
    const material = original.clone();
    const chunks = material.getShaderChunks(SHADERLANGUAGE_GLSL);
    /** @param {string} name @param {(code: string) => string} change */
    const edit = (name, change) =>
        chunks.set(name, change(chunks.get(name) ?? ShaderChunks.get(device, SHADERLANGUAGE_GLSL).get(name) ?? ""));

    edit("litUserDeclarationVS", (code) => code + ifDrawn(VERTEX_GLSL));
    edit("litUserMainEndVS", (code) => code + ifDrawn("bakedVertex();"));
    edit("litUserDeclarationPS", (code) => code + ifDrawn(FRAGMENT_GLSL + (lights ? lightsGlsl(lights) : "")));
    edit("lightmapAddPS", () => ADD_LIGHT);
    edit("endPS", (code) => `litArgs_emission *= bakedGlow();\ndReflection.rgb *= bakedAo;\n${code}`);
    if (lights) {
        edit("lightFunctionLightPS", (code) => code.replace("vec3 lightColor = light{i}_color;", MASK_LIGHT));
        const lamp = "vec3 lightDirW = evalOmniLight(light.position);";
        edit("clusteredLightPS", (code) => code.replace(lamp, "$&\nlight.color *= bakedLampShare(light.position);"));
    }
    material.shaderChunksVersion = CHUNKS_VERSION;
    material.setDefine(source, true);
    if (source === "BAKED_PAGE") material.setAttribute("bakedUv", SEMANTIC_TEXCOORD7);
    material.onUpdateShader = (given) => {
        const options = original.onUpdateShader?.(given) ?? given;
        // This also drops the ambient light, since the bake has the sky's.
        options.litOptions.lightMapEnabled = source !== "BAKED_NOTHING";
        return options;
    };
    material.update();
    return material;
}

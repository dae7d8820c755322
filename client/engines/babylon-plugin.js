// Adds baked light to Babylon.js's PBR materials, whose own light map is not multiplied by the albedo.
import { MaterialPluginBase } from "@babylonjs/core/Materials/materialPluginBase.js";
import { FRAGMENT_GLSL, SOURCES, VERTEX_GLSL } from "./shading.js";

/**
 * @import { AbstractEngine, AbstractMesh, BaseTexture, Light, Material, MaterialDefines } from "@babylonjs/core"
 * @import { Scene, SubMesh, UniformBuffer, Vector3 } from "@babylonjs/core"
 * @import { MeshLight } from "./shading.js"
 */

/**
 * @typedef {object} Binding
 * @property {MeshLight} light
 * @property {BaseTexture} [slices]
 * @property {Map<Light, number>} channels Of the shadowmask.
 * @property {() => Vector3} findCentre
 */

const NAME = "BakedLight";
const MOST_LIGHTS = 32; // more than WebGL has uniform blocks for

const ifBaked = (/** @type {string} */ code) => `#ifdef BAKED\n${code}\n#endif`;

// A specular-glossiness material keeps the diffuse colour that the bake saw, whatever its highlights take.
const READ_LIGHT = `
    bakedFragment(geometricNormalW, normalW);
    surfaceAlbedo *= bakedPaint();
    vec3 bakedAlbedo = surfaceAlbedo;`;

// The bake has the sky's diffuse light, so the environment's is dropped. Its highlights are dimmed by the share of
// its light that the bake finds here, which the occlusion limits.
const ADD_LIGHT = `
    finalEmissive *= bakedGlow();
    #if !defined(UNLIT) && !defined(BAKED_NOTHING)
        vec3 bakedNits = bakedLux / PI;
        #ifdef METALLICWORKFLOW
            bakedAlbedo = surfaceAlbedo;
        #endif
        vec3 bakedDiffuse = bakedAlbedo * bakedNits;
        #if defined(SS_REFRACTION) && !defined(LEGACY_SPECULAR_ENERGY_CONSERVATION)
            bakedDiffuse *= subSurfaceOut.refractionOpacity;
        #endif
        finalDiffuse += bakedDiffuse;
        finalAmbient *= bakedAo;
        #ifdef REFLECTION
            finalIrradiance = vec3(0.0);
            finalRadianceScaled *= min(bakedNits / max(reflectionOut.environmentIrradiance * vLightingIntensity.z, 1e-12), bakedAo);
        #endif
    #endif`;

const CODE = {
    vertex: {
        CUSTOM_VERTEX_DEFINITIONS: ifBaked(VERTEX_GLSL),
        CUSTOM_VERTEX_MAIN_END: ifBaked("bakedVertex();"),
    },
    fragment: {
        CUSTOM_FRAGMENT_DEFINITIONS: ifBaked(`${FRAGMENT_GLSL}\nuniform vec4 bakedChannels[${MOST_LIGHTS / 4}];`),
        CUSTOM_FRAGMENT_BEFORE_LIGHTS: ifBaked(READ_LIGHT),
        "!#define CUSTOM_LIGHT(\\d+)_COLOR": `$0\n${ifBaked("diffuse$1.rgb *= bakedShare(bakedChannels[$1 / 4][$1 % 4]);")}`,
        CUSTOM_FRAGMENT_BEFORE_FINALCOLORCOMPOSITION: ifBaked(ADD_LIGHT),
    },
};

/** @type {WeakMap<AbstractMesh, Binding>} */
const bindings = new WeakMap();
const channelsOfMesh = new Float32Array(MOST_LIGHTS);

/** Its material stays shared, also with meshes that have no baked light. @param {AbstractMesh} mesh @param {Binding} binding */
export function bind(mesh, binding) {
    bindings.set(mesh, binding);
    for (const material of new Set(mesh.subMeshes?.map((part) => part.getMaterial())))
        if (material?.getClassName().startsWith("PBR") && !material.pluginManager?.getPlugin(NAME))
            new Plugin(material);
    mesh.resetDrawCache();
}

class Plugin extends MaterialPluginBase {
    /** @param {Material} material */
    constructor(material) {
        super(material, NAME, 200, Object.fromEntries(["BAKED", ...SOURCES].map((name) => [name, false])));
        this.registerForExtraEvents = true;
        this.doNotSerialize = true;
        this._enable(true);
    }

    getClassName() {
        return "BakedLightPlugin";
    }

    /** @param {MaterialDefines} defines @param {Scene} _scene @param {AbstractMesh} mesh */
    prepareDefinesBeforeAttributes(defines, _scene, mesh) {
        const source = bindings.get(mesh)?.light.source;
        defines.BAKED = Boolean(source);
        for (const name of SOURCES) defines[name] = name === source;
        if (source) defines._needNormals = true; // which Babylon.js leaves out where no live light shines
    }

    /** @param {string[]} attributes @param {Scene} _scene @param {AbstractMesh} mesh */
    getAttributes(attributes, _scene, mesh) {
        if (bindings.get(mesh)?.light.surface) attributes.push("bakedUv");
    }

    /** @param {string[]} samplers */
    getSamplers(samplers) {
        samplers.push("bakedSlices");
    }

    getUniforms() {
        return { externalUniforms: ["baked", "bakedChannels"] };
    }

    /**
     * This is called for every mesh, even where the last one had the same material.
     * @param {UniformBuffer} _buffer @param {Scene} _scene @param {AbstractEngine} _engine @param {SubMesh} part
     */
    hardBindForSubMesh(_buffer, _scene, _engine, part) {
        const { effect } = part;
        const mesh = part.getRenderingMesh();
        const binding = bindings.get(mesh);
        if (!binding || !effect) return;
        binding.light.update(binding.findCentre);
        mesh.lightSources.forEach((light, i) => (channelsOfMesh[i] = binding.channels.get(light) ?? -1));
        effect.setFloatArray4("baked", binding.light.values);
        effect.setFloatArray4("bakedChannels", channelsOfMesh);
        if (binding.slices) effect.setTexture("bakedSlices", binding.slices);
    }

    /** @param {string} stage */
    getCustomCode(stage) {
        return stage === "vertex" ? CODE.vertex : CODE.fragment;
    }
}

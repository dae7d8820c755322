// Loads a beambake result into PlayCanvas. docs/engines.md shows its use.
import {
    ADDRESS_CLAMP_TO_EDGE,
    Asset,
    Color,
    Entity,
    FILTER_LINEAR,
    Mat4,
    PIXELFORMAT_RGBA16F,
    StandardMaterial,
    Texture,
    Vec3,
} from "playcanvas";
import { Level, onceEach } from "./level.js";
import { LAMP_GAIN, shaded, UV_ATTRIBUTE } from "./playcanvas-material.js";
import { MeshLight } from "./shading.js";

/**
 * @import { AppBase, ContainerResource, GraphicsDevice, GraphNode, LightComponent } from "playcanvas"
 * @import { MeshInstance, RenderComponent } from "playcanvas"
 * @import { Json } from "../web/lightmaps-glb.js"
 * @import { Tint } from "../web/lightmaps-probes.js"
 * @import { Manifest, Role, Surface } from "../web/lightmaps-result.js"
 * @import { LightGroup, Options } from "./level.js"
 * @import { Slices } from "./slices.js"
 */

/**
 * @typedef {object} Bake
 * @property {Entity} root Add it to your scene.
 * @property {Asset} asset The container that was loaded, with the file's animations.
 * @property {Manifest} manifest
 * @property {Map<MeshInstance, Surface>} surfaces The meshes that a page lights.
 * @property {Map<MeshInstance, Role>} roles The meshes that are not static.
 * @property {LightComponent[]} liveLights Those whose direct light is left to PlayCanvas.
 * @property {Map<string, LightGroup>} groups By name. It is empty unless some group has one.
 * @property {ProbeLight} [probes] If the result has any.
 * @property {() => void} dispose Takes the level out of the scene, and frees it.
 */

/**
 * @typedef {object} ProbeLight
 * @property {(entity: Entity) => void} light Lights its meshes from now on, through clones of their materials.
 * @property {(position: Vec3, normal: Vec3) => Color} sample The lux at a place in the world, for a normal.
 */

const MOST_MIXED_LIGHTS = 64; // of the 224 uniform vectors that WebGL 2 promises a fragment shader
const NODE_TAG = "beambake node ";
const WHITE = { r: 1, g: 1, b: 1 };

let loads = 0;

/**
 * @param {string | URL} place A result's folder, or its lit.glb. It may be relative to the document.
 * @param {AppBase} app @param {Options} [options] @returns {Promise<Bake>}
 */
export async function loadBake(place, app, options) {
    const device = app.graphicsDevice;
    if (device.isWebGPU) throw new Error("beambake's loader needs PlayCanvas's WebGL 2 device");
    const level = await Level.load(place, options);
    const { asset, root, entities } = await loadScene(level, app);
    const lamps = switchLightsOn(level, entities);
    const mixed = level.mixedLights.flatMap(({ node, ...entry }) => {
        const lamp = lamps.get(node);
        if (!lamp) console.warn(`PlayCanvas has no light like that of node ${node}. Make its bake_mode "baked".`);
        return lamp ? { ...entry, ...lamp } : [];
    });
    if (mixed.length > MOST_MIXED_LIGHTS)
        console.warn(`Only ${MOST_MIXED_LIGHTS} mixed lights get their baked shadows.`);
    const known = mixed.slice(0, MOST_MIXED_LIGHTS);
    const keys = new Float32Array(4 * known.length);

    /** @type {Map<MeshInstance, MeshLight>} */
    const lit = new Map();
    const toLevel = new Mat4();
    const point = new Vec3();
    const follow = () => {
        toLevel.invert(root.getWorldTransform());
        if (level.update(root.getWorldTransform().data)) for (const each of mixed) shine(each, each.tint);
        known.forEach(({ light: { type, entity }, channel }, i) => {
            const { x, y, z } = type === "directional" ? point.copy(entity.up).mulScalar(-1) : entity.getPosition();
            keys.set([x, y, z, channel], 4 * i);
        });
        for (const [mesh, light] of lit) {
            if (mesh.mesh) light.update(() => toLevel.transformPoint(mesh.aabb.center, point));
            else lit.delete(mesh); // it has been destroyed
        }
    };
    const follower = app.on("prerender", follow);

    const textureOf = onceEach((/** @type {Slices} */ slices) => createTexture(slices, device));
    const materialOf = onceEach((/** @type {StandardMaterial} */ original) =>
        onceEach((/** @type {string} */ source) => shaded(original, device, source, known.length)),
    );
    /** The material that each mesh came with. @type {WeakMap<MeshInstance, StandardMaterial>} */
    const originals = new WeakMap();
    /** @param {MeshInstance} mesh @param {MeshLight} light */
    const shade = (mesh, light) => {
        const original = originals.get(mesh) ?? mesh.material;
        if (!(original instanceof StandardMaterial) || !original.useLighting) return;
        originals.set(mesh, original);
        mesh.material = materialOf(original)(light.source);
        mesh.setParameter("baked[0]", light.values);
        if (known.length) mesh.setParameter("bakedLights[0]", keys);
        if (light.slices) mesh.setParameter("bakedSlices", textureOf(light.slices));
        lit.set(mesh, light);
    };

    const [surfaces, roles] = [new Map(), new Map()];
    for (const [node, entity] of entities) {
        entity.render?.meshInstances.forEach((mesh, primitive) => {
            const role = level.nodes[node].roles[primitive];
            const light = level.lightOf(node, primitive);
            if (role) roles.set(mesh, role);
            if (light?.surface) surfaces.set(mesh, light.surface);
            if (light) shade(mesh, light);
        });
        if (level.glb.json.nodes[node].extensions?.KHR_node_visibility?.visible === false) entity.enabled = false;
    }

    const { probes, manifest, groups } = level;
    return {
        root,
        asset,
        manifest,
        surfaces,
        roles,
        groups,
        liveLights: mixed.map(({ light }) => light),
        probes: probes && {
            light(entity) {
                for (const { meshInstances } of /** @type {RenderComponent[]} */ (entity.findComponents("render")))
                    for (const mesh of meshInstances) shade(mesh, new MeshLight(level, { probes }));
            },
            sample(position, normal) {
                follow();
                const turned = new Mat4().transpose(root.getWorldTransform()).transformVector(normal).normalize();
                return new Color(probes.irradiance(toLevel.transformPoint(position), turned, level.tints));
            },
        },
        dispose() {
            follower.off();
            root.destroy();
            for (const [mesh] of lit) if (mesh.mesh) mesh.material = originals.get(mesh) ?? mesh.material;
            for (const { made } of materialOf.made.values()) for (const material of made.values()) material.destroy();
            for (const texture of textureOf.made.values()) texture.destroy();
            app.assets.remove(asset);
            asset.unload();
        },
    };
}

/** @param {Level} level @param {AppBase} app */
async function loadScene(level, app) {
    level.nodes.forEach(({ surfaces }, node) =>
        surfaces.forEach((surface, primitive) => {
            const attributes = level.attributesOf(node, primitive);
            attributes[UV_ATTRIBUTE] = attributes[`TEXCOORD_${surface?.texcoord}`];
        }),
    );

    // Entities are copies of the parser's nodes, and only a tag carries a node's number over.
    let count = 0;
    const postprocess = (/** @type {Json} */ _, /** @type {GraphNode} */ node) => node.tags.add(NODE_TAG + count++);
    const name = `beambake-${loads++}.glb`;
    const file = { url: name, contents: level.glb.toBytes().buffer };
    const asset = new Asset(name, "container", file, undefined, /** @type {object} */ ({ node: { postprocess } }));
    await new Promise((resolve, reject) => {
        asset.once("load", resolve);
        asset.once("error", (/** @type {unknown} */ cause) => reject(new Error(`cannot load the scene: ${cause}`)));
        app.assets.add(asset);
        app.assets.load(asset);
    });

    const root = new Entity("bake", app);
    root.addChild(/** @type {ContainerResource} */ (asset.resource).instantiateRenderEntity());
    /** @type {Map<number, Entity>} */
    const entities = new Map();
    root.forEach((entity) => {
        const tag = entity.tags.list().find((each) => each.startsWith(NODE_TAG));
        if (!tag) return;
        entity.tags.remove(tag);
        entities.set(Number(tag.slice(NODE_TAG.length)), /** @type {Entity} */ (entity));
    });
    return { asset, root, entities };
}

/**
 * A light with its definition in glTF, and PlayCanvas's `luminance` for each unit of that.
 * @typedef {{light: LightComponent, definition: Json, conversion: number}} Lamp
 */

/**
 * PlayCanvas loads lights switched off, and cuts their intensity to 2.
 * @param {Level} level @param {Map<number, Entity>} entities @returns {Map<number, Lamp>} By node.
 */
function switchLightsOn({ glb: { json } }, entities) {
    const lamps = new Map();
    const ofNodes = new Set(entities.values());
    for (const [node, entity] of entities) {
        const definition =
            json.extensions?.KHR_lights_punctual?.lights[json.nodes[node].extensions?.KHR_lights_punctual?.light];
        const light = /** @type {Entity[]} */ (entity.children).find(
            (child) => child.light && !ofNodes.has(child),
        )?.light;
        if (!definition || !light) continue;
        const lamp = { light, definition, conversion: light.luminance / definition.intensity || 1 };
        shine(lamp, WHITE);
        light.enabled = true;
        lamps.set(node, lamp);
    }
    return lamps;
}

/** Sets a light so that white paint comes out at lux ÷ π. @param {Lamp} lamp @param {Tint} tint */
function shine({ light, definition: { color = [1, 1, 1], intensity = 1 }, conversion }, { r, g, b }) {
    const scale = intensity / Math.PI / (light.type === "directional" ? 1 : LAMP_GAIN);
    const linear = new Color(color[0] * r, color[1] * g, color[2] * b).mulScalar(scale);
    // PlayCanvas raises an intensity under 1 to a power, so a dim light gets a dark colour instead.
    const peak = Math.max(linear.r, linear.g, linear.b, 1);
    light.color = linear.mulScalar(1 / peak).gamma();
    light.intensity = peak;
    light.luminance = peak * conversion;
}

/** @param {Slices} slices @param {GraphicsDevice} device */
function createTexture({ width, height, halves }, device) {
    return new Texture(device, {
        name: "baked light",
        width,
        height,
        arrayLength: halves.length,
        levels: /** @type {any} */ ([halves]),
        format: PIXELFORMAT_RGBA16F,
        mipmaps: false, // they would mix neighbouring charts
        minFilter: FILTER_LINEAR,
        magFilter: FILTER_LINEAR,
        addressU: ADDRESS_CLAMP_TO_EDGE,
        addressV: ADDRESS_CLAMP_TO_EDGE,
    });
}

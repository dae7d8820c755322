// Loads a beambake result into Babylon.js. docs/engines.md shows its use.
import { Buffer } from "@babylonjs/core/Buffers/buffer.js";
import { Constants } from "@babylonjs/core/Engines/constants.js";
import { LoadAssetContainerAsync } from "@babylonjs/core/Loading/sceneLoader.js";
import { RawTexture2DArray } from "@babylonjs/core/Materials/Textures/rawTexture2DArray.js";
import { Color3 } from "@babylonjs/core/Maths/math.color.js";
import { Matrix, Vector3 } from "@babylonjs/core/Maths/math.vector.js";
import { AbstractMesh } from "@babylonjs/core/Meshes/abstractMesh.js";
import "@babylonjs/loaders/glTF/2.0/index.js";
import { bind } from "./babylon-plugin.js";
import { Level, onceEach } from "./level.js";
import { leaveOneLightEach } from "./scene.js";
import { MeshLight } from "./shading.js";

/**
 * @import { AssetContainer, Light, Mesh, Node, Scene, TransformNode } from "@babylonjs/core"
 * @import { Manifest, Role, Surface } from "../web/lightmaps-result.js"
 * @import { LightGroup, Options } from "./level.js"
 * @import { Slices } from "./slices.js"
 */

/**
 * @typedef {object} Bake
 * @property {TransformNode} root It is in the scene already.
 * @property {AssetContainer} container All that was loaded.
 * @property {Manifest} manifest
 * @property {Map<Mesh, Surface>} surfaces The meshes that a page lights.
 * @property {Map<Mesh, Role>} roles The meshes that are not static.
 * @property {Light[]} liveLights Those whose direct light is left to Babylon.js.
 * @property {Map<string, LightGroup>} groups By name. It is empty unless some group has one.
 * @property {ProbeLight} [probes] If the result has any.
 * @property {() => void} dispose Takes the level out of the scene, and frees it.
 */

/**
 * @typedef {object} ProbeLight
 * @property {(node: Node) => void} light Lights it and the meshes under it from now on, where they have PBR materials.
 * @property {(position: Vector3, normal: Vector3) => Color3} sample The lux at a place in the world, for a normal.
 */

/**
 * A node of the file, as Babylon.js's loader leaves it.
 * @typedef {{_babylonTransformNode?: TransformNode, _primitiveBabylonMeshes?: Mesh[]}} LoadedNode
 */

/**
 * @param {string | URL} place A result's folder, or its lit.glb. It may be relative to the document.
 * @param {Scene} scene @param {Options} [options] @returns {Promise<Bake>}
 */
export async function loadBake(place, scene, options) {
    if (scene.getEngine().isWebGPU) throw new Error("beambake's loader needs Babylon.js's WebGL 2 engine");
    const level = await Level.load(place, options);
    const { container, nodes } = await loadScene(level, scene);
    const root = container.meshes[0];
    const lights = lightsByNode(container, nodes);
    for (const [node, light] of lights) if (level.nodes[node]?.isHidden) light.setEnabled(false);
    const mixed = level.mixedLights.flatMap((entry) => {
        const light = lights.get(entry.node);
        return light ? { ...entry, light, full: light.diffuse.clone() } : [];
    });

    const toLevel = new Matrix();
    const follow = () => {
        root.computeWorldMatrix().invertToRef(toLevel);
        if (!level.update(root.getWorldMatrix().m)) return;
        for (const { light, full, tint } of mixed) light.diffuse = full.multiply(new Color3(tint.r, tint.g, tint.b));
    };
    const follower = scene.onBeforeRenderObservable.add(follow);
    follow();

    const channels = new Map(mixed.map(({ light, channel }) => [light, channel]));
    const textureOf = onceEach((/** @type {Slices} */ slices) => createTexture(slices, scene));
    /** @param {AbstractMesh} mesh @param {MeshLight} light */
    const shade = (mesh, light) => {
        const findCentre = () => Vector3.TransformCoordinates(centreOf(mesh), toLevel);
        bind(mesh, { light, channels, findCentre, slices: light.slices && textureOf(light.slices) });
    };

    const uvOf = onceEach(
        (/** @type {number} */ accessor) => new Buffer(scene.getEngine(), level.glb.floats(accessor), false, 2),
    );
    const [surfaces, roles] = [new Map(), new Map()];
    nodes.forEach(({ _primitiveBabylonMeshes: meshes = [] }, node) =>
        meshes.forEach((mesh, primitive) => {
            const role = level.nodes[node].roles[primitive];
            const light = level.lightOf(node, primitive);
            if (role) roles.set(mesh, role);
            if (light?.surface) {
                const uv = uvOf(level.attributesOf(node, primitive)[`TEXCOORD_${light.surface.texcoord}`]);
                mesh.setVerticesBuffer(uv.createVertexBuffer("bakedUv", 0, 2));
                surfaces.set(mesh, light.surface);
            }
            if (light) shade(mesh, light);
        }),
    );

    const { probes, manifest, groups } = level;
    return {
        root,
        container,
        manifest,
        surfaces,
        roles,
        groups,
        liveLights: mixed.map(({ light }) => light),
        probes: probes && {
            light(node) {
                for (const mesh of [node, ...node.getDescendants()])
                    if (mesh instanceof AbstractMesh) shade(mesh, new MeshLight(level, { probes }));
            },
            sample(position, normal) {
                follow();
                const turned = Vector3.TransformNormal(normal, root.getWorldMatrix().transpose()).normalize();
                return Color3.FromArray(
                    probes.irradiance(Vector3.TransformCoordinates(position, toLevel), turned, level.tints),
                );
            },
        },
        dispose() {
            follower.remove();
            container.dispose();
            for (const each of [...textureOf.made.values(), ...uvOf.made.values()]) each.dispose();
        },
    };
}

/** Babylon.js's instances would share one place in a page, so it makes none. @param {Level} level @param {Scene} scene */
async function loadScene(level, scene) {
    /** @type {LoadedNode[]} */
    let nodes = [];
    const onParsed = (/** @type {{json: object}} */ { json }) =>
        ({ nodes } = /** @type {{nodes: LoadedNode[]}} */ (json));
    const pluginOptions = { gltf: { createInstances: false, onParsed } };
    leaveOneLightEach(level.glb.json);
    const container = await LoadAssetContainerAsync(level.glb.toBytes(), scene, {
        pluginExtension: ".glb",
        pluginOptions,
    });
    container.addAllToScene();
    return { container, nodes };
}

/**
 * An area light is not its node's child: Babylon.js puts a node of its own between them.
 * @param {AssetContainer} container @param {LoadedNode[]} nodes
 */
function lightsByNode({ lights }, nodes) {
    /** @type {Map<Node | undefined, number>} */
    const numbers = new Map(nodes.map((node, number) => [node._babylonTransformNode, number]));
    /** @type {(part: Node | null) => number} */
    const ownerOf = (part) => (part ? (numbers.get(part) ?? ownerOf(part.parent)) : -1);
    return new Map(lights.map((light) => [ownerOf(light), light]));
}

/** In the world. The bounds of a skin do not follow its bones. @param {AbstractMesh} mesh */
function centreOf(mesh) {
    const joints = mesh.skeleton?.bones.filter((bone) => bone.getIndex() >= 0) ?? [];
    if (joints.length === 0) return mesh.getBoundingInfo().boundingBox.centerWorld;
    const sum = joints.reduce((total, bone) => total.addInPlace(bone.getAbsolutePosition(mesh)), Vector3.Zero());
    return sum.scaleInPlace(1 / joints.length);
}

/** @param {Slices} slices @param {Scene} scene */
function createTexture({ width, height, halves }, scene) {
    const texels = new Uint16Array(4 * width * height * halves.length);
    halves.forEach((slice, i) => texels.set(slice, i * slice.length));
    const texture = new RawTexture2DArray(
        texels,
        width,
        height,
        halves.length,
        Constants.TEXTUREFORMAT_RGBA,
        scene,
        false, // mipmaps would mix neighbouring charts
        false,
        Constants.TEXTURE_BILINEAR_SAMPLINGMODE,
        Constants.TEXTURETYPE_HALF_FLOAT,
    );
    texture.wrapU = texture.wrapV = Constants.TEXTURE_CLAMP_ADDRESSMODE;
    texture.anisotropicFilteringLevel = 1;
    return texture;
}

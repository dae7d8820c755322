// The lights whose direct light is left to three.js: makes those that GLTFLoader lacks, and follows a rebake.
import { Matrix4, Quaternion, RectAreaLight, SpotLight, Vector3 } from "three";
import { AREA, DEFAULT_NITS, PUNCTUAL } from "./lightmaps-result.js";

/**
 * @import { Light, Object3D } from "three"
 * @import { LightGroup } from "./lightmaps-groups.js"
 * @import { NodeEntry, SceneJson } from "./lightmaps.js"
 * @typedef {{type?: string, color?: number[], intensity?: number, range?: number, size?: number,
 *            rect?: {aspect?: number}, spot?: {innerConeAngle?: number, outerConeAngle?: number}}} Definition
 */

const SQUARE_OF_DISC = Math.sqrt(Math.PI) / 2; // the side that gives the area of a disc of diameter 1

/** three.js leaves a node's scale out of a rectangle's size, and glTF does not. */
class AreaLight extends RectAreaLight {
    size = 1;
    aspect = 1;

    /** @param {boolean} [force] */
    updateMatrixWorld(force) {
        super.updateMatrixWorld(force);
        this.height = this.size * this.matrixWorld.getMaxScaleOnAxis();
        this.width = this.height * this.aspect;
    }
}

/** @param {SceneJson} json @param {number} node @param {string} extension @returns {Definition | undefined} */
export function definitionOf(json, node, extension) {
    return json.extensions?.[extension]?.lights[json.nodes[node].extensions?.[extension]?.light ?? -1];
}

/**
 * The light of a node, which is added to its `parts` if it has to be made.
 * @param {SceneJson} json @param {number} node @param {Object3D[]} parts @returns {Promise<Light | undefined>}
 */
export async function liveLightOf(json, node, parts) {
    const loaded = /** @type {Light | undefined} */ (parts.find((part) => "isLight" in part));
    const area = definitionOf(json, node, AREA);
    if (!area) {
        if (!loaded) console.warn(`three.js has no light like that of node ${node}. Make its bake_mode "baked".`);
        return loaded;
    }
    (await import("three/addons/lights/RectAreaLightUniformsLib.js")).RectAreaLightUniformsLib.init();
    loaded?.layers.disableAll(); // it stands in for the area light in engines that have none
    const light = new AreaLight();
    define(light, area);
    parts[0].add(light);
    parts.push(light);
    return light;
}

/** @param {Light} light @param {Definition} definition */
export function define(light, { type, color = [1, 1, 1], intensity, range = 0, size = 1, rect, spot }) {
    light.color.fromArray(color);
    light.intensity = intensity ?? (light instanceof AreaLight ? DEFAULT_NITS : 1);
    if ("distance" in light) light.distance = range;
    if (light instanceof SpotLight) {
        light.angle = spot?.outerConeAngle ?? Math.PI / 4;
        light.penumbra = 1 - (spot?.innerConeAngle ?? 0) / light.angle;
    } else if (light instanceof AreaLight) {
        light.size = type === "disk" ? size * SQUARE_OF_DISC : size;
        light.aspect = type === "disk" ? 1 : (rect?.aspect ?? 1);
    }
}

/** @param {unknown} a @param {unknown} b */
export const differ = (a, b) => JSON.stringify(a) !== JSON.stringify(b);

/** @param {NodeEntry} node */
const poseOf = ({ matrix, translation = [0, 0, 0], rotation = [0, 0, 0, 1], scale = [1, 1, 1] }) => {
    return { matrix, translation, rotation, scale };
};

/** From its own space to its parent's. @param {NodeEntry} node */
export function matrixOf(node) {
    const { matrix, translation, rotation, scale } = poseOf(node);
    if (matrix) return new Matrix4().fromArray(matrix);
    return new Matrix4().compose(new Vector3(...translation), new Quaternion(...rotation), new Vector3(...scale));
}

/**
 * Changes what an edit has changed of a light and of the nodes above it, and leaves the rest as the game has it.
 * @param {{node: number, light: Light, group?: LightGroup}} live @param {Object3D[]} nodes
 * @param {SceneJson} before @param {SceneJson} after
 */
export function followEdits({ node, light, group }, nodes, before, after) {
    const extension = light instanceof AreaLight ? AREA : PUNCTUAL;
    const definition = definitionOf(after, node, extension);
    if (definition && differ(definition, definitionOf(before, node, extension))) {
        define(light, definition);
        group?.drive(light.color);
    }
    for (let i = node; i >= 0; i = nodes.indexOf(/** @type {Object3D} */ (nodes[i].parent))) {
        const { position, quaternion, scale } = nodes[i];
        if (differ(poseOf(after.nodes[i]), poseOf(before.nodes[i])))
            matrixOf(after.nodes[i]).decompose(position, quaternion, scale);
    }
}

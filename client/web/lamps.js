// The lights of a result as the editor has them, and the edits that take one list of them to another.
// A lamp is never changed in place, so an earlier list is all that an undo needs.
import { Matrix4, Vector3 } from "three";
import { differ, matrixOf } from "./lightmaps-live.js";
import { AREA, DEFAULT_NITS, IES, LIGHT_EXTENSIONS } from "./lightmaps-result.js";

/**
 * @import { Edit } from "./api.js"
 * @import { Bake } from "./lightmaps.js"
 * @typedef {"point" | "spot" | "directional" | "rect" | "disk" | "ies"} LampType
 * @typedef {{node: number, matrix: Matrix4}} Ancestor
 */

/**
 * @typedef {object} Lamp
 * @property {string | number} id What an edit calls it. A name outlasts a new export, and so comes first.
 * @property {number} [node] Unless it has been added since the result.
 * @property {string} name
 * @property {LampType} type
 * @property {Ancestor[]} ancestors From the root down.
 * @property {number[]} translation Relative to the last of them.
 * @property {number[]} color Linear.
 * @property {number} intensity
 * @property {number | null} size A radius, a sun's angle or an area light's size. Null leaves it to the settings.
 * @property {number} stretch How many times its size an area light's longer side is, in the scene's units.
 * @property {number} cone A spot's outer angle, in radians.
 * @property {number} core The share of that angle which is at full strength.
 * @property {string} group
 */

const DEFAULT_CONE = Math.PI / 4;
const WIDEST_CORE = 0.99; // an edit's inner angle must be under its outer one
const UNNAMED = "Light"; // the node of an added light that has no name, by which an edit cannot call it

/** @param {{type: LampType}} lamp */
export const isArea = ({ type }) => type === "rect" || type === "disk";

/** @param {{type: LampType}} lamp */
const sizeKey = ({ type }) => (type === "directional" ? "bake_angle" : "bake_radius");

/**
 * Those that a result has baked, in whole or in part.
 * @param {Bake} bake @param {Edit[]} edits That it was baked with. @returns {Lamp[]}
 */
export function lampsOf(bake, edits) {
    const json = /** @type {any} */ (bake.json);
    const { lights, live_lights = [] } = bake.manifest;
    /** @type {Map<number, number>} */
    const parents = new Map();
    /** @type {Map<string, number>} */
    const uses = new Map(edits.some(({ add }) => add && !add.name) ? [[UNNAMED, 1]] : []);
    for (const [number, { name, children = [] }] of json.nodes.entries()) {
        uses.set(name, (uses.get(name) ?? 0) + 1);
        for (const child of children) parents.set(child, number);
    }
    /** @type {(node: number | undefined) => number[]} */
    const lineage = (node) => (node === undefined ? [] : [...lineage(parents.get(node)), node]);

    const numbers = [...lights, ...live_lights].map(({ node }) => node).sort((a, b) => a - b);
    return numbers.map((node) => {
        const { name } = json.nodes[node];
        const isNamed = name && uses.get(name) === 1;
        const above = lineage(parents.get(node));
        const ancestors = above.map((each) => ({ node: each, matrix: matrixOf(json.nodes[each]) }));
        const matrix = matrixOf(json.nodes[node]);
        const scale = parentMatrix({ ancestors }, []).multiply(matrix).getMaxScaleOnAxis();
        return {
            id: isNamed ? name : node,
            node,
            name: isNamed ? name : `${name || UNNAMED} (node ${node})`,
            ancestors,
            translation: new Vector3().setFromMatrixPosition(matrix).toArray(),
            ...lightOf(json, node, above, scale),
        };
    });
}

/** @param {any} json @param {number} node @param {number[]} above @param {number} scale The node's, in the world. */
function lightOf(json, node, above, scale) {
    const { extensions } = json.nodes[node];
    const extension = LIGHT_EXTENSIONS.find((name) => extensions[name]) ?? "";
    const link = extensions[extension];
    const definition = json.extensions[extension].lights[link.light];
    /** @type {LampType} */
    const type = extension === IES ? "ies" : (definition.type ?? "rect");
    const { color = [1, 1, 1], multiplier, intensity = multiplier } = extension === IES ? link : definition;
    const { innerConeAngle = 0, outerConeAngle = DEFAULT_CONE } = definition.spot ?? {};
    const own = [definition, json.nodes[node]];
    /** @type {(key: string, owners: any[]) => any} The last of them wins. */
    const extra = (key, owners) => owners.reduce((found, { extras }) => extras?.[key] ?? found, null);
    return {
        type,
        color,
        intensity: intensity ?? (extension === AREA ? DEFAULT_NITS : 1),
        size: extension === AREA ? (definition.size ?? 1) : extra(sizeKey({ type }), own),
        stretch: scale * Math.max((type === "rect" && definition.rect?.aspect) || 1, 1),
        cone: outerConeAngle,
        core: innerConeAngle / outerConeAngle,
        group: extra("bake_group", [...above.map((each) => json.nodes[each]), ...own]) ?? "",
    };
}

/**
 * A white one that shines down.
 * @param {string} name That no node has. @param {LampType} type @param {number[]} translation
 * @param {number} intensity @param {number | null} size @returns {Lamp}
 */
export function newLamp(name, type, translation, intensity, size) {
    const look = { color: [1, 1, 1], stretch: 1, cone: DEFAULT_CONE, core: 0.5, group: "" };
    return { id: name, name, type, ancestors: [], translation, intensity, size, ...look };
}

/**
 * From the space of its translation to the world.
 * @param {Pick<Lamp, "ancestors">} lamp @param {Lamp[]} lamps It may hang from one of them, which may have moved.
 */
export function parentMatrix({ ancestors }, lamps) {
    return ancestors.reduce((world, { node, matrix }) => {
        const moved = lamps.find((each) => each.node === node)?.translation;
        return world.multiply(moved ? matrix.clone().setPosition(new Vector3(...moved)) : matrix);
    }, new Matrix4());
}

/** @param {Lamp} lamp @param {Lamp[]} lamps */
export const placeOf = (lamp, lamps) => new Vector3(...lamp.translation).applyMatrix4(parentMatrix(lamp, lamps));

/**
 * What a result has otherwise than was asked for, as the rules of the `objects` setting come after edits.
 * @param {Lamp} asked @param {Lamp[]} baked
 */
export function overruled(asked, baked) {
    const got = baked.find(({ id }) => id === asked.id) ?? asked;
    return /** @type {const} */ (["size", "group"]).filter((key) => got[key] !== asked[key]);
}

/** The lamps that are in one list and not the same in the other. @param {Lamp[]} a @param {Lamp[]} b */
export function changedLamps(a, b) {
    const [inA, inB] = [new Set(a), new Set(b)];
    return [...a.filter((lamp) => !inB.has(lamp)), ...b.filter((lamp) => !inA.has(lamp))];
}

/** What differs between two states of a light, in an edit's words. @param {Partial<Lamp>} was @param {Lamp} now */
function lightChange(was, now) {
    /** @type {Edit} */
    const change = {};
    /** @type {Edit} */
    const extras = {};
    if (differ(was.color, now.color)) change.color = now.color;
    if (was.intensity !== now.intensity) change.intensity = now.intensity;
    if (now.type === "spot" && was.cone !== now.cone)
        change.spot = { innerConeAngle: Math.min(now.core, WIDEST_CORE) * now.cone, outerConeAngle: now.cone };
    if (was.size !== now.size && isArea(now)) change.size = now.size;
    else if (was.size !== now.size) extras[sizeKey(now)] = now.size;
    if (was.group !== now.group) extras.bake_group = now.group;
    return Object.keys(extras).length ? { ...change, extras } : change;
}

/** @param {Lamp} lamp @returns {Edit} */
function addition(lamp) {
    const { name, type, translation: position } = lamp;
    return { add: { name, type, position, ...lightChange({ color: [1, 1, 1], size: null, group: "" }, lamp) } };
}

/** Joins the change to the lamp's last edit if it can, so that a file of edits has one for each. */
function record(/** @type {Edit[]} */ edits, /** @type {Lamp} */ lamp, /** @type {Edit} */ change) {
    const last = edits.map(({ node }) => node === lamp.node || node === lamp.name).lastIndexOf(true);
    const earlier = edits[last];
    if (!earlier || earlier.matrix) return void edits.push({ node: lamp.id, ...change });
    edits[last] = { ...earlier, ...change };
    if (earlier.extras && change.extras) edits[last].extras = { ...earlier.extras, ...change.extras };
}

/**
 * All the edits of a scene whose lamps are to be `lamps`.
 * @param {Edit[]} earlier Those that gave it the lamps `first`. @param {Lamp[]} first @param {Lamp[]} lamps
 */
export function editsFor(earlier, first, lamps) {
    const edits = [...earlier];
    const byId = new Map(lamps.map((lamp) => [lamp.id, lamp]));
    for (const was of first) {
        const now = byId.get(was.id);
        if (!now) {
            edits.push({ node: was.id, remove: true });
        } else if (now !== was) {
            const move = differ(was.translation, now.translation) ? { translation: now.translation } : {};
            const change = { ...move, ...lightChange(was, now) };
            if (Object.keys(change).length) record(edits, now, change);
        }
    }
    return [...edits, ...lamps.filter(({ node }) => node === undefined).map(addition)];
}

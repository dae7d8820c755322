// Works out from a bake's meshes how its pages are divided: each object's share of them, and its charts' outlines.
import { Triangle, Vector2 } from "three";
import { triangleCount, triangleOf, vertexAt } from "./sight.js";

/**
 * @import { BufferGeometry, Mesh, Object3D } from "three"
 * @import { Bake, Manifest, Surface } from "./lightmaps.js"
 */

/**
 * A node of the scene that has texels, or one material of a node that is most of the scene.
 * @typedef {object} Owner
 * @property {string} name
 * @property {Mesh[]} meshes
 * @property {number} texels How many its triangles cover.
 * @property {number} share Of all that are covered.
 * @property {number} texelSize The mean, in metres.
 */

const MERGED_SHARE = 0.5; // of the texels: many files have a whole level in one node
const WELD_STEPS = 2 ** 22; // across the coordinates' square: far under a texel, and over a float's rounding

/** @type {WeakMap<BufferGeometry, Uint32Array>} */
const outlines = new WeakMap();

/** @param {Mesh} mesh @param {Surface} surface */
const setOf = ({ geometry }, { texcoord }) => geometry.getAttribute(`uv${texcoord || ""}`);

/**
 * Gives a function from a vertex to its place in the page, from 0 to 1.
 * @param {Mesh} mesh @param {Surface} surface @returns {(vertex: number, out: Vector2) => Vector2}
 */
export function pageCoordinates(mesh, surface) {
    const { scale, offset } = surface;
    const uv = setOf(mesh, surface);
    return (vertex, out) => out.set(uv.getX(vertex) * scale[0] + offset[0], uv.getY(vertex) * scale[1] + offset[1]);
}

/**
 * @param {Mesh} mesh @param {Surface} surface
 * @param {(a: Vector2, b: Vector2, c: Vector2, index: number) => void} visit The vectors are used again.
 */
export function forEachInPage(mesh, surface, visit) {
    const coordinates = pageCoordinates(mesh, surface);
    const corners = [new Vector2(), new Vector2(), new Vector2()];
    for (let i = 0; i < triangleCount(mesh.geometry); i++) {
        for (let k = 0; k < 3; k++) coordinates(vertexAt(mesh.geometry, 3 * i + k), corners[k]);
        visit(corners[0], corners[1], corners[2], i);
    }
}

/** Twice the signed area. @param {Vector2} a @param {Vector2} b @param {Vector2} c */
export const turnOf = (a, b, c) => (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);

/** The owners, the largest first, and the share of each page that they cover. @param {Bake} bake */
export function measureOwners(bake) {
    const { manifest, surfaces } = bake;
    const parts = [...surfaces].map(([mesh, surface]) => ({ mesh, surface, ...measure(mesh, surface, manifest) }));
    const total = texelsOf(parts);
    const nodes = [...groupBy(parts, ({ surface }) => surface.node)].map(([node, own]) => {
        return { node, own, name: nameOf(own[0].mesh, node) };
    });
    const namesakes = groupBy(nodes, ({ name }) => name);
    const owners = nodes.flatMap(({ node, own, name }) => {
        const title = namesakes.get(name)?.length === 1 ? name : `${name} (node ${node})`;
        const isMerged = texelsOf(own) > MERGED_SHARE * total;
        const byMaterial = groupBy(own, ({ surface }) => (isMerged ? materialNameOf(bake, surface) : ""));
        return [...byMaterial].map(([material, some]) => {
            const [texels, area] = [texelsOf(some), some.reduce((sum, part) => sum + part.area, 0)];
            return {
                name: byMaterial.size > 1 ? `${material} (in ${title})` : title,
                meshes: some.map(({ mesh }) => mesh),
                texels,
                share: texels / total || 0,
                texelSize: (manifest.settings.scale ?? 1) * Math.sqrt(area / texels) || 0,
            };
        });
    });
    const covered = manifest.pages.map(({ width, height }, page) => {
        return texelsOf(parts.filter(({ surface }) => surface.page === page)) / (width * height);
    });
    return { owners: owners.sort((a, b) => b.texels - a.texels), covered };
}

/** Its texels and its area. @param {Mesh} mesh @param {Surface} surface @param {Manifest} manifest */
function measure(mesh, surface, { pages }) {
    const { width, height } = pages[surface.page];
    const triangle = new Triangle();
    let [texels, area] = [0, 0];
    forEachInPage(mesh, surface, (a, b, c, index) => {
        texels += (Math.abs(turnOf(a, b, c)) / 2) * width * height;
        triangleOf(mesh.geometry, index, triangle);
        for (const corner of [triangle.a, triangle.b, triangle.c]) corner.applyMatrix4(mesh.matrixWorld);
        area += triangle.getArea();
    });
    return { texels, area };
}

/** @param {{texels: number}[]} parts */
const texelsOf = (parts) => parts.reduce((sum, { texels }) => sum + texels, 0);

/** @template T, Key @param {T[]} items @param {(item: T) => Key} keyOf */
function groupBy(items, keyOf) {
    /** @type {Map<Key, T[]>} */
    const groups = new Map();
    for (const item of items) {
        const key = keyOf(item);
        if (!groups.get(key)?.push(item)) groups.set(key, [item]);
    }
    return groups;
}

/** @param {Bake} bake @param {Surface} surface */
function materialNameOf({ gltf }, { node, primitive }) {
    const { nodes, meshes, materials } = gltf.parser.json;
    const { material } = meshes[nodes[node].mesh].primitives[primitive];
    return material === undefined ? "No material" : String(materials[material].name || `Material ${material}`);
}

/** As the file has it: its node's, or that of one above, or its mesh's. @param {Mesh} mesh @param {number} node */
function nameOf(mesh, node) {
    /** @type {(object: Object3D | null) => string | undefined} */
    const stated = (object) => (object ? object.userData.name || stated(object.parent) : undefined);
    return String(stated(mesh) ?? (mesh.name.replace(/^mesh_\d+.*/, "") || `Node ${node}`));
}

/**
 * Pairs of vertices: the edges that in the page have a triangle on one side only.
 * @param {Mesh} mesh @param {Surface} surface
 */
export function outlineOf(mesh, surface) {
    const { geometry } = mesh;
    const known = outlines.get(geometry);
    if (known) return known;

    const uv = setOf(mesh, surface);
    /** @type {Map<number, number>} */
    const firstAt = new Map();
    const welded = Uint32Array.from({ length: uv.count }, (_, vertex) => {
        const place =
            Math.round(uv.getX(vertex) * WELD_STEPS) * 4 * WELD_STEPS + Math.round(uv.getY(vertex) * WELD_STEPS);
        return firstAt.get(place) ?? (firstAt.set(place, vertex), vertex);
    });
    /** @type {Set<number>} */
    const edges = new Set();
    for (let corner = 0; corner < 3 * triangleCount(geometry); corner++) {
        const from = welded[vertexAt(geometry, corner)];
        const to = welded[vertexAt(geometry, corner % 3 === 2 ? corner - 2 : corner + 1)];
        const edge = Math.min(from, to) * uv.count + Math.max(from, to);
        if (from !== to && !edges.delete(edge)) edges.add(edge);
    }
    const outline = Uint32Array.from([...edges].flatMap((edge) => [Math.floor(edge / uv.count), edge % uv.count]));
    outlines.set(geometry, outline);
    return outline;
}

// Casts rays at a bake's meshes. three.js's Raycaster tries every triangle, which is too slow for thousands of rays.
import { Box3, FrontSide, InstancedMesh, Matrix3, Matrix4, Mesh, Ray, Triangle, Vector3 } from "three";
import { BoxTree } from "./box-tree.js";

/**
 * @import { BufferGeometry, Material, MeshPhysicalMaterial, Object3D } from "three"
 * @import { Bake } from "./lightmaps.js"
 * @typedef {{mesh: Mesh, toWorld: Matrix4, toMesh: Matrix4, box: Box3}} Body A mesh, or one of its instances.
 */

/**
 * @typedef {object} Hit
 * @property {number} distance
 * @property {Vector3} point
 * @property {Vector3} normal That of the side that was met.
 * @property {boolean} isBack
 * @property {Mesh} mesh
 * @property {number[]} corners The vertices of the triangle.
 * @property {number[]} weights Of those, at the point.
 */

// The two sides of a sheet may be two triangles in one place. A back counts as this much further, so the front wins.
const BACK_DELAY = 1.0001;
const LEAST_OPAQUE = 0.9;

/** @type {WeakMap<BufferGeometry, BoxTree>} */
const trees = new WeakMap();

export class Sight {
    /** What is drawn, but for backdrops and outlines. @type {Body[]} @readonly */
    bodies;
    /** Around those. @readonly */
    bounds = new Box3();
    #solids;
    #tree;

    /** It knows the meshes where they stand now. @param {Bake} bake */
    constructor({ gltf, roles }) {
        const isSubject = (/** @type {Mesh} */ mesh) => !["backdrop", "outline"].includes(roles.get(mesh) ?? "");
        this.bodies = drawnMeshes(gltf.scene).filter(isSubject).flatMap(bodiesOf);
        for (const { box } of this.bodies) this.bounds.union(box);
        if (this.bounds.isEmpty()) this.bounds.setFromObject(gltf.scene);
        if (this.bounds.isEmpty()) this.bounds.setFromCenterAndSize(new Vector3(), new Vector3(1, 1, 1));
        this.#solids = this.bodies.filter(({ mesh }) => !isSeeThrough(mesh));
        this.#tree = new BoxTree(Float32Array.from(this.#solids.flatMap(({ box }) => [...box.min, ...box.max])));
    }

    /** The first face that would be drawn. @param {Vector3} origin @param {Vector3} way A unit vector. */
    seen(origin, way) {
        return this.met(origin, way, (mesh) => /** @type {Material} */ (mesh.material).side !== FrontSide);
    }

    /**
     * The first face, from either side.
     * @param {Vector3} origin @param {Vector3} way @param {(mesh: Mesh) => boolean} [backStops]
     * @returns {Hit | undefined}
     */
    met(origin, way, backStops = () => true) {
        const [ray, local] = [new Ray(origin, way), new Ray()];
        const [triangle, point, normal] = [new Triangle(), new Vector3(), new Vector3()];
        /** @type {{body: Body, index: number, distance: number, isBack: boolean} | undefined} */
        let nearest;
        let far = Infinity;
        this.#tree.cast(ray, far, (number) => {
            const body = this.#solids[number];
            if (!ray.intersectsBox(body.box)) return far;
            const { geometry } = body.mesh;
            const culls = !backStops(body.mesh);
            local.copy(ray).applyMatrix4(body.toMesh);
            const stretch = ray.at(1, point).applyMatrix4(body.toMesh).distanceTo(local.origin);
            treeOf(geometry).cast(local, far * stretch, (index) => {
                const { a, b, c } = triangleOf(geometry, index, triangle);
                if (local.intersectTriangle(a, b, c, culls, point)) {
                    const distance = point.distanceTo(local.origin) / stretch;
                    const isBack = triangle.getNormal(normal).dot(local.direction) > 0;
                    const rank = isBack ? distance * BACK_DELAY : distance;
                    if (rank < far) [far, nearest] = [rank, { body, index, distance, isBack }];
                }
                return far * stretch;
            });
            return far;
        });
        if (!nearest) return undefined;

        const { body, index, distance, isBack } = nearest;
        const { mesh, toWorld, toMesh } = body;
        triangleOf(mesh.geometry, index, triangle).getNormal(normal);
        normal.applyNormalMatrix(new Matrix3().getNormalMatrix(toWorld)).multiplyScalar(isBack ? -1 : 1);
        const inMesh = ray.at(distance, point).clone().applyMatrix4(toMesh);
        const weights = triangle.getBarycoord(inMesh, new Vector3())?.toArray() ?? [1, 0, 0];
        const corners = [0, 1, 2].map((k) => vertexAt(mesh.geometry, 3 * index + k));
        return { distance, point, normal, isBack, mesh, corners, weights };
    }
}

/** At or under an object. @param {Object3D} root */
export function drawnMeshes(root) {
    /** @type {Mesh[]} */
    const meshes = [];
    root.updateWorldMatrix(true, true);
    root.traverseVisible((mesh) => {
        if (mesh instanceof Mesh && mesh.layers.isEnabled(0) && triangleCount(mesh.geometry) > 0) meshes.push(mesh);
    });
    return meshes;
}

/** @param {Mesh} mesh @returns {Body[]} */
export function bodiesOf(mesh) {
    if (!mesh.geometry.boundingBox) mesh.geometry.computeBoundingBox();
    const places = Array.from({ length: mesh instanceof InstancedMesh ? mesh.count : 1 }, () => new Matrix4());
    return places.map((toWorld, i) => {
        if (mesh instanceof InstancedMesh) mesh.getMatrixAt(i, toWorld);
        toWorld.premultiply(mesh.matrixWorld);
        // A skinned mesh has a box of its own, for its pose.
        const box = "skeleton" in mesh ? new Box3().setFromObject(mesh) : undefined;
        const atRest = () => new Box3().copy(mesh.geometry.boundingBox ?? new Box3()).applyMatrix4(toWorld);
        return { mesh, toWorld, toMesh: toWorld.clone().invert(), box: box ?? atRest() };
    });
}

/** @param {BufferGeometry} geometry */
export const triangleCount = ({ index, attributes }) => Math.floor(((index ?? attributes.position)?.count ?? 0) / 3);

/** @param {BufferGeometry} geometry @param {number} corner Three for each triangle. */
export const vertexAt = ({ index }, corner) => (index ? index.getX(corner) : corner);

/** @param {BufferGeometry} geometry @param {number} index @param {Triangle} out */
export function triangleOf(geometry, index, out) {
    const { position } = geometry.attributes;
    out.a.fromBufferAttribute(position, vertexAt(geometry, 3 * index));
    out.b.fromBufferAttribute(position, vertexAt(geometry, 3 * index + 1));
    out.c.fromBufferAttribute(position, vertexAt(geometry, 3 * index + 2));
    return out;
}

/** @param {BufferGeometry} geometry */
function treeOf(geometry) {
    let tree = trees.get(geometry);
    if (tree) return tree;
    const boxes = new Float32Array(6 * triangleCount(geometry));
    const [triangle, corner] = [new Triangle(), new Vector3()];
    for (let i = 0; i < boxes.length / 6; i++) {
        const { a, b, c } = triangleOf(geometry, i, triangle);
        corner
            .copy(a)
            .min(b)
            .min(c)
            .toArray(boxes, 6 * i);
        corner
            .copy(a)
            .max(b)
            .max(c)
            .toArray(boxes, 6 * i + 3);
    }
    trees.set(geometry, (tree = new BoxTree(boxes)));
    return tree;
}

/** @param {Mesh} mesh */
function isSeeThrough({ material }) {
    const { transparent, opacity, transmission = 0 } = /** @type {MeshPhysicalMaterial} */ (material);
    return (transparent ? opacity : 1) * (1 - transmission) < LEAST_OPAQUE;
}

// Where the viewer's camera starts.
import { Box3, Mesh, PerspectiveCamera, Raycaster, Vector3 } from "three";

/**
 * @import { InstancedMesh } from "three"
 * @import { Bake } from "./lightmaps.js"
 */

const EYE_HEIGHT = 1.6;
const HEADINGS = 8;
const UP = new Vector3(0, 1, 0);

/** The meshes that are drawn, but for backdrops. @param {Bake} bake */
function subjectOf({ gltf, roles }) {
    /** @type {Mesh[]} */
    const meshes = [];
    gltf.scene.updateMatrixWorld();
    gltf.scene.traverseVisible((mesh) => {
        if (mesh instanceof Mesh && mesh.layers.isEnabled(0) && roles.get(mesh) !== "backdrop") meshes.push(mesh);
    });
    return meshes;
}

/** Around those. `expandByObject` would take in a mesh's children too. @param {Bake} bake */
export function subjectBounds(bake) {
    const bounds = new Box3();
    for (const mesh of subjectOf(bake)) {
        // A skinned or instanced mesh has a box of its own.
        const owner = "computeBoundingBox" in mesh ? /** @type {InstancedMesh} */ (mesh) : mesh.geometry;
        if (!owner.boundingBox) owner.computeBoundingBox();
        if (owner.boundingBox) bounds.union(owner.boundingBox.clone().applyMatrix4(mesh.matrixWorld));
    }
    return bounds.isEmpty() ? bounds.setFromObject(bake.gltf.scene) : bounds;
}

/** @param {PerspectiveCamera} camera @param {Box3} bounds */
export function standOutside(camera, bounds) {
    const centre = bounds.getCenter(new Vector3());
    const away = new Vector3(0.45, 0.6, 0.66).setLength(0.9 * bounds.getSize(new Vector3()).length());
    camera.position.addVectors(centre, away);
    camera.lookAt(centre);
}

/**
 * At the scene's own camera. Failing that, on the floor under its most central lamp, or else its centre, with
 * the longest view ahead. A scene with no floor there, or no walls, is seen from outside.
 * @param {PerspectiveCamera} camera @param {Bake} bake @param {Box3} bounds
 */
export function standInside(camera, bake, bounds) {
    const own = bake.gltf.scene.getObjectByProperty("isPerspectiveCamera", true);
    if (own instanceof PerspectiveCamera) {
        own.getWorldPosition(camera.position);
        own.getWorldQuaternion(camera.quaternion);
        return;
    }
    const subject = subjectOf(bake);
    /** How far a ray goes; 0 if it leaves the scene. @type {(from: Vector3, way: Vector3) => number} */
    const reach = (from, way) => {
        const ray = new Raycaster(from, way, EYE_HEIGHT / 3); // it starts beyond the lamp's own fitting
        return ray.intersectObjects(subject, false)[0]?.distance ?? 0;
    };

    const centre = bounds.getCenter(new Vector3());
    const lamps = bake.lights
        .filter((light) => "distance" in light)
        .map((lamp) => lamp.getWorldPosition(new Vector3()));
    const eye = lamps.sort((a, b) => a.distanceTo(centre) - b.distanceTo(centre))[0] ?? centre;
    const drop = reach(eye, UP.clone().negate());
    eye.y -= Math.max(drop - EYE_HEIGHT, 0);

    const ways = Array.from({ length: HEADINGS }, (_, i) => {
        return new Vector3(1, 0, 0).applyAxisAngle(UP, (2 * Math.PI * i) / HEADINGS);
    });
    const views = ways.map((way) => reach(eye, way));
    const best = views.indexOf(Math.max(...views));
    if (drop === 0 || views[best] === 0) return standOutside(camera, bounds);
    camera.position.copy(eye).addScaledVector(ways[best], -0.7 * views[(best + HEADINGS / 2) % HEADINGS]);
    camera.lookAt(eye.add(ways[best]));
}

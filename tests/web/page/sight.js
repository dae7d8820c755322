// The viewer's rays, against three.js's own, which try every triangle. It needs no page.
import assert from "node:assert/strict";
import { BoxGeometry, DoubleSide, FrontSide, Group, InstancedMesh, MathUtils, Matrix4, Mesh } from "three";
import { MeshBasicMaterial, Raycaster, TorusKnotGeometry, Vector3 } from "three";
import { Sight } from "../../../client/web/sight.js";

export async function meetsWhatThreeDoes() {
    MathUtils.seededRandom(1);
    const within = (reach) => new Vector3(...[0, 1, 2].map(() => reach * (2 * MathUtils.seededRandom() - 1)));
    const shapes = [new TorusKnotGeometry(1, 0.3, 24, 6), new BoxGeometry(1, 2, 3).toNonIndexed()];
    const paints = [FrontSide, DoubleSide, FrontSide].map((side) => new MeshBasicMaterial({ side }));
    const scene = new Group();
    for (let i = 0; i < 30; i++) {
        const parts = [shapes[i % 2], paints[i % 3]];
        const mesh = i % 5 ? new Mesh(...parts) : new InstancedMesh(...parts, 2);
        if (mesh.isInstancedMesh) mesh.setMatrixAt(1, new Matrix4().makeTranslation(within(2)));
        mesh.position.copy(within(6));
        mesh.scale.copy(within(2)); // some are mirrored
        if (i > 9) mesh.rotation.setFromVector3(within(3));
        scene.add(mesh);
    }
    const sight = new Sight({ gltf: { scene }, roles: new Map() });

    let hits = 0;
    for (let i = 0; i < 600; i++) {
        const way = i % 3 ? within(1).normalize() : new Vector3(0, -1, 0);
        const origin = within(6);
        const [wanted] = new Raycaster(origin, way).intersectObject(scene);
        const found = sight.seen(origin, way);
        assert.ok(found?.mesh === wanted?.object, `ray ${i}`);
        if (!found) continue;
        assert.ok(found.point.distanceTo(wanted.point) < 1e-4 && found.normal.dot(way) < 0, `ray ${i}`);
        hits++;
    }
    assert.ok(hits > 100);
}

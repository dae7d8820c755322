import { loadBake } from "beambake/three";
import * as THREE from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { BALL_RADIUS, canvas, countMaterials, EYE_HEIGHT, readNits, setGroups, TURN } from "./game.js";

const renderer = new THREE.WebGLRenderer({ canvas });
renderer.toneMapping = THREE.LinearToneMapping;

export async function shoot({ url, isLive, groups, isTurned, hasSky, ball, views, white, ...options }) {
    const bake = isLive ? undefined : await loadBake(url, options);
    const root = (bake?.gltf ?? (await new GLTFLoader().loadAsync(url))).scene;
    setGroups(bake, groups);
    if (isTurned) {
        root.position.fromArray(TURN.position);
        root.quaternion.fromArray(TURN.rotation);
    }
    let lux;
    if (ball) {
        const mesh = new THREE.Mesh(new THREE.SphereGeometry(BALL_RADIUS), new THREE.MeshLambertMaterial());
        root.add(mesh);
        mesh.position.fromArray(ball);
        bake.probes.light(mesh);
        const up = new THREE.Vector3(0, 1, 0).applyQuaternion(root.quaternion);
        lux = bake.probes.sample(mesh.getWorldPosition(new THREE.Vector3()), up).toArray();
    }
    const scene = new THREE.Scene().add(root);
    if (hasSky) {
        const sky = new THREE.DataTexture(new Uint8Array(4 * 64 * 32).fill(255), 64, 32);
        scene.environment = Object.assign(sky, { mapping: THREE.EquirectangularReflectionMapping, needsUpdate: true });
    }
    renderer.toneMappingExposure = 1 / white;
    const pictures = views.map(({ x, z, half }) => {
        const camera = new THREE.OrthographicCamera(-half, half, half, -half, 0.01, 10);
        root.add(camera.rotateX(-Math.PI / 2));
        camera.position.set(x, EYE_HEIGHT, z);
        renderer.render(scene, camera);
        return readNits(white);
    });
    bake?.dispose();
    return { pictures, lux, materials: countMaterials(bake), liveLights: bake?.liveLights.length };
}

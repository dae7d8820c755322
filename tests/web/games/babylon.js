import { TargetCamera } from "@babylonjs/core/Cameras/targetCamera.js";
import { Engine } from "@babylonjs/core/Engines/engine.js";
import { ImportMeshAsync } from "@babylonjs/core/Loading/sceneLoader.js";
import { PBRMaterial } from "@babylonjs/core/Materials/PBR/pbrMaterial.js";
import { RawCubeTexture } from "@babylonjs/core/Materials/Textures/rawCubeTexture.js";
import { RawTexture } from "@babylonjs/core/Materials/Textures/rawTexture.js";
import { Quaternion, Vector3 } from "@babylonjs/core/Maths/math.vector.js";
import { CreateSphere } from "@babylonjs/core/Meshes/Builders/sphereBuilder.js";
import { Scene } from "@babylonjs/core/scene.js";
import { loadBake } from "beambake/babylon";
import { BALL_RADIUS, canvas, countMaterials, EYE_HEIGHT, readNits, setGroups, SIDE, TURN } from "./game.js";

const engine = new Engine(canvas, false, { useExactSrgbConversions: true });
engine.setSize(SIDE, SIDE);

/** In place of those that Babylon.js would fetch for area lights. Only highlights depend on them. */
function giveAreaTables(scene) {
    const table = (...texel) => RawTexture.CreateRGBATexture(new Uint8Array(texel), 1, 1, scene, false);
    scene._ltcTextures = { LTC1: table(255, 0, 0, 255), LTC2: table(0, 0, 0, 0) };
}

/** A level that is turned is also in a right-handed scene. */
export async function shoot({ url, format, isLive, groups, isTurned = false, hasSky, ball, views, white }) {
    const scene = Object.assign(new Scene(engine), { useRightHandedSystem: isTurned });
    giveAreaTables(scene);
    scene.clearColor.set(0, 0, 0, 1);
    scene.imageProcessingConfiguration.exposure = 1 / white;
    const camera = Object.assign(new TargetCamera("eye", Vector3.Zero(), scene), { minZ: 0.01, maxZ: 10 });
    const bake = isLive ? undefined : await loadBake(url, scene, { format });
    const root = bake?.root ?? (await ImportMeshAsync(url, scene)).meshes[0];
    setGroups(bake, groups);
    if (isTurned) {
        root.position = Vector3.FromArray(TURN.position);
        root.rotationQuaternion = Quaternion.FromArray(TURN.rotation);
    }
    const placeOf = (...point) => Vector3.TransformCoordinates(new Vector3(...point), root.computeWorldMatrix(true));
    const wayOf = (...way) => placeOf(...way).subtract(placeOf(0, 0, 0));
    let lux;
    if (ball) {
        const mesh = CreateSphere("ball", { diameter: 2 * BALL_RADIUS }, scene);
        mesh.material = Object.assign(new PBRMaterial("white", scene), { metallic: 0, metallicF0Factor: 0 });
        mesh.position = placeOf(...ball);
        bake.probes.light(mesh);
        lux = bake.probes.sample(mesh.position, wayOf(0, 1, 0)).asArray();
    }
    if (hasSky) scene.environmentTexture = new RawCubeTexture(scene, Array(6).fill(new Uint8Array(64).fill(255)), 4);
    await scene.whenReadyAsync();
    const pictures = views.map(({ x, z, half }) => {
        const sides = { orthoLeft: -half, orthoRight: half, orthoBottom: -half, orthoTop: half };
        Object.assign(camera, sides, { mode: TargetCamera.ORTHOGRAPHIC_CAMERA, position: placeOf(x, EYE_HEIGHT, z) });
        const forward = wayOf(0, isTurned ? 1 : -1, 0); // a right-handed camera looks along its -z
        const up = wayOf(0, 0, -1);
        camera.rotationQuaternion = Quaternion.RotationQuaternionFromAxis(up.cross(forward), up, forward);
        scene.render();
        return readNits(white);
    });
    const materials = countMaterials(bake);
    bake?.dispose();
    scene.dispose();
    return { pictures, lux, materials, liveLights: bake?.liveLights.length };
}

// A module that layers.js has the browser load. It uses the loader as a game would.
import * as THREE from "three";
import { AtlasChanged, loadBake, relight } from "/web/lightmaps.js";

export { images, shootBaked, shootLive } from "./in-studio.js";

const SIDE = 80;
const BALL_PIXELS = 20;
const renderer = new THREE.WebGLRenderer();
renderer.shadowMap.enabled = true;

/** The nits of a square of the level, seen from above, or from below if `height` is negative. */
function shoot(scene, level, { x = 0, z = 0, half = 2, height = 1.4, side = SIDE } = {}) {
    const size = half * level.scale.x;
    const camera = new THREE.OrthographicCamera(-size, size, size, -size, 0, 100);
    level.localToWorld(camera.position.set(x, height, z));
    camera.quaternion.copy(level.quaternion);
    camera.rotateX((-Math.sign(height) * Math.PI) / 2);
    const target = new THREE.WebGLRenderTarget(side, side, { type: THREE.FloatType });
    const rgba = new Float32Array(4 * side ** 2);
    renderer.setRenderTarget(target);
    renderer.render(scene, camera);
    renderer.readRenderTargetPixels(target, 0, 0, side, side, rgba);
    target.dispose();
    return [...rgba.filter((_, i) => i % 4 < 3)];
}

function evenSky(nits) {
    const texels = new Uint16Array(4 * 64 * 32).fill(THREE.DataUtils.toHalfFloat(nits));
    const sky = new THREE.DataTexture(texels, 64, 32, THREE.RGBAFormat, THREE.HalfFloatType);
    return Object.assign(sky, { mapping: THREE.EquirectangularReflectionMapping, needsUpdate: true });
}

/** Lights that give next to nothing, but take other places in three.js's arrays than the level's own. */
function addOtherLights(scene, { liveLights }) {
    for (const light of liveLights) {
        const twin = new light.constructor(0xffffff, 1e-6);
        light.getWorldPosition(twin.position);
        twin.castShadow = Boolean(twin.shadow);
        twin.shadow?.mapSize.set(16, 16);
        scene.add(twin, Object.assign(twin.clone(), { visible: false }));
    }
    scene.children.reverse();
}

/** Loads a result, draws it once as it is, and then makes the changes that the options name. */
async function stage({ folder, format, rebaked, groups = {}, isTurned, isLive, hasOtherLights, hide, sky, ambient }) {
    const bake = await loadBake(folder, { format });
    const level = bake.gltf.scene;
    const scene = new THREE.Scene().add(level);
    shoot(scene, level, { side: 1 });

    for (const [name, { intensity = 1, color = [1, 1, 1] }] of Object.entries(groups)) {
        bake.groups.get(name).intensity = intensity;
        bake.groups.get(name).color.setRGB(...color);
    }
    if (rebaked) await relight(bake, rebaked, { format });
    if (isTurned) {
        level.position.set(3, -2, 5);
        level.rotation.set(0.7, 2, -0.4);
        level.scale.setScalar(2.5);
    }
    if (isLive) {
        for (const { material } of bake.surfaces.keys()) material.lightMapIntensity = 0;
        for (const light of bake.lights) light.layers.set(0);
    }
    if (hasOtherLights) addOtherLights(scene, bake);
    if (hide !== undefined) bake.liveLights[hide].visible = false;
    if (sky) scene.environment = evenSky(sky);
    if (ambient) scene.add(new THREE.AmbientLight(0xffffff, ambient));
    return { bake, level, scene };
}

export async function shootYard(options) {
    const { scene, level } = await stage(options);
    return shoot(scene, level, options.view);
}

export const refusalOf = (options) =>
    stage(options).then(
        () => "none",
        (error) => (error instanceof AtlasChanged ? "AtlasChanged" : error.message),
    );

export async function shootAlone(folder) {
    const level = (await (await import("/alone/lightmaps.js")).loadBake(folder)).gltf.scene;
    return shoot(level, level);
}

/** The points are in the level's space. */
export async function sampleAt({ points, ...options }) {
    const { bake, level } = await stage(options);
    return points.flatMap(({ position, normal }) => {
        const at = level.localToWorld(new THREE.Vector3(...position));
        return bake.probes.sample(at, new THREE.Vector3(...normal).applyQuaternion(level.quaternion)).toArray();
    });
}

/** Each makes a ball that belongs to the game, and gives the function that moves it. */
const BALLS = {
    plain(geometry, material) {
        const ball = new THREE.Mesh(geometry, material);
        return [ball, (place) => ball.position.copy(place)];
    },
    instanced(geometry, material) {
        const balls = new THREE.InstancedMesh(geometry, material, 5);
        for (let i = 0; i < balls.count; i++) balls.setMatrixAt(i, new THREE.Matrix4().setPosition(9, i, 9));
        const move = (place) => {
            balls.setMatrixAt(3, new THREE.Matrix4().makeRotationZ(1).setPosition(place));
            balls.instanceMatrix.needsUpdate = true;
        };
        return [balls, move];
    },
    skinned(geometry, material) {
        const each = (...values) =>
            new THREE.Float32BufferAttribute(Array(geometry.attributes.position.count).fill(values).flat(), 4);
        geometry.setAttribute("skinIndex", each(1, 0, 0, 0)).setAttribute("skinWeight", each(1, 0, 0, 0));
        const bones = [new THREE.Bone(), new THREE.Bone()];
        const ball = new THREE.SkinnedMesh(geometry, material).add(...bones);
        ball.bind(new THREE.Skeleton(bones));
        return [ball, (place) => bones[1].position.copy(place)];
    },
};

/**
 * Moves a ball to each of `places`. Gives the points of it that are seen from above, and the lux that each shows.
 * Its `kind` is one of BALLS, or "baked" for the level's own moving mesh.
 */
export async function shootBall({ kind, radius, albedo, places, ...options }) {
    const { bake, level, scene } = await stage(options);
    const material = new THREE.MeshLambertMaterial({ color: new THREE.Color().setScalar(albedo) });
    const [own] = [...bake.roles].find(([, role]) => role === "moving") ?? [];
    const [ball, move] = BALLS[kind]?.(new THREE.SphereGeometry(radius, 32, 16), material) ?? [
        own,
        (place) => own.position.copy(place),
    ];
    if (ball !== own) {
        own?.removeFromParent();
        bake.probes.light(ball);
        level.add(Object.assign(ball, { frustumCulled: false }));
    }

    const [points, lux] = [[], []];
    for (const [x, y, z] of places) {
        move(new THREE.Vector3(x, y, z));
        const nits = shoot(scene, level, { x, z, half: radius, height: y + 1.1 * radius, side: BALL_PIXELS });
        for (let i = 0; i < BALL_PIXELS ** 2; i++) {
            const [u, v] = [i % BALL_PIXELS, Math.floor(i / BALL_PIXELS)].map((k) => (2 * k + 1) / BALL_PIXELS - 1);
            if (u * u + v * v > 0.9) continue;
            const normal = [u, Math.sqrt(1 - u * u - v * v), -v];
            points.push({ position: [x, y, z].map((at, k) => at + radius * normal[k]), normal });
            lux.push(...nits.slice(3 * i, 3 * i + 3).map((value) => (value * Math.PI) / albedo));
        }
    }
    return { points, lux };
}

// A module that likeness.js has the browser load. It draws files and results from the front and from behind.
import * as THREE from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { AtlasChanged, loadBake, relight } from "/web/lightmaps.js";

const SIDE = 96;
const renderer = new THREE.WebGLRenderer();
const target = new THREE.WebGLRenderTarget(SIDE, SIDE, { type: THREE.FloatType });
renderer.setRenderTarget(target);

/** Nits, as red, green and blue for each pixel. */
function shoot(scene) {
    const from = (z) => {
        const camera = new THREE.PerspectiveCamera(40).translateX(0.3).translateY(0.2).translateZ(z);
        camera.lookAt(0, 0, 0);
        const rgba = new Float32Array(4 * SIDE ** 2);
        renderer.render(scene, camera);
        renderer.readRenderTargetPixels(target, 0, 0, SIDE, SIDE, rgba);
        return [...rgba.filter((_, i) => i % 4 < 3)];
    };
    return { front: from(4), back: from(-4) };
}

function image(colourAt) {
    const canvas = Object.assign(document.createElement("canvas"), { width: 32, height: 32 });
    const bytes = Array.from({ length: 32 * 32 }, (_, i) => colourAt((i % 32) / 32, (i >> 5) / 32));
    canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(bytes.flat()), 32), 0, 0);
    return canvas.toDataURL();
}

export const images = () => ({
    bumps: image((u, v) => [128 + 80 * Math.sin(12 * u), 128 + 80 * Math.sin(9 * v), 200, 255]),
    white: image(() => [255, 255, 255, 255]),
    stripes: image((u, v) => [255 * u, 255 * (1 - u), 200, 150 + 90 * Math.sin(14 * v)]),
});

/** By the file's own lights, as an engine that knows nothing of bakes would. */
export async function shootLive(url) {
    const { scene, parser } = await new GLTFLoader().loadAsync(url);
    const { meshes, materials } = parser.json;
    const sides = meshes.flatMap((mesh) => mesh.primitives.map((p) => (materials[p.material].doubleSided ? 2 : 1)));
    return { ...shoot(scene), sides };
}

export const shootBaked = async (folder) => shoot((await loadBake(folder)).gltf.scene);

/** Through the loader, but by the lights and not by the pages. */
export async function shootLoadedLive(folder) {
    const { gltf, surfaces, lights } = await loadBake(folder);
    for (const { material } of surfaces.keys()) material.lightMapIntensity = 0;
    for (const light of lights) light.layers.set(0);
    return shoot(gltf.scene);
}

export async function shootLevels(folder) {
    const { gltf, levels, roles } = await loadBake(folder);
    const [[finest, coarser]] = levels;
    return {
        whole: shoot(gltf.scene),
        levels: coarser.map((level) => ({ name: level.name, isPlaced: !!level.parent, ...shoot(level) })),
        finest: finest.name,
        roles: [...roles.values()].sort(),
    };
}

export async function shootRelit([folder, rebaked]) {
    const bake = await loadBake(folder);
    const error = await relight(bake, rebaked).catch((thrown) => thrown);
    return { ...shoot(bake.gltf.scene), refusal: error instanceof AtlasChanged ? error.message : error };
}

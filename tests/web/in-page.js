// Functions that scenarios have the browser run. Each travels as its source, so it can use nothing else here.

/** Uses the loader as a game would, and gives the floor's nits as seen from above, in several lights. */
export async function renderFloor({ folder, vertexFolder }) {
    const THREE = await import("three");
    const { loadBake } = await import(new URL("web/lightmaps.js", location.href).href);
    const SIDE = 48;
    const renderer = new THREE.WebGLRenderer();
    const target = new THREE.WebGLRenderTarget(SIDE, SIDE, { type: THREE.FloatType });
    const camera = new THREE.OrthographicCamera(-2, 2, 2, -2).translateY(1).rotateX(-Math.PI / 2);
    renderer.setRenderTarget(target);

    const shoot = ({ gltf }) => {
        const rgba = new Float32Array(4 * SIDE ** 2);
        renderer.render(gltf.scene, camera);
        renderer.readRenderTargetPixels(target, 0, 0, SIDE, SIDE, rgba);
        return [...rgba.filter((_, i) => i % 4 === 1)];
    };

    const bake = await loadBake(folder);
    const meshes = [...bake.surfaces.keys()];
    const flip = (axis) => {
        for (const { repeat, offset } of meshes.map((mesh) => mesh.material.lightMap)) {
            repeat[axis] *= -1;
            offset[axis] = 1 - offset[axis];
        }
    };
    const shootFlipped = (axis) => {
        flip(axis);
        const shot = shoot(bake);
        flip(axis);
        return shot;
    };
    const shots = { exr: shoot(bake), flippedU: shootFlipped("x"), flippedV: shootFlipped("y") };
    shots.png = shoot(await loadBake(folder, { format: "png" }));
    shots.vertex = shoot(await loadBake(vertexFolder));

    for (const { material } of meshes) material.lightMapIntensity = 0;
    for (const light of bake.lights) light.layers.set(0);
    const geometries = new Set(meshes.map((mesh) => mesh.geometry)).size;
    const { quality } = bake.manifest.settings;
    return { ...shots, live: shoot(bake), geometries, quality, intensity: bake.pages[0].intensity };
}

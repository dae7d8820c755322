// Usage: node engines.js BEAMBAKE WEB_FOLDER SCRATCH_FOLDER
// Installs the npm package that lies beside WEB_FOLDER, and draws results with it in each engine.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { launch, screenshotOf } from "./browser.js";
import { createProject, ENGINES, prune } from "./project.js";
import { bake, difference, inStudio, measure, openPage, sample, sum } from "./studio.js";
import { ALBEDO, Yard } from "./yard.js";

const CLOSE = 0.03;
const FAR = 0.1;
const SIDE = 40; // as in games/game.js
const WHOLE = { x: 0, z: 0, half: 2 };
const LAMP = { candelas: 600, at: [0.9, 2, -0.6] };

const assertClose = (what, ...pictures) => assert.ok(measure(what, ...pictures) < CLOSE, what);
const lamp = (intensity, color) => ({ type: "point", intensity, color });

function litYard(options) {
    const yard = new Yard(options);
    yard.light(lamp(LAMP.candelas), LAMP.at);
    return yard;
}

/** The nits of the floor at a point. */
function onPaper(x, z) {
    const [lampX, height, lampZ] = LAMP.at;
    return ((ALBEDO / Math.PI) * LAMP.candelas * height) / Math.hypot(x - lampX, height, z - lampZ) ** 3;
}

/** `colour` multiplies the floor's, and `turn` moves each point. */
function floorOnPaper(colour = [1, 1, 1], turn = (x, z) => [x, z]) {
    const at = (i) => WHOLE.half * ((2 * i + 1) / SIDE - 1);
    const nits = Array.from({ length: SIDE ** 2 }, (_, i) => onPaper(...turn(at(i % SIDE), -at(Math.floor(i / SIDE)))));
    return nits.flatMap((value) => colour.map((share) => share * value));
}

const shootFloor = async (game, options) =>
    (await game("shoot", { views: [WHOLE], white: 25, ...options })).pictures[0];

async function floorIsAsLitLive(game, { source, folder, pruned }) {
    const live = await shootFloor(game, { url: source, isLive: true });
    assertClose("  A floor lit live, from its value on paper", live, floorOnPaper());
    for (const turn of [(x, z) => [-x, z], (x, z) => [x, -z], (x, z) => [-x, -z], (x, z) => [z, x]])
        assert.ok(difference(floorOnPaper(undefined, turn), live) > FAR, "a flip would show");

    const ways = [
        ...["exr", "png", "rgbm", "ktx2"].map((format) => [format, { url: folder, format }]),
        ["lit.glb", { url: `${folder}lit.glb` }],
        ["lit.glb, pruned", { url: pruned }],
        ["exr, under the engine's own sky", { url: folder, hasSky: true }],
    ];
    for (const [name, options] of ways) {
        const baked = await shootFloor(game, options);
        assertClose(`    from ${name}, from lit live`, baked, live);
        assert.ok(difference(baked, floorOnPaper()) < CLOSE);
    }
}

const CROWDED_VIEWS = {
    "a normal map": { x: 1.4, z: 0.2, half: 0.4 },
    "the shadows of mixed lights": { x: -0.2, z: -0.1, half: 0.6 },
    "light at vertices": { x: 0.8, z: 1.3, half: 0.2 },
    "a skinned mesh": { x: -0.6, z: -1.3, half: 0.02 },
    "a ball of the game's": { x: 1.5, z: 1.5, half: 0.02 },
    "a glow": { x: 1.2, z: -1.3, half: 0.2 },
    "GPU instances and their colours": { x: -1.4, z: 1.2, half: 0.5 },
    "a mesh that nodes share": { x: -1.5, z: -0.8, half: 0.5 },
};
const CROWDED = { views: Object.values(CROWDED_VIEWS), ball: [1.5, 0.6, 1.5], white: 40 };
const DUSK = { night: { intensity: 0.7, color: [1, 0.2, 0.5] }, "": { intensity: 0.4 } };

/** Makes a node's mesh follow one joint. */
function skin(yard, node, joint) {
    const [{ attributes }] = yard.json.meshes[yard.json.nodes[node].mesh].primitives;
    const forEach = (row, Type) => yard.accessor(Array(yard.json.accessors[attributes.POSITION].count).fill(row), Type);
    Object.assign(attributes, { JOINTS_0: forEach([0, 0, 0, 0], Uint16Array), WEIGHTS_0: forEach([1, 0, 0, 0]) });
    yard.json.nodes[node].skin = yard.add("skins", { joints: [joint] });
}

/** Has something for each of CROWDED_VIEWS. */
function crowdedYard(bumps) {
    const yard = new Yard({ bumps });
    yard.json.materials[0].normalTexture.scale = 1; // PlayCanvas applies any other in its own way
    const night = { bake_group: "night" };
    yard.place({ name: "An empty node, so that pruning renumbers the others" });
    yard.box([0.6, 0.05, 0.6], [0, 1.6, 0]);
    yard.ball(0.4, [0.8, 0.4, 1.3], { extras: { bake_detail: true } });
    skin(yard, yard.ball(0.04), yard.place({ translation: [-0.6, 0.6, -1.3] }));
    yard.box([0.5, 0.3, 0.5], [1.2, 0.15, -1.3], { extras: night }, { emissiveFactor: [1, 1, 0.5] });
    const attributes = {
        TRANSLATION: yard.accessor([
            [-0.25, 0, 0],
            [0.25, 0.4, 0],
        ]),
        _COLOR_0: yard.accessor([
            [1, 0.5, 0.2],
            [0.2, 1, 0.5],
        ]),
    };
    yard.box([0.5, 0.2, 1], [-1.4, 0.2, 1.2], {
        extensions: yard.extension("EXT_mesh_gpu_instancing", { attributes }),
    });
    const { mesh } = yard.json.nodes[yard.box([0.5, 0.2, 1], [-1.75, 0.2, -0.8])];
    yard.place({ mesh, translation: [-1.25, 0.7, -0.8] });

    yard.light(lamp(40), [-1.5, 2, 0.5]);
    yard.light(lamp(40, [1, 0.8, 0.6]), [2.5, 1.2, 0.5], night);
    yard.light(lamp(100, [0.3, 1, 0.3]), [0.3, 3, 0], { ...night, bake_mode: "shadowmask" });
    const sun = { type: "directional", intensity: 12, color: [0.3, 0.3, 1] };
    yard.light(sun, [0, 0, 0], { bake_mode: "shadowmask" }, { rotation: [-0.66, 0, 0, Math.sqrt(1 - 0.66 ** 2)] });
    return yard;
}

/** By three.js, as layers.js tests it. */
async function shootReferences(game, { folder }) {
    const shoot = (groups) => game("shoot", { ...CROWDED, url: folder, groups, shareMaterials: false });
    const [asBaked, atDusk] = [await shoot(), await shoot(DUSK)];
    asBaked.pictures.forEach((picture, i) => assert.ok(sum(atDusk.pictures[i]) < (1 - FAR) * sum(picture)));
    return { asBaked, atDusk };
}

async function layersAreAsInThree(game, result, wanted) {
    const ways = [
        ["a folder", { url: result.folder }, wanted.asBaked],
        [
            "ktx2, tinted and turned",
            { url: result.folder, format: "ktx2", groups: DUSK, isTurned: true },
            wanted.atDusk,
        ],
        ["lit.glb", { url: `${result.folder}lit.glb` }, wanted.asBaked],
        ["lit.glb, pruned and tinted", { url: result.pruned, groups: DUSK }, wanted.atDusk],
    ];
    const lux = sample(result, [{ position: CROWDED.ball, normal: [0, 1, 0] }]);
    for (const [way, options, { pictures }] of ways) {
        const found = await game("shoot", { ...CROWDED, ...options });
        const errors = Object.keys(CROWDED_VIEWS).map((name, i) => [name, difference(found.pictures[i], pictures[i])]);
        const [name, error] = errors.sort((a, b) => b[1] - a[1])[0];
        console.log(`  All layers from ${way}, from three.js: at worst ${(100 * error).toFixed(2)}%, at ${name}`);
        assert.ok(error < CLOSE, errors.join("; "));
        if (!options.groups) assert.ok(difference(found.lux, lux) < 1e-4, "its probes agree with beambake sample");
    }
}

async function materialsAreShared(game, { folder }) {
    for (const url of [folder, `${folder}lit.glb`]) {
        const { materials } = await game("shoot", { url, views: [], white: 1 });
        assert.equal(materials, 2, "the floor has one material, and all the crates another");
    }
}

function crates() {
    const yard = litYard();
    const { mesh } = yard.json.nodes[yard.box([0.2, 0.2, 0.2], [-1.5, 0.5, 0])];
    for (let i = 1; i < 8; i++) yard.place({ mesh, translation: [0.4 * i - 1.5, 0.5, 0] });
    return yard;
}

/** With small pages, lit.glb must divide these among several nodes. */
function tiles() {
    const yard = litYard();
    const attributes = {
        TRANSLATION: yard.accessor([-1, 0, 1].map((x) => [x, 0, 0])),
        _COLOR_0: yard.accessor([0.2, 0.6, 1].map((red) => [red, 1, 0.5])),
    };
    yard.box([1, 0.1, 1], [0, 0.5, 0], { extensions: yard.extension("EXT_mesh_gpu_instancing", { attributes }) });
    return yard;
}

async function dividedInstancesShow(game, { folder }) {
    const views = [-1, 0, 1].map((x) => ({ x, z: 0, half: 0.4 }));
    const shoot = async (url) => (await game("shoot", { url, views, white: 50 })).pictures.flat();
    assertClose("  GPU instances on several pages of lit.glb", await shoot(`${folder}lit.glb`), await shoot(folder));
}

/** By name, floors as untidy files have them. */
function untidyFloors(white) {
    const manySets = litYard();
    const [{ attributes }] = manySets.json.meshes[0].primitives;
    const [material] = manySets.json.materials;
    for (const set of [1, 2, 3]) attributes[`TEXCOORD_${set}`] = attributes.TEXCOORD_0;
    const maps = [0, 1, 2, 3].map((texCoord) => ({ ...manySets.texture(white), texCoord }));
    [material.pbrMetallicRoughness.baseColorTexture, material.pbrMetallicRoughness.metallicRoughnessTexture] = maps;
    [material.occlusionTexture, material.emissiveTexture] = maps.slice(2);

    const glossy = litYard();
    const old = { diffuseFactor: [ALBEDO, 0, 0, 1], specularFactor: [0, 0, 0] };
    glossy.json.materials[0] = { extensions: glossy.extension("KHR_materials_pbrSpecularGlossiness", old) };

    const hiding = litYard();
    const hidden = { extensions: { KHR_node_visibility: { visible: false } } }; // and not in extensionsUsed
    const box = hiding.box([4, 0.1, 4], [0, 1.2, 0], hidden);
    hiding.light(lamp(500), [0, 0, 0]);
    hiding.json.nodes[box].children = [hiding.json.scenes[0].nodes.pop()];

    const basis = litYard().paintRedByKtx2();
    return { manySets: bake(manySets), glossy: bake(glossy), hiding: bake(hiding), basis: bake(basis) };
}

async function untidyFloorsShow(game, engine, { manySets, glossy, hiding, basis }) {
    const red = floorOnPaper([1, 0, 0]);
    assertClose(
        "  With four other sets of coordinates",
        await shootFloor(game, { url: manySets.folder }),
        floorOnPaper(),
    );
    assertClose("  Red by specular-glossiness", await shootFloor(game, { url: glossy.folder }), red);
    assertClose("  Under a hidden box and lamp", await shootFloor(game, { url: hiding.folder }), floorOnPaper());
    const textured = await shootFloor(game, { url: basis.folder });
    assertClose("  With a KTX2 texture", textured, engine === "three" ? red : floorOnPaper());
}

/** A panel with glTF's defaults, as a plate's shadow shows it, and a lamp of like strength that stands in for it. */
function panelYard(mode) {
    const yard = new Yard();
    yard.box([0.6, 0.05, 0.6], [0, 1.6, 0]);
    const panel = yard.light({ size: 0.25 }, [0.3, 3, 0], { bake_mode: mode, bake_group: "night" });
    const standIn = yard.light(lamp(1000 * 0.25 ** 2), [0, 0, 0]);
    yard.json.scenes[0].nodes.pop();
    Object.assign(yard.json.nodes[panel].extensions, yard.json.nodes[standIn].extensions);
    const hidden = yard.light({ type: "disk", size: 1, intensity: 100 }, [-1, 1, 1]);
    yard.json.nodes[hidden].extensions.KHR_node_visibility = { visible: false };
    return yard;
}

/** PlayCanvas has the stand-in, which is like the panel only straight under it. */
async function mixedPanelsAreAsBaked(game, engine, { mixed, baked }) {
    const views = [engine === "playcanvas" ? { x: 0.6, z: 0, half: 0.4 } : WHOLE];
    const shoot = ({ folder }) => game("shoot", { url: folder, views, groups: { night: DUSK.night }, white: 2 });
    const [found, wanted] = [await shoot(mixed), await shoot(baked)];
    assertClose("  A shadowmask panel with a stand-in, from wholly baked", found.pictures[0], wanted.pictures[0]);
    assert.equal(found.liveLights, 1);
    const unlit = await shootFloor(game, { url: mixed.folder, groups: { night: { intensity: 0 } } });
    assert.equal(sum(unlit), 0, "a hidden panel gives no light");
}

async function badInputIsNamed(game, { folder }) {
    const shoot = (options) => game("shoot", { views: [], white: 1, ...options });
    await assert.rejects(shoot({ url: folder, format: "ktx2" }), /no ktx2 pages: name ktx2 in the "formats" setting/);
    await assert.rejects(shoot({ url: `${folder}scene.glb` }), /scene\.glb has no BEAMBAKE_lighting/);
    await assert.rejects(shoot({ url: `${folder}lit.glb` }), /cannot load .*lit\.glb: status 404/);
}

/** Each looks at the middle of the floor, with an exposure of π / 200. */
async function examplesRun({ path }) {
    const browser = await launch();
    try {
        for (const engine of ENGINES) {
            const { page, faults } = await openPage(browser);
            await page.route("**/levels/hall/lit.glb", (route) =>
                route.fulfill({ body: readFileSync(`${path}/lit.glb`) }),
            );
            await page.evaluate(async (url) => void (await import(url)), `/scratch/bundles/${engine}.js`);
            const wanted = 255 * ((onPaper(0, 0) * Math.PI) / 200) ** (1 / 2.2);
            let found;
            // Shaders are compiled in the background, so the first frames may be empty.
            for (let tries = 0; tries < 100 && !(Math.abs(found / wanted - 1) < CLOSE); tries++) {
                const { width, height, rgba } = await screenshotOf(page, "canvas");
                found = rgba[4 * (width * (height >> 1) + (width >> 1))];
            }
            console.log(`The manual's example for ${engine} shows ${found}, for ${wanted.toFixed(0)} on paper`);
            assert.deepEqual(faults, []);
            assert.ok(Math.abs(found / wanted - 1) < CLOSE);
            await page.close();
        }
    } finally {
        await browser.close();
    }
}

createProject();
const withPruned = (result) => ({ ...result, pruned: prune(result) });
const floor = withPruned(bake(litYard(), "--formats", "exr,png,rgbm,ktx2,glb"));
const shared = bake(crates(), "--formats", "exr,glb");
const divided = bake(tiles(), "--formats", "exr,glb", "--texel-size", "0.1", "--page-size", "44");
let images;
await inStudio("in-studio.js", async (studio) => (images = await studio("images")));
const flags = ["--layers", "direction,ao", "--probes", "auto", "--detail-lighting", "vertex", "--texel-size", "0.08"];
const crowded = withPruned(bake(crowdedYard(images.bumps), ...flags, "--formats", "exr,ktx2,glb"));
const untidy = untidyFloors(images.white);
const panels = { mixed: bake(panelYard("shadowmask")), baked: bake(panelYard("baked")) };

let wanted;
for (const engine of ENGINES) {
    await inStudio(`/scratch/bundles/games/${engine}.js`, async (game) => {
        wanted ??= await shootReferences(game, crowded);
        console.log(engine);
        await floorIsAsLitLive(game, floor);
        await layersAreAsInThree(game, crowded, wanted);
        await materialsAreShared(game, shared);
        await dividedInstancesShow(game, divided);
        await untidyFloorsShow(game, engine, untidy);
        await mixedPanelsAreAsBaked(game, engine, panels);
        await badInputIsNamed(game, untidy.glossy);
    });
}
await examplesRun(floor);

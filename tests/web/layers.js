// Usage: node layers.js BEAMBAKE WEB_FOLDER SCRATCH_FOLDER
// Holds what three.js draws of layers, groups, mixed lights and probes against live lights and against other bakes.
import assert from "node:assert/strict";
import { MathUtils, Vector3 } from "three";
import { awkwardSheets, curtain, matte } from "./sheets.js";
import { bake, inStudio, measure, sample, sum } from "./studio.js";
import { ALBEDO, Yard } from "./yard.js";

const CLOSE = 0.05; // of the light in a picture
const SAME = 0.003; // half floats, and a pixel or two at an edge
const FAR = 0.1;

const DIRECTION = ["--layers", "direction"];
const PROBES = ["--probes", "auto"];
const VERTICES = ["--detail-lighting", "vertex"];
const BOUNCES = ["--bounces", "2", "--texel-size", "0.08"];
const AT_VERTICES = { extras: { bake_detail: true } };
const MOVING = { extras: { bake_role: "moving" } };
const RADIUS = 0.25;

const lamp = (intensity, color) => ({ type: "point", intensity, color });

const assertWithin = (tolerance, what, ...pictures) => assert.ok(measure(what, ...pictures) < tolerance, what);
const assertFar = (what, ...pictures) => assert.ok(measure(what, ...pictures) > FAR, what);

/** Turns a picture that was taken from below into one from above. */
function mirrored(picture) {
    const row = 3 * Math.sqrt(picture.length / 3);
    return picture.map((_, i) => picture[picture.length - row * (1 + Math.floor(i / row)) + (i % row)]);
}

async function normalMapsRespond(studio, images) {
    const yard = new Yard({ bumps: images.bumps, material: { doubleSided: true } });
    yard.light(lamp(100), [1.2, 1.6, -0.8]);
    const { folder } = bake(yard, ...DIRECTION, "--double-sided", "front");
    const [baked, live] = [await studio("shootYard", { folder }), await studio("shootYard", { folder, isLive: true })];
    assertWithin(CLOSE, "A normal-mapped floor, from the same lit live", baked, live);
    assertFar("  without the direction layer", await studio("shootYard", bake(yard)), live);
    assertWithin(
        SAME,
        "  turned and scaled, from as baked",
        await studio("shootYard", { folder, isTurned: true }),
        baked,
    );
    const back = mirrored(await studio("shootYard", { folder, view: { height: -1 } }));
    assertWithin(SAME, "  a back that shares its texels, from its front", back, baked);

    const sheets = awkwardSheets(images);
    for (const name of ["a normal map and tangents", "a mirrored normal map", "GPU instances"]) {
        const sheet = matte(curtain((d) => ({ ...sheets[name](d), bend: 0.5 })));
        Object.assign(sheet.json.nodes[0], { rotation: [0, 0, 0.6, 0.8] });
        const result = bake(sheet, ...DIRECTION);
        const [found, wanted] = [await studio("shootBaked", result.folder), await studio("shootLive", result.source)];
        for (const side of ["front", "back"]) assertWithin(CLOSE, `  ${name}, ${side}`, found[side], wanted[side]);
    }
}

/** Has light of every sort in the group "night", at the strength of `tint`. Without one it has none of that. */
function dayAndNight(bumps, tint) {
    const yard = new Yard({ bumps });
    const night = { bake_group: "night" };
    yard.box([0.2, 1, 3], [-1.6, 0.5, 0]);
    yard.ball(0.4, [0.8, 0.4, 1], AT_VERTICES);
    yard.ball(0.4, [-0.6, 0.6, -1], MOVING);
    yard.box([0.5, 0.5, 0.5], [1.2, 0.3, -1.2], { extras: night }, { emissiveFactor: tint });
    yard.light(lamp(10), [0, 2, 0]);
    yard.light(lamp(30, [1, 0.9, 0.7]), [1.5, 1.5, 0], { bake_group: "day" });
    if (tint) {
        yard.light(lamp(60, tint), [-1, 1.5, 1.5], night);
        yard.light(lamp(30, tint), [0, 2, -1.5], { ...night, bake_mode: "shadowmask" });
    }
    return yard;
}

async function groupsAreMixed(studio, { bumps }) {
    const flags = [...DIRECTION, ...PROBES, ...VERTICES, ...BOUNCES, "--formats", "exr,png"];
    const [whole, dark, tinted] = [[1, 1, 1], undefined, [0.5, 0.1, 0.25]].map((tint) =>
        bake(dayAndNight(bumps, tint), ...flags),
    );
    const without = await studio("shootYard", dark);
    const off = { ...whole, groups: { night: { intensity: 0 } } };
    assertWithin(CLOSE, "A group that is off, from the bake without it", await studio("shootYard", off), without);
    assertWithin(CLOSE, "  with PNG pages", await studio("shootYard", { ...off, format: "png" }), without);
    assertFar("  while it is on", await studio("shootYard", whole), without);
    for (const [name, x, z] of [
        ["vertices", 0.8, 1],
        ["probes", -0.6, -1],
        ["the glow", 1.2, -1.2],
    ]) {
        const view = { x, z, half: 0.2 };
        const pictures = [await studio("shootYard", { ...off, view }), await studio("shootYard", { ...dark, view })];
        assertWithin(CLOSE, `  at ${name}`, ...pictures);
    }
    const groups = { night: { intensity: 0.5, color: [1, 0.2, 0.5] } };
    const wanted = await studio("shootYard", tinted);
    assertWithin(
        CLOSE,
        "  tinted, from a bake of that colour",
        await studio("shootYard", { ...whole, groups }),
        wanted,
    );
    assert.equal(await studio("refusalOf", { ...whole, rebaked: dark.folder }), "AtlasChanged");
}

async function sixteenGroupsFit(studio, { bumps }) {
    const yardOf = (numbers) => {
        const yard = new Yard({ bumps });
        yard.ball(0.6, [0, 0.6, 0], AT_VERTICES);
        for (const i of numbers) yard.light(lamp(20), [Math.cos(i), 2, Math.sin(i)], i ? { bake_group: `g${i}` } : {});
        return bake(yard, ...DIRECTION, ...VERTICES, "--texel-size", "0.1");
    };
    const all = [...Array(16).keys()];
    const groups = Object.fromEntries(all.slice(1, -1).map((i) => [`g${i}`, { intensity: 0 }]));
    const picture = await studio("shootYard", { ...yardOf(all), groups });
    assertWithin(
        SAME,
        "Two groups of sixteen, from a bake of those",
        picture,
        await studio("shootYard", yardOf([0, 15])),
    );
}

/** A plate hangs above the camera, and shades the floor and a ball from each light. */
function underPlate(lights, extras) {
    const yard = new Yard();
    yard.box([1.2, 0.05, 1.2], [0, 1.5, 0]);
    yard.ball(0.4, [0, 0.4, 0], AT_VERTICES);
    for (const [definition, place, node] of lights) yard.light(definition, place, extras, node);
    return bake(yard, ...VERTICES);
}

async function mixedLightsHaveTheirShadows(studio) {
    const lights = [
        [lamp(60, [1, 0.2, 0.2]), [0.7, 3, 0]],
        [lamp(60, [0.2, 1, 0.2]), [-0.5, 3, 0.5]],
        [{ type: "spot", intensity: 60, spot: { innerConeAngle: 1.1, outerConeAngle: 1.2 } }, [0, 3, -0.6]],
        [{ type: "directional", intensity: 5, color: [0.2, 0.2, 1] }, [0, 0, 0], { rotation: [-0.6, 0, 0, 0.8] }],
    ];
    const mixed = underPlate(lights, { bake_mode: "shadowmask" });
    const [masked, wanted] = [await studio("shootYard", mixed), await studio("shootYard", underPlate(lights))];
    assertWithin(CLOSE, "Four shadowmask lights, from the same wholly baked", masked, wanted);
    assertFar(
        "  without their shadows",
        await studio("shootYard", underPlate(lights, { bake_mode: "indirect" })),
        wanted,
    );
    const crowded = { ...mixed, hasOtherLights: true };
    assertWithin(SAME, "  among other lights, from alone", await studio("shootYard", crowded), masked);
    const others = await studio("shootYard", underPlate(lights.slice(1)));
    assertWithin(
        CLOSE,
        "  one hidden, from a bake without it",
        await studio("shootYard", { ...crowded, hide: 0 }),
        others,
    );
}

async function mixedAreaLightsAreMade(studio) {
    for (const shape of [{ type: "rect", rect: { aspect: 2 } }, { type: "disk" }]) {
        const lights = [[{ ...shape, size: 0.25, intensity: 300 }, [0.7, 3, 0], { scale: [2, 2, 2] }]];
        const masked = await studio("shootYard", underPlate(lights, { bake_mode: "shadowmask" }));
        const wanted = await studio("shootYard", underPlate(lights));
        assertWithin(CLOSE, `A shadowmask ${shape.type}, from the same wholly baked`, masked, wanted);
    }
}

async function environmentGivesOnlyHighlights(studio) {
    const sky = 50;
    const shed = (material, ...flags) => {
        const yard = new Yard({ material });
        yard.box([2, 0.05, 4], [-1, 0.15, 0]);
        return bake(yard, "--sky", `${sky},${sky},${sky}`, "--texel-size", "0.08", ...flags);
    };
    const grey = shed();
    const asBaked = await studio("shootYard", grey);
    assertWithin(
        SAME,
        "A matte floor with an environment map, from without",
        await studio("shootYard", { ...grey, sky }),
        asBaked,
    );

    const open = { x: 1.4, half: 0.4 };
    const covered = { x: -1, half: 0.4, height: 0.1 };
    const meanOf = async (options) => {
        const picture = await studio("shootYard", options);
        return sum(picture) / picture.length;
    };
    const mirror = shed({ pbrMetallicRoughness: { roughnessFactor: 0.1 } });
    const [bright, dark] = [
        await meanOf({ ...mirror, sky, view: open }),
        await meanOf({ ...mirror, sky, view: covered }),
    ];
    console.log(`  a mirror shows ${bright.toFixed(1)} nits of ${sky} in the open, and ${dark.toFixed(1)} under cover`);
    assert.ok(Math.abs(bright / sky - 1) < CLOSE && dark < CLOSE * sky);

    const occluded = shed(undefined, "--layers", "ao");
    assertWithin(SAME, "  with the ao layer, from without", await studio("shootYard", { ...occluded, sky }), asBaked);
    const ambient = 100;
    const shareOfAmbient = async (view) => {
        const added = (await meanOf({ ...occluded, ambient, view })) - (await meanOf({ ...occluded, view }));
        return (added * Math.PI) / (ALBEDO * ambient);
    };
    assert.ok((await shareOfAmbient(open)) > 0.95 && (await shareOfAmbient(covered)) < 0.1, "ao dims ambient light");
}

async function probesLightWhatMoves(studio) {
    const yard = new Yard();
    yard.box([0.1, 2, 4], [0.3, 1, 0], { rotation: [0, 0.1, 0, Math.sqrt(0.99)] });
    yard.ball(RADIUS, [0, 5, 0], MOVING);
    yard.light(lamp(100, [1, 0.6, 0.3]), [-1, 2.6, 0.8], { bake_group: "warm" });
    yard.light(lamp(30, [0.3, 0.6, 1]), [1.6, 2.2, -1]);
    const result = bake(yard, ...PROBES, ...BOUNCES);

    MathUtils.seededRandom(1);
    const random = (reach) => new Vector3(...[0, 0, 0].map(() => reach * (2 * MathUtils.seededRandom() - 1)));
    const points = Array.from({ length: 1000 }, () => ({
        position: random(2.8)
            .add(new Vector3(0, 2, 0))
            .toArray(),
        normal: random(1).normalize().toArray(),
    }));
    const wanted = sample(result, points);
    const found = await studio("sampleAt", { ...result, points, isTurned: true });
    assertWithin(1e-4, "The loader's lookup, from sample", found, wanted);
    wanted.forEach((lux, i) => assert.ok(Math.abs(found[i] - lux) <= 1e-3 * (lux + 1), `point ${Math.floor(i / 3)}`));

    const places = [
        [-1.2, 0.8, 0.5],
        [1.3, 0.5, -0.6],
        [-0.5, RADIUS, -1.4],
    ];
    for (const [kind, isTurned] of [["baked"], ["plain"], ["plain", true], ["instanced"], ["skinned"]]) {
        const ball = await studio("shootBall", { ...result, kind, isTurned, places, radius: RADIUS, albedo: ALBEDO });
        const what = `  a ${kind} ball${isTurned ? " in a turned level" : ""}, from sample`;
        assertWithin(CLOSE, what, ball.lux, sample(result, ball.points));
    }
}

async function probesShadeMixedLights(studio) {
    const yard = new Yard();
    yard.box([2, 0.05, 4], [-1, 2, 0]);
    yard.light({ type: "directional", intensity: 100 }, [0, 0, 0], { bake_mode: "shadowmask" });
    const ball = { ...bake(yard, ...PROBES), kind: "plain", radius: RADIUS, albedo: ALBEDO };
    const { points, lux } = await studio("shootBall", { ...ball, places: [[1.4, 0.8, 0]] });
    const sunlit = points.flatMap(({ normal }) => Array(3).fill(100 * normal[1]));
    assertWithin(CLOSE, "A ball in a shadowmask sun, from the cosine", lux, sunlit);
    const shaded = await studio("shootBall", { ...ball, places: [[-1.2, 0.8, 0]] });
    assert.ok(sum(shaded.lux) < CLOSE * sum(sunlit), "it is dark under the roof");
}

async function relightCarriesEverything(studio, { bumps }) {
    const flags = ["--layers", "direction,ao", ...PROBES, ...VERTICES, "--texel-size", "0.08"];
    const edited = dayAndNight(bumps, [1, 1, 1]);
    edited.json.extensions.KHR_lights_punctual.lights.forEach((light, i) => (light.intensity *= 2 + i));
    for (const node of edited.json.nodes.filter(({ extensions }) => extensions)) node.translation[0] -= 0.6;
    const [first, second] = [dayAndNight(bumps, [1, 1, 1]), edited].map((yard) => bake(yard, ...flags));
    const groups = { night: { intensity: 2, color: [1, 0.5, 0.2] } };
    const relit = await studio("shootYard", { ...first, groups, rebaked: second.folder });
    const fresh = await studio("shootYard", { ...second, groups });
    assertWithin(1e-5, "Relit, from loaded afresh", relit, fresh);
    assertFar("  before", await studio("shootYard", { ...first, groups }), fresh);
}

async function oneFileIsEnoughForIrradiance(studio) {
    const yard = new Yard();
    yard.light(lamp(100), [1, 2, 0]);
    const plain = bake(yard);
    const wanted = await studio("shootYard", plain);
    assertWithin(SAME, "lightmaps.js alone, from all files", await studio("shootAlone", plain.folder), wanted);
    assertWithin(
        SAME,
        "  given layers",
        await studio("shootAlone", bake(yard, ...DIRECTION, ...PROBES).folder),
        wanted,
    );
}

await inStudio("in-layers.js", async (studio) => {
    const images = await studio("images");
    await normalMapsRespond(studio, images);
    await groupsAreMixed(studio, images);
    await sixteenGroupsFit(studio, images);
    await mixedLightsHaveTheirShadows(studio);
    await mixedAreaLightsAreMade(studio);
    await environmentGivesOnlyHighlights(studio);
    await probesLightWhatMoves(studio);
    await probesShadeMixedLights(studio);
    await relightCarriesEverything(studio, images);
    await oneFileIsEnoughForIrradiance(studio);
});

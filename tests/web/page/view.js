// The stage: how a result is drawn.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { tiledFloor } from "../floors.js";
import { renderFloor } from "../in-page.js";
import { clutteredSheet } from "../sheets.js";
import { ALBEDO, luxAt, vertexLitFloor } from "../vertex-lit.js";
import { viewDifference } from "../visit.js";
import { Yard } from "../yard.js";

const TOLERANCE = 0.03;

/** The largest relative difference between two lists. */
function worstError(values, wanted) {
    return wanted.reduce((worst, value, i) => Math.max(worst, Math.abs(values[i] / value - 1)), 0);
}

function report(what, error) {
    console.log(`${what}: at worst ${(100 * error).toFixed(2)}% from the floor lit live`);
    return error;
}

async function lightsTheFloorAsThreeDoes(visit) {
    const { page } = visit;
    await page.uncheck("[name=soften]");
    const baked = await visit.photograph();
    await page.check("[value=live]");
    const live = await visit.photograph();

    const floorOf = (blocks) => blocks.filter((_, i) => live[i].grey).map((block) => block.brightness);
    const wanted = floorOf(live);
    assert.ok(wanted.length > 500, "the floor is in view");
    assert.ok(
        Math.max(...wanted) < 0.95 && Math.max(...wanted) > 4 * Math.min(...wanted),
        "and well exposed",
    );
    assert.ok(report("The page's view", worstError(floorOf(baked), wanted)) < TOLERANCE);
    assert.notDeepEqual(floorOf(baked), wanted);
}

async function loaderLightsTheFloor(visit) {
    const { page } = visit;
    for (const [name, json] of Object.entries(vertexLitFloor)) {
        await page.route(`**/by-vertex/${name}`, (route) => route.fulfill({ json }));
    }
    const folder = `v1/jobs/${visit.jobId}/files`;
    const shots = await page.evaluate(renderFloor, { folder, vertexFolder: "by-vertex/" });
    const side = Math.sqrt(shots.vertex.length);
    const nits = shots.vertex.map((_, i) => (ALBEDO * luxAt((4 * ((i % side) + 0.5)) / side - 2)) / Math.PI);
    assert.ok(worstError(shots.vertex, nits) < TOLERANCE, "_IRRADIANCE is lux");
    assert.ok(shots.intensity > 1, "the page's intensity matters");
    assert.equal(shots.geometries, 2, "the tiles still share their two primitives");
    assert.ok(report("EXR pages", worstError(shots.exr, shots.live)) < TOLERANCE);
    assert.equal(shots.quality, "exact");
    assert.ok(report("PNG pages", worstError(shots.png, shots.live)) < TOLERANCE);
    assert.ok(report("Flipped in u", worstError(shots.flippedU, shots.live)) > 10 * TOLERANCE);
    assert.ok(report("Flipped in v", worstError(shots.flippedV, shots.live)) > 10 * TOLERANCE);
}

export async function showsAFloor(visit) {
    await visit.show(tiledFloor(), { settings: { texel_size: 0.04, formats: ["exr", "png"], quality: "exact" } });
    assert.equal(await visit.page.textContent("#texel"), "4 cm");
    assert.ok(!(await visit.page.isVisible("#with-play")));
    await lightsTheFloorAsThreeDoes(visit);
    await loaderLightsTheFloor(visit);
}

export async function drawsOnlyWhatAnEngineWould(visit) {
    const { page } = visit;
    const views = [];
    for (const hasClutter of [false, true]) {
        await visit.show(clutteredSheet(hasClutter));
        await page.check("[value=live]");
        views.push(await visit.photograph());
    }
    const [plain, cluttered] = views.map((blocks) => blocks.map(({ brightness }) => brightness > 0.02));
    assert.ok(plain.filter(Boolean).length > 200, "the sheet is in view");
    assert.ok(plain.filter((isLit, i) => isLit !== cluttered[i]).length < 20, "and nothing else, at the same size");
}

/** A grey floor under a white lamp, a red one a thousand times as bright, and a ball that rolls across. */
function groupedYard() {
    const yard = new Yard();
    yard.light({ type: "point", intensity: 10 }, [0, 2, 0], { bake_group: "<b>night</b>" });
    yard.light({ type: "point", intensity: 1e4, color: [1, 0, 0] }, [1, 2, 0], { bake_group: "day" });
    const samplers = [{ input: yard.accessor([[0], [30]]), output: yard.accessor([[-1, 1, 0], [5, 1, 0]]) }];
    const target = { node: yard.ball(0.4, [-1, 1, 0]), path: "translation" };
    yard.add("animations", { samplers, channels: [{ sampler: 0, target }] });
    return yard;
}

export async function dimsGroupsAndPlays(visit) {
    const { page } = visit;
    await visit.show(groupedYard(), { settings: { probes: "auto" } });
    const changes = async () => viewDifference(await visit.photograph(), await visit.photograph()) > 0;
    assert.ok(await changes(), "the ball moves");
    await page.uncheck("[name=play]");
    assert.ok(!(await changes()), "and stops");

    const greyBlocks = async () => (await visit.photograph()).filter((b) => b.grey && b.brightness > 0.005).length;
    assert.ok((await greyBlocks()) < 20, "the floor is red");
    assert.deepEqual(await page.locator("#groups label").allTextContents(), ["No group", "<b>night</b>", "day"]);
    await page.getByLabel("day", { exact: true }).fill("0");
    assert.ok((await greyBlocks()) > 200, "without that group it is grey, and still to be seen");
}

export async function showsAKtx2Texture(visit) {
    const yard = new Yard().paintRedByKtx2();
    yard.light({ type: "point", intensity: 100 }, [0, 2, 0]);
    await visit.show(yard);
    const lit = (await visit.photograph()).filter(({ brightness }) => brightness > 0.1);
    assert.ok(lit.filter(({ grey }) => !grey).length > 0.9 * lit.length && lit.length > 100, "the floor is red");
}

/** three.js says so in the console, once. */
export async function showsASceneWhoseTextureIsDamaged(visit) {
    const { faults } = visit;
    const yard = new Yard().paintRedByKtx2(Buffer.from("\xabKTX 20\xbb\r\n\x1a\n".padEnd(80, "\0"), "latin1"));
    yard.light({ type: "point", intensity: 100 }, [0, 2, 0]);
    await visit.show(yard);
    assert.ok(
        (await visit.photograph()).some(({ grey, brightness }) => grey && brightness > 0.1),
        "the floor is lit",
    );
    assert.match(faults.pop(), /Couldn't load texture/);
}

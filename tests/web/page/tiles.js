// The tiles of a rebake, before its result is on screen.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { edit, fileOf, grab, holdBack, rebaked, type, untilSeriesIs } from "../editing.js";
import { plateOverFloor } from "../floors.js";
import { until, viewDifference } from "../visit.js";

const SAME = 0.01;
const DIFFERENT = 0.2;

/** Selects the lamp. `differs` gives how far the light in view is from what it was. */
async function open(visit, ...order) {
    const { page } = visit;
    const first = await edit(visit, ...order);
    await page.check("[value=light]");
    await page.selectOption("#lamp-list", { index: 1 });
    await page.locator("#editor-overlay").evaluate(({ style }) => (style.opacity = 0));
    const before = await visit.photograph();
    return { first, differs: async () => viewDifference(await visit.photograph(), before) };
}

/** On a new server, so that the scene is baked and its baker is open. `dim` sets the slider of the lamp's group. */
async function expectTilesLikeTheResult(visit, scene, dim) {
    const { page } = visit;
    const server = await visit.startServer();
    scene.json.nodes.find(({ extensions }) => extensions).translation[2] = 0.7; // so that a flipped page would show
    const { first, differs } = await open(visit, scene, { settings: { bounces: 1 } }, server);
    const showResult = await holdBack(page, "**/files/manifest.json");
    const tiles = Promise.all(["direct", "all"].map((light) => page.waitForResponse(`**/tiles/${light}`)));
    await type(page, "x", "1.5");
    await Promise.all((await tiles).map((response) => response.finished()));
    await until(async () => (await differs()) > DIFFERENT);
    await dim?.("0.3");
    const previewed = await visit.photograph();

    await dim?.("1");
    await page.click("#undo");
    assert.ok((await differs()) < SAME, "an undo takes the tiles off");
    await page.click("#redo");
    await dim?.("0.3");
    await rebaked(visit, showResult, server);
    assert.ok(viewDifference(previewed, await visit.photograph()) < SAME);

    // The server has this result already, so the baker's base stays the last one, from which a redo does not differ.
    await untilSeriesIs(server, first, await rebaked(visit, () => page.click("#undo"), server));
    await holdBack(page, "**/files/manifest.json");
    await page.click("#redo");
    await until(async () => viewDifference(previewed, await visit.photograph()) < SAME, "tiles after an undo");
}

export const lookLikeTheResult = (visit) => expectTilesLikeTheResult(visit, plateOverFloor());

export function goToTheirLightsGroup(visit) {
    const yard = plateOverFloor();
    yard.json.extensions.KHR_lights_punctual.lights[0].extras = { bake_group: "night" };
    yard.light({ type: "directional", intensity: 2 }, [0, 0, 0]);
    return expectTilesLikeTheResult(visit, yard, (value) => visit.page.getByLabel("night").fill(value));
}

/**
 * A small bake ends too soon to be overtaken. So each rebake is made to seem endless, with one event: a black tile over
 * the whole page, for the base that `stream` has then.
 */
async function fakeEndlessRebakes({ page, server }, first) {
    const [{ width, height, images }] = JSON.parse(await fileOf(server, first, "manifest.json")).pages;
    const tile = new Uint16Array(5 + 3 * width * height);
    tile.set([0, 0, 0, width, height]);
    const stream = { base: [images[0].sha256], jobs: new Set(), fetches: 0 };
    await page.route("**/v1/black", (route) => (stream.fetches++, route.fulfill({ body: Buffer.from(tile.buffer) })));
    await page.route("**/v1/jobs", async (route) =>
        route.fulfill({ json: { ...(await (await route.fetch()).json()), state: "running" } }),
    );
    await page.route("**/cancel", (route) => route.fulfill({ json: { state: "cancelled" } }));
    await page.route(/\/v1\/jobs\/\w+(\/events)?$/, async (route) => {
        const [, id, isEvents] = /jobs\/(\w+)(\/events)?/.exec(route.request().url());
        if (route.request().method() !== "GET" || id === first.id) return route.fallback();
        if (!isEvents || stream.jobs.has(id)) return;
        stream.jobs.add(id);
        const data = JSON.stringify({ light: "direct", base: stream.base, url: "/v1/black" });
        await route.fulfill({ contentType: "text/event-stream", body: `event: tiles\ndata: ${data}\n\n` });
    });
    return stream;
}

export async function letAHeldLightGoOnAndLeaveWithACancel(visit) {
    const { page } = visit;
    const { first, differs } = await open(visit, plateOverFloor());
    const stream = await fakeEndlessRebakes(visit, first);
    const drag = await grab(page);
    for (const count of [1, 2]) {
        await drag(10 * count);
        await until(() => stream.fetches === count);
    }
    await until(async () => (await differs()) > DIFFERENT);

    stream.base = ["0".repeat(64)];
    await drag(30);
    await until(() => stream.jobs.size === 3);
    await drag(40);
    assert.ok((await differs()) > DIFFERENT);
    assert.deepEqual([stream.jobs.size, stream.fetches], [3, 2], "tiles of another result count as none");
    await page.mouse.up();
    await until(() => stream.jobs.size === 4);

    await page.click("#cancel");
    assert.ok((await differs()) < SAME);
    assert.equal(await page.inputValue("#lamp-x"), "0");
}

// The tiles of a rebake that is under way. A small bake ends too soon to be caught with them on screen, so the page is
// sent those of a real bake's pages in place of its job's events.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { EXRLoader } from "three/addons/loaders/EXRLoader.js";
import { edit, fileOf, grab, type } from "../editing.js";
import { plateOverFloor } from "../floors.js";
import { until, viewDifference } from "../visit.js";

const SIDE = 16; // of a tile, so that a small page has several
const SAME = 0.01;

/** With a second lamp in another group, or alone. */
function scene(hasGroups, x = 0, z = 0) {
    const yard = plateOverFloor();
    const lamp = yard.json.nodes.find(({ extensions }) => extensions?.KHR_lights_punctual);
    Object.assign(lamp, { name: "Lamp", translation: [x, 3, z], extras: hasGroups ? { bake_group: "night" } : undefined });
    if (hasGroups) yard.light({ type: "directional", intensity: 2 }, [0, 0, 0]);
    return yard;
}

async function tilesOf(server, job) {
    const file = await fileOf(server, job, "lightmap-0.exr");
    const { data, width, height } = new EXRLoader().parse(new Uint8Array(file).buffer); // its last row comes first
    const words = [];
    for (let y = 0; y < height; y += SIDE) {
        for (let x = 0; x < width; x += SIDE) {
            const [across, down] = [Math.min(SIDE, width - x), Math.min(SIDE, height - y)];
            words.push(0, x, y, across, down);
            for (let i = 0; i < across * down; i++) {
                const at = 4 * ((height - 1 - y - Math.floor(i / across)) * width + x + (i % across));
                words.push(...data.subarray(at, at + 3));
            }
        }
    }
    return Buffer.from(Uint16Array.from(words).buffer);
}

/**
 * Opens the scene with its lamp selected. Until `stream.release` is called, a rebake seems to run, and has one
 * event with `stream.base`, whose tiles have the lamp at x = 1.5, z = 1.
 */
async function open(visit, hasGroups) {
    const { page, server } = visit;
    const body = await tilesOf(server, await server.ended(await server.submit(scene(hasGroups, 1.5, 1))));
    const first = await edit(visit, scene(hasGroups));
    await page.check("[value=light]");
    await page.selectOption("#lamp-list", "Lamp");

    const { pages } = JSON.parse(await fileOf(server, first, "manifest.json"));
    const stream = { base: pages.map(({ images }) => images[0].sha256), jobs: new Set(), fetches: 0 };
    const released = new Promise((resolve) => (stream.release = resolve));
    await page.route("**/v1/made-up-tiles", (route) => (stream.fetches++, route.fulfill({ body })));
    await page.route("**/v1/jobs", async (route) =>
        route.fulfill({ json: { ...(await (await route.fetch()).json()), state: "running" } }),
    );
    await page.route("**/cancel", (route) => route.fulfill({ json: { state: "cancelled" } }));
    await page.route(/\/v1\/jobs\/\w+(\/events)?$/, async (route) => {
        const [, id, isEvents] = /jobs\/(\w+)(\/events)?/.exec(route.request().url());
        if (route.request().method() !== "GET" || id === first.id) return route.fallback();
        if (!isEvents || stream.jobs.has(id)) return released.then(() => route.fallback());
        stream.jobs.add(id);
        const data = JSON.stringify({ light: "direct", base: stream.base, url: "/v1/made-up-tiles" });
        await route.fulfill({ contentType: "text/event-stream", body: `event: tiles\ndata: ${data}\n\n` });
    });
    await page.locator("#editor-overlay").evaluate(({ style }) => (style.opacity = 0)); // only the light is compared
    const before = await visit.photograph();
    const differs = async () => viewDifference(await visit.photograph(), before);
    return { first, stream, differs };
}

async function expectTilesLikeTheResult(visit, hasGroups) {
    const { page } = visit;
    const { first, stream, differs } = await open(visit, hasGroups);
    const dimmer = page.locator("#groups label", { hasText: "night" }).locator("input");
    await type(page, "x", "1.5");
    await until(async () => (await differs()) > 0.2);
    await page.click("#undo");
    assert.ok((await differs()) < SAME, "an undo takes the tiles off");

    await page.click("#redo");
    await type(page, "z", "1");
    await until(async () => (await differs()) > 0.2);
    if (hasGroups) await dimmer.fill("0.3");
    const previewed = await visit.photograph();
    stream.release();
    await until(async () => visit.jobId !== first.id && (await page.isHidden("#rebake")));
    assert.ok(viewDifference(previewed, await visit.photograph()) < SAME);
}

export const lookLikeTheResult = (visit) => expectTilesLikeTheResult(visit, false);
export const goToTheirLightsGroup = (visit) => expectTilesLikeTheResult(visit, true);

export async function letAHeldLightGoOnAndGoWithACancel(visit) {
    const { page } = visit;
    const { stream, differs } = await open(visit, false);
    const drag = await grab(page);
    for (const count of [1, 2, 3]) {
        await drag(10 * count);
        await until(() => stream.jobs.size === count && stream.fetches === count);
    }
    await page.mouse.up();
    await until(async () => (await differs()) > 0.2);
    await page.click("#cancel");
    assert.ok((await differs()) < SAME);
    assert.equal(await page.inputValue("#lamp-x"), "0");
}

export async function ofAnotherResultAreLeftOut(visit) {
    const { page } = visit;
    const { stream, differs } = await open(visit, false);
    stream.base = ["0".repeat(64)];
    const drag = await grab(page);
    await drag(10);
    await until(() => stream.jobs.size === 1);
    await drag(20);
    assert.ok((await differs()) < SAME);
    assert.deepEqual([stream.jobs.size, stream.fetches], [1, 0], "the held light waits for its job");
}

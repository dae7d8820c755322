// Editing lights, and the rebakes that follow.
import assert from "node:assert/strict";
import { plateOverFloor } from "../floors.js";
import { bulbAndWall } from "../sheets.js";
import { BLOCK, viewDifference } from "../visit.js";

const TOLERANCE = 0.03;

/** Where the dark part of the floor is, from -1 at the view's left to 1 at its right. */
async function shadowAcross(visit) {
    const { page } = visit;
    const columns = Math.floor((await page.locator("#view").boundingBox()).width / BLOCK);
    const blocks = await visit.photograph();
    const dark = [...blocks.keys()].filter((i) => blocks[i].grey && blocks[i].brightness < 0.01);
    assert.ok(dark.length > 20, "the plate casts a shadow");
    return dark.reduce((sum, i) => sum + (2 * ((i % columns) + 0.5)) / columns - 1, 0) / dark.length;
}

export async function shadowsFollowADraggedLight(visit) {
    const { page } = visit;
    await visit.show(plateOverFloor(), { settings: { bounces: 2 } });
    await page.check("[value=light]");
    await page.check("[name=handles]");
    assert.ok(Math.abs(await shadowAcross(visit)) < 0.02, "the shadow starts under the lamp");

    const first = page.url();
    const { x, y, width, height } = await page.locator("#handles button").boundingBox();
    await page.mouse.move(x + width / 2, y + height / 2);
    await page.mouse.down();
    const drafted = page.waitForResponse((response) => response.request().method() === "DELETE");
    await page.mouse.move(x + width / 2 + 60, y + height / 2);
    await drafted;
    assert.ok((await shadowAcross(visit)) < -0.05, "it goes the other way while the light is still held");

    await page.mouse.up();
    await page.waitForURL((now) => now.href !== first);
    const jobUrl = `${visit.server.url}/v1/jobs/${visit.jobId}`;
    const { edits, settings } = await (await page.request.get(jobUrl)).json();
    assert.ok(edits[0].translation[0] > 0.5 && settings.bounces === 2, "then a whole job has the edit");
    assert.equal((await (await page.request.get(`${jobUrl}/files/report.json`)).json()).lights.traced, 0);
}

/** A lamp that leaves its bulb changes the parts of the mesh, and so the atlas. */
export async function showsAnotherAtlasAfresh(visit) {
    const { page } = visit;
    await visit.show(bulbAndWall(), { settings: { texel_size: 0.04 } });
    await page.check("[name=handles]");
    const first = page.url();
    const surfaces = async () => {
        const url = `${visit.server.url}/v1/jobs/${visit.jobId}/files/manifest.json`;
        return (await (await page.request.get(url)).json()).surfaces;
    };
    const before = await surfaces();

    const handle = page.locator("#handles button");
    const { x, y, width, height } = await handle.boundingBox();
    await page.mouse.move(x + width / 2, y + height / 2);
    await page.mouse.down();
    for (const pixels of [40, 80]) {
        const drafted = page.waitForResponse((response) => response.request().method() === "DELETE");
        await page.mouse.move(x + width / 2 + pixels, y + height / 2);
        await drafted;
    }
    await page.mouse.up();
    await page.waitForURL((now) => now.href !== first);
    assert.notDeepEqual(await surfaces(), before);
    assert.ok(Math.abs((await handle.boundingBox()).x - x - 80) < 2, "the drag outlasts the change");
    assert.equal(await page.textContent("#problem"), "");

    const baked = await visit.photograph();
    await page.check("[value=live]");
    assert.ok(viewDifference(baked, await visit.photograph()) < TOLERANCE, "the wall has the moved lamp's light");
}

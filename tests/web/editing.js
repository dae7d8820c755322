// What the scenarios of the light editor share.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { until } from "./visit.js";

/** A change of size is noticed at the end of one frame, and drawn in the next. */
async function untilDrawn(page) {
    for (let frame = 0; frame < 2; frame++) await page.evaluate(() => new Promise(requestAnimationFrame));
}

/** As `visit.show`, and opens the editor. */
export async function edit(visit, ...order) {
    await visit.page.setViewportSize({ width: 1104, height: 440 }); // the panel is then beside the view
    const job = await visit.show(...order);
    await visit.page.check("#edit-lights");
    await untilDrawn(visit.page); // the panel narrows the view, and the handles follow with the next frame
    return job;
}

/** Runs `act`, and gives the job that is on screen once the page has caught up with that. */
export async function rebaked(visit, act, server = visit.server) {
    const before = visit.jobId;
    await act();
    await until(async () => visit.jobId !== before && (await visit.page.isHidden("#rebake")));
    assert.equal(await visit.page.textContent("#status"), "Done");
    return server.call(`v1/jobs/${visit.jobId}`);
}

/** Types into a field of the selected lamp, and presses Enter. */
export async function type(page, field, text) {
    await page.fill(`#lamp-${field}`, text);
    await page.press(`#lamp-${field}`, "Enter");
}

/** The middle of a lamp's handle, in the window. */
export async function handleAt(page, selector = "#handles button") {
    const { x, y, width, height } = await page.locator(selector).boundingBox();
    return { x: x + width / 2, y: y + height / 2 };
}

/** Presses the mouse on the only handle. The function that it gives drags that to so many pixels from there. */
export async function grab(page) {
    const { x, y } = await handleAt(page);
    await page.mouse.move(x, y);
    await page.mouse.down();
    return (right) => page.mouse.move(x + right, y);
}

/** Makes the page's requests for `url` wait until the function that it gives is called. */
export async function holdBack(page, url) {
    let release;
    const released = new Promise((resolve) => (release = resolve));
    await page.route(url, (route) => released.then(() => route.fallback()));
    return release;
}

export async function fileOf(server, job, name) {
    return Buffer.from(await (await fetch(`${server.url}/v1/jobs/${job.id}/files/${name}`)).arrayBuffer());
}

/** Waits until the server has just these jobs of the first one's series. */
export function untilSeriesIs(server, ...jobs) {
    const ids = (list) => String(list.map(({ id }) => id).sort());
    const isOfIt = ({ series }) => series === jobs[0].series;
    return until(async () => ids((await server.jobs()).filter(isOfIt)) === ids(jobs));
}

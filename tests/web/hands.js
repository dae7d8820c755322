// What a person does with the page's panel.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { until } from "./visit.js";

/** Writes bytes, text or a Document of sheets.js, and gives the path. */
export function save(path, content) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content.json ? JSON.stringify(content.json) : content);
    return path;
}

/** As a browser without WebGL, which spares a scenario the cost of drawing. */
export async function openWithoutWebGl(page, url) {
    await page.addInitScript(() => (HTMLCanvasElement.prototype.getContext = () => null));
    await page.goto(url);
}

/** Drags real files or folders onto an element. */
export async function drop(page, paths, selector = "#stage") {
    await page.waitForSelector("#scene");
    await page.locator(selector).scrollIntoViewIfNeeded();
    const { x, y, width, height } = await page.locator(selector).boundingBox();
    const session = await page.context().newCDPSession(page);
    const drag = { x: x + width / 2, y: y + height / 2, data: { items: [], files: paths, dragOperationsMask: 1 } };
    for (const type of ["dragEnter", "dragOver", "drop"])
        await session.send("Input.dispatchDragEvent", { type, ...drag });
    await session.detach();
}

/** Opens the settings as far as its field, and gives that. */
export async function field(page, name) {
    const control = page.locator(`#settings [name=${name}]`).first();
    await control.waitFor({ state: "attached" });
    await control.evaluate((at) => {
        while ((at = at.parentElement.closest("details"))) at.open = true;
    });
    return control;
}

export const type = async (page, name, text) => (await field(page, name)).fill(text);

export const status = (page, text) => page.waitForSelector(`#status:text-matches('^${text}')`);

/** Presses Bake, or another button, and gives the new job once its status starts with `text`. */
export async function bake(visit, { server = visit.server, text = "Done", press = "#bake" } = {}) {
    const before = visit.jobId;
    await visit.page.click(press);
    await until(() => visit.jobId !== before, "a new job");
    await status(visit.page, text);
    return server.call(`v1/jobs/${visit.jobId}`);
}

/** Clicks, and gives the path of the download that follows. */
export async function download(page, selector = "#download") {
    const [started] = await Promise.all([page.waitForEvent("download"), page.click(selector)]);
    assert.equal(await started.failure(), null);
    return started.path();
}

/** A JSON file, or the JSON of a GLB, in a downloaded archive. */
export function jsonIn(archive, name) {
    const bytes = execFileSync("tar", ["-xzOf", archive, name]);
    return JSON.parse(name.endsWith(".glb") ? bytes.subarray(20, 20 + bytes.readUInt32LE(12)) : bytes);
}

/** The text of each problem that is on show. */
export const problems = (page) => page.locator(".problem:visible, #away:visible").allInnerTexts();

export async function assertInView(page, selector) {
    const { y, height } = await page.locator(selector).boundingBox();
    assert.ok(y >= 0 && y + height <= page.viewportSize().height, `${selector} is in the window`);
    await page.locator(selector).click({ trial: true }); // and nothing covers it
}

export const hashOf = (path) => createHash("sha256").update(readFileSync(path)).digest("hex");

export const RED_PNG = Buffer.from(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC",
    "base64",
);

/** The file's time changes too, as it does between two real exports. */
export function exportOver(path, content) {
    const later = new Date(statSync(path).mtimeMs + 5000);
    utimesSync(save(path, content), later, later);
}

export async function openForQuickBakes(visit, server = visit.server) {
    await openWithoutWebGl(visit.page, server.url);
    await type(visit.page, "texel_size", "0.5");
    await type(visit.page, "bounces", "0");
    await visit.page.click("#more > summary");
}

// The queue, as an operator uses it.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { litYard } from "../floors.js";
import { openWithoutWebGl, problems, status } from "../hands.js";
import { freePort, startProgram } from "../nginx.js";
import { until } from "../visit.js";

const names = (page) => page.locator("#jobs a").allTextContents();
const counts = (page) => page.locator("#states a").allTextContents();
const rowOf = (page, label) => page.locator("#jobs tr", { has: page.getByText(label, { exact: true }) });

/** Waits until `read` gives `wanted`. */
async function becomes(read, wanted) {
    await until(async () => String(await read()) === String(wanted)).catch(async () =>
        assert.deepEqual(await read(), wanted),
    );
}

export async function listsFiltersAndCancels(visit) {
    const { page } = visit;
    const server = await visit.startServer();
    await openWithoutWebGl(page, `${server.url}/#queue`);
    await page.waitForSelector("#range:has-text('No jobs yet')");

    await server.ended(await server.submit(Buffer.from("no scene"), { label: "<i>broken</i> & 100%" }));
    const first = await server.submit(litYard(), { label: "edited" });
    for (const intensity of [1, 2])
        await server.ended(
            await server.submit(litYard(), { label: "edited", series: first.id, edits: [{ node: "Lamp", intensity }] }),
        );
    const { id: scene } = await server.hold(litYard(5));
    await server.call("v1/jobs", "POST", { scene, label: "stuck" });
    const waiting = await server.submit(litYard(6), { label: "waiting", priority: 3 });
    for (let i = 1; i <= 19; i++) await server.submit(litYard(), { label: `level ${i}` });
    await becomes(() => counts(page), ["All 23", "Running 1", "Queued 1", "Failed 1", "Cancelled 0", "Done 20"]);
    await page.waitForSelector("#pending:text-is('1 running, 1 queued')");
    assert.equal(await page.textContent("#range"), "1–20 of 23");
    assert.ok(!(await page.isVisible("#farm")));
    await visit.shoot("queue");

    await page.click("#older");
    await becomes(() => names(page), ["stuck", "edited", "<i>broken</i> & 100%"]);
    assert.match(await rowOf(page, "edited").innerText(), /1 edit.*Done.*\d:\d\d.*\d s.*\d s/s);
    await visit.shoot("queue-older");
    await page.click("#newer");
    await page.fill("#search", "& 100%");
    await becomes(() => counts(page), ["All 1", "Running 0", "Queued 0", "Failed 1", "Cancelled 0", "Done 0"]);
    await page.fill("#search", "");
    await page.click("#states a:has-text('Running')");
    await page.reload();
    await becomes(() => names(page), ["stuck"]);

    await page.getByLabel("Cancel stuck").click();
    await server.ended(waiting);
    await becomes(() => counts(page), ["All 23", "Running 0", "Queued 0", "Failed 1", "Cancelled 1", "Done 21"]);
    assert.deepEqual(await problems(page), []);
    await page.click("#states a:has-text('Failed')");
    await becomes(() => names(page), ["<i>broken</i> & 100%"]);
    await page.click("#jobs a");
    await status(page, "Failed");
    await page.goBack();
    await page.waitForSelector("#states [aria-current]:has-text('Failed')");
}

export async function showsAFarmsWorkers(visit) {
    const { page } = visit;
    const port = await freePort();
    startProgram(
        visit,
        "nats-server",
        "--addr",
        "127.0.0.1",
        "--port",
        `${port}`,
        "--jetstream",
        "--store_dir",
        visit.folder(),
    );
    const farm = ["--nats", `nats://127.0.0.1:${port}`];
    const server = await visit.startServer({ flags: farm });
    await server.submit(litYard(), { label: "hall.glb" });
    await openWithoutWebGl(page, `${server.url}/#queue`);
    await page.waitForSelector("#jobs :text('waiting for a worker')");

    startProgram(
        visit,
        `${visit.build}/beambaked`,
        "worker",
        ...farm,
        "--server",
        server.url,
        "--data",
        visit.folder(),
        "--threads",
        "1",
    );
    await page.waitForSelector("#jobs [data-state=done]");
    await page.waitForSelector("#busy:text-is('0 of 1 busy')");
    const [{ name }] = (await server.call("v1/workers")).workers;
    assert.deepEqual((await page.locator("#workers td").allTextContents()).slice(0, 3), [name, "Idle", "1"]);
    await visit.shoot("workers");
}

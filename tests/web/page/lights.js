// Editing lights, and the rebakes that follow.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { edit, fileOf, grab, handleAt, holdBack, rebaked, type, untilSeriesIs } from "../editing.js";
import { litYard, plateOverFloor } from "../floors.js";
import { bake, download, field, problems } from "../hands.js";
import { bulbAndWall } from "../sheets.js";
import { BLOCK, until, viewDifference } from "../visit.js";

const run = promisify(execFile);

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
    const { page, server } = visit;
    const first = await edit(visit, plateOverFloor(), { settings: { bounces: 2 } });
    await page.check("[value=light]");
    assert.ok(Math.abs(await shadowAcross(visit)) < 0.02, "the shadow starts under the lamp");

    const drag = await grab(page);
    await rebaked(visit, () => drag(20));
    const job = await rebaked(visit, () => drag(40));
    assert.ok((await shadowAcross(visit)) < -0.05, "it goes the other way while the light is still held");
    await page.mouse.up();
    assert.equal(job.edits.length, 1);
    assert.ok(job.edits[0].translation[0] > 0.5);
    assert.deepEqual(job.settings, first.settings);
    await untilSeriesIs(server, first, job);

    const undone = await rebaked(visit, () => page.click("#undo"));
    assert.deepEqual(undone.edits, [], "the whole drag is one step");
    assert.ok(Math.abs(await shadowAcross(visit)) < 0.02);
    await untilSeriesIs(server, first, undone);
}

/** A lamp that leaves its bulb changes the parts of the mesh, and so the atlas. */
export async function showsAnotherAtlasAfresh(visit) {
    const { page, server } = visit;
    const surfaces = async (job) => JSON.parse(await fileOf(server, job, "manifest.json")).surfaces;
    const first = await edit(visit, bulbAndWall(), { settings: { texel_size: 0.04 } });
    const start = await handleAt(page);
    const drag = await grab(page);
    await rebaked(visit, () => drag(30));
    const job = await rebaked(visit, () => drag(60));
    await page.mouse.up();
    assert.notDeepEqual(await surfaces(job), await surfaces(first));
    assert.ok(Math.abs((await handleAt(page)).x - start.x - 60) < 2, "the drag outlasts the change");
    assert.deepEqual(await problems(page), []);

    const baked = await visit.photograph();
    await page.check("[value=live]");
    assert.ok(viewDifference(baked, await visit.photograph()) < TOLERANCE, "the wall has the moved lamp's light");
}

export async function savedEditsBakeTheSameFromTheCommandLine(visit) {
    const { page, server } = visit;
    const yard = litYard();
    yard.box([0.6, 0.6, 0.6], [-0.8, 0.3, 0.5]);
    yard.light({ type: "point", intensity: 30 }, [1, 1, 1], undefined, { name: '<b>"Spare"</b>' });
    const first = await edit(visit, yard, { edits: [{ node: "Lamp", extras: { bake_mode: "baked" } }] });

    const job = await rebaked(visit, async () => {
        await page.selectOption("#lamp-list", '<b>"Spare"</b>');
        await page.click("#remove-lamp");
        await page.selectOption("#lamp-list", "Lamp");
        await page.fill("#lamp-color", "#ff8000");
        await type(page, "intensity", "-3");
        assert.deepEqual(await problems(page), ["Give 0 or more, such as 100."]);
        await visit.shoot("lights-fault");
        await type(page, "intensity", "250");
        await type(page, "size", "0.2");
        await type(page, "group", "night");
        await page.click("#add-rect");
        await page.keyboard.press("Delete");
        await page.click("#add-spot");
        await type(page, "cone", "60");
        await type(page, "y", "1.5");
        await page.click("#undo");
        await page.click("#undo");
        await page.keyboard.press("Control+Shift+Z");
        await page.click("#redo");
    });
    const [lamp, spare, { add }, ...more] = job.edits;
    const extras = { bake_mode: "baked", bake_radius: 0.2, bake_group: "night" };
    assert.deepEqual(lamp, { node: "Lamp", color: [1, 0.2159, 0], intensity: 250, extras });
    assert.deepEqual([spare, more], [{ node: '<b>"Spare"</b>', remove: true }, []]);
    assert.deepEqual([add.name, add.position[1], add.spot.outerConeAngle], ["Spot 1", 1.5, Math.PI / 6]);
    assert.deepEqual(await page.locator("#groups label").allTextContents(), ["No group", "night"]);
    assert.deepEqual(await problems(page), []);
    await untilSeriesIs(server, first, job);
    await visit.shoot("lights");

    const cwd = visit.folder();
    const saved = await download(page, "#save-edits");
    writeFileSync(`${cwd}/yard.gltf`, JSON.stringify(yard.json));
    const flags = [`--edits=${saved}`, "--texel-size=0.2", "--bounces=0", "--server=", "--quiet"];
    await run(`${visit.build}/beambake`, ["bake", "yard.gltf", "-o", "out", ...flags], { cwd });
    assert.ok(readFileSync(`${cwd}/out/lightmap-0.exr`).equals(await fileOf(server, job, "lightmap-0.exr")));

    await page.reload();
    await page.check("#edit-lights");
    assert.deepEqual(await page.locator("#lamp-list option").allTextContents(), ["Choose a light", "Lamp", "Spot 1"]);
    await page.selectOption("#lamp-list", "Lamp");
    const values = await page.locator("#lamp input:enabled").evaluateAll((inputs) => inputs.map(({ value }) => value));
    assert.deepEqual(values, ["#ff8000", "250", "0.2", "night", "0", "2", "0"]);
    await page.selectOption("#lamp-list", "Spot 1");
    const later = await rebaked(visit, () => type(page, "intensity", "7"));
    assert.deepEqual(later.edits, [...job.edits, { node: "Spot 1", intensity: 7 }]);
}

export async function aDownloadIsOfWhatIsOnScreen(visit) {
    const { page, server } = visit;
    const first = await edit(visit, plateOverFloor());
    const release = await holdBack(page, "**/files/manifest.json");
    await (await grab(page))(30);
    await page.mouse.up();
    await page.waitForSelector("#rebake");
    assert.notEqual(await page.textContent("#status"), "Done");
    assert.equal(await page.locator(`a[href*="${first.id}/"]:visible`).count(), 0, "no link is to the old files");
    await visit.shoot("lights-rebaking");

    const archive = download(page);
    await page.waitForSelector("#download >> text=when baked");
    const job = await rebaked(visit, release);
    const { stdout } = await run("tar", ["-xzOf", await archive, "lightmap-0.exr"], { encoding: "buffer" });
    assert.ok(stdout.equals(await fileOf(server, job, "lightmap-0.exr")));
    assert.ok(!stdout.equals(await fileOf(server, first, "lightmap-0.exr")));
}

/** Once with its rebake done, and once before the server has heard of it. */
export async function aMoveOutlastsAChangeOfSettings(visit) {
    const { page } = visit;
    const bakeWith = async (bounces) => {
        await (await field(page, "bounces")).fill(String(bounces));
        return bake(visit);
    };
    await edit(visit, litYard());
    await page.selectOption("#lamp-list", "Lamp");
    await rebaked(visit, () => type(page, "x", "1"));
    assert.deepEqual((await bakeWith(1)).edits, [{ node: "Lamp", translation: [1, 2, 0] }]);

    await page.route("**/v1/jobs", (post) => post.request().postDataJSON().settings.bounces === 1 || post.fallback());
    await page.selectOption("#lamp-list", "Lamp");
    await type(page, "z", "-1");
    assert.deepEqual((await bakeWith(2)).edits, [{ node: "Lamp", translation: [1, 2, -1] }]);
}

/** Each tap overtakes the last one's job, which may have ended by then. */
export async function tappingTheArrowsGivesNoError(visit) {
    const { page, server } = visit;
    const first = await edit(visit, plateOverFloor());
    await page.locator("#rebake").evaluate((notice) => {
        const note = () => (window.complained ||= notice.classList.contains("problem"));
        new MutationObserver(note).observe(notice, { attributes: true });
    });
    await page.route("**/cancel", async (route) => {
        await server.ended({ id: route.request().url().split("/").at(-2) });
        await route.fallback();
    });
    let posts = 0;
    page.on("request", (request) => (posts += request.url().endsWith("/v1/jobs")));
    const releaseEvents = await holdBack(page, "**/events");

    const start = await handleAt(page);
    const job = await rebaked(visit, async () => {
        await page.focus("#handles button");
        await page.keyboard.press("ArrowRight");
        await page.keyboard.press("ArrowRight");
        await until(() => posts === 2, "a second job, though the first had ended before its cancel");
        releaseEvents();
        for (const key of ["ArrowRight", "ArrowUp", "ArrowUp", "ArrowDown"]) await page.keyboard.press(key);
    });
    const end = await handleAt(page);
    assert.ok(Math.hypot(end.x - start.x - 36, end.y - start.y + 12) < 1, "the lamp has moved, and the camera has not");
    assert.equal(await page.evaluate(() => window.complained), false);
    assert.deepEqual(await problems(page), []);
    await untilSeriesIs(server, first, job);
}

export async function editsWaitForAServerThatIsDown(visit) {
    const { page } = visit;
    const server = await visit.startServer();
    await edit(visit, litYard(), {}, server);
    await page.selectOption("#lamp-list", "Lamp");
    await server.stop();

    await type(page, "x", "1");
    await page.waitForSelector("#rebake.problem >> text=The server does not answer");
    assert.notEqual(await page.textContent("#status"), "Done");
    await visit.shoot("lights-offline");
    await page.click("#undo");
    await page.waitForSelector("#rebake", { state: "hidden" });
    await page.click("#redo");
    await type(page, "intensity", "40");
    await page.waitForSelector("#rebake.problem");

    const job = await rebaked(visit, () => server.start(), server);
    assert.deepEqual(job.edits, [{ node: "Lamp", translation: [1, 2, 0], intensity: 40 }]);
    await until(async () => (await problems(page)).length === 0);
}

export async function anEditThatDoesNotTakeSaysWhyUntilItIsUndone(visit) {
    const { page, server } = visit;
    const first = await edit(visit, litYard(), { settings: { objects: [{ name: "Lamp", bake_radius: 0 }] } });
    await page.selectOption("#lamp-list", "Lamp");
    await type(page, "x", "1e12");
    await page.waitForSelector("#rebake.problem >> text=from the origin");
    assert.notEqual(await page.textContent("#status"), "Done");
    await page.click("#undo");
    await page.waitForSelector("#rebake", { state: "hidden" });
    assert.equal(await page.textContent("#status"), "Done");
    assert.deepEqual(await problems(page), []);
    await untilSeriesIs(server, first);

    await rebaked(visit, () => type(page, "size", "0.1"));
    assert.match(String(await problems(page)), /^Object rules .* its size,/);
    await page.click("#undo");
    assert.deepEqual(await problems(page), []);
}

export async function sizesAreHeldToTheBakersLimits(visit) {
    const { page } = visit;
    const yard = litYard();
    const panel = { type: "rect", size: 0.1, rect: { aspect: 5 } };
    yard.light(panel, [1, 2, 0], undefined, { name: "Panel", rotation: undefined, scale: [1, 4, 1] });
    await edit(visit, yard, { settings: { scale: 2, texel_size: 1 } });
    for (const [name, most, fault] of [
        ["Lamp", 50, "Give 0 to 50, or nothing for the bake's setting."],
        ["Panel", 250, "Give more than 0, and at most 250."],
    ]) {
        await page.selectOption("#lamp-list", name);
        await type(page, "size", String(most + 1));
        assert.deepEqual(await problems(page), [fault]);
        await rebaked(visit, () => type(page, "size", String(most)));
    }
}

export async function aFaultOfAnOlderEditIsNoFault(visit) {
    const { page, server } = visit;
    await edit(visit, litYard());
    const title = await page.textContent("#title");
    await page.selectOption("#lamp-list", "Lamp");
    const release = await holdBack(page, "**/v1/jobs/**");
    const [posted] = await Promise.all([page.waitForResponse("**/v1/jobs"), type(page, "x", "0.25")]);
    await server.call(`v1/jobs/${(await server.ended(await posted.json())).id}`, "DELETE"); // as an operator may
    await type(page, "x", "0.75");
    assert.deepEqual((await rebaked(visit, release)).edits, [{ node: "Lamp", translation: [0.75, 2, 0] }]);
    assert.equal(await page.textContent("#title"), title);
}

export async function editsOutlastALookAtTheQueue(visit) {
    const { page, server } = visit;
    const first = await edit(visit, litYard());
    await page.selectOption("#lamp-list", "Lamp");
    const replaced = await rebaked(visit, () => type(page, "z", "0.25"));
    const release = await holdBack(page, "**/files/manifest.json");
    await type(page, "z", "0.75");
    await page.click("#to-queue");
    release();
    await until(async () => !(await server.jobs()).some(({ id }) => id === replaced.id));
    await page.goBack();
    await until(() => !["queue", replaced.id].includes(visit.jobId), "the address of the newer result");
    await untilSeriesIs(server, first, { id: visit.jobId });
    assert.equal(await page.inputValue("#lamp-z"), "0.75");
    assert.ok(await page.isEnabled("#undo"));
}

export async function theListLeadsToALampThatIsOutOfView(visit) {
    const { page } = visit;
    const yard = plateOverFloor();
    yard.light({ type: "point", intensity: 5 }, [30, 1, 0], undefined, { name: "Far" });
    await edit(visit, yard);
    await page.selectOption("#lamp-list", "Far");
    const { x, y, width, height } = await page.locator("#view").boundingBox();
    await page.waitForSelector("#handles [title=Far]");
    const at = await handleAt(page, "#handles [title=Far]");
    assert.ok(Math.hypot(at.x - x - width / 2, at.y - y - height / 2) < 2, "it is in the middle");
    assert.ok(await page.isHidden("#remark"), "with no warning's mark, which would stay behind when it moves");
}

export async function aFingerSelectsAndDragsOnAPhone(visit) {
    const page = await visit.newPage({ hasTouch: true, isMobile: true, viewport: { width: 390, height: 844 } });
    await visit.show(plateOverFloor());
    await page.tap("#edit-lights");
    await until(() => page.isVisible("#handles button"));
    const view = await page.locator("#view").boundingBox();
    await page.tap("#handles button");
    assert.equal(await page.inputValue("#lamp-intensity"), "100");
    assert.ok(await page.isDisabled("#undo"), "a tap moves nothing");
    assert.deepEqual(await page.locator("#view").boundingBox(), view);
    assert.ok(view.height >= 280, "the panel leaves room for the view");
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);

    const start = await handleAt(page);
    const input = await page.context().newCDPSession(page);
    const touch = (type, ...touchPoints) => input.send("Input.dispatchTouchEvent", { type, touchPoints });
    await rebaked(visit, async () => {
        await touch("touchStart", start);
        for (const step of [20, 40]) await touch("touchMove", { x: start.x + step, y: start.y - step });
        await touch("touchEnd");
    });
    const end = await handleAt(page);
    assert.ok(Math.hypot(end.x - start.x - 40, end.y - start.y + 40) < 2);
}

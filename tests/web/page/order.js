// Ordering a bake: its settings, and what goes wrong with them.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { readFileSync } from "node:fs";
import { litYard } from "../floors.js";
import {
    assertInView,
    bake,
    download,
    drop,
    exportOver,
    field,
    hashOf,
    jsonIn,
    openForQuickBakes,
    openWithoutWebGl,
    problems,
    RED_PNG,
    save,
    status,
    type,
} from "../hands.js";
import { until } from "../visit.js";
import { Yard } from "../yard.js";

const chips = (page) => page.locator("#changes .name:visible").allInnerTexts();

/** A sky of 8 by 4 like pixels. */
const hdr = (level) =>
    Buffer.concat([
        Buffer.from("#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 4 +X 8\n"),
        Buffer.alloc(128, Buffer.of(level, level, level, 130)),
    ]);

export async function showsAndResetsChangedSettings(visit) {
    const { page } = visit;
    const folder = visit.folder();
    const [first, second] = [108, 109].map((intensity) => save(`${folder}/${intensity}.gltf`, litYard(intensity)));
    const sky = save(`${folder}/dusk.hdr`, hdr(100));
    await openForQuickBakes(visit);
    await drop(page, [first]);
    await type(page, "sun", "120 40 50000");
    await drop(page, [sky], "[data-setting=sky_image] .drop");
    await page.waitForSelector("[data-setting=sky_image]:has-text('dusk.hdr')");
    await visit.shoot("settings");
    const job = await bake(visit);
    assert.deepEqual(
        [job.scene, job.settings.sky_image, job.settings.sun],
        [hashOf(first), hashOf(sky), [120, 40, 50000]],
    );

    await drop(page, [second]);
    await page.waitForSelector("#scene-name:has-text('109.gltf')");
    assert.deepEqual(await chips(page), [
        "Texel size 0.5 m",
        "Bounces 0",
        "Sun 120°, 40°, 50000 lux",
        "Sky image dusk.hdr",
    ]);
    await page.getByLabel("Reset Sun", { exact: true }).last().click();
    exportOver(sky, hdr(50));
    const { settings } = await bake(visit);
    assert.deepEqual([settings.sun, settings.sky_image], [null, hashOf(sky)]);

    await page.click("#reset");
    assert.deepEqual(await chips(page), []);
    await drop(page, [sky]);
    await until(async () => String(await chips(page)) === "Sky image dusk.hdr", "a sky may be dropped anywhere");
    assert.equal(await page.textContent("#scene-name"), "109.gltf");
}

export async function bakesAnyJobAgain(visit) {
    const { page, server } = visit;
    const edits = [{ node: "Lamp", translation: [1, 2, 0] }];
    const lights = [{ type: "point", intensity: 5, position: [0, 1, 0] }];
    const settings = {
        quality: "preview",
        polish: true,
        formats: ["png"],
        camera: "0,3,3,0,0,0",
        lights,
        sky_group: "42",
    };
    const job = await server.ended(await server.submit(litYard(), { settings, edits, label: "nightly" }));
    await openWithoutWebGl(page, `${server.url}/#${job.id}`);
    await status(page, "Done");
    assert.match(await page.innerText("#facts"), /^Quality\spreview\sTexel size\s0.2 m\sPolish\son\sSky group\s42\s/);

    await page.click("#again");
    await type(page, "texel_size", "0.4");
    const again = await bake(visit);
    assert.deepEqual(again.settings, { ...job.settings, texel_size: 0.4 });
    assert.deepEqual([again.scene, again.edits, again.label], [job.scene, edits, "nightly"]);

    await page.getByLabel("Reset Scene").click();
    await page.getByLabel("Reset Quality").last().click();
    const plain = await bake(visit);
    assert.deepEqual([plain.edits, plain.settings.indirect_quality], [[], "medium"]);
}

export async function keepsEditsForANewExportOnly(visit) {
    const { page, server } = visit;
    const folder = visit.folder();
    const edits = [{ node: "Lamp", intensity: 7 }];
    const job = await server.ended(await server.submit(litYard(), { edits, label: "level.gltf" }));
    await openWithoutWebGl(page, `${server.url}/#${job.id}`);
    await drop(page, [save(`${folder}/level.gltf`, litYard(110))]);
    await page.waitForSelector("#scene-note:has-text('KiB')");
    assert.deepEqual((await bake(visit)).edits, edits);
    await drop(page, [save(`${folder}/other.gltf`, litYard(111))]);
    await page.waitForSelector("#scene-name:has-text('other')");
    assert.deepEqual((await bake(visit)).edits, []);
}

export async function putsErrorsAtTheirFields(visit) {
    const { page, server } = visit;
    const folder = visit.folder();
    await openForQuickBakes(visit);
    for (const { name } of (await server.call("v1/settings")).settings) await field(page, name);
    assert.doesNotMatch(await page.innerText("#settings"), /--|_/);
    assert.match(await page.innerText("[data-setting=light_radius]"), /\bm\b.*Example: 0\.2/s);

    await drop(page, [save(`${folder}/level.gltf`, litYard())]);
    await type(page, "ao_distance", "-1");
    await page.click("#more > summary");
    await page.click("#bake");
    const atField = "[data-setting=ao_distance] .problem";
    await page.waitForSelector(atField);
    assert.deepEqual(await problems(page), ["AO distance must be a number from 0.001 to 1,000,000."]);
    await assertInView(page, atField);
    await visit.shoot("field-error");
    await type(page, "ao_distance", "");
    assert.deepEqual(await problems(page), []);

    await type(page, "bounces", "3");
    await type(page, "camera", "0, 3, 3, 0, 0, 0");
    await page.click("#bake");
    await page.waitForSelector("[data-setting=bounces] .problem:has-text('Bounces must be 0 with a camera')");
    await type(page, "camera", "");
    assert.deepEqual(await problems(page), [], "it goes with either of its causes");
    await type(page, "bounces", "0");

    const lights = save(`${folder}/lights.json`, "[{,]");
    await drop(page, [lights], "[data-setting=lights]");
    await page.waitForSelector("[data-setting=lights].changed");
    await page.click("#bake");
    await page.waitForSelector("[data-setting=lights] .problem:has-text('lights.json is not valid JSON')");
    const spot = { type: "spot", intensity: 9, position: [0, 2, 0], cookie: "leaves.png" };
    exportOver(lights, Buffer.from(`\ufeff${JSON.stringify({ lights: [spot] })}\r\n`, "utf16le"));
    await page.click("#bake");
    await page.waitForSelector("[data-setting=lights] .problem:has-text('lights.json needs leaves.png')");
    const cookie = save(`${folder}/leaves.png`, RED_PNG);
    await drop(page, [cookie, lights], "[data-setting=lights]");
    await until(async () => (await problems(page)).length === 0);
    assert.deepEqual((await bake(visit)).settings.lights, [{ ...spot, cookie: hashOf(cookie) }]);
}

export async function explainsFailuresAndWarnings(visit) {
    const { page } = visit;
    const folder = visit.folder();
    const name = "<b>bold &amp; bad.glb";
    await openForQuickBakes(visit);
    await drop(page, [save(`${folder}/${name}`, "not a scene")]);
    await bake(visit, { text: "Failed" });
    assert.match(await page.innerText("#failure"), /JSON|glTF/);
    assert.equal(await page.textContent("#title"), name);
    await page.locator("#recent").getByText(name).waitFor();
    await visit.shoot("failed");

    await drop(page, [save(`${folder}/unlit.gltf`, new Yard())]);
    await page.waitForSelector("#scene-name:has-text('unlit')");
    await bake(visit);
    assert.deepEqual(await problems(page), []);
    assert.match(await page.innerText("#warnings"), /^No lights.*“Sun”, “Sky” or “Added lights”/s);
    await page.click("#warnings button:text-is('Set Sun')");
    assert.equal(await page.evaluate(() => document.activeElement.name), "sun");
}

export async function makesOneJobOfManyClicks(visit) {
    const { page } = visit;
    const server = await visit.startServer();
    const level = save(`${visit.folder()}/level.gltf`, litYard());
    await server.hold(readFileSync(level));
    await openForQuickBakes(visit, server);
    await drop(page, [level]);
    await page.dblclick("#bake");
    await page.waitForSelector("#job[data-state=running]");
    await visit.shoot("baking");
    for (const isReloaded of [false, true]) {
        if (isReloaded) await page.reload();
        await Promise.all([page.waitForResponse(/jobs\?label=/), page.click("#bake")]);
        await page.waitForSelector("#bake:enabled");
    }
    await page.click("#cancel");
    await status(page, "Cancelled");
    assert.deepEqual(
        (await server.jobs()).map(({ state }) => state),
        ["cancelled"],
    );
    await type(page, "padding", "5");
    const { settings } = await bake(visit, { server, press: "#retry", text: "(Starting|Reading)" });
    assert.deepEqual([settings.texel_size, settings.padding], [0.5, 5]);
}

export async function bakesAndDownloadsWithoutAViewer(visit) {
    await openWithoutWebGl(visit.page, visit.server.url);
    await visit.page.waitForSelector("#notice:has-text('no WebGL')");
    await drop(visit.page, [save(`${visit.folder()}/level.gltf`, litYard())]);
    await type(visit.page, "texel_size", "0.5");
    const { id } = await bake(visit);
    await visit.page.waitForSelector("#notice:has-text('no WebGL')");
    assert.equal(jsonIn(await download(visit.page), "manifest.json").settings.texel_size, 0.5);
    await visit.page.click("#job-files summary");
    await visit.shoot("no-webgl");
    assert.ok(JSON.parse(readFileSync(await download(visit.page, "#files a:text-is('report.json')"))).lights);

    const page = await visit.newPage();
    await page.route("**/web/three/**", (route) => route.fulfill({ status: 404 }));
    await page.goto(visit.server.url);
    await page.waitForSelector("#notice:has-text('Drop a GLB')");
    await visit.shoot("welcome");
    await page.click(`#recent [href="#${id}"]`);
    await page.waitForSelector("#notice:has-text('make web')");
    await download(page);
}

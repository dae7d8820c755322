// Ordering a bake: its files, its settings, and what goes wrong with them.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { readFileSync, truncateSync, utimesSync } from "node:fs";
import { litYard } from "../floors.js";
import { assertInView, bake, download, drop, field, jsonIn, openWithoutWebGl, problems, save, status, type } from "../hands.js";
import { until } from "../visit.js";
import { Yard } from "../yard.js";

const hashOf = (path) => createHash("sha256").update(readFileSync(path)).digest("hex");
const chips = (page) => page.locator("#changes .name:visible").allInnerTexts();

/** A sky of 8 by 4 like pixels. */
const hdr = (level) =>
    Buffer.concat([Buffer.from("#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 4 +X 8\n"), Buffer.alloc(128, Buffer.of(level, level, level, 130))]);

const RED_PNG = Buffer.from("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC", "base64");

/** The file's time changes too, as it does between two real exports. */
function exportOver(path, content) {
    const later = new Date(Date.now() + 5000 * ++exportOver.count);
    utimesSync(save(path, content), later, later);
}
exportOver.count = 0;

async function openForQuickBakes(visit, server = visit.server) {
    await openWithoutWebGl(visit.page, server.url);
    await type(visit.page, "texel_size", "0.5");
    await type(visit.page, "bounces", "0");
    await visit.page.click("#more > summary");
}

export async function bakesEachNewExport(visit) {
    const { page } = visit;
    const level = save(`${visit.folder()}/level.gltf`, litYard(101));
    await openForQuickBakes(visit);
    await drop(page, [level]);
    assert.equal((await bake(visit)).scene, hashOf(level));
    exportOver(level, litYard(102));
    assert.equal((await bake(visit)).scene, hashOf(level), "a dropped file is read afresh");

    await page.setInputFiles("#scene", level);
    exportOver(level, litYard(103));
    await page.setInputFiles("#scene", level);
    assert.equal((await bake(visit)).scene, hashOf(level), "and so is one that is chosen anew");
    exportOver(level, litYard(104));
    await page.click("#bake");
    await page.waitForSelector("#scene-problem:has-text('level.gltf has changed')");
    await page.setInputFiles("#scene", level);
    await until(async () => (await problems(page)).length === 0);
    assert.equal((await bake(visit)).scene, hashOf(level));
}

/** A script cannot work the browser's newer dialog, so a stand-in gives a real handle, to a file of the page's own. */
export async function followsAFileFromTheNewerDialog(visit) {
    const { page } = visit;
    await page.addInitScript(() => {
        window.level = async () => (await navigator.storage.getDirectory()).getFileHandle("level.gltf", { create: true });
        window.showOpenFilePicker = async () => [await window.level()];
    });
    await openForQuickBakes(visit);
    for (const intensity of [105, 106]) {
        const text = JSON.stringify(litYard(intensity).json);
        await page.evaluate(async (text) => new Blob([text]).stream().pipeTo(await (await window.level()).createWritable()), text);
        if (intensity === 105) await page.click("#drop");
        assert.equal((await bake(visit)).scene, createHash("sha256").update(text).digest("hex"));
    }
}

/** With each buffer in a file, and a red texture in a folder. Gives the scene's path and the others. */
function saveInParts(folder) {
    const yard = litYard();
    yard.json.materials[0].pbrMetallicRoughness.baseColorTexture = yard.texture("textures/r%C3%B6d%20100%.png");
    const whole = structuredClone(yard.json);
    whole.images[0].uri = `data:image/png;base64,${RED_PNG.toString("base64")}`;
    const parts = yard.json.buffers.slice(1).map((buffer, i) => {
        const content = Buffer.from(buffer.uri.split(",")[1], "base64");
        return save(`${folder}/${(buffer.uri = `part-${i}.bin`)}`, content);
    });
    parts.push(save(`${folder}/textures/röd 100%.png`, RED_PNG));
    return { whole, parts, scene: save(`${folder}/level.gltf`, `\ufeff${JSON.stringify(yard.json)}`) };
}

export async function packsAGltfWithItsFiles(visit) {
    const { page, server } = visit;
    const folder = `${visit.folder()}/Castle`;
    const { whole, parts, scene } = saveInParts(folder);
    const partsOf = async ({ id }) => {
        const { pages, warnings } = await server.call(`v1/jobs/${id}/files/manifest.json`);
        return { pages, warnings };
    };
    const wanted = await partsOf(await server.ended(await server.submit({ json: whole }, { settings: { texel_size: 0.5 } })));
    await openForQuickBakes(visit);

    await drop(page, [scene]);
    await page.waitForSelector("#scene-problem:has-text('level.gltf needs part-0.bin, part-1.bin, part-2.bin and 1 more')");
    await visit.shoot("missing-files");
    await drop(page, parts);
    await until(async () => (await problems(page)).length === 0);
    const loose = await bake(visit);
    assert.deepEqual(await partsOf(loose), wanted);
    assert.equal(jsonIn(await download(page), "scene.glb").images[0].mimeType, "image/png");

    save(`${folder}/old/draft.gltf`, litYard(107));
    save(`${folder}/._level.gltf`, "what macOS leaves");
    await drop(page, [folder]);
    await page.waitForSelector("#scene-choice");
    assert.deepEqual(await page.locator("#scene-choice option").allTextContents(), ["Castle/level.gltf", "Castle/old/draft.gltf"]);
    const dropped = await bake(visit);
    assert.deepEqual([dropped.scene, dropped.label], [loose.scene, "Castle/level.gltf"]);

    await page.setInputFiles("#folder", folder);
    await page.selectOption("#scene-choice", "Castle/old/draft.gltf");
    assert.equal((await bake(visit)).scene, hashOf(`${folder}/old/draft.gltf`));

    await drop(page, [save(`${folder}/castle.fbx`, "Kaydara")]);
    await page.waitForSelector("#scene-problem:has-text('castle.fbx is not a glTF scene')");
}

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
    assert.deepEqual([job.scene, job.settings.sky_image, job.settings.sun], [hashOf(first), hashOf(sky), [120, 40, 50000]]);

    await drop(page, [second]);
    await page.waitForSelector("#scene-name:has-text('109.gltf')");
    assert.deepEqual(await chips(page), ["Texel size 0.5 m", "Bounces 0", "Sun 120°, 40°, 50000 lux", "Sky image dusk.hdr"]);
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
    const settings = { quality: "preview", polish: true, formats: ["png"], camera: "0,3,3,0,0,0", lights, sky_group: "42" };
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
    assert.deepEqual(await problems(page), ["AO distance must be a number from 0.001 to 1e+06."]);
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
    assert.deepEqual((await server.jobs()).map(({ state }) => state), ["cancelled"]);
    await bake(visit, { server, press: "#retry", text: "(Starting|Reading)" });
}

export async function showsAndCancelsAnUpload(visit) {
    const { page } = visit;
    const server = await visit.startServer({ flags: ["--max-upload-mb", "8"] });
    const large = save(`${visit.folder()}/large.glb`, "glTF");
    truncateSync(large, 2 ** 22);
    await openForQuickBakes(visit, server);
    const session = await page.context().newCDPSession(page);
    const slowly = { offline: false, latency: 0, downloadThroughput: -1, uploadThroughput: 2 ** 17 };
    await session.send("Network.emulateNetworkConditions", slowly);
    await drop(page, [large]);
    await page.click("#bake");
    await page.waitForSelector("#upload-status:text-matches('^Uploading large.glb, [1-9][0-9]?%')");
    await visit.shoot("uploading");
    await Promise.all([page.waitForEvent("requestfailed", (r) => r.method() === "POST"), page.click("#stop-upload")]);
    await page.waitForSelector("#bake:enabled");
    assert.deepEqual([await problems(page), await server.jobs()], [[], []]);

    truncateSync(large, 9 * 2 ** 20);
    await page.click("#bake");
    await page.waitForSelector("#scene-problem:has-text('This is 9.0 MiB, and the server takes at most 8.0 MiB')");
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

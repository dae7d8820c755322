// Usage: node visit.js LOCKED_URL TOKEN OPEN_URL FLOOR.glb UNLIT.glb PLATE.glb
// Uses the server's page as a person would, in $CHROMIUM or else the chromium on $PATH.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { execFileSync } from "node:child_process";
import { readFile } from "node:fs/promises";
import process from "node:process";
import { launch, watchedPage } from "./browser.js";
import { decodePicture, renderFloor } from "./in-page.js";
import { bulbAndWall, clutteredSheet } from "./sheets.js";
import { ALBEDO, luxAt, vertexLitFloor } from "./vertex-lit.js";
import { Yard } from "./yard.js";

const TOLERANCE = 0.03;
const BLOCK = 4; // pixels across: a mean over these is finer than a screenshot's 8 bits

const [lockedUrl, token, openUrl, floorFile, unlitFile, plateFile] = process.argv.slice(2);

/** The largest relative difference between two lists. */
function worstError(values, wanted) {
    return wanted.reduce((worst, value, i) => Math.max(worst, Math.abs(values[i] / value - 1)), 0);
}

function report(what, error) {
    console.log(`${what}: at worst ${(100 * error).toFixed(2)}% from the floor lit live`);
    return error;
}

/** The view in blocks: each one's linear brightness, and whether all of it is grey, as only the floor is. */
async function photograph(page) {
    const png = await page.locator("#view").screenshot();
    const { width, height, bytes } = await page.evaluate(decodePicture, png.toString("base64"));
    const rgba = Buffer.from(bytes, "base64");
    const blocks = [];
    for (let y = 0; y + BLOCK <= height; y += BLOCK) {
        for (let x = 0; x + BLOCK <= width; x += BLOCK) {
            const block = { brightness: 0, grey: true };
            for (let i = 0; i < BLOCK ** 2; i++) {
                const at = 4 * ((y + Math.floor(i / BLOCK)) * width + x + (i % BLOCK));
                block.brightness += ((rgba[at] / 255 + 0.055) / 1.055) ** 2.4 / BLOCK ** 2;
                block.grey &&= rgba[at] === rgba[at + 2];
            }
            blocks.push(block);
        }
    }
    return blocks;
}

async function signsIn(page) {
    await page.goto(lockedUrl);
    await page.fill("#token", "wrong ✗");
    await page.press("#token", "Enter");
    await page.waitForSelector("#refusal:has-text('does not know that token')");
    assert.ok(!(await page.isVisible("#order")));
    await page.fill("#token", token);
    await page.press("#token", "Enter");
    await page.waitForSelector("#settings input", { state: "attached" });
    await page.reload(); // which does not ask again
    await page.waitForSelector("#settings input", { state: "attached" });
}

async function bakesWithChosenSettings(page) {
    await page.setInputFiles("#scene", floorFile);
    await page.click("summary");
    await page.fill("[name=texel_size]", "-1");
    await page.click("#bake");
    await page.waitForSelector("#problem:has-text('texel_size must be')");

    await page.fill("[name=texel_size]", "0.04");
    await page.fill("[name=formats]", "exr, png");
    await page.selectOption("[name=quality]", "exact");
    await page.click("#bake");
    await page.waitForSelector("#stage.ready");
    assert.equal(await page.textContent("#status"), "done");
    assert.equal(await page.textContent("#texel"), "4 cm");
}

async function lightsTheFloorAsThreeDoes(page) {
    await page.uncheck("[name=soften]");
    const baked = await photograph(page);
    await page.check("[value=live]");
    const live = await photograph(page);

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

async function loaderLightsTheFloor(page) {
    for (const [name, json] of Object.entries(vertexLitFloor)) {
        await page.route(`**/by-vertex/${name}`, (route) => route.fulfill({ json }));
    }
    const folder = `v1/jobs/${new URL(page.url()).hash.slice(1)}/files`;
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

async function showsTexelsAndAtlasAndWalks(page) {
    await page.check("[value=density]");
    const before = await page.locator("#view").screenshot();
    await page.locator("#view").press("KeyW", { delay: 200 });
    assert.ok(!before.equals(await page.locator("#view").screenshot()), "a key moves the camera");
    await page.check("[value=atlas]");
    assert.match(await page.innerText("#atlas"), /^Page 0: \d+ × \d+ texels$/);
}

async function downloads(page) {
    const [download] = await Promise.all([page.waitForEvent("download"), page.click("#download")]);
    assert.match(
        execFileSync("tar", ["-tzf", await download.path()], { encoding: "utf8" }),
        /lightmap-0\.exr/,
    );
}

async function drop(page, name, content) {
    const dataTransfer = await page.evaluateHandle(
        ([name, bytes]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], name));
            return transfer;
        },
        [name, [...content]],
    );
    await page.dispatchEvent("body", "drop", { dataTransfer });
    await page.click("#bake");
}

/** Where the dark part of the floor is, from -1 at the view's left to 1 at its right. */
async function shadowAcross(page) {
    const columns = Math.floor((await page.locator("#view").boundingBox()).width / BLOCK);
    const blocks = await photograph(page);
    const dark = [...blocks.keys()].filter((i) => blocks[i].grey && blocks[i].brightness < 0.01);
    assert.ok(dark.length > 20, "the plate casts a shadow");
    return dark.reduce((sum, i) => sum + (2 * ((i % columns) + 0.5)) / columns - 1, 0) / dark.length;
}

async function shadowsFollowADraggedLight(page) {
    await page.check("[value=light]");
    await page.click("summary");
    await page.fill("[name=texel_size]", "0.2");
    await drop(page, "plate.glb", await readFile(plateFile));
    await page.waitForSelector("#title:has-text('plate.glb')");
    await page.waitForSelector("#stage.ready");
    await page.check("[name=handles]");
    assert.ok(Math.abs(await shadowAcross(page)) < 0.02, "the shadow starts under the lamp");

    const first = page.url();
    const { x, y, width, height } = await page.locator("#handles button").boundingBox();
    await page.mouse.move(x + width / 2, y + height / 2);
    await page.mouse.down();
    const drafted = page.waitForResponse((response) => response.request().method() === "DELETE");
    await page.mouse.move(x + width / 2 + 60, y + height / 2);
    await drafted;
    assert.ok((await shadowAcross(page)) < -0.05, "it goes the other way while the light is still held");

    await page.mouse.up();
    await page.waitForURL((now) => now.href !== first);
    const jobUrl = `${lockedUrl}/v1/jobs/${new URL(page.url()).hash.slice(1)}`;
    const { edits, settings } = await (await page.request.get(jobUrl)).json();
    assert.ok(edits[0].translation[0] > 0.5 && settings.bounces === 2, "then a whole job has the edit");
    assert.equal((await (await page.request.get(`${jobUrl}/files/report.json`)).json()).lights.traced, 0);
}

async function showDocument(page, name, { json }) {
    await drop(page, name, Buffer.from(JSON.stringify(json)));
    await page.waitForSelector(`#title:has-text('${name}')`);
    await page.waitForSelector("#stage.ready");
}

/** The sum of the differences between two views, as a share of the second's brightness. */
function viewDifference(blocks, wanted) {
    const sum = (of) => wanted.reduce((total, block, i) => total + of(block, i), 0);
    return sum((block, i) => Math.abs(blocks[i].brightness - block.brightness)) / sum((b) => b.brightness);
}

/** A lamp that leaves its bulb changes the parts of the mesh, and so the atlas. */
async function showsAnotherAtlasAfresh(page) {
    await page.check("[value=baked]");
    await page.click("summary");
    await page.fill("[name=texel_size]", "0.04");
    await page.fill("[name=bounces]", "0");
    await showDocument(page, "bulb.gltf", bulbAndWall());
    const first = page.url();
    const surfaces = async () => {
        const url = `${lockedUrl}/v1/jobs/${new URL(page.url()).hash.slice(1)}/files/manifest.json`;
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

    const baked = await photograph(page);
    await page.check("[value=live]");
    assert.ok(viewDifference(baked, await photograph(page)) < TOLERANCE, "the wall has the moved lamp's light");
    await page.check("[value=baked]");
}

async function drawsOnlyWhatAnEngineWould(page) {
    await page.check("[value=live]");
    await page.uncheck("[name=handles]");
    const views = [];
    for (const hasClutter of [false, true]) {
        await showDocument(page, `clutter-${hasClutter}.gltf`, clutteredSheet(hasClutter));
        views.push(await photograph(page));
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

async function dimsGroupsAndPlays(page) {
    await page.check("[value=baked]");
    await page.click("summary");
    await page.fill("[name=probes]", "auto");
    assert.ok(!(await page.isVisible("#playing")));
    await showDocument(page, "groups.gltf", groupedYard());
    const changes = async () => viewDifference(await photograph(page), await photograph(page)) > 0;
    assert.ok(await changes(), "the ball moves");
    await page.uncheck("[name=play]");
    assert.ok(!(await changes()), "and stops");

    const greyBlocks = async () => (await photograph(page)).filter((b) => b.grey && b.brightness > 0.005).length;
    assert.ok((await greyBlocks()) < 20, "the floor is red");
    assert.deepEqual(await page.locator("#groups label").allTextContents(), ["No group", "<b>night</b>", "day"]);
    await page.getByLabel("day", { exact: true }).fill("0");
    assert.ok((await greyBlocks()) > 200, "without that group it is grey, and still to be seen");
}

async function showsAKtx2Texture(page) {
    const yard = new Yard().paintRedByKtx2();
    yard.light({ type: "point", intensity: 100 }, [0, 2, 0]);
    await showDocument(page, "red.gltf", yard);
    const lit = (await photograph(page)).filter(({ brightness }) => brightness > 0.1);
    assert.ok(lit.filter(({ grey }) => !grey).length > 0.9 * lit.length && lit.length > 100, "the floor is red");
}

/** three.js says so in the console, once. */
async function showsASceneWhoseTextureIsDamaged(page, faults) {
    const yard = new Yard().paintRedByKtx2(Buffer.from("\xabKTX 20\xbb\r\n\x1a\n".padEnd(80, "\0"), "latin1"));
    yard.light({ type: "point", intensity: 100 }, [0, 2, 0]);
    await showDocument(page, "ktx2.gltf", yard);
    assert.ok(
        (await photograph(page)).some(({ grey, brightness }) => grey && brightness > 0.1),
        "the floor is lit",
    );
    assert.match(faults.pop(), /Couldn't load texture/);
}

async function explainsABadSceneAndKeepsTextAsText(page) {
    const name = "<b>bold</b> &amp; bad.glb";
    await drop(page, name, Buffer.from("not a scene"));
    await page.waitForSelector("[data-state=failed]");
    assert.match(await page.textContent("#status"), /^failed: ./);
    assert.equal(await page.textContent("#title"), name);
    await page.locator("#recent").getByText(name).waitFor();
}

async function warnsAndBakesWithoutThree(page) {
    await page.route("**/web/three/**", (route) => route.fulfill({ status: 404 }));
    await page.goto(openUrl);
    await drop(page, "unlit.glb", await readFile(unlitFile));
    await page.waitForSelector("#notice:has-text('make web')");
    assert.match(await page.innerText("#warnings"), /no_lights/);
    assert.ok(await page.isVisible("#download"));
}

const browser = await launch();
try {
    const { page, faults } = await watchedPage(browser);
    await signsIn(page);
    await bakesWithChosenSettings(page);
    await lightsTheFloorAsThreeDoes(page);
    await loaderLightsTheFloor(page);
    await showsTexelsAndAtlasAndWalks(page);
    await downloads(page);
    await shadowsFollowADraggedLight(page);
    await showsAnotherAtlasAfresh(page);
    await drawsOnlyWhatAnEngineWould(page);
    await dimsGroupsAndPlays(page);
    await showsAKtx2Texture(page);
    await showsASceneWhoseTextureIsDamaged(page, faults);
    await explainsABadSceneAndKeepsTextAsText(page);
    await warnsAndBakesWithoutThree(page);
    assert.deepEqual(faults, []);
} finally {
    await browser.close();
}

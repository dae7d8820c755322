// Choosing, packing and uploading a scene's files.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { truncateSync } from "node:fs";
import { litYard } from "../floors.js";
import {
    bake,
    download,
    drop,
    exportOver,
    hashOf,
    jsonIn,
    openForQuickBakes,
    problems,
    RED_PNG,
    save,
} from "../hands.js";
import { until } from "../visit.js";

export async function bakesEachNewExport(visit) {
    const { page } = visit;
    await page.addInitScript(() => delete Crypto.prototype.subtle); // as over plain HTTP on a network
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
        window.level = async () =>
            (await navigator.storage.getDirectory()).getFileHandle("level.gltf", { create: true });
        window.showOpenFilePicker = async () => [await window.level()];
    });
    await openForQuickBakes(visit);
    for (const intensity of [105, 106]) {
        const text = JSON.stringify(litYard(intensity).json);
        await page.evaluate(
            async (text) => new Blob([text]).stream().pipeTo(await (await window.level()).createWritable()),
            text,
        );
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

/** With its last buffer as the binary chunk. */
function glbOf(json) {
    const last = json.buffers.length - 1;
    const chunk = Buffer.from(json.buffers[last].uri.split(",")[1], "base64");
    const buffers = [{ byteLength: chunk.length }, ...json.buffers.slice(0, last)];
    const bufferViews = json.bufferViews.map((view) => ({ ...view, buffer: (view.buffer + 1) % buffers.length }));
    const bare = JSON.stringify({ ...json, buffers, bufferViews });
    const text = Buffer.from(bare + " ".repeat(-bare.length & 3));
    const words = (...list) => Buffer.from(Uint32Array.from(list).buffer);
    const header = words(0x46546c67, 2, 28 + text.length + chunk.length, text.length, 0x4e4f534a);
    return Buffer.concat([header, text, words(chunk.length, 0x004e4942), chunk]);
}

export async function packsAGltfWithItsFiles(visit) {
    const { page, server } = visit;
    const folder = `${visit.folder()}/Castle`;
    const { whole, parts, scene } = saveInParts(folder);
    const partsOf = async ({ id }) => {
        const { pages, warnings } = await server.call(`v1/jobs/${id}/files/manifest.json`);
        return { pages, warnings };
    };
    const wanted = await partsOf(
        await server.ended(await server.submit({ json: whole }, { settings: { texel_size: 0.5 } })),
    );
    await openForQuickBakes(visit);

    await drop(page, [scene]);
    await page.waitForSelector(
        "#scene-problem:has-text('level.gltf needs part-0.bin, part-1.bin, part-2.bin and 1 more')",
    );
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
    assert.deepEqual(await page.locator("#scene-choice option").allTextContents(), [
        "Castle/level.gltf",
        "Castle/old/draft.gltf",
    ]);
    const dropped = await bake(visit);
    assert.deepEqual([dropped.scene, dropped.label], [loose.scene, "Castle/level.gltf"]);

    await page.setInputFiles("#folder", folder);
    await page.selectOption("#scene-choice", "Castle/old/draft.gltf");
    assert.equal((await bake(visit)).scene, hashOf(`${folder}/old/draft.gltf`));

    const glb = glbOf({ ...whole, images: [{ uri: "Textures\\R%C3%96D 100%.PNG" }] });
    await drop(page, [save(`${folder}/level.glb`, glb), parts.at(-1)]);
    await page.waitForSelector("#scene-name:text-is('level.glb')");
    assert.deepEqual(await partsOf(await bake(visit)), wanted, "a GLB may name files too, and in another case");

    await drop(page, [save(`${folder}/castle.fbx`, "Kaydara")]);
    await page.waitForSelector("#scene-problem:has-text('castle.fbx is not a glTF scene')");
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

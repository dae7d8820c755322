// Ordering a bake.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { execFileSync } from "node:child_process";
import { litYard } from "../floors.js";
import { Yard } from "../yard.js";

const token = "a-token-0123456789";
const bytesOf = ({ json }) => Buffer.from(JSON.stringify(json));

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

async function signsIn(page, lockedUrl) {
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

async function downloads(page) {
    const [download] = await Promise.all([page.waitForEvent("download"), page.click("#download")]);
    assert.match(
        execFileSync("tar", ["-tzf", await download.path()], { encoding: "utf8" }),
        /lightmap-0\.exr/,
    );
}

async function explainsABadSceneAndKeepsTextAsText(page) {
    const name = "<b>bold</b> &amp; bad.glb";
    await drop(page, name, Buffer.from("not a scene"));
    await page.waitForSelector("[data-state=failed]");
    assert.match(await page.textContent("#status"), /^failed: ./);
    assert.equal(await page.textContent("#title"), name);
    await page.locator("#recent").getByText(name).waitFor();
}

export async function bakes({ page, ...visit }) {
    await page.route("**/web/three/**", (route) => route.fulfill({ status: 404 }));
    await page.goto(visit.server.url);
    await drop(page, "unlit.gltf", bytesOf(new Yard()));
    await page.waitForSelector("#notice:has-text('make web')");
    assert.match(await page.innerText("#warnings"), /no_lights/);
    await downloads(page);
    await explainsABadSceneAndKeepsTextAsText(page);
}

export async function asksForAToken(visit) {
    await signsIn(visit.page, (await visit.startServer({ token })).url);
    await drop(visit.page, "lit.gltf", bytesOf(litYard()));
    await downloads(visit.page);
}

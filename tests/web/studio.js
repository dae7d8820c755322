// What the scripts that are run as `node SCRIPT BEAMBAKE WEB_FOLDER SCRATCH_FOLDER` share: they bake small
// scenes, have Chromium draw them, and compare the pictures.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { posix } from "node:path";
import process from "node:process";
import { launch, watchedPage } from "./browser.js";

export const [beambake, webFolder, scratch] = process.argv.slice(2);
const ORIGIN = "http://localhost"; // every request is answered from disk
const IMPORTS = { three: "/web/three/build/three.module.js", "three/addons/": "/web/three/examples/jsm/" };

let bakes = 0;

export function bake({ json }, ...flags) {
    const name = `${bakes++}`;
    writeFileSync(`${scratch}/${name}.gltf`, JSON.stringify(json));
    const settings = ["--bounces", "0", "--texel-size", "0.04", "--quiet", ...flags];
    execFileSync(beambake, ["bake", `${scratch}/${name}.gltf`, "-o", `${scratch}/${name}`, ...settings]);
    return { source: `/scratch/${name}.gltf`, folder: `/scratch/${name}/`, path: `${scratch}/${name}` };
}

/** What `beambake sample` gives, as red, green and blue for each point. */
export function sample({ path }, points) {
    writeFileSync(`${scratch}/points.json`, JSON.stringify(points));
    const output = execFileSync(beambake, ["sample", path, `${scratch}/points.json`, "--json"]);
    return JSON.parse(output).flatMap(({ lux }) => lux);
}

export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** As a share of the wanted picture's light. */
export function difference(picture, wanted) {
    assert.ok(sum(wanted) > 10, "something lit is in view");
    return sum(wanted.map((value, i) => Math.abs(picture[i] - value))) / sum(wanted);
}

export function measure(what, picture, wanted) {
    const found = difference(picture, wanted);
    console.log(`${what}: ${(100 * found).toFixed(2)}%`);
    return found;
}

/** /alone/ is a project into which only lightmaps.js has been copied. */
function answer(route) {
    const [, folder, ...rest] = new URL(route.request().url()).pathname.split("/");
    const alone = rest[0] === "lightmaps.js" ? webFolder : scratch;
    const home = { web: webFolder, tests: "tests/web", scratch, alone }[folder];
    const path = [home, ...rest].join("/");
    if (home) return route.fulfill(existsSync(path) ? { path } : { status: 404 });
    const body = `<script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>`;
    return route.fulfill({ contentType: "text/html", body });
}

/** Nothing leaves this machine: what is not answered from disk is refused, and is a fault. */
export async function openPage(browser) {
    const { page, faults } = await watchedPage(browser);
    await page.route("**", (route) => (faults.push(`it asked for ${route.request().url()}`), route.abort()));
    await page.route(`${ORIGIN}/**`, answer);
    await page.goto(ORIGIN);
    return { page, faults };
}

/** Gives `work` a function that calls one of a module's in the browser, by its name and with one argument. */
export async function inStudio(module, work) {
    const browser = await launch();
    try {
        const { page, faults } = await openPage(browser);
        // JSON carries pictures much faster than Playwright's own encoding.
        const run = async ([url, name, given]) => JSON.stringify(await (await import(url))[name](given));
        await work(async (...call) => {
            const result = JSON.parse(await page.evaluate(run, [posix.resolve("/tests", module), ...call]));
            assert.deepEqual(faults, []);
            return result;
        });
    } finally {
        await browser.close();
    }
}

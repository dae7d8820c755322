// Usage: node tests/web/scenarios.js BUILD [PATTERN]
// Uses the server's page as a person would. Each function that a file of page/ exports is a scenario, and is given
// a Visit. PATTERN is a regular expression, which picks among their names: "view/dimsGroups".
import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, resolve } from "node:path";
import process from "node:process";
import { launch } from "./browser.js";
import { Server } from "./server.js";
import { Visit } from "./visit.js";

const build = resolve(process.argv[2]);
const pattern = new RegExp(process.argv[3] ?? "");

async function findScenarios() {
    const found = [];
    for (const file of readdirSync(new URL("page", import.meta.url)).sort()) {
        for (const [name, scenario] of Object.entries(await import(`./page/${file}`)))
            found.push({ name: `${basename(file, ".js")}/${name}`, scenario });
    }
    return found.filter(({ name }) => pattern.test(name));
}

async function run({ name, scenario }, visit) {
    const start = Date.now();
    try {
        await visit.newPage();
        await scenario(visit);
        assert.deepEqual(visit.faults, []);
        console.log(`ok      ${name} in ${((Date.now() - start) / 1000).toFixed(1)} s`);
    } catch (error) {
        process.exitCode = 1;
        const path = `${build}/failures/${name}.png`;
        console.error(`FAILED  ${name}, as ${path} shows\n`, error, visit.faults);
        await visit.page.screenshot({ path });
    } finally {
        await visit.end();
    }
}

const scenarios = await findScenarios();
assert.ok(scenarios.length > 0, `no scenario matches ${pattern}`);
const scratch = mkdtempSync(`${tmpdir()}/beambake-page-`);
const server = await new Server(`${build}/beambaked`, scratch).start();
let browser;
try {
    browser = await launch();
    for (const each of scenarios) await run(each, new Visit({ browser, build, scratch, server }));
} finally {
    await browser?.close();
    await server.stop();
    rmSync(scratch, { recursive: true });
}

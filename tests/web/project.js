// A project outside the checkout, with the package installed from its tarball and the manual's examples in it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { buildSync } from "esbuild";
import { scratch, webFolder } from "./studio.js";

export const ENGINES = ["three", "babylon", "playcanvas"];

const PROJECT = `${scratch}/project`;
const USERS_OWN = ["three", "@types", "@babylonjs", "playcanvas", "@gltf-transform"];

// Each line must be refused, which it is only if the package has real types.
const MISUSES = `
    import * as babylon from "beambake/babylon";
    import * as playcanvas from "beambake/playcanvas";
    import * as three from "beambake/three";
    // @ts-expect-error
    (await three.loadBake("a")).manifest.pages[0].width.length;
    // @ts-expect-error
    babylon.loadBake("a", "no scene");
    // @ts-expect-error
    playcanvas.loadBake("a", "no application");`;

const installed = (name) => resolve("node_modules", name);

function run(program, ...words) {
    try {
        execFileSync(program, words, { cwd: PROJECT, stdio: "pipe" });
    } catch ({ stdout, stderr }) {
        assert.fail(`${program} ${words.join(" ")}:\n${stdout}${stderr}`);
    }
}

/** The checkout's node_modules stands in for the registry. The bundles go to /scratch/bundles/. */
export function createProject() {
    mkdirSync(PROJECT);
    writeFileSync(`${PROJECT}/package.json`, JSON.stringify({ type: "module" }));
    const { dependencies } = JSON.parse(readFileSync("packaging/npm/package.json"));
    const sources = [resolve(dirname(webFolder), "beambake.tgz"), ...Object.keys(dependencies).map(installed)];
    run("npm", "install", "--offline", "--ignore-scripts", "--no-audit", "--no-fund", ...sources);
    // This fails if the package has brought an engine with it.
    for (const name of USERS_OWN) symlinkSync(installed(name), `${PROJECT}/node_modules/${name}`);

    const examples = [
        ...readFileSync("docs/engines.md", "utf8").matchAll(/<!-- example: (\S+) -->\n```js\n(.*?)```/gs),
    ];
    for (const [, name, code] of examples) writeFileSync(`${PROJECT}/${name}`, code);
    writeFileSync(`${PROJECT}/misuses.ts`, MISUSES);
    const checks = ["--noEmit", "--strict", "--allowJs", "--checkJs", "--skipLibCheck", "--module", "nodenext"];
    run(installed(".bin/tsc"), ...checks, "misuses.ts", ...examples.map(([, name]) => name));

    cpSync("tests/web/games", `${PROJECT}/games`, { recursive: true });
    buildSync({
        absWorkingDir: resolve(PROJECT),
        entryPoints: ENGINES.flatMap((engine) => [`${engine}.js`, `games/${engine}.js`]),
        outdir: "../bundles",
        bundle: true,
        splitting: true,
        format: "esm",
        external: ["node:*"],
        logLevel: "error",
    });
    // three.js looks for its transcoder at ../libs/ from the chunk that has its KTX2Loader.
    cpSync(installed("three/examples/jsm/libs/basis"), `${scratch}/libs/basis`, { recursive: true });
}

/** Runs the manual's script on a result's lit.glb, and gives the address of what it writes. */
export function prune({ path, folder }) {
    const pruned = `${PROJECT}/levels/hall/pruned.glb`;
    cpSync(`${path}/lit.glb`, `${PROJECT}/levels/hall/lit.glb`);
    run("node", "prune.js");
    cpSync(pruned, `${path}/${basename(pruned)}`);
    return folder + basename(pruned);
}

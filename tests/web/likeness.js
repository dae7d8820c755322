// Usage: node likeness.js BEAMBAKE WEB_FOLDER SCRATCH_FOLDER
// Bakes small scenes, and compares what three.js draws of the results with what it draws of their sources.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { awkwardSheets, curtain, levels, matte } from "./sheets.js";
import { bake, difference, inStudio } from "./studio.js";

const SAME = 0.002; // of the light in a picture: rounding, and a pixel or two at an edge
const BAKED = 0.03; // between a lightmap and live lights

function assertAlike(what, shots, wanted, tolerance) {
    for (const side of ["front", "back"]) {
        const found = difference(shots[side], wanted[side]);
        assert.ok(found < tolerance, `${what}: the ${side} differs by ${(100 * found).toFixed(2)}%`);
    }
}

async function sheetsLookAsTheirSources(studio) {
    for (const [name, describe] of Object.entries(awkwardSheets(await studio("images")))) {
        const { source, folder } = bake(curtain(describe));
        const wanted = await studio("shootLive", source);
        const written = await studio("shootLive", `${folder}scene.glb`);
        assert.deepEqual(written.sides, [1, 1], `${name}: each side is a one-sided primitive`);
        assertAlike(name, written, wanted, SAME);
        assertAlike(`${name}, through the loader`, await studio("shootLoadedLive", folder), wanted, SAME);
    }
}

async function eachSideHasItsOwnLight(studio) {
    for (const scale of [1, -1]) {
        const sheet = matte(curtain(() => ({ bend: 0.5, node: { scale: [scale, 1, 1] } })));
        const { source, folder } = bake(sheet);
        const live = await studio("shootLive", source);
        assertAlike(`a curtain scaled by ${scale}`, await studio("shootBaked", folder), live, BAKED);

        const frontOnly = await studio("shootBaked", bake(sheet, "--double-sided", "front").folder);
        assert.ok(difference(frontOnly.back, live.back) > 0.5, "one set of texels cannot serve both sides");
    }
}

async function levelsAreLit(studio) {
    const live = await studio("shootLive", bake(matte(curtain())).source);
    const found = await studio("shootLevels", bake(matte(levels())).folder);
    assertAlike("the finest level", found.whole, live, BAKED);
    assert.deepEqual([found.finest, ...found.levels.map(({ name }) => name)], ["level0", "level1", "level2"]);
    for (const level of found.levels) {
        assert.ok(!level.isPlaced);
        assertAlike(level.name, level, live, BAKED);
    }
    assert.deepEqual(found.roles, ["hidden", "lod", "lod", "lod", "lod"]); // each level has two sides
}

async function relightTakesOnlyTheSameAtlas(studio) {
    const first = bake(curtain());
    const before = await studio("shootBaked", first.folder);
    const dimmed = curtain();
    dimmed.json.extensions.KHR_lights_punctual.lights[0].intensity /= 2;
    const same = bake(dimmed);
    const relit = await studio("shootRelit", [first.folder, same.folder]);
    assert.equal(relit.refusal, undefined);
    assertAlike("a dimmed lamp", relit, await studio("shootBaked", same.folder), SAME);

    // Under the same manifest, only the values of its lightmap coordinates differ.
    const otherCharts = bake(dimmed, "--padding", "6");
    writeFileSync(`${otherCharts.path}/manifest.json`, readFileSync(`${same.path}/manifest.json`));
    const others = [bake(dimmed, "--double-sided", "front"), bake(dimmed, "--texel-size", "0.1"), otherCharts];
    for (const { folder } of others) {
        const refused = await studio("shootRelit", [first.folder, folder]);
        assert.match(refused.refusal, /another atlas.*loadBake/);
        assertAlike("a bake that was not relit", refused, before, SAME);
    }
}

await inStudio("in-studio.js", async (studio) => {
    await sheetsLookAsTheirSources(studio);
    await eachSideHasItsOwnLight(studio);
    await levelsAreLit(studio);
    await relightTakesOnlyTheSameAtlas(studio);
});

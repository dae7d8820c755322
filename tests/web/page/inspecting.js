// Looking into a result: its warnings' places, its atlas, its layers and its probes.
import assert from "node:assert/strict";
import { PlaneGeometry } from "three";
import { litYard, plateOverFloor } from "../floors.js";
import { colorsAt, extentOf } from "../looking.js";
import { until, viewDifference } from "../visit.js";

const isMarked = ([r, g, b]) => r > g + 12 && b > g + 12;

export async function leadsToAWarningsPlace(visit) {
    const { page } = visit;
    const yard = litYard();
    const green = { pbrMetallicRoughness: { baseColorFactor: [0, 0.8, 0, 1], metallicFactor: 0 } };
    yard.box([4, 1.8, 0.1], [0, 0.9, 0.5]); // hides the crate from where the view opens
    yard.box([0.4, 0.4, 0.4], [-1.2, 0.2, 0.1], { name: "Crate" }, green);
    yard.light({ type: "point", intensity: 5 }, [-1.2, 0.2, 0.1], undefined, { name: "<b>Torch</b>" });
    await visit.show(yard, { settings: { sky: [2, 2, 2], indirect_quality: "low" } });
    await page.check("[value=atlas]");
    await page.locator("#warnings li", { hasText: "Torch" }).getByRole("button", { name: "Show where" }).click();

    assert.match(await page.innerText("#remark"), /"<b>Torch<\/b>".*shut inside/);
    const [[r, g]] = await colorsAt(visit, [0.5, 0.5]);
    assert.ok(g > 0.02 && g > 3 * r, "the crate is in plain view");
    const [view, pin] = [await page.locator("#view").boundingBox(), await page.locator("#pins i").boundingBox()];
    const apart = (start, size) => Math.abs(pin[start] + pin[size] / 2 - view[start] - view[size] / 2);
    assert.ok(apart("x", "width") < 2 && apart("y", "height") < 2, "with the pin on it");
    await visit.shoot("warning");

    await page.keyboard.press("Escape");
    assert.equal(await page.locator("#pins i").count(), 0);
    assert.ok(!(await page.isVisible("#remark")));
}

export async function namesEachObjectWithItsShare(visit) {
    const { page } = visit;
    const yard = litYard();
    yard.json.nodes[0].name = "Floor";
    const porch = yard.shape(new PlaneGeometry(2, 4).rotateX(-Math.PI / 2).translate(-4, 0, 0), {}, { name: "Oak" });
    const { nodes, meshes } = yard.json;
    meshes[0].primitives.push(...meshes[nodes[porch].mesh].primitives);
    delete nodes[porch].mesh;
    yard.shape(new PlaneGeometry(2, 2, 4, 4).rotateX(-Math.PI / 2), { name: "<i>Rug</i>", translation: [4, 0, 0] });
    await page.setViewportSize({ width: 800, height: 640 });
    await visit.show(yard);
    await page.check("[value=atlas]");
    const rows = await page.locator("#objects button").allInnerTexts();
    const words = rows.map((row) => row.replace(/\s+/g, " "));
    assert.deepEqual(words, [
        "Material 0 (in Floor) 57.1% 400 texels of 20 cm",
        "Oak (in Floor) 28.6% 200 texels of 20 cm",
        "<i>Rug</i> 14.3% 100 texels of 20 cm",
    ]);
    assert.match(await page.innerText("#captions"), /^Page 0: \d+ × \d+ texels, \d+% covered$/);

    const isOutline = ([r, g, b]) => b > r + 30 && g > r + 20;
    await until(async () => (await extentOf(visit, isOutline)).area > 0, "outlines");
    await page.getByRole("button", { name: "Rug" }).click();
    const marked = await extentOf(visit, isMarked);
    assert.ok(Math.abs(marked.left + marked.right - 1) < 0.02, "the list leads to an object's charts, and marks them");

    const { x, y, width, height } = await page.locator("#view").boundingBox();
    await page.mouse.move(x + width / 2 + 1, y + height / 2 + 2);
    await page.waitForSelector("#tip:has-text('<i>Rug</i>14.3%')");
    await page.mouse.wheel(0, -100);
    const growth = ({ left, right }) => (right - left) / (marked.right - marked.left);
    await until(async () => Math.abs(growth(await extentOf(visit, isMarked)) - 1.2) < 0.03, "a zoom");
    await page.uncheck("[name=outlines]");
    assert.equal((await extentOf(visit, isOutline)).area, 0);

    await page.check("[value=density]");
    assert.ok((await extentOf(visit, ([r, g]) => r > g)).area > 0.02, "the density view has it marked too");
    await page.locator("#view").click({ position: { x: 2, y: 2 } });
    await page.waitForSelector("#objects [aria-pressed=true]", { state: "detached" });
    const plain = await visit.photograph();
    await page.check("[name=outlines]");
    const inked = viewDifference(await visit.photograph(), plain);
    assert.ok(inked > 0 && inked < 0.02, `and outlines charts, but not each triangle: ${inked}`);
    await page.locator("#view").click();
    await page.waitForSelector("#objects [aria-pressed=true]:has-text('Rug')");

    await page.fill("#objects input", "oak");
    assert.equal(await page.locator("#objects button").first().locator("span").textContent(), "Oak (in Floor)");
}

export async function showsLayersAndProbes(visit) {
    const { page } = visit;
    const yard = plateOverFloor();
    yard.light({ type: "point", intensity: 50, color: [0, 0, 1] }, [0, 1, 3], { bake_group: "blue" });
    yard.light({ type: "point", intensity: 1 }, [0, 3, 0], { bake_mode: "shadowmask" });
    const settings = { layers: ["direction", "ao"], ao_distance: 5, probes: 2 };
    await visit.show(yard, { settings });
    await page.check("[value=light]");
    const show = async (layer) => {
        await page.selectOption("#layer", layer);
        await page.waitForSelector("#layer-note:empty", { state: "attached" });
        const [under, aside] = await colorsAt(visit, [0.5, 0.5], [0.5, 0.15]);
        return { under, aside };
    };

    const group = await show("Group “blue”");
    assert.ok(group.aside[2] > 0 && group.aside[0] < 0.1 * group.aside[2], "a group has its own light alone");
    const mask = await show("Shadowmask 0");
    assert.ok(mask.under[0] < 0.01 && mask.aside[0] > 0.98, "the mask has the plate's shadow");
    const ao = await show("Ambient occlusion");
    assert.ok(
        Math.abs(ao.under[0] - 0.877) < 0.04 && ao.aside[0] > 0.96,
        `the plate hides an eighth of the sky: ${ao.under}`,
    );
    const {
        under: [x, y, z],
    } = await show("Direction");
    assert.ok(Math.abs(x - 0.21) < 0.03 && z > y && y > x, "under it, light comes from +z and a little above");

    await page.check("[value=atlas]");
    const isUpAndBack = ([r, g, b]) => Math.abs(r - 128) < 20 && g > 140 && b > 220;
    await until(async () => (await extentOf(visit, isUpAndBack)).area > 0, "the same layer in the atlas");

    await page.check("[value=baked]");
    const isWhite = ([r, g]) => r > 235 && g > 235;
    const without = (await extentOf(visit, isWhite)).area;
    await page.check("[name=balls]");
    assert.ok((await extentOf(visit, isWhite)).area > without + 0.001, "probes are balls, lighter than the floor");
}

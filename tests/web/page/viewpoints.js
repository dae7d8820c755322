// Where the view opens, how it is exposed, and how it is moved.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { DataTexture, FloatType, RGBAFormat } from "three";
import { EXRExporter } from "three/addons/exporters/EXRExporter.js";
import { type } from "../hands.js";
import { colorsAt, extentOf, medianOf, pinch } from "../looking.js";
import { until, viewDifference } from "../visit.js";
import { Yard } from "../yard.js";

const moves = (page) => page.getAttribute("#viewer", "data-moves");
const meteredLux = async (page) => Number((await page.textContent("#meter")).replace(/[^\d.]/g, ""));

/** Walls and a roof about a space of that size, which starts at that height. */
function enclose(yard, [width, height, depth], floor, thickness) {
    const middle = floor + height / 2;
    for (const side of [-1, 1]) {
        const out = (size) => (side * (size + thickness)) / 2;
        yard.box([thickness, height, depth], [out(width), middle, 0]);
        yard.box([width + 2 * thickness, height, thickness], [0, middle, out(depth)]);
    }
    yard.box([width + 2 * thickness, thickness, depth + 2 * thickness], [0, floor + height + thickness / 2, 0]);
}

/** A standing lamp, whose light is in its shade, under a sun. */
function standingLamp() {
    const yard = new Yard();
    yard.json.nodes[0].scale = [0.2, 1, 0.2];
    yard.box([0.05, 1.4, 0.05], [0, 0.7, 0]);
    enclose(yard, [1.2, 0.5, 1.2], 1.4, 0.02);
    yard.light({ type: "point", intensity: 10 }, [0, 1.6, 0]);
    return yard;
}

export async function orbitsAPropThatFitsTheWindow(visit) {
    const page = await visit.newPage({ hasTouch: true });
    await visit.show(standingLamp(), { settings: { sun: [150, 30, 20] } });
    assert.equal(await moves(page), "orbit");
    assert.ok(await page.isDisabled("#inside"));

    const fits = async () => {
        const { left, right, top, bottom } = await extentOf(visit);
        return Math.min(left, top, 1 - right, 1 - bottom) > 0.01 && Math.max(right - left, bottom - top) > 0.8;
    };
    assert.ok(await fits(), "all of it shows, and large");
    await page.setViewportSize({ width: 260, height: 800 });
    await until(fits, "the same in a narrow window");

    const before = await visit.photograph();
    const { x, y, width, height } = await page.locator("#view").boundingBox();
    await page.mouse.move(x + 10, y + height / 2);
    await page.mouse.down();
    await page.mouse.move(x + width - 10, y + height / 2);
    await page.mouse.up();
    assert.ok(viewDifference(await visit.photograph(), before) > 0.1, "a drag shows another side");
    const turned = await extentOf(visit);
    assert.ok(Math.abs(turned.left + turned.right - 1) < 0.15, "with the lamp still in the middle");

    await pinch(page, 0.5);
    const far = await extentOf(visit);
    assert.ok(Math.abs((far.bottom - far.top) / (turned.bottom - turned.top) - 0.5) < 0.1, "fingers zoom");
}

/** A closed room with a crate and a lamp, on which a sun shines ten thousand times as brightly. */
function roomUnderSun() {
    const yard = new Yard();
    enclose(yard, [4, 3, 4], 0, 0.2);
    yard.box([0.8, 0.8, 0.8], [1, 0.4, 1]);
    yard.light({ type: "point", intensity: 40 }, [-0.5, 2.2, 0]);
    return yard;
}

export async function walksALampLitRoomUnderASun(visit) {
    const page = await visit.newPage({ hasTouch: true });
    await visit.show(roomUnderSun(), { settings: { sun: [150, 50, 1e5] } });
    const isWellExposed = async () => {
        const median = medianOf((await visit.photograph()).filter(({ grey }) => grey));
        return median > 0.05 && median < 0.5;
    };
    assert.equal(await moves(page), "walk");
    assert.ok((await isWellExposed()) && (await meteredLux(page)) < 40, "it opens inside, exposed for the lamp");

    await page.uncheck("[name=adapt]");
    await page.evaluate(() => document.activeElement.blur());
    let last = await visit.photograph();
    const hasMoved = async () => viewDifference(last, (last = await visit.photograph())) > 0;
    await page.keyboard.press("KeyW");
    assert.ok(await hasMoved(), "a key works with no click on the view");
    await type(page, "texel_size", "");
    await page.keyboard.type("was");
    assert.equal(await page.inputValue("[name=texel_size]"), "was");
    assert.ok(!(await hasMoved()), "but not in a field");
    await pinch(page, 1.3);
    assert.ok(await hasMoved(), "fingers walk");

    await page.check("[name=adapt]");
    await page.click("#outside");
    await until(async () => (await meteredLux(page)) > 1e4, "an exposure for the sun");
    assert.ok((await isWellExposed()) && (await moves(page)) === "orbit");
}

export async function framesWhatStandsOnWideGround(visit) {
    const yard = new Yard();
    yard.json.nodes[0].scale = [200, 1, 200];
    const red = { pbrMetallicRoughness: { baseColorFactor: [0.8, 0, 0, 1], metallicFactor: 0 } };
    yard.box([8, 6, 8], [100, 3, -50], {}, red);
    await visit.show(yard, { settings: { texel_size: 8, sun: [150, 40, 1e4] } });
    const [[r, g]] = await colorsAt(visit, [0.5, 0.5]);
    const blocks = await visit.photograph();
    assert.ok(r > 0.1 && r > 5 * g, "the hut is in the middle");
    assert.ok(
        blocks.filter(({ grey, brightness }) => !grey && brightness > 0.05).length > 0.15 * blocks.length,
        "and large",
    );
}

// Row by row from the top. Above the horizon, it is red just left of its middle, and green just right of that.
const SKY = [
    [0, 0, 0],
    [1, 0, 0],
    [0, 1, 0],
    [0, 0, 0],
].flatMap((color) => Array(4).fill(color));
const SKY_ROWS = [SKY, SKY, SKY, SKY, ...Array(4).fill(SKY.map(() => [0, 0, 0]))];

/** Its pixels are twice its nits, as its header says. */
function skyAsHdr() {
    const header = "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\nEXPOSURE=2\n\n-Y 8 +X 16\n";
    return Buffer.concat([
        Buffer.from(header),
        Buffer.from(SKY_ROWS.flat().flatMap((c) => [...c.map((v) => 128 * v), 130])),
    ]);
}

async function skyAsExr() {
    const texels = Float32Array.from(
        SKY_ROWS.toReversed()
            .flat()
            .flatMap((color) => [...color, 1]),
    );
    return Buffer.from(await new EXRExporter().parse(new DataTexture(texels, 16, 8, RGBAFormat, FloatType)));
}

export async function drawsTheSky(visit) {
    const { page, server } = visit;
    const yard = new Yard();
    const camera = yard.add("cameras", { type: "perspective", perspective: { yfov: 1, znear: 0.1 } });
    yard.place({ camera, translation: [0, 1, 5] }); // it faces -z, where a turn of 90° brings the image's middle
    for (const file of [skyAsHdr(), await skyAsExr()]) {
        const { id } = await server.call("v1/scenes", "POST", file);
        const settings = {
            sky_image: id,
            sky_rotation: 90,
            sky_intensity: 3,
            sky: [0, 0, 1.5],
            indirect_quality: "low",
        };
        await visit.show(yard, { settings });
        await page.uncheck("[name=soften]");
        await page.fill("[name=exposure]", "-1");
        const [left, right, below] = await colorsAt(visit, [0.1, 0.1], [0.9, 0.1], [0.02, 0.98]);
        const isNear = (color, wanted) => wanted.every((share, c) => Math.abs(color[c] / color[2] - share) < 0.1);
        assert.ok(
            isNear(left, [2, 0, 1]) && isNear(right, [0, 2, 1]),
            `the image adds to the colour: ${left}; ${right}`,
        );
        assert.ok(below[2] > 0.05, "which goes on under the horizon");

        await server.call(`v1/scenes/${id}`, "DELETE");
    }
    await page.reload();
    await page.waitForSelector("#stage.ready #sky-note:has-text('no longer has it')");
}

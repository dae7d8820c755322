// What the viewer's scenarios measure in its picture, and do with their fingers.
import { screenshotOf } from "./browser.js";

const BACKGROUND = [0x10, 0x12, 0x16];

/** The view's `width` and `height`, and `at`, which gives a pixel's three bytes. */
async function pictureOf({ page }) {
    const { width, height, rgba } = await screenshotOf(page, "#view");
    return { width, height, at: (x, y) => [0, 1, 2].map((c) => rgba[4 * (y * width + x) + c]) };
}

/** Linear red, green and blue, at each pair of shares of the view's width and height. */
export async function colorsAt(visit, ...places) {
    const { width, height, at } = await pictureOf(visit);
    const linear = (value) => (value < 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    return places.map(([x, y]) => at(Math.floor(x * width), Math.floor(y * height)).map((byte) => linear(byte / 255)));
}

/** The sides of the box around the pixels that pass a test, and their `area`, as shares of the view's. */
export async function extentOf(visit, test = (color) => color.some((byte, c) => Math.abs(byte - BACKGROUND[c]) > 2)) {
    const { width, height, at } = await pictureOf(visit);
    const extent = { left: 1, right: 0, top: 1, bottom: 0, area: 0 };
    for (let y = 1; y < height - 1; y++) {
        for (let x = 1; x < width - 1; x++) {
            if (!test(at(x, y))) continue;
            extent.left = Math.min(extent.left, x / width);
            extent.right = Math.max(extent.right, x / width);
            extent.top = Math.min(extent.top, y / height);
            extent.bottom = Math.max(extent.bottom, y / height);
            extent.area += 1 / (width * height);
        }
    }
    return extent;
}

/** Of a photograph's brightness. */
export const medianOf = (blocks) =>
    Float64Array.from(blocks, ({ brightness }) => brightness).sort()[blocks.length >> 1];

/** Puts two fingers about the view's middle, and moves them so many times as far apart. */
export async function pinch(page, factor) {
    const { x, y, width, height } = await page.locator("#view").boundingBox();
    const fingers = (reach) => [-1, 1].map((side) => ({ x: x + width / 2 + side * reach, y: y + height / 2 }));
    const input = await page.context().newCDPSession(page);
    await input.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: fingers(60) });
    await input.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: fingers(60 * factor) });
    await input.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
}

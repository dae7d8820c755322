// Reads a bake's half-float pages on the CPU: to meter them, and to draw them flat.
import { DataUtils } from "three";
import { element } from "./dom.js";

/** @import { Bake, Page } from "./lightmaps.js" */

const METER_STEP = 61; // texels between samples; a prime, so that they form no columns
const LARGEST_PICTURE = 2048;

/** @param {Page} page */
const imageOf = (page) =>
    /** @type {{data: Uint16Array, width: number, height: number}} */ (page.texture.image);

/**
 * The square of the mean root of the lit texels, which neither a hot spot nor a dark corner sways much.
 * @param {Page[]} pages @param {Bake["mixedTexel"]} [read] In place of the pages' own values.
 */
export function typicalLux(pages, read) {
    let sum = 0;
    let count = 0;
    pages.forEach((page, number) => {
        const { data } = imageOf(page);
        /** @type {(texel: number, channel: number) => number} */
        const valueAt = (texel, c) => read?.(number, texel, c) ?? DataUtils.fromHalfFloat(data[4 * texel + c]);
        for (let i = 0; i < data.length / 4; i += METER_STEP) {
            const brightest = Math.max(valueAt(i, 0), valueAt(i, 1), valueAt(i, 2));
            sum += Math.sqrt(brightest * page.intensity);
            if (brightest > 0) count++;
        }
    });
    return count > 0 ? (sum / count) ** 2 : 1;
}

/** @param {HTMLElement} container @param {Bake} bake @param {number} exposure */
export function drawAtlas(container, { pages }, exposure) {
    const figures = pages.map((page, index) => {
        const { width, height } = imageOf(page);
        const caption = element("figcaption", {}, `Page ${index}: ${width} × ${height} texels`);
        return element("figure", {}, drawPage(page, exposure), caption);
    });
    container.replaceChildren(...figures);
}

/** As it would light white paint, with row 0 at the top. @param {Page} page @param {number} exposure */
function drawPage(page, exposure) {
    const { data, width, height } = imageOf(page);
    const gain = (page.intensity * exposure) / Math.PI;
    const byteOf = Uint8ClampedArray.from({ length: 2 ** 15 }, (_, half) => {
        return 255 * (DataUtils.fromHalfFloat(half) * gain) ** (1 / 2.2);
    });
    const step = Math.ceil(Math.max(width, height) / LARGEST_PICTURE);
    const picture = new ImageData(Math.ceil(width / step), Math.ceil(height / step));
    let out = 0;
    for (let y = height - 1; y >= 0; y -= step) {
        for (let x = 0; x < width; x += step) {
            for (let c = 0; c < 3; c++) picture.data[out++] = byteOf[data[4 * (y * width + x) + c]];
            picture.data[out++] = 255;
        }
    }
    const canvas = element("canvas", { width: picture.width, height: picture.height });
    canvas.getContext("2d")?.putImageData(picture, 0, 0);
    return canvas;
}

// The light of a page, or of a mesh's vertices, as the slices of one array texture of half floats.
import { decompress } from "fzstd";
import { decodeImage, halvesOf, toHalf } from "../web/lightmaps-images.js";
import { findLayer } from "../web/lightmaps-result.js";

/**
 * @import { Glb } from "../web/lightmaps-glb.js"
 * @import { PageEntry, Result } from "../web/lightmaps-result.js"
 */

/**
 * First comes the lux of each group, or the irradiance if there are none. The others are -1 where absent.
 * @typedef {object} Slices
 * @property {number} width
 * @property {number} height
 * @property {Uint16Array[]} halves RGBA, for each slice.
 * @property {number[]} intensities For each slice.
 * @property {number} direction The first of as many as there are of lux.
 * @property {number} mask
 * @property {number} ao
 */

const BRIGHTEST_HALF = 2 ** 15;

/** @param {Result} result @param {PageEntry} page @returns {Promise<Slices>} */
export async function slicesOfPage({ manifest: { groups = [] }, format, read }, page) {
    const find = (/** @type {string} */ layer, /** @type {string[]} */ ...names) =>
        (names.length ? names : [undefined]).flatMap((name) => findLayer(page, format, layer, name) ?? []);
    findLayer(page, format, "irradiance"); // refuses a format that was not baked
    const images = find(groups.length ? "group" : "irradiance", ...groups);
    const more = [find(groups.length ? "group_direction" : "direction", ...groups), find("shadowmask"), find("ao")];
    const [direction, mask, ao] = more.map((found) => (found.length ? images.push(...found) - found.length : -1));
    const halves = await Promise.all(
        images.map(async (image) =>
            halvesOf(await decodeImage(await read(image.file), image, (all) => decompress(all))),
        ),
    );
    const { width, height } = page;
    return { width, height, halves, intensities: images.map(({ intensity }) => intensity), direction, mask, ao };
}

/**
 * A texel for each vertex, in their order, since WebGL has too few attributes for the groups.
 * @param {Glb} glb @param {Record<string, number>} attributes @param {string[]} groups @returns {Slices}
 */
export function slicesOfVertices(glb, attributes, groups) {
    const names = groups.length ? groups.map((_, g) => `_IRRADIANCE_${g}`) : ["_IRRADIANCE"];
    const mask = "_SHADOWMASK" in attributes ? names.push("_SHADOWMASK") - 1 : -1;
    const { count } = glb.json.accessors[attributes._IRRADIANCE];
    const side = Math.ceil(Math.sqrt(count));
    const columns = names.map((name) => glb.floats(attributes[name]));
    const intensities = columns.map((values) => values.reduce((a, b) => Math.max(a, b), 0) / BRIGHTEST_HALF || 1);
    const halves = columns.map((values, slice) => {
        const size = values.length / count;
        const texels = new Uint16Array(4 * side ** 2);
        values.forEach(
            (value, i) => (texels[4 * Math.floor(i / size) + (i % size)] = toHalf(value / intensities[slice])),
        );
        return texels;
    });
    return { width: side, height: side, halves, intensities, direction: -1, mask, ao: -1 };
}

// Estimates how light a material's paint is, for the exposure.
import { Color, SRGBColorSpace } from "three";

/** @import { Material, MeshStandardMaterial, Texture } from "three" */

const THUMBNAIL_SIDE = 16;
const UNKNOWN = 0.5; // of a compressed texture, which only the GPU can read

/** By a texture's source. @type {WeakMap<object, number>} */
const means = new WeakMap();

/** From 0 to 1, in its brightest colour. @param {Material | undefined} material */
export function albedoOf(material) {
    const { color = new Color(), map } = /** @type {Partial<MeshStandardMaterial>} */ (material ?? {});
    if (map && !means.has(map.source)) means.set(map.source, meanOf(map));
    return Math.max(...color) * ((map && means.get(map.source)) ?? 1);
}

/** @param {Texture} texture */
function meanOf({ image }) {
    const context = new OffscreenCanvas(THUMBNAIL_SIDE, THUMBNAIL_SIDE).getContext("2d", { willReadFrequently: true });
    if (!context || !(image instanceof ImageBitmap || image instanceof HTMLImageElement)) return UNKNOWN;
    context.drawImage(image, 0, 0, THUMBNAIL_SIDE, THUMBNAIL_SIDE);
    const { data } = context.getImageData(0, 0, THUMBNAIL_SIDE, THUMBNAIL_SIDE);
    let [sum, weights] = [0, 0];
    for (let i = 0; i < data.length; i += 4) {
        const brightest = Math.max(data[i], data[i + 1], data[i + 2]) / 255;
        sum += data[i + 3] * new Color().setRGB(brightest, 0, 0, SRGBColorSpace).r;
        weights += data[i + 3];
    }
    return weights > 0 ? sum / weights : UNKNOWN;
}

// Gives three.js what its own loaders do not read: lit.glb, and the images that are neither EXR nor sRGB.
import { DataTexture, HalfFloatType, RGBAFormat, RGBFormat, UnsignedInt5999Type } from "three";
import { EXRLoader } from "three/addons/loaders/EXRLoader.js";
import { decodeImage, halvesOf } from "./lightmaps-images.js";
import { openResult } from "./lightmaps-result.js";

/**
 * @import { Picture } from "./lightmaps-images.js"
 * @import { PageImage, Result } from "./lightmaps-result.js"
 */

/** @param {string} url */
export async function openLit(url) {
    const { MeshoptDecoder } = await import("three/addons/libs/meshopt_decoder.module.js");
    return openResult(url, "rgbm", MeshoptDecoder);
}

/** A KTX2 page stays at four bytes a texel. @param {Result} result @param {PageImage} image */
export async function loadTexture(result, image) {
    const { width, height, texels } = await loadPicture(result, image);
    const isPacked = texels instanceof Uint32Array;
    const [format, type] = isPacked ? [RGBFormat, UnsignedInt5999Type] : [RGBAFormat, HalfFloatType];
    return Object.assign(new DataTexture(texels, width, height), { format, type, needsUpdate: true });
}

/** @param {Result} result @param {PageImage} image */
export async function loadHalves(result, image) {
    if (image.format !== "exr") return halvesOf(await loadPicture(result, image));
    return /** @type {Uint16Array} */ (new EXRLoader().parse((await result.read(image.file)).buffer).data);
}

/** @param {Uint8Array} packed @param {number} size */
async function unzstd(packed, size) {
    const decoder = new (await import("three/addons/libs/zstddec.module.js")).ZSTDDecoder();
    await decoder.init();
    return decoder.decode(packed, size);
}

/**
 * With its last row at v = 0, as three.js's own loaders leave one.
 * @param {Result} result @param {PageImage} image @returns {Promise<Picture>}
 */
async function loadPicture(result, image) {
    const { width, height, texels } = await decodeImage(await result.read(image.file), image, unzstd);
    const turned = texels.slice();
    const row = texels.length / height;
    for (let y = 0; y < height; y++) turned.set(texels.subarray(y * row, (y + 1) * row), (height - 1 - y) * row);
    return { width, height, texels: turned };
}

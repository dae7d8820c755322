// Decodes the images of a result, for any engine. docs/results.md gives their formats.

/**
 * Row 0 is at v = 0. `texels` is four half floats for each texel, or else one E5B9G9R9 word.
 * @typedef {{width: number, height: number, texels: Uint16Array | Uint32Array}} Picture
 * @typedef {Uint8Array<ArrayBuffer>} Bytes
 * @typedef {(packed: Uint8Array, size: number) => Uint8Array | Promise<Uint8Array>} Unzstd
 */

const HALF_ONE = 0x3c00;
const LARGEST_HALF = 65504;

const EXR_MAGIC = 20000630;
const EXR_HALF = 1;
const EXR_ZIP = 3;
const EXR_ZIP_ROWS = 16;

const KTX2_E5B9G9R9 = 123;
const KTX2_ZSTANDARD = 2;

/** For each way of using a PNG, a channel's value from its byte and the texel's alpha byte. */
const PNG_ENCODINGS = /** @type {Record<string, (byte: number, alpha: number) => number>} */ ({
    png: (byte) => (byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4),
    rgbm: (byte, alpha) => ((8 * alpha * byte) / 255 ** 2) ** 2,
    vector: (byte, alpha) => (alpha > 0 ? ((byte - 128) * 255) / (128 * alpha) : 0),
    linear: (byte) => byte / 255,
});

/**
 * @param {Bytes} bytes @param {{file: string, format: string}} image @param {Unzstd} unzstd
 * @returns {Promise<Picture>}
 */
export async function decodeImage(bytes, { file, format }, unzstd) {
    try {
        if (format === "exr") return await decodeExr(bytes);
        if (format === "ktx2") return await decodeKtx2(bytes, unzstd);
        if (format in PNG_ENCODINGS) return await decodePng(bytes, format);
        throw new Error(`the loaders do not read ${format}`);
    } catch (cause) {
        throw new Error(`cannot read ${file}: ${cause instanceof Error ? cause.message : cause}`, { cause });
    }
}

/** Four half floats for each texel. @param {Picture} picture */
export function halvesOf({ texels }) {
    if (texels instanceof Uint16Array) return texels;
    const table = tableOf(32, 512, (exponent, mantissa) => mantissa * 2 ** (exponent - 24));
    const halves = new Uint16Array(4 * texels.length).fill(HALF_ONE);
    for (let i = 0; i < texels.length; i++)
        for (let c = 0; c < 3; c++)
            halves[4 * i + c] = table[512 * (texels[i] >>> 27) + ((texels[i] >>> (9 * c)) & 511)];
    return halves;
}

/** The bits of the nearest half float. @param {number} value */
export function toHalf(value) {
    const size = Math.min(Math.abs(value), LARGEST_HALF);
    const exponent = Math.max(Math.floor(Math.log2(size)), -14);
    // The leading 1 of a normal number carries into the exponent, and so does a mantissa that rounds up to 2.
    return (value < 0 ? 0x8000 : 0) | (((exponent + 14) << 10) + Math.round(size * 2 ** (10 - exponent)));
}

/** @param {Blob} packed A zlib stream. */
export const inflate = (packed) =>
    new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();

/** @param {number} rows @param {number} columns @param {(row: number, column: number) => number} valueAt */
const tableOf = (rows, columns, valueAt) =>
    Uint16Array.from({ length: rows * columns }, (_, i) => toHalf(valueAt(Math.floor(i / columns), i % columns)));

/** @param {Uint8Array} bytes */
const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** @param {Bytes} bytes @param {string} format @returns {Promise<Picture>} */
async function decodePng(bytes, format) {
    const { width, height, rgba } = await readPixels(bytes);
    const table = tableOf(256, 256, (alpha, byte) => PNG_ENCODINGS[format](byte, alpha));
    const texels = new Uint16Array(rgba.length);
    for (let i = 0; i < rgba.length; i++) texels[i] = table[256 * rgba[i | 3] + rgba[i]];
    return { width, height, texels };
}

/** @type {WebGL2RenderingContext | null | undefined} */
let reader;

/** Through WebGL, since a 2D canvas would multiply the colours by alpha. @param {Bytes} bytes */
async function readPixels(bytes) {
    const bitmap = await createImageBitmap(new Blob([bytes]), {
        premultiplyAlpha: "none",
        colorSpaceConversion: "none",
    });
    if (!reader || reader.isContextLost()) reader = new OffscreenCanvas(1, 1).getContext("webgl2");
    const gl = reader;
    if (!gl) throw new Error("there is no WebGL 2");
    const { width, height } = bitmap;
    const [texture, target] = [gl.createTexture(), gl.createFramebuffer()];
    const rgba = new Uint8Array(4 * width * height);
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA8, gl.RGBA, gl.UNSIGNED_BYTE, bitmap);
    gl.bindFramebuffer(gl.FRAMEBUFFER, target);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
    gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, rgba);
    gl.deleteFramebuffer(target);
    gl.deleteTexture(texture);
    bitmap.close();
    if (gl.getError() !== gl.NO_ERROR) throw new Error(`this GPU cannot hold ${width} × ${height} texels`);
    return { width, height, rgba };
}

/** Its largest level. @param {Bytes} bytes @param {Unzstd} unzstd @returns {Promise<Picture>} */
async function decodeKtx2(bytes, unzstd) {
    const wordAt = (/** @type {number} */ at) => viewOf(bytes).getUint32(at, true);
    const [format, width, height, scheme, start, size] = [12, 20, 24, 44, 80, 88].map(wordAt);
    if (format !== KTX2_E5B9G9R9 || scheme !== KTX2_ZSTANDARD) throw new Error("it is not E5B9G9R9 with Zstandard");
    const level = await unzstd(bytes.subarray(start, start + size), 4 * width * height);
    if (level.length !== 4 * width * height) throw new Error("it is damaged");
    return { width, height, texels: new Uint32Array(level.slice().buffer) };
}

/** @param {Bytes} bytes @param {number} at */
const textAt = (bytes, at) => new TextDecoder().decode(bytes.subarray(at, bytes.indexOf(0, at)));

/** Only as beambake writes it: rows of half floats, with ZIP. @param {Bytes} bytes */
function readExrHeader(bytes) {
    const view = viewOf(bytes);
    if (view.getUint32(0, true) !== EXR_MAGIC) throw new Error("it is no EXR");
    /** Where each attribute's value starts. @type {Record<string, number>} */
    const values = {};
    let at = 8;
    while (view.getUint8(at) !== 0) {
        const name = textAt(bytes, at);
        at += name.length + 1;
        values[name] = at += textAt(bytes, at).length + 1 + 4;
        at += view.getUint32(at - 4, true);
    }
    const channels = [];
    for (let entry = values.channels; bytes[entry]; entry += 16) {
        channels.push(textAt(bytes, entry));
        entry = bytes.indexOf(0, entry) + 1;
        if (view.getUint32(entry, true) !== EXR_HALF) throw new Error("it is not of half floats");
    }
    if (values.tiles || bytes[values.compression] !== EXR_ZIP) throw new Error("it is not in rows with ZIP");
    const [width, height] = [8, 12].map((offset) => view.getInt32(values.dataWindow + offset, true) + 1);
    return { width, height, channels, offsetsAt: at + 1 };
}

/** @param {Bytes} bytes @returns {Promise<Picture>} */
async function decodeExr(bytes) {
    const view = viewOf(bytes);
    const { width, height, channels, offsetsAt } = readExrHeader(bytes);
    const places = channels.map((name) => "RGBA".indexOf(name));
    const texels = new Uint16Array(4 * width * height).fill(HALF_ONE);
    const blocks = Array.from({ length: Math.ceil(height / EXR_ZIP_ROWS) }, async (_, block) => {
        const at = view.getUint32(offsetsAt + 8 * block, true);
        const top = view.getInt32(at, true);
        const rows = Math.min(EXR_ZIP_ROWS, height - top);
        const stored = bytes.slice(at + 8, at + 8 + view.getUint32(at + 4, true));
        const count = rows * channels.length * width;
        const halves = stored.length === 2 * count ? new Uint16Array(stored.buffer) : await unzipExr(stored);
        if (halves.length !== count) throw new Error("it is damaged");
        for (let y = top, i = 0; y < top + rows; y++)
            for (const place of places)
                for (let x = 0; x < width; x++) texels[4 * (y * width + x) + place] = halves[i++];
    });
    await Promise.all(blocks);
    return { width, height, texels };
}

/** The low bytes come before the high ones, and each is a difference from the last. @param {Bytes} stored */
async function unzipExr(stored) {
    const bytes = new Uint8Array(await inflate(new Blob([stored])));
    for (let i = 1; i < bytes.length; i++) bytes[i] += bytes[i - 1] - 128;
    const halves = new Uint16Array(bytes.length >> 1);
    for (let i = 0; i < halves.length; i++) halves[i] = bytes[i] | (bytes[halves.length + i] << 8);
    return halves;
}

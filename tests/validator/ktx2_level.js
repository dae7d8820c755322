// Usage: node ktx2_level.js FILE.ktx2 LEVEL OUT
// Decodes one level of an E5B9G9R9 file with three.js's own parser and Zstandard, and writes its RGB floats to OUT.
import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import process from "node:process";
import * as ktx from "three/examples/jsm/libs/ktx-parse.module.js";
import { ZSTDDecoder } from "three/examples/jsm/libs/zstddec.module.js";

const [file, number, out] = process.argv.slice(2);
const container = ktx.read(new Uint8Array(await readFile(file)));
assert.equal(container.vkFormat, ktx.VK_FORMAT_E5B9G9R9_UFLOAT_PACK32);
assert.equal(container.supercompressionScheme, ktx.KHR_SUPERCOMPRESSION_ZSTD);
assert.equal(container.dataFormatDescriptor[0].transferFunction, ktx.KHR_DF_TRANSFER_LINEAR);

const zstd = new ZSTDDecoder();
await zstd.init();
const { levelData, uncompressedByteLength } = container.levels[Number(number)];
const words = new Uint32Array(zstd.decode(levelData, uncompressedByteLength).buffer);
assert.equal(words.length, (container.pixelWidth >> number) * (container.pixelHeight >> number));

const rgb = new Float32Array(3 * words.length);
words.forEach((word, i) => {
    for (let c = 0; c < 3; c++) rgb[3 * i + c] = ((word >>> (9 * c)) & 511) * 2 ** ((word >>> 27) - 24);
});
await writeFile(out, rgb);

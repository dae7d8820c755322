// A binary glTF file in memory, which the loaders change before they hand it to an engine.

/**
 * @import { Bytes } from "./lightmaps-images.js"
 * @typedef {Record<string, any>} Json
 * @typedef {{ready: Promise<void>, decodeGltfBuffer: (target: Uint8Array, count: number, size: number,
 *            source: Uint8Array, mode: string, filter?: string) => void}} Meshopt
 */

const MAGIC = 0x46546c67;
const JSON_CHUNK = 0x4e4f534a;
const BINARY_CHUNK = 0x004e4942;
const JSON_AT = 20;
const CHUNK_HEADER = 8;
const MESHOPT = ["EXT_meshopt_compression", "KHR_meshopt_compression"];
const BLANK_IMAGE =
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR42mP4DwABAQEAHLCMmQAAAABJRU5ErkJggg==";

/** By componentType: its array, and the value that stands for 1 where it is normalized. */
const COMPONENTS = /** @type {const} */ ({
    5120: [Int8Array, 127],
    5121: [Uint8Array, 255],
    5122: [Int16Array, 32767],
    5123: [Uint16Array, 65535],
    5125: [Uint32Array, 1],
    5126: [Float32Array, 1],
});

/** @param {number} size */
const padded = (size) => 4 * Math.ceil(size / 4);

export class Glb {
    /** What each buffer view holds. @type {Bytes[]} */
    views = [];

    /** Expands what meshoptimizer has compressed. @param {Bytes} bytes @param {string} url @param {Meshopt} meshopt */
    static async parse(bytes, url, meshopt) {
        const wordAt = (/** @type {number} */ at) => new DataView(bytes.buffer, bytes.byteOffset).getUint32(at, true);
        if (bytes.length < JSON_AT || wordAt(0) !== MAGIC) throw new Error(`${url} is no GLB file`);
        if (bytes.length < wordAt(8)) throw new Error(`${url} ends early`);
        const jsonEnd = JSON_AT + wordAt(12);
        const glb = new Glb(JSON.parse(new TextDecoder().decode(bytes.subarray(JSON_AT, jsonEnd))));
        const stored = (/** @type {Json} */ { buffer, byteOffset = 0, byteLength }) => {
            if (buffer !== 0 || glb.json.buffers[0].uri) throw new Error(`${url} has data in another file`);
            return bytes.subarray(jsonEnd + CHUNK_HEADER + byteOffset).subarray(0, byteLength);
        };
        for (const view of glb.json.bufferViews ?? []) {
            const packed = MESHOPT.map((name) => view.extensions?.[name]).find(Boolean);
            if (!packed) {
                glb.views.push(stored(view));
                continue;
            }
            const { count, byteStride, mode, filter } = packed;
            const plain = new Uint8Array(count * byteStride);
            await meshopt.ready;
            meshopt.decodeGltfBuffer(plain, count, byteStride, stored(packed), mode, filter);
            glb.views.push(plain);
        }
        for (const name of MESHOPT) glb.dropExtension(name);
        return glb;
    }

    /** @param {Json} json */
    constructor(json) {
        this.json = json;
    }

    /** An accessor's components, as the numbers that they stand for. @param {number} index */
    floats(index) {
        const { count, type, componentType, normalized, sparse, ...place } = this.json.accessors[index];
        const size = type === "SCALAR" ? 1 : Number(type.at(-1));
        const values = this.#read({ ...place, componentType }, count, size);
        if (sparse) {
            const changed = this.#read({ ...sparse.values, componentType }, sparse.count, size);
            this.#read(sparse.indices, sparse.count, 1).forEach((at, i) =>
                values.set(changed.subarray(i * size, (i + 1) * size), at * size),
            );
        }
        const [, one] = COMPONENTS[/** @type {keyof typeof COMPONENTS} */ (componentType)];
        return normalized ? values.map((value) => Math.max(value / one, -1)) : values;
    }

    /** @param {Json} place @param {number} count @param {number} size */
    #read({ bufferView, byteOffset = 0, componentType }, count, size) {
        const values = new Float32Array(count * size);
        if (bufferView === undefined) return values;
        const [Type] = COMPONENTS[/** @type {keyof typeof COMPONENTS} */ (componentType)];
        const view = this.views[bufferView];
        const length = Math.floor((view.length - byteOffset) / Type.BYTES_PER_ELEMENT);
        const stored = new Type(view.buffer, view.byteOffset + byteOffset, length);
        const stride = this.json.bufferViews[bufferView].byteStride / Type.BYTES_PER_ELEMENT || size;
        for (let i = 0; i < count; i++) for (let c = 0; c < size; c++) values[i * size + c] = stored[i * stride + c];
        return values;
    }

    /** Takes it off the root, the nodes, materials, textures and buffer views. @param {string} name */
    dropExtension(name) {
        const { json } = this;
        const holders = [json, json.nodes, json.materials, json.textures, json.bufferViews].flat();
        for (const holder of holders) delete holder?.extensions?.[name];
        for (const list of ["extensionsUsed", "extensionsRequired"])
            json[list] &&= json[list].filter((/** @type {string} */ each) => each !== name);
    }

    /** Leaves one texel in its place, so that nothing is renumbered. @param {number} index */
    dropImage(index) {
        const { bufferView } = this.json.images[index];
        if (bufferView !== undefined) this.views[bufferView] = new Uint8Array(4);
        this.json.images[index] = { uri: BLANK_IMAGE };
    }

    /** As a file, with nothing compressed. */
    toBytes() {
        let size = 0;
        const bufferViews = this.views.map(({ length }, i) => {
            const byteOffset = size;
            size += padded(length);
            return { ...this.json.bufferViews[i], buffer: 0, byteOffset, byteLength: length };
        });
        const text = new TextEncoder().encode(
            JSON.stringify({ ...this.json, bufferViews, buffers: [{ byteLength: size }] }),
        );
        const jsonEnd = JSON_AT + padded(text.length);
        const bytes = new Uint8Array(jsonEnd + CHUNK_HEADER + size);
        new Uint32Array(bytes.buffer).set([MAGIC, 2, bytes.length, jsonEnd - JSON_AT, JSON_CHUNK]);
        bytes.fill(" ".charCodeAt(0), JSON_AT, jsonEnd).set(text, JSON_AT);
        new Uint32Array(bytes.buffer, jsonEnd).set([size, BINARY_CHUNK]);
        bufferViews.forEach(({ byteOffset }, i) => bytes.set(this.views[i], jsonEnd + CHUNK_HEADER + byteOffset));
        return bytes;
    }
}

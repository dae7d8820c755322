// Packs a glTF and the files that it names into one GLB, since the server opens nothing that a scene names.
// Only the JSON is read: the rest stays on disk until it is sent.
import { findBeside, nameOf, readSource, readText } from "./sources.js";

/** @import { Source } from "./sources.js" */

const MAGIC = 0x46546c67;
const CHUNK_JSON = 0x4e4f534a;
const CHUNK_BIN = 0x004e4942;
const JSON_START = 20;
const MISSING_NAMED = 3;
const MEDIA_TYPES = {
    "image/png": /^.PNG/s,
    "image/jpeg": /^\xff\xd8\xff/,
    "image/webp": /^.{8}WEBP/s,
    "image/ktx2": /^.KTX 20/s,
    "image/avif": /^.{4}ftypavif/s,
    "image/vnd-ms.dds": /^DDS /,
};

/** @param {number} size */
const paddingAfter = (size) => -size & 3;

/** @param {any} list @returns {any[]} */
const itemsOf = (list) => (Array.isArray(list) ? list.filter(Boolean) : []);

/** Its JSON and its binary chunk. Nothing if it is damaged, which the server explains better. @param {Blob} file */
async function split(file) {
    try {
        const [magic, , , size] = new Uint32Array(await file.slice(0, JSON_START).arrayBuffer());
        if (magic !== MAGIC) return { json: JSON.parse(await readText(file)) };
        const json = JSON.parse(await file.slice(JSON_START, JSON_START + size).text());
        return { json, chunk: file.slice(JSON_START + size + 8) };
    } catch {
        return {};
    }
}

/** @param {any} json @param {BlobPart[]} parts of the binary chunk, whose size is a multiple of four */
function join(json, parts) {
    const bare = new Blob([JSON.stringify(json)]);
    const text = new Blob([bare, " ".repeat(paddingAfter(bare.size))]);
    const chunk = new Blob(parts);
    const header = Uint32Array.of(MAGIC, 2, JSON_START + text.size + 8 + chunk.size, text.size, CHUNK_JSON);
    return new Blob([header, text, Uint32Array.of(chunk.size, CHUNK_BIN), chunk]);
}

/** Not data, and not absolute. @param {any} item */
const namesAFile = ({ uri }) => typeof uri === "string" && !/^([^/\\]*:|[/\\])/.test(uri);

/** A % that starts no escape stands for itself: exporters do not all escape names. @param {string} uri */
function pathOf(uri) {
    try {
        return uri.replace(/(%[0-9a-f]{2})+/gi, decodeURIComponent);
    } catch {
        return uri;
    }
}

/** @param {Blob} image */
async function mediaTypeOf(image) {
    const start = String.fromCharCode(...new Uint8Array(await image.slice(0, 12).arrayBuffer()));
    return Object.entries(MEDIA_TYPES).find(([, signature]) => signature.test(start))?.[0];
}

/**
 * @param {any[]} items that name files @param {Source} scene @param {Source[]} sources
 * @returns {Promise<Map<string, File>>} by URI
 */
async function gather(items, scene, sources) {
    const files = new Map();
    const missing = [];
    for (const uri of new Set(items.map(({ uri }) => uri))) {
        const source = findBeside(sources, scene.path, pathOf(uri));
        if (source) files.set(uri, await readSource(source));
        else missing.push(pathOf(uri));
    }
    if (missing.length === 0) return files;
    const more = missing.length > MISSING_NAMED ? ` and ${missing.length - MISSING_NAMED} more` : "";
    const them = missing.length === 1 ? "it" : "them";
    const names = missing.slice(0, MISSING_NAMED).join(", ") + more;
    throw new Error(`${nameOf(scene.path)} needs ${names}. Drop ${them} here too, or drop the whole folder.`);
}

/** A scene that needs no other file is given as it is. @param {Source} scene @param {Source[]} sources */
export async function pack(scene, sources) {
    const file = await readSource(scene);
    const { json, chunk } = await split(file);
    const buffers = itemsOf(json?.buffers);
    const profiles = itemsOf(json?.extensions?.EXT_lights_ies?.lights).filter(namesAFile);
    const attachments = [...itemsOf(json?.images).filter(namesAFile), ...profiles];
    const files = await gather([...buffers.filter(namesAFile), ...attachments], scene, sources);
    if (files.size === 0) return file;

    /** @type {BlobPart[]} */
    const parts = [];
    /** @type {Map<Blob, number>} */
    const offsets = new Map();
    const whole = { byteLength: 0 };
    /** @param {Blob} content */
    const offsetOf = (content) => {
        if (!offsets.has(content)) {
            offsets.set(content, whole.byteLength);
            parts.push(content, new Uint8Array(paddingAfter(content.size)));
            whole.byteLength += content.size + paddingAfter(content.size);
        }
        return Number(offsets.get(content));
    };

    json.buffers = [whole];
    const places = buffers.map((buffer, number) => {
        const content = buffer.uri === undefined && number === 0 && chunk?.size ? chunk : files.get(buffer.uri);
        if (!content) return { buffer: json.buffers.push(buffer) - 1, offset: 0 };
        if (content.size < buffer.byteLength)
            throw new Error(`${buffer.uri ?? nameOf(scene.path)} is shorter than the scene says. Export both again.`);
        return { buffer: 0, offset: offsetOf(content) };
    });
    json.bufferViews = itemsOf(json.bufferViews);
    for (const view of json.bufferViews) {
        for (const range of itemsOf([view, ...Object.values(view.extensions ?? {})])) {
            // meshopt's has one too
            const place = places[range.buffer];
            if (place)
                Object.assign(range, { buffer: place.buffer, byteOffset: (range.byteOffset ?? 0) + place.offset });
        }
    }
    for (const item of attachments) {
        const content = /** @type {File} */ (files.get(item.uri));
        const type = profiles.includes(item) ? "application/x-ies-lm-63" : await mediaTypeOf(content);
        item.mimeType = type ?? item.mimeType ?? "application/octet-stream";
        item.bufferView =
            json.bufferViews.push({ buffer: 0, byteOffset: offsetOf(content), byteLength: content.size }) - 1;
        delete item.uri;
    }
    return join(json, parts);
}

// Reads probes.bin and looks up the light at a point, as `beambake sample` does. docs/probes.md gives both.
// It knows no engine.
import { inflate } from "./lightmaps-images.js";

/**
 * @typedef {{x: number, y: number, z: number}} Vector
 * @typedef {{r: number, g: number, b: number}} Tint
 */

const MAGIC = "BBPROBE1";
const HEADER_BYTES = 72;

// A probe's record, in words of four bytes.
const PROBE_WORDS = 139;
const OFFSET_AT = 4;
const WALLS_AT = 7;
const MASK_AT = 135;

const HARMONIC_FLOATS = 27;
const MASK_CHANNELS = 4;
const LUX_PER_NIT = [0.886227, 1.023328, 1.023328, 1.023328, 0.858086, 0.858086, 0.247708, 0.858086, 0.429043];

const WALL_MAP_SIDE = 8;
const WALL_REACH = 3;
const WALL_TOLERANCE = 0.04;

/** What `lookUp` writes: nine harmonics as RGB, in nits, and from `SAMPLE_MASK_AT` the shadowmask. */
export const SAMPLE_FLOATS = 32;
export const SAMPLE_MASK_AT = 28;

export class Probes {
    #count;
    #ints;
    #floats;
    #bytes;
    #low;
    #high;

    /** @param {Uint8Array<ArrayBuffer>} bytes @param {string} url */
    static async parse(bytes, url) {
        const file = new Blob([bytes]);
        if (file.size < HEADER_BYTES || (await file.slice(0, MAGIC.length).text()) !== MAGIC)
            throw new Error(`${url} is no file of probes`);
        const header = await file.slice(0, HEADER_BYTES).arrayBuffer();
        const body = await inflate(file.slice(HEADER_BYTES)).catch(() => null);
        const [count, groups] = new Uint32Array(header, MAGIC.length, 2);
        if (body?.byteLength !== 4 * count * (PROBE_WORDS + groups * HARMONIC_FLOATS))
            throw new Error(`${url} is damaged`);
        return new Probes(count, new Float64Array(header, MAGIC.length + 8), body);
    }

    /** @param {number} count @param {Float64Array} grid @param {ArrayBuffer} body */
    constructor(count, grid, body) {
        this.#low = grid.subarray(0, 3);
        this.#high = grid.subarray(3, 6);
        /** Of the smallest cells. */
        this.side = grid[6];
        this.#count = count;
        this.#ints = new Int32Array(body);
        this.#floats = new Float32Array(body);
        this.#bytes = new Int8Array(body);
    }

    /**
     * In lux, as red, green and blue. Both vectors are in the space of scene.glb, and the normal is a unit one.
     * @param {Vector} point @param {Vector} normal @param {Tint[]} tints One for each group.
     */
    irradiance(point, { x, y, z }, tints) {
        const sample = new Float64Array(SAMPLE_FLOATS);
        this.lookUp(point, tints, sample);
        const shapes = [1, y, z, x, x * y, y * z, 3 * z * z - 1, x * z, x * x - y * y];
        const luxOf = (/** @type {number} */ c) =>
            shapes.reduce((sum, shape, k) => sum + LUX_PER_NIT[k] * shape * sample[3 * k + c], 0);
        return [0, 1, 2].map((c) => Math.max(luxOf(c), 0));
    }

    /** @param {Vector} point @param {Tint[]} tints One for each group. @param {Float32Array | Float64Array} out */
    lookUp(point, tints, out) {
        const x = this.#fromLow(point.x, 0);
        const y = this.#fromLow(point.y, 1);
        const z = this.#fromLow(point.z, 2);
        const topLevel = this.#count > 0 ? this.#ints[(this.#count - 1) * PROBE_WORDS] : -1;
        let total = 0;
        out.fill(0);
        for (let level = 0, side = this.side; level <= topLevel; level++, side *= 2) {
            // In sides, from the centre of the level's first cell.
            const u = x / side - 0.5;
            const v = y / side - 0.5;
            const w = z / side - 0.5;
            for (let k = 0; k < 4; k++) {
                const cellX = Math.floor(u) + (k & 1);
                const cellY = Math.floor(v) + (k >> 1);
                const cellZ = Math.floor(w);
                let i = this.#firstFrom(level, cellX, cellY, cellZ);
                for (; i < this.#count && this.#compare(i, level, cellX, cellY, cellZ + 2) < 0; i++) {
                    const weight = this.#weight(i, u, v, w) / 4 ** level;
                    this.#add(i, weight, tints, out);
                    total += weight;
                }
            }
        }
        if (total > 0) for (let i = 0; i < SAMPLE_FLOATS; i++) out[i] /= total;
    }

    /**
     * For each probe, three floats of its position and 27 of its harmonics, in nits. `spacing` is the least.
     * @param {Tint[]} tints One for each group.
     */
    list(tints) {
        const positions = new Float32Array(3 * this.#count);
        const harmonics = new Float32Array(HARMONIC_FLOATS * this.#count);
        const sample = new Float32Array(SAMPLE_FLOATS);
        for (let probe = 0, at = 0; probe < this.#count; probe++, at += PROBE_WORDS) {
            for (let axis = 0; axis < 3; axis++) {
                const sides = this.#ints[at + 1 + axis] + 0.5 + this.#floats[at + OFFSET_AT + axis];
                positions[3 * probe + axis] = this.#low[axis] + sides * this.side * 2 ** this.#ints[at];
            }
            this.#add(probe, 1, tints, sample.fill(0));
            harmonics.set(sample.subarray(0, HARMONIC_FLOATS), HARMONIC_FLOATS * probe);
        }
        return { positions, harmonics, spacing: this.side };
    }

    /** Of the nearest point within the bounds. @param {number} value @param {number} axis */
    #fromLow(value, axis) {
        return Math.max(Math.min(value, this.#high[axis]) - this.#low[axis], 0);
    }

    /**
     * Negative if the probe's cell comes before that one.
     * @param {number} probe @param {number} level @param {number} x @param {number} y @param {number} z
     */
    #compare(probe, level, x, y, z) {
        const ints = this.#ints;
        const at = probe * PROBE_WORDS;
        return ints[at] - level || ints[at + 1] - x || ints[at + 2] - y || ints[at + 3] - z;
    }

    /** @param {number} level @param {number} x @param {number} y @param {number} z */
    #firstFrom(level, x, y, z) {
        let low = 0;
        for (let high = this.#count; low < high;) {
            const middle = (low + high) >> 1;
            if (this.#compare(middle, level, x, y, z) < 0) low = middle + 1;
            else high = middle;
        }
        return low;
    }

    /** @param {number} probe @param {number} u @param {number} v @param {number} w */
    #weight(probe, u, v, w) {
        const at = probe * PROBE_WORDS;
        const x = u - this.#ints[at + 1];
        const y = v - this.#ints[at + 2];
        const z = w - this.#ints[at + 3];
        const floats = this.#floats;
        const from = at + OFFSET_AT;
        const seen = this.#sight(at + WALLS_AT, x - floats[from], y - floats[from + 1], z - floats[from + 2]);
        return (1 - Math.abs(x)) * (1 - Math.abs(y)) * (1 - Math.abs(z)) * seen;
    }

    /**
     * How surely a probe sees a point, by the four nearest texels of its octahedral map of walls.
     * @param {number} map @param {number} x @param {number} y @param {number} z
     */
    #sight(map, x, y, z) {
        const length = Math.abs(x) + Math.abs(y) + Math.abs(z) + 1e-30;
        const column = texelOf(x / length, z / length, y < 0);
        const row = texelOf(z / length, x / length, y < 0);
        let depth = 0;
        for (let k = 0; k < 4; k++) {
            const i = Math.floor(column) + (k & 1);
            const j = Math.floor(row) + (k >> 1);
            const plane = map + 2 * texelNumber(i, j);
            const height = Math.min(this.#heightOver(plane, x, y, z), this.#heightOver(plane + 1, x, y, z));
            const behind = Math.max(-height, 0) / WALL_TOLERANCE;
            depth += (1 - Math.abs(column - i)) * (1 - Math.abs(row - j)) * behind;
        }
        return 1 / (1 + depth) ** 8;
    }

    /** @param {number} plane @param {number} x @param {number} y @param {number} z */
    #heightOver(plane, x, y, z) {
        const bytes = this.#bytes;
        const at = 4 * plane;
        const distance = (bytes[at + 3] & 255) * (WALL_REACH / 255);
        return (x * bytes[at] + y * bytes[at + 1] + z * bytes[at + 2]) / 127 + distance;
    }

    /** @param {number} probe @param {number} weight @param {Tint[]} tints @param {Float32Array | Float64Array} out */
    #add(probe, weight, tints, out) {
        const floats = this.#floats;
        for (let group = 0; group < tints.length; group++) {
            const { r, g, b } = tints[group];
            const at = this.#count * PROBE_WORDS + (group * this.#count + probe) * HARMONIC_FLOATS;
            for (let k = 0; k < HARMONIC_FLOATS; k += 3) {
                out[k] += weight * r * floats[at + k];
                out[k + 1] += weight * g * floats[at + k + 1];
                out[k + 2] += weight * b * floats[at + k + 2];
            }
        }
        for (let c = 0; c < MASK_CHANNELS; c++)
            out[SAMPLE_MASK_AT + c] += weight * floats[probe * PROBE_WORDS + MASK_AT + c];
    }
}

/**
 * One coordinate in a map, from the centre of its first texel. The lower half is folded out to the corners.
 * @param {number} along @param {number} across @param {boolean} isLower
 */
function texelOf(along, across, isLower) {
    const folded = isLower ? (along < 0 ? -1 : 1) * (1 - Math.abs(across)) : along;
    return (folded + 1) * (WALL_MAP_SIDE / 2) - 0.5;
}

/** Past a side the map goes on from that same side, reversed. @param {number} x @param {number} y */
function texelNumber(x, y) {
    const last = WALL_MAP_SIDE - 1;
    if (x < 0 || x > last) return texelNumber(x < 0 ? 0 : last, last - y);
    if (y < 0 || y > last) return texelNumber(last - x, y < 0 ? 0 : last);
    return y * WALL_MAP_SIDE + x;
}

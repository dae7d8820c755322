// A bounding volume hierarchy: finds the few of many boxes that a ray passes through.

/**
 * @import { Ray } from "three"
 * @typedef {{box: number[], start: number, end: number, halves?: [Branch, Branch]}} Branch
 */

const LEAF_BOXES = 12;

export class BoxTree {
    #boxes;
    #order;
    #root;

    /** @param {Float32Array} boxes Six numbers for each: its low corner, and its high one. */
    constructor(boxes) {
        this.#boxes = boxes;
        this.#order = Uint32Array.from({ length: boxes.length / 6 }, (_, i) => i);
        this.#root = this.#branch(0, this.#order.length);
    }

    /**
     * @param {Ray} ray @param {number} far
     * @param {(box: number) => number} meet Is given each box that may matter, and says how far the ray now goes.
     */
    cast(ray, far, meet) {
        const [origin, way] = [ray.origin.toArray(), ray.direction.toArray()];
        const waiting = [this.#root];
        for (let branch; (branch = waiting.pop());) {
            if (entry(branch.box, origin, way) >= far) continue;
            const halves = branch.halves ?? this.#divide(branch);
            if (halves) {
                const isFirstNearer = entry(halves[0].box, origin, way) < entry(halves[1].box, origin, way);
                waiting.push(halves[isFirstNearer ? 1 : 0], halves[isFirstNearer ? 0 : 1]);
            } else {
                for (let i = branch.start; i < branch.end; i++) far = meet(this.#order[i]);
            }
        }
    }

    /** @param {number} start @param {number} end @returns {Branch} */
    #branch(start, end) {
        const box = [Infinity, Infinity, Infinity, -Infinity, -Infinity, -Infinity];
        for (let i = start; i < end; i++) {
            for (let axis = 0, at = 6 * this.#order[i]; axis < 3; axis++, at++) {
                box[axis] = Math.min(box[axis], this.#boxes[at]);
                box[axis + 3] = Math.max(box[axis + 3], this.#boxes[at + 3]);
            }
        }
        return { box, start, end };
    }

    /** Only when a ray first gets there: across its longest side, at the mean of its boxes. @param {Branch} branch */
    #divide(branch) {
        const { box, start, end } = branch;
        if (end - start <= LEAF_BOXES) return undefined;
        const [boxes, order] = [this.#boxes, this.#order];
        const sides = [0, 1, 2].map((axis) => box[axis + 3] - box[axis]);
        const axis = Math.max(sides.indexOf(Math.max(...sides)), 0);
        const placeOf = (/** @type {number} */ i) => boxes[6 * order[i] + axis] + boxes[6 * order[i] + axis + 3];
        let mean = 0;
        for (let i = start; i < end; i++) mean += placeOf(i) / (end - start);
        let middle = start;
        for (let i = start; i < end; i++) {
            if (placeOf(i) >= mean) continue;
            const moved = order[i];
            order[i] = order[middle];
            order[middle++] = moved;
        }
        if (middle === start || middle === end) middle = (start + end) >> 1;
        return (branch.halves = [this.#branch(start, middle), this.#branch(middle, end)]);
    }
}

/**
 * How far along a ray enters a box, or Infinity.
 * @param {number[]} box @param {number[]} origin @param {number[]} way
 */
function entry(box, origin, way) {
    let near = 0;
    let far = Infinity;
    for (let axis = 0; axis < 3; axis++) {
        const side = 1 / way[axis] < 0 ? 3 : 0;
        const from = (box[axis + side] - origin[axis]) / way[axis];
        const to = (box[axis + 3 - side] - origin[axis]) / way[axis];
        if (from > near) near = from; // not for a NaN, which a ray in the plane of a side gives
        if (to < far) far = to;
    }
    return near <= far ? near : Infinity;
}

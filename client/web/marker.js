// Marks the place of a warning: a pin with its words, and a box around each of its objects.
import { Box3, Box3Helper, Mesh, Vector3 } from "three";
import { bodiesOf, drawnMeshes } from "./sight.js";
import { MARK_COLOR, Sketch } from "./sketch.js";
import { closeUp, cornersOf, shotOf } from "./viewpoint.js";
import { inPageWords } from "./words.js";

/**
 * @import { Camera, Material, Object3D } from "three"
 * @import { Sight } from "./sight.js"
 * @import { Stage } from "./stage.js"
 * @import { Viewpoints } from "./viewpoint.js"
 * @typedef {{message?: string, node?: number, nodes?: number[], position?: number[]}} Place As a warning gives it.
 */

const LARGE = 0.4; // of the scene's size: such an object is not shown whole, and a tint on it would cover the view
const MOST_PINS = 100;

export class Marker extends Sketch {
    #stage;
    /** @type {{point: Vector3, pin: HTMLElement}[]} */
    #pins = [];

    /** @param {Stage} stage */
    constructor(stage) {
        super();
        this.#stage = stage;
    }

    /**
     * Gives the shot that shows the place.
     * @param {Place} place @param {Object3D[]} nodes By number. @param {Sight} sight @param {Viewpoints} viewpoints
     */
    mark({ message = "", node, nodes: many = [], position }, nodes, sight, viewpoints) {
        this.erase();
        const span = viewpoints.bounds.getSize(new Vector3()).length();
        const objects = (node === undefined ? many : [node])
            .flatMap((number) => nodes[number] ?? [])
            .filter((object) => !("isDirectionalLight" in object)); // a sun is nowhere
        const boxes = objects.map((object) => this.#surround(object, LARGE * span));
        const points = position ? [new Vector3().fromArray(position)] : boxes.map((it) => it.getCenter(new Vector3()));

        const { pins, remark, remarkText } = this.#stage;
        this.#pins = points.slice(0, MOST_PINS).map((point) => ({ point, pin: document.createElement("i") }));
        pins.replaceChildren(...this.#pins.map(({ pin }) => pin));
        remarkText.textContent = inPageWords(message);
        remark.hidden = false;

        if (points.length === 0 || (boxes.length === 0 && node === undefined)) return viewpoints.outside;
        if (boxes.length > 1) return shotOf(boxes.flatMap(cornersOf));
        const size = boxes.at(0)?.getSize(new Vector3()).length() ?? 0; // a light that an edit added has no object
        return closeUp(sight, points[0], size < LARGE * span ? size / 2 : 0, viewpoints.metre);
    }

    /** Call it after each frame. @param {Camera} camera */
    follow(camera) {
        for (const { point, pin } of this.#pins) {
            const { x, y, z } = point.clone().project(camera);
            pin.hidden = Math.abs(z) > 1;
            pin.style.left = `${50 * (1 + x)}%`;
            pin.style.top = `${50 * (1 - y)}%`;
        }
    }

    erase() {
        super.erase();
        this.#pins = [];
        this.#stage.pins.replaceChildren();
        this.#stage.remark.hidden = true;
    }

    /** Gives its box, which for a light is a point. @param {Object3D} object @param {number} large */
    #surround(object, large) {
        const meshes = drawnMeshes(object);
        const box = boxAround(meshes);
        if (box.isEmpty()) return box.expandByPoint(object.getWorldPosition(new Vector3()));
        const lines = new Box3Helper(box, MARK_COLOR);
        Object.assign(/** @type {Material} */ (lines.material), { depthTest: false, transparent: true });
        this.add(this.own(lines));
        const tint = box.getSize(new Vector3()).length() < large && this.tint(0.2);
        if (tint) for (const mesh of meshes) this.addOn(new Mesh(mesh.geometry, tint), mesh);
        return box;
    }
}

/** @param {Mesh[]} meshes */
export const boxAround = (meshes) => meshes.flatMap(bodiesOf).reduce((all, { box }) => all.union(box), new Box3());

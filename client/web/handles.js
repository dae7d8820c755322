// A handle over each lamp, by which it is dragged across the view, or nudged with the arrow keys.
import { DirectionalLight, Vector3 } from "three";
import { element } from "./dom.js";

/**
 * @import { Camera, Object3D } from "three"
 * @import { Bake } from "./lightmaps.js"
 * @typedef {(node: number, translation: number[], settled: boolean) => void} Moved
 * @typedef {{node: number, object: Object3D, button: HTMLButtonElement, place?: Vector3}} Handle
 */

const MOST_SHOWN = 24; // the nearest: a level's hundreds would hide it
const PIXELS_PER_KEY = 12;

/** @type {Record<string, [number, number]>} */
const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Handles {
    /** @type {Handle[]} */
    #handles = [];
    #layer;
    #camera;
    #moved;

    /**
     * @param {HTMLElement} layer Lies over the view. @param {Bake} bake @param {Camera} camera
     * @param {Moved} moved
     */
    constructor(layer, { lightNodes }, camera, moved) {
        this.#layer = layer;
        this.#camera = camera;
        this.#moved = moved;
        for (const [node, [object, ...parts]] of lightNodes) {
            if (!object || [object, ...parts].some((part) => part instanceof DirectionalLight)) continue;
            const title = `Move ${object.userData.name ?? `light ${node}`}`;
            const handle = { node, object, button: element("button", { title, ariaLabel: title }) };
            this.#listen(handle);
            this.#handles.push(handle);
        }
        layer.replaceChildren(...this.#handles.map(({ button }) => button));
    }

    /** Takes the lamps of a rebake, and puts them where the user has. A drag goes on. @param {Bake} bake */
    transfer({ lightNodes }) {
        for (const handle of this.#handles) {
            handle.object = lightNodes.get(handle.node)?.[0] ?? handle.object;
            if (handle.place) handle.object.position.copy(handle.place);
        }
    }

    /** Call it after each frame is drawn. */
    follow() {
        const places = this.#handles.map(({ object, button }) => ({ button, at: this.#onScreen(object) }));
        const inView = places.filter(({ at }) => Math.max(...at.toArray().map(Math.abs)) < 1);
        const shown = new Set(inView.sort((a, b) => a.at.z - b.at.z).slice(0, MOST_SHOWN));
        for (const place of places) {
            const { button, at } = place;
            button.hidden = !shown.has(place) && !button.matches(":active");
            button.style.left = `${50 * (1 + at.x)}%`;
            button.style.top = `${50 * (1 - at.y)}%`;
        }
    }

    /** From -1 to 1 each way. @param {Object3D} object */
    #onScreen(object) {
        return object.getWorldPosition(new Vector3()).project(this.#camera);
    }

    /** It keeps its depth in the view. @param {Handle} handle @param {number} right @param {number} down */
    #shift(handle, right, down) {
        const { object } = handle;
        const { clientWidth, clientHeight } = this.#layer;
        const step = new Vector3((2 * right) / clientWidth, (-2 * down) / clientHeight, 0);
        const place = this.#onScreen(object).add(step).unproject(this.#camera);
        handle.place = object.parent?.worldToLocal(place) ?? place;
        object.position.copy(handle.place);
    }

    /** @param {Handle} handle */
    #listen(handle) {
        const { node, button } = handle;
        let last = { clientX: 0, clientY: 0 };
        let unsettled = false;
        /** @param {number} right @param {number} down */
        const move = (right, down) => {
            this.#shift(handle, right, down);
            unsettled = true;
            this.#moved(node, handle.object.position.toArray(), false);
        };
        const settle = () => {
            if (unsettled) this.#moved(node, handle.object.position.toArray(), true);
            unsettled = false;
        };
        button.addEventListener("pointerdown", (event) => {
            last = event;
            button.setPointerCapture(event.pointerId);
        });
        button.addEventListener("pointermove", (event) => {
            if (!button.hasPointerCapture(event.pointerId)) return;
            move(event.clientX - last.clientX, event.clientY - last.clientY);
            last = event;
        });
        button.addEventListener("keydown", (event) => {
            if (!(event.key in NUDGES)) return;
            event.preventDefault();
            move(PIXELS_PER_KEY * NUDGES[event.key][0], PIXELS_PER_KEY * NUDGES[event.key][1]);
        });
        for (const type of ["lostpointercapture", "keyup", "blur"]) button.addEventListener(type, settle);
    }
}

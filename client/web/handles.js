// A handle over each lamp, by which it is selected, dragged across the view, or nudged with the keys.
import { Color, Vector3 } from "three";
import { element } from "./dom.js";
import { placeOf } from "./lamps.js";

/**
 * @import { Camera } from "three"
 * @import { Lamp } from "./lamps.js"
 * @typedef {{button: HTMLButtonElement, place: Vector3}} Handle
 */

/**
 * @typedef {object} Actions
 * @property {(id: Lamp["id"]) => void} select
 * @property {(place: Vector3) => void} move Takes the selected lamp to a place in the world, and holds it.
 * @property {() => void} release
 */

const MOST_SHOWN = 24; // the nearest: a level's hundreds would hide it
const PIXELS_PER_KEY = 12;
const PIXELS_OF_A_TAP = 4; // a finger that only selects still moves a little
const DEPTH_PER_KEY = 1.04;

/** Right, down and away. @type {Record<string, [number, number, number]>} */
const NUDGES = {
    ArrowLeft: [-1, 0, 0],
    ArrowRight: [1, 0, 0],
    ArrowUp: [0, -1, 0],
    ArrowDown: [0, 1, 0],
    PageUp: [0, 0, 1],
    PageDown: [0, 0, -1],
};

/** @param {Vector3} onScreen */
const isInView = ({ x, y, z }) => Math.max(Math.abs(x), Math.abs(y), Math.abs(z)) < 1;

export class Handles {
    /** Put it over the view. @readonly */
    element = element("div", { id: "handles" });
    /** @type {Map<Lamp["id"], Handle>} */
    #handles = new Map();
    /** @type {Handle | undefined} */
    #selected;
    #camera;
    #actions;

    /** @param {Camera} camera @param {Actions} actions */
    constructor(camera, actions) {
        this.#camera = camera;
        this.#actions = actions;
    }

    /** A sun has no place, and so no handle. A drag goes on. @param {Lamp[]} lamps @param {Lamp} [selected] */
    show(lamps, selected) {
        const before = this.#handles;
        this.#handles = new Map();
        for (const lamp of lamps.filter(({ type }) => type !== "directional")) {
            const handle = before.get(lamp.id) ?? this.#create(lamp);
            handle.place = placeOf(lamp, lamps);
            handle.button.ariaPressed = String(lamp === selected);
            handle.button.style.color = new Color().fromArray(lamp.color).getStyle();
            this.#handles.set(lamp.id, handle);
        }
        for (const [id, { button }] of before) if (!this.#handles.has(id)) button.remove();
        this.#selected = selected && this.#handles.get(selected.id);
        this.follow();
    }

    /** Call it after each frame is drawn. */
    follow() {
        if (this.element.hidden) return;
        const all = [...this.#handles.values()].map((handle) => ({ handle, at: this.#project(handle.place) }));
        const inView = all.filter(({ at }) => isInView(at)).sort((a, b) => a.at.z - b.at.z);
        const shown = new Set(inView.filter(({ handle }, i) => i < MOST_SHOWN || handle === this.#selected));
        for (const each of all) {
            const { button } = each.handle;
            button.hidden = !shown.has(each) && !button.classList.contains("held");
            button.style.left = `${50 * (1 + each.at.x)}%`;
            button.style.top = `${50 * (1 - each.at.y)}%`;
        }
    }

    /** The place of the selected lamp, if the view does not have it. */
    get unseenPlace() {
        const place = this.#selected?.place;
        return place && !isInView(this.#project(place)) ? place : undefined;
    }

    /** Gives the keys to the selected lamp. */
    focus() {
        this.#selected?.button.focus({ preventScroll: true });
    }

    /** From -1 to 1 each way. @param {Vector3} place */
    #project(place) {
        return place.clone().project(this.#camera);
    }

    /** At the same depth in the view. @param {Vector3} place @param {number} right @param {number} down In pixels. */
    #shifted(place, right, down) {
        const { clientWidth, clientHeight } = this.element;
        const step = new Vector3((2 * right) / clientWidth, (-2 * down) / clientHeight, 0);
        return this.#project(place).add(step).unproject(this.#camera);
    }

    /** @param {Lamp} lamp @returns {Handle} */
    #create({ id, name }) {
        const button = element("button", { type: "button", title: name, ariaLabel: name });
        const handle = { button, place: new Vector3() };
        const { select, move, release } = this.#actions;
        /** @type {{x: number, y: number, place: Vector3} | undefined} */
        let grip;
        /** @param {Vector3} place */
        const hold = (place) => {
            button.classList.add("held");
            move(place);
        };
        const letGo = () => {
            grip = undefined;
            if (!button.classList.contains("held")) return;
            button.classList.remove("held");
            release();
        };

        button.addEventListener("focus", () => select(id));
        button.addEventListener("pointerdown", ({ button: which, pointerId, clientX, clientY }) => {
            if (which !== 0) return;
            button.focus({ preventScroll: true }); // first, so that a field which is being typed in keeps its lamp
            select(id);
            grip = { x: clientX, y: clientY, place: handle.place };
            button.setPointerCapture(pointerId);
        });
        button.addEventListener("pointermove", ({ clientX, clientY }) => {
            if (!grip) return;
            const [right, down] = [clientX - grip.x, clientY - grip.y];
            if (button.classList.contains("held") || Math.hypot(right, down) > PIXELS_OF_A_TAP)
                hold(this.#shifted(grip.place, right, down));
        });
        button.addEventListener("keydown", (event) => {
            if (!(event.key in NUDGES) || event.altKey || event.metaKey || handle !== this.#selected) return;
            event.preventDefault();
            const [right, down, away] = NUDGES[event.key];
            const shifted = this.#shifted(handle.place, PIXELS_PER_KEY * right, PIXELS_PER_KEY * down);
            hold(this.#camera.position.clone().lerp(shifted, DEPTH_PER_KEY ** away));
        });
        button.addEventListener("keyup", ({ key }) => key in NUDGES && letGo());
        for (const type of ["lostpointercapture", "blur"]) button.addEventListener(type, letGo);
        this.element.append(button);
        return handle;
    }
}

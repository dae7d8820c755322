// Moves a camera: a drag turns it, and keys or the wheel carry it. Walls do not stop it.
import { Euler, MathUtils, Vector3 } from "three";

/** @import { Camera } from "three" */

/** By the key's place, so that any layout works. @type {Record<string, [number, number, number]>} */
const STEPS = {
    KeyW: [0, 0, -1],
    KeyS: [0, 0, 1],
    KeyA: [-1, 0, 0],
    KeyD: [1, 0, 0],
    KeyQ: [0, -1, 0],
    KeyE: [0, 1, 0],
    ArrowUp: [0, 0, -1],
    ArrowDown: [0, 0, 1],
    ArrowLeft: [-1, 0, 0],
    ArrowRight: [1, 0, 0],
};
const RADIANS_PER_PIXEL = 0.004;
const SECONDS_PER_NOTCH = 0.15;
const LONGEST_STEP_SECONDS = 0.1; // a slow frame must not throw the camera across the room
const RUNNING = 4;

export class Walk {
    /** @type {Set<string>} */
    #held = new Set();
    #running = false;
    #since = 0;
    #camera;
    #speed;

    /**
     * @param {Camera} camera @param {HTMLElement} view @param {number} span The scene's size in metres.
     * @param {() => void} moved @param {AbortSignal} signal Ends it.
     */
    constructor(camera, view, span, moved, signal) {
        this.#camera = camera;
        this.#speed = MathUtils.clamp(span / 8, 0.1, 6);

        /** @param {KeyboardEvent} event */
        const onKey = (event) => {
            this.#running = event.shiftKey;
            if (event.type === "keyup") this.#held.delete(event.code);
            if (event.type === "keyup" || !(event.code in STEPS) || event.ctrlKey || event.metaKey) return;
            event.preventDefault();
            if (this.#held.size === 0) this.#since = event.timeStamp;
            this.#held.add(event.code);
            moved();
        };
        /** @param {PointerEvent} event */
        const onMove = (event) => {
            if (!view.hasPointerCapture(event.pointerId)) return;
            this.#turn(event.movementX, event.movementY);
            moved();
        };
        /** @param {WheelEvent} event */
        const onWheel = (event) => {
            event.preventDefault();
            camera.translateZ(MathUtils.clamp(event.deltaY / 100, -1, 1) * SECONDS_PER_NOTCH * this.#speed);
            moved();
        };
        view.addEventListener("keydown", onKey, { signal });
        view.addEventListener("keyup", onKey, { signal });
        view.addEventListener("blur", () => this.#held.clear(), { signal });
        view.addEventListener("pointerdown", (event) => view.setPointerCapture(event.pointerId), { signal });
        view.addEventListener("pointermove", onMove, { signal });
        view.addEventListener("wheel", onWheel, { signal, passive: false });
    }

    /** Follows the keys up to a frame's time. Returns whether any is held. @param {number} now */
    advance(now) {
        const seconds = MathUtils.clamp((now - this.#since) / 1000, 0, LONGEST_STEP_SECONDS);
        this.#since = now;
        const step = new Vector3();
        for (const key of this.#held) step.add(new Vector3(...STEPS[key]));
        step.setLength(seconds * this.#speed * (this.#running ? RUNNING : 1));
        this.#camera.position.add(step.applyEuler(new Euler(0, this.#angles().y, 0)));
        return this.#held.size > 0;
    }

    #angles() {
        return new Euler().setFromQuaternion(this.#camera.quaternion, "YXZ");
    }

    /** @param {number} right @param {number} down */
    #turn(right, down) {
        const { x, y } = this.#angles();
        const pitch = MathUtils.clamp(x - down * RADIANS_PER_PIXEL, -1.55, 1.55); // short of the poles
        this.#camera.quaternion.setFromEuler(new Euler(pitch, y - right * RADIANS_PER_PIXEL, 0, "YXZ"));
    }
}

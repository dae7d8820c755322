// The keys that move the viewer. They work wherever the focus is, unless what has it needs them.
import { Vector3 } from "three";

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
const RUNNING = 4;
const SHORTEST_PRESS_SECONDS = 0.05; // a tap between two frames still moves
const LONGEST_STEP_SECONDS = 0.1; // a slow frame must not throw the camera across the room

const TAKES_ARROWS = "[type=radio], [type=range]";
const TAKES_ALL =
    `dialog *, textarea, select, [contenteditable], ` +
    `input:not(${TAKES_ARROWS}, [type=checkbox], [type=file], [type=color], [type=button])`;

export class Keys {
    /** @type {Set<string>} */
    #held = new Set();
    /** Since the last step. @type {Set<string>} */
    #pressed = new Set();
    #isRunning = false;

    /**
     * @param {HTMLElement} view They are heard while it shows. @param {() => void} wake Asks for a step.
     * @param {Record<string, () => void>} commands By `event.key`. @param {AbortSignal} signal Ends it.
     */
    constructor(view, wake, commands, signal) {
        /** @param {KeyboardEvent} event */
        const press = (event) => {
            this.#isRunning = event.shiftKey;
            if (!isFree(event) || !view.offsetParent || getComputedStyle(view).visibility !== "visible") return;
            if (!(event.code in STEPS)) return commands[event.key]?.();
            event.preventDefault();
            this.#held.add(event.code);
            this.#pressed.add(event.code);
            wake();
        };
        /** @param {KeyboardEvent} event */
        const release = (event) => {
            this.#isRunning = event.shiftKey;
            this.#held.delete(event.code);
            if (event.key === "Meta") this.#held.clear(); // macOS tells of no key that is let go under it
        };
        addEventListener("keydown", press, { signal });
        addEventListener("keyup", release, { signal });
        addEventListener("blur", () => this.#held.clear(), { signal });
    }

    /**
     * The way to go, with -z ahead, as long as the seconds to go for. Nothing if no key is down.
     * @param {number} seconds
     */
    step(seconds) {
        const keys = new Set([...this.#held, ...this.#pressed]);
        const least = this.#pressed.size > 0 && this.#held.size === 0 ? SHORTEST_PRESS_SECONDS : 0;
        this.#pressed.clear();
        if (keys.size === 0) return undefined;
        const step = new Vector3();
        for (const key of keys) step.add(new Vector3(...STEPS[key]));
        const length = Math.max(Math.min(seconds, LONGEST_STEP_SECONDS), least);
        return step.setLength(length * (this.#isRunning ? RUNNING : 1));
    }
}

/** @param {KeyboardEvent} event */
function isFree({ defaultPrevented, ctrlKey, metaKey, altKey, code, target }) {
    if (defaultPrevented || ctrlKey || metaKey || altKey) return false;
    if (!(target instanceof Element)) return true;
    return !target.matches(TAKES_ALL) && !(code.startsWith("Arrow") && target.matches(TAKES_ARROWS));
}

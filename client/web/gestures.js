// Reads a mouse, a pen, fingers and a wheel as the same few gestures.

/**
 * @typedef {{clientX: number, clientY: number}} Pointer
 * @typedef {object} Steered
 * @property {(right: number, down: number) => void} drag In pixels: one finger, or the main button.
 * @property {(right: number, down: number) => void} slide Two fingers, another button, or with Shift.
 * @property {(factor: number, at: Pointer) => void} zoom Over 1 is closer.
 * @property {(at: Pointer) => void} approach A double click or tap.
 */

const ZOOM_PER_NOTCH = 1.2;
const PIXELS_PER_NOTCH = 100;
const TREMBLE = 4; // pixels that a tap may move

/**
 * @param {HTMLElement} element @param {() => Steered} steered @param {(at: Pointer) => void} tapped
 * @param {AbortSignal} signal Ends it.
 */
export function followGestures(element, steered, tapped, signal) {
    /** Those that are down. @type {Map<number, Pointer>} */
    const pointers = new Map();
    let travel = 0;

    /** @param {PointerEvent} event */
    function move(event) {
        const last = pointers.get(event.pointerId);
        if (!last) return;
        const other = [...pointers.values()].find((pointer) => pointer !== last);
        const [right, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
        pointers.set(event.pointerId, event);
        travel += Math.hypot(right, down);
        if (travel < TREMBLE) return;
        if (other) {
            const apart = (/** @type {Pointer} */ it) =>
                Math.max(Math.hypot(it.clientX - other.clientX, it.clientY - other.clientY), 1);
            const middle = {
                clientX: (event.clientX + other.clientX) / 2,
                clientY: (event.clientY + other.clientY) / 2,
            };
            steered().slide(right / 2, down / 2);
            steered().zoom(apart(event) / apart(last), middle);
        } else if (event.shiftKey || event.buttons > 1) {
            steered().slide(right, down);
        } else {
            steered().drag(right, down);
        }
    }

    /** @param {PointerEvent} event */
    function press(event) {
        if (pointers.size === 0) travel = 0;
        pointers.set(event.pointerId, event);
        element.setPointerCapture(event.pointerId);
    }

    /** A touchpad's pinch comes as small steps of the wheel, with Ctrl. @param {WheelEvent} event */
    function roll(event) {
        event.preventDefault();
        const notches = event.deltaMode ? event.deltaY : (event.deltaY * (event.ctrlKey ? 5 : 1)) / PIXELS_PER_NOTCH;
        steered().zoom(ZOOM_PER_NOTCH ** -Math.max(Math.min(notches, 1), -1), event);
    }

    element.addEventListener("pointerdown", press, { signal });
    element.addEventListener("pointermove", move, { signal });
    for (const type of /** @type {const} */ (["pointerup", "pointercancel"]))
        element.addEventListener(type, ({ pointerId }) => pointers.delete(pointerId), { signal });
    element.addEventListener("wheel", roll, { signal, passive: false });
    element.addEventListener("click", (event) => travel < TREMBLE && tapped(event), { signal });
    element.addEventListener("dblclick", (event) => steered().approach(event), { signal });
    element.addEventListener("contextmenu", (event) => event.preventDefault(), { signal });
}

/** From -1 to 1 each way, with y up. @param {Pointer} pointer @param {Element} element @returns {[number, number]} */
export function placeIn({ clientX, clientY }, element) {
    const { left, top, width, height } = element.getBoundingClientRect();
    return [(2 * (clientX - left)) / width - 1, 1 - (2 * (clientY - top)) / height];
}

// Connects the viewer's buttons, keys and gestures to what they do.
import { followGestures } from "./gestures.js";
import { Keys } from "./keys.js";

/**
 * @import { Pointer, Steered } from "./gestures.js"
 * @import { Stage } from "./stage.js"
 */

/**
 * @typedef {object} Commands
 * @property {() => Steered} steered What gestures move now.
 * @property {() => void} goInside
 * @property {() => void} frameAll
 * @property {() => void} unmark
 * @property {() => void} apply A control has changed.
 * @property {() => void} redraw
 * @property {(at: Pointer) => void} tap
 * @property {(at?: Pointer) => void} point With nothing, the pointer has left or is dragging.
 */

const ZOOM_PER_PRESS = 1.5;

/**
 * Gives the keys, which each frame is to ask.
 * @param {Stage} stage @param {Commands} commands @param {AbortSignal} signal
 */
export function listen(stage, { steered, goInside, frameAll, unmark, apply, redraw, tap, point }, signal) {
    const { canvas, controls } = stage;
    const zoom = (/** @type {number} */ factor) => {
        const { x, y, width, height } = canvas.getBoundingClientRect();
        steered().zoom(factor, { clientX: x + width / 2, clientY: y + height / 2 });
    };
    const [zoomIn, zoomOut] = [() => zoom(ZOOM_PER_PRESS), () => zoom(1 / ZOOM_PER_PRESS)];
    stage.inside.addEventListener("click", goInside, { signal });
    stage.outside.addEventListener("click", frameAll, { signal });
    stage.whole.addEventListener("click", frameAll, { signal });
    stage.closer.addEventListener("click", zoomIn, { signal });
    stage.further.addEventListener("click", zoomOut, { signal });
    stage.dismiss.addEventListener("click", unmark, { signal });
    controls.addEventListener("input", apply, { signal });

    const tapAndPoint = (/** @type {Pointer} */ at) => {
        tap(at);
        point(at); // a finger does not hover
    };
    followGestures(canvas, steered, tapAndPoint, signal);
    canvas.addEventListener("pointermove", (event) => point(event.buttons ? undefined : event), { signal });
    canvas.addEventListener("pointerleave", () => point(), { signal });
    canvas.addEventListener("webglcontextrestored", redraw, { signal });

    const resizing = new ResizeObserver(redraw);
    resizing.observe(canvas);
    signal.addEventListener("abort", () => resizing.disconnect());
    return new Keys(canvas, redraw, { "+": zoomIn, "=": zoomIn, "-": zoomOut, f: frameAll, Escape: unmark }, signal);
}

// Moves a camera through a scene, or around a point of it. Walls do not stop it.
import { Euler, MathUtils, Vector3 } from "three";
import { EYE_HEIGHT } from "./standing.js";

/**
 * @import { PerspectiveCamera } from "three"
 * @import { Pointer, Steered } from "./gestures.js"
 * @import { Hit } from "./sight.js"
 * @import { Pose } from "./viewpoint.js"
 */

const ORBIT_RADIANS_PER_PIXEL = 0.007;
const STEEPEST = 1.55; // radians, short of the poles
const SLOWEST = 1.5; // metres a second
const FASTEST = 6;
const SECONDS_PER_PINCH = 1.5; // of walking, for a zoom by e
const APPROACH = 0.6; // of the way to what was double-clicked

/** @implements {Steered} */
export class Walk {
    /** What it orbits. With none, it turns on the spot. @type {Vector3 | undefined} */
    pivot;
    #camera;
    #ground;
    #speed;

    /**
     * @param {PerspectiveCamera} camera
     * @param {object} ground
     * @param {number} ground.span The size of what there is to see.
     * @param {number} ground.metre
     * @param {HTMLElement} ground.canvas
     * @param {(at: Pointer) => Hit | undefined} ground.pointAt
     * @param {() => void} ground.moved
     */
    constructor(camera, ground) {
        this.#camera = camera;
        this.#ground = ground;
        this.#speed = MathUtils.clamp(ground.span / 8, SLOWEST * ground.metre, FASTEST * ground.metre);
    }

    /** @param {Pose} pose */
    take({ eye, target, fov, orbits, up }) {
        const camera = Object.assign(this.#camera, { fov });
        camera.position.copy(eye);
        camera.up.copy(up ?? new Vector3(0, 1, 0));
        camera.lookAt(target);
        this.pivot = orbits ? target.clone() : undefined;
    }

    /** From the camera to the pivot, or 0. */
    get radius() {
        return this.pivot?.distanceTo(this.#camera.position) ?? 0;
    }

    /** @param {Vector3} step As `Keys` gives it. */
    step(step) {
        this.#carry(step.multiplyScalar(this.radius || this.#speed).applyEuler(new Euler(0, this.#angles().y, 0)));
    }

    /** @param {number} right @param {number} down */
    drag(right, down) {
        const { radius, pivot } = this;
        const { x, y } = this.#angles();
        const rate = pivot ? ORBIT_RADIANS_PER_PIXEL : 2 * this.#slopePerPixel();
        const pitch = MathUtils.clamp(x - down * rate, -STEEPEST, STEEPEST);
        this.#camera.quaternion.setFromEuler(new Euler(pitch, y - right * rate, 0, "YXZ"));
        if (pivot) this.#camera.position.copy(pivot);
        this.#camera.translateZ(radius);
        this.#ground.moved();
    }

    /** @param {number} right @param {number} down */
    slide(right, down) {
        const perPixel = (this.radius || 2 * this.#speed) * this.#slopePerPixel();
        this.#carry(new Vector3(-right, down, 0).multiplyScalar(perPixel).applyQuaternion(this.#camera.quaternion));
    }

    /** @param {number} factor */
    zoom(factor) {
        const { radius } = this;
        if (!this.pivot) return this.step(new Vector3(0, 0, -SECONDS_PER_PINCH * Math.log(factor)));
        const { span } = this.#ground;
        this.#camera.translateZ(MathUtils.clamp(radius / factor, span / 1000, Math.max(span * 8, radius)) - radius);
        this.#ground.moved();
    }

    /** Orbits that point, stands on it if it is a floor, or else walks toward it. @param {Pointer} at */
    approach(at) {
        const hit = this.#ground.pointAt(at);
        if (!hit) return;
        const { position } = this.#camera;
        if (this.pivot) {
            this.#carry(hit.point.clone().sub(this.pivot));
            this.zoom(this.radius / (hit.distance * (1 - APPROACH)));
        } else if (hit.normal.y > 0.8) {
            this.#carry(
                hit.point
                    .clone()
                    .sub(position)
                    .add(new Vector3(0, EYE_HEIGHT * this.#ground.metre, 0)),
            );
        } else {
            this.#carry(hit.point.clone().sub(position).setY(0).multiplyScalar(APPROACH));
        }
    }

    /** @param {Vector3} by */
    #carry(by) {
        this.#camera.position.add(by);
        this.pivot?.add(by);
        this.#ground.moved();
    }

    #angles() {
        return new Euler().setFromQuaternion(this.#camera.quaternion, "YXZ");
    }

    #slopePerPixel() {
        return (2 * Math.tan(MathUtils.degToRad(this.#camera.fov / 2))) / this.#ground.canvas.clientHeight;
    }
}

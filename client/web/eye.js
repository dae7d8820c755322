// The viewer's camera in the scene: where it goes, its lens for the window's shape, and its exposure.
import { Box3, PerspectiveCamera, Raycaster, Vector2, Vector3 } from "three";
import { Exposure } from "./exposure.js";
import { placeIn } from "./gestures.js";
import { boxAround } from "./marker.js";
import { closeUp, Viewpoints } from "./viewpoint.js";
import { Walk } from "./walk.js";

/**
 * @import { Mesh } from "three"
 * @import { Exhibit } from "./exhibit.js"
 * @import { Pointer } from "./gestures.js"
 * @import { Shot } from "./viewpoint.js"
 */

const NEAREST_METRES = 0.05;
const NEAR_PER_RADIUS = 0.02; // from afar, depths need the precision

export class Eye {
    /** Whether the exposure follows the view. */
    adapts = true;
    #exhibit;
    #canvas;
    #changed;
    #nearest;
    /** @type {Shot} */
    #shot;
    /** The window for which the shot was taken. Nothing once the user has moved. @type {string | undefined} */
    #framedFor;
    /** What has happened since it last metered. @type {Set<"jumped" | "moved" | "relit">} */
    #news = new Set();
    #hasMetered = false;

    /** @param {() => Exhibit} exhibit @param {HTMLElement} canvas @param {() => void} changed Asks for a frame. */
    constructor(exhibit, canvas, changed) {
        const { bake, sight } = exhibit();
        this.#exhibit = exhibit;
        this.#canvas = canvas;
        this.#changed = changed;
        this.viewpoints = new Viewpoints(bake, sight);
        this.exposure = new Exposure(bake);
        const { bounds, metre, first } = this.viewpoints;
        const span = (this.span = bounds.getSize(new Vector3()).length() || metre);
        const withBackdrops = new Box3().setFromObject(bake.gltf.scene).getSize(new Vector3()).length();
        this.#nearest = Math.min(NEAREST_METRES * metre, span / 1000);
        this.camera = new PerspectiveCamera(50, 1, this.#nearest, 12 * span + withBackdrops);

        const moved = () => {
            this.#framedFor = undefined;
            this.#news.add("moved");
            changed();
        };
        this.walk = new Walk(this.camera, { span, metre, canvas, moved, pointAt: (at) => this.pointAt(at) });
        this.take((this.#shot = first));
    }

    /** @param {Shot} shot */
    take(shot) {
        this.#shot = shot;
        this.#framedFor = "";
        this.walk.take(shot(this.camera.aspect));
        this.#changed();
    }

    /** Fits the shot to the canvas again, unless the user has moved. */
    reframe() {
        this.#framedFor &&= "";
    }

    /** To the best place to stand, or from one of those to the next. */
    goInside() {
        const { inside } = this.viewpoints;
        this.take(inside[(inside.indexOf(this.#shot) + 1) % inside.length]);
    }

    goOutside() {
        this.take(this.viewpoints.outside);
    }

    /** For much of the scene, such as its walls, one who is inside stays there. @param {Mesh[]} meshes */
    frame(meshes) {
        const box = boxAround(meshes);
        const radius = box.getSize(new Vector3()).length() / 2;
        if (radius <= this.span / 4) this.closeOn(box.getCenter(new Vector3()), radius);
        else if (this.walk.pivot) this.goOutside();
    }

    /** @param {Vector3} point @param {number} radius Of what is there, or 0. */
    closeOn(point, radius) {
        this.take(closeUp(this.#exhibit().sight, point, radius, this.viewpoints.metre));
    }

    lightChanged() {
        this.#news.add("relit");
    }

    /** @param {Pointer} pointer */
    pointAt(pointer) {
        const caster = new Raycaster();
        this.camera.updateMatrixWorld();
        caster.setFromCamera(new Vector2(...placeIn(pointer, this.#canvas)), this.camera);
        return this.#exhibit().sight.seen(caster.ray.origin, caster.ray.direction);
    }

    /** Call it before each frame. Returns whether it needs another. @param {number} seconds Since the last. */
    prepare(seconds) {
        const { camera, exposure } = this;
        const news = this.#news;
        camera.aspect = this.#canvas.clientWidth / this.#canvas.clientHeight;
        // An editor's panel that opens beside the canvas must not move the camera, so only the window's size counts.
        const window = `${innerWidth} ${innerHeight}`;
        if (this.#framedFor !== undefined && this.#framedFor !== window) {
            this.#framedFor = window;
            this.walk.take(this.#shot(camera.aspect));
            news.add("jumped");
        }
        camera.near = Math.max(this.#nearest, NEAR_PER_RADIUS * Math.min(this.walk.radius, this.#clearance()));
        camera.updateProjectionMatrix();

        if (!this.adapts && this.#hasMetered) return false;
        if (news.size > 0) exposure.meter(this.#exhibit(), camera, news.has("jumped") || news.has("moved"));
        const isSudden = news.has("jumped") || news.has("relit");
        news.clear();
        this.#hasMetered = true;
        return exposure.adapt(isSudden ? Infinity : seconds);
    }

    /** Ten times as far as the camera is from all there is to see: inside a scene, anything may be near. */
    #clearance() {
        return 10 * this.viewpoints.bounds.distanceToPoint(this.camera.position);
    }
}

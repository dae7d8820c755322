// Chooses where the viewer's camera goes: at first, for its buttons, and to show one place.
import { Box3, MathUtils, Matrix4, PerspectiveCamera, Triangle, Vector3 } from "three";
import { luxAt, typicalOf } from "./exposure.js";
import { triangleCount, triangleOf } from "./sight.js";
import { findStands, spacedOut, wayOf } from "./standing.js";

/**
 * @import { Bake } from "./lightmaps.js"
 * @import { Body, Sight } from "./sight.js"
 * @typedef {{eye: Vector3, target: Vector3, fov: number, orbits: boolean, up?: Vector3}} Pose
 * @typedef {(aspect: number) => Pose} Shot A pose for each shape of window.
 */

// Degrees from top to bottom, in a window at least as wide as LENS_ASPECT. A narrower one gets more, to keep the sides.
const WALKING_FOV = 62;
const ORBITING_FOV = 40;
const WIDEST_FOV = 95;
const LENS_ASPECT = 1.1;

const MARGIN = 1.08; // around what is framed
const MOST_FRAMED_BODIES = 2000;
const OUTSIDE_PITCH = 0.5;
const LANDSCAPE_PITCH = 0.27; // low enough to see the horizon
const FRONT_HEADING = 0.5; // glTF's front is +z, and a little from the side shows depth
const OUTSIDE_HEADINGS = 8;
const SAMPLED_TRIANGLES = 20_000;
const PROP_METRES = 2.5; // across: in a smaller scene nobody stands
const WIDE_METRES = 40; // a smaller scene is always framed whole
const WIDE_GROUND = 4; // times the size of what stands on it
const INDOOR_SHARE = 0.25; // of the places to stand, for an interior. Each room has a roof to stand on too
const STRAYS = 0.02; // the share of the walls, at each end of each axis, that a frame may leave out
const CLOSE_UP_METRES = 3;
const CLOSE_UP_WAYS = 48;

export class Viewpoints {
    /** What there is to see: the scene, less any wide ground. @readonly */
    bounds;
    /** In the scene's units. @readonly */
    metre;
    /** Places to walk from, the best first. There may be none. @type {Shot[]} @readonly */
    inside;
    /** @type {Shot} @readonly */
    outside;
    /** The scene's own camera. Failing that, inside an interior, and outside all else. @type {Shot} @readonly */
    first;

    /** @param {Bake} bake @param {Sight} sight */
    constructor(bake, sight) {
        const metre = (this.metre = 1 / (bake.manifest.settings.scale ?? 1));
        const town = onWideGround(sight, metre);
        const bounds = (this.bounds = town ? new Box3().setFromPoints(town) : sight.bounds);
        const size = bounds.getSize(new Vector3());
        const lamps = [...bake.lights, ...bake.liveLights]
            .filter((light) => !("isDirectionalLight" in light))
            .map((lamp) => lamp.getWorldPosition(new Vector3()));
        const isProp = Math.max(size.x, size.z) < PROP_METRES * metre;
        const stands = isProp ? [] : findStands(bake, sight, bounds, lamps, metre);
        const isInterior = indoorShare(stands) > INDOOR_SHARE || indoorShare(stands.filter((it) => it.isByLamp)) > 0.5;
        const walks = spacedOut(isInterior ? stands.filter(({ isIndoors }) => isIndoors) : stands, metre);
        this.inside = walks.map(({ eye, way }) => shotFrom(eye, eye.clone().add(way), false));

        const reach = bounds.clone().expandByScalar(size.length() / 2);
        const isListed = sight.bodies.length > 0 && sight.bodies.length <= MOST_FRAMED_BODIES;
        const corners = town ?? (isListed ? sight.bodies.map(({ box }) => box) : [bounds]).flatMap(cornersOf);
        const framed = [...corners, ...lamps.filter((lamp) => reach.containsPoint(lamp))];
        this.outside = shotOf(framed, bestSide(bake, sight, bounds, town ? LANDSCAPE_PITCH : OUTSIDE_PITCH));

        const own = ownShot(bake, sight);
        if (own && !own(1).orbits) this.inside.unshift(own);
        this.first = own ?? (isInterior ? this.inside[0] : this.outside);
    }
}

/**
 * Orbits a point from the side where it is best seen. If it is shut inside something, that is seen from outside.
 * @param {Sight} sight @param {Vector3} point @param {number} radius Of what is there, or 0.
 * @param {number} metre @returns {Shot}
 */
export function closeUp(sight, point, radius, metre) {
    const span = sight.bounds.getSize(new Vector3()).length();
    const wanted = Math.max(2.2 * radius, Math.min(CLOSE_UP_METRES * metre, span));
    const gap = wanted / 200; // off the surface that the point may be on
    const choices = Array.from({ length: CLOSE_UP_WAYS }, (_, i) => {
        const pitch = Math.asin(1 - (2 * i + 1) / CLOSE_UP_WAYS);
        const way = wayOf(FRONT_HEADING + i * Math.PI * (3 - Math.sqrt(5)), pitch);
        const start = point.clone().addScaledVector(way, gap);
        const first = sight.met(start, way);
        const inside = first?.isBack && first.distance < wanted ? first.distance : 0;
        const wall = sight.met(start.addScaledVector(way, Math.max(inside, radius / 2)), way, () => false);
        const clear = Math.min(0.85 * (wall?.distance ?? Infinity), wanted);
        const distance = Math.max(inside, radius / 2) + clear;
        const seen = sight.met(point.clone().addScaledVector(way, distance), way.clone().negate());
        const isBehind = seen?.isBack && seen.distance < distance - 2 * gap;
        const score = (clear / wanted) * (2 + Math.cos(2 * (pitch - 0.4))) * (isBehind ? 0.3 : 1);
        return { eye: point.clone().addScaledVector(way, distance), score };
    });
    return shotFrom(choices.reduce((best, each) => (each.score > best.score ? each : best)).eye, point, true);
}

/** Orbits some points, which just fit the window. @param {Vector3[]} points @param {Vector3} [back] @returns {Shot} */
export function shotOf(points, back = wayOf(FRONT_HEADING, OUTSIDE_PITCH)) {
    const turn = new Matrix4().lookAt(back, new Vector3(), new Vector3(0, 1, 0));
    const toView = turn.clone().invert();
    const inView = points.map((point) => point.clone().applyMatrix4(toView));
    const middle = new Box3().setFromPoints(points).getCenter(new Vector3());
    return (aspect) => {
        const fov = fitted(ORBITING_FOV, LENS_ASPECT, aspect);
        const high = Math.tan(MathUtils.degToRad(fov / 2)) / MARGIN;
        // For each axis, the two planes of the view that touch the points. The eye is where they meet.
        const [x, y] = [aspect * high, high].map((slope, axis) => {
            const [to, from] = [1, -1].map((sign) =>
                inView.reduce((most, p) => Math.max(most, sign * p.getComponent(axis) + slope * p.z), -Infinity),
            );
            return { middle: (to - from) / 2, depth: (to + from) / (2 * slope) };
        });
        const eye = new Vector3(x.middle, y.middle, Math.max(x.depth, y.depth) + 1e-6).applyMatrix4(turn);
        // The pivot is where the view passes the upright through their middle, so that they turn on the spot.
        const level = back.clone().setY(0);
        const distance = eye.clone().sub(middle).dot(level) / level.lengthSq();
        return { eye, target: eye.clone().addScaledVector(back, -distance), fov, orbits: true };
    };
}

/** @param {Box3} box */
export function cornersOf({ min, max }) {
    return Array.from({ length: 8 }, (_, i) => {
        return new Vector3((i & 1 ? max : min).x, (i & 2 ? max : min).y, (i & 4 ? max : min).z);
    });
}

/** @param {Vector3} eye @param {Vector3} target @param {boolean} orbits @returns {Shot} */
function shotFrom(eye, target, orbits, fov = WALKING_FOV, madeFor = LENS_ASPECT) {
    return (aspect) => ({ eye, target, orbits, fov: fitted(fov, madeFor, aspect) });
}

/** @param {number} fov @param {number} madeFor An aspect. @param {number} aspect */
function fitted(fov, madeFor, aspect) {
    const high = Math.tan(MathUtils.degToRad(fov / 2)) * Math.max(madeFor / aspect, 1);
    return Math.min(MathUtils.radToDeg(2 * Math.atan(high)), Math.max(fov, WIDEST_FOV));
}

/** The camera that the bake was made for, or else the scene's first. @param {Bake} bake @param {Sight} sight */
function ownShot({ manifest, gltf }, sight) {
    const stated = manifest.settings.camera;
    /** @type {PerspectiveCamera[]} */
    const cameras = [];
    gltf.scene.traverse((object) => object instanceof PerspectiveCamera && cameras.push(object));
    let camera = cameras.find((it) => [it, it.parent].some((node) => node?.userData.name === stated)) ?? cameras.at(0);
    if (stated && typeof stated === "object") {
        camera = new PerspectiveCamera(stated.fov, 16 / 9);
        camera.position.fromArray(stated.eye);
        camera.lookAt(new Vector3().fromArray(stated.target));
    }
    if (!camera) return undefined;
    const [eye, way] = [camera.getWorldPosition(new Vector3()), camera.getWorldDirection(new Vector3())];
    const up = new Vector3(0, 1, 0).transformDirection(camera.matrixWorld);
    const depth = sight.seen(eye, way)?.distance ?? eye.distanceTo(sight.bounds.getCenter(new Vector3()));
    const target = way.multiplyScalar(depth || 1).add(eye);
    const shot = shotFrom(eye, target, !sight.bounds.containsPoint(eye), camera.fov, camera.aspect);
    return /** @type {Shot} */ ((aspect) => ({ ...shot(aspect), up }));
}

/** @param {{isIndoors: boolean}[]} stands */
const indoorShare = (stands) => stands.filter(({ isIndoors }) => isIndoors).length / Math.max(stands.length, 1);

/**
 * The way to the side that shows most that is lit.
 * @param {Bake} bake @param {Sight} sight @param {Box3} bounds @param {number} pitch
 */
function bestSide(bake, sight, bounds, pitch) {
    const size = bounds.getSize(new Vector3());
    const targets = Array.from({ length: 64 }, (_, i) => {
        const shares = [0.8191725, 0.6710436, 0.5497005].map((step) => (0.5 + step * i) % 1); // Roberts's R3
        return new Vector3().fromArray(shares).multiply(size).add(bounds.min);
    });
    const sides = Array.from({ length: OUTSIDE_HEADINGS }, (_, i) => {
        const turn = (2 * Math.PI * i) / OUTSIDE_HEADINGS;
        const back = wayOf(FRONT_HEADING + turn, pitch);
        const luxes = targets.map((target) => {
            const hit = sight.seen(target.clone().addScaledVector(back, size.length()), back.clone().negate());
            return hit ? luxAt(bake, hit) : 0;
        });
        const area = size.y * (size.z * Math.abs(back.x) + size.x * Math.abs(back.z)) + size.x * size.z * back.y;
        return { back, luxes, favour: area * (1 + 0.2 * Math.cos(turn)) };
    });
    const usual = typicalOf(sides.flatMap(({ luxes }) => luxes)) || 1;
    const scores = sides.map(({ luxes, favour }) => {
        return favour * luxes.reduce((sum, lux) => sum + Math.min(lux / usual, 1) ** 0.3, 1);
    });
    return sides[scores.indexOf(Math.max(...scores))].back;
}

/**
 * Points of what stands on the ground, if that takes little of the scene.
 * @param {Sight} sight @param {number} metre
 */
function onWideGround({ bodies, bounds }, metre) {
    const span = bounds.getSize(new Vector3()).length();
    const points = span < WIDE_METRES * metre ? [] : wallPoints(bodies);
    const walls = new Box3();
    for (const axis of [0, 1, 2]) {
        const sorted = Float64Array.from(points, (point) => point.getComponent(axis)).sort();
        const strays = Math.floor(STRAYS * sorted.length);
        walls.min.setComponent(axis, sorted[strays]);
        walls.max.setComponent(axis, sorted[sorted.length - 1 - strays]);
    }
    const size = walls.getSize(new Vector3()).length();
    if (points.length === 0 || WIDE_GROUND * size > span) return undefined;
    walls.expandByScalar(size / 20);
    return points.filter((point) => walls.containsPoint(point));
}

/** The corners of a sample of the steep triangles. @param {Body[]} bodies */
function wallPoints(bodies) {
    const step = Math.ceil(bodies.reduce((sum, { mesh }) => sum + triangleCount(mesh.geometry), 0) / SAMPLED_TRIANGLES);
    const points = [];
    for (const { mesh, toWorld } of bodies) {
        for (let i = 0; i < triangleCount(mesh.geometry); i += step) {
            const triangle = triangleOf(mesh.geometry, i, new Triangle());
            const corners = [triangle.a, triangle.b, triangle.c].map((corner) => corner.applyMatrix4(toWorld));
            if (Math.abs(triangle.getNormal(new Vector3()).y) < 0.5) points.push(...corners);
        }
    }
    return points;
}

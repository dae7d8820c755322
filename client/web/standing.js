// Finds places where a person could stand in a scene, and from each the best way to look.
import { MathUtils, Vector3 } from "three";
import { luxAt, typicalOf } from "./exposure.js";

/**
 * @import { Box3 } from "three"
 * @import { Bake } from "./lightmaps.js"
 * @import { Hit, Sight } from "./sight.js"
 * @typedef {{eye: Vector3, way: Vector3, lux: number, score: number, isIndoors: boolean, isByLamp: boolean}} Stand
 * @typedef {{hit?: Hit, metres: number, lux: number}} Glance
 */

// In metres.
export const EYE_HEIGHT = 1.6;
const HEADROOM = 1.9;
const NARROWEST = 1.1; // to the typical wall: a cupboard or a model of a room is no place to stand
const TOO_CLOSE = 0.9;
const FAR_ENOUGH = 10;
const APART = 3; // places nearer than this give much the same view

const COLUMNS = 64;
const LAMP_COLUMNS = 16;
const MOST_LAYERS = 24;
const MOST_PLACES = 64;
const HEADINGS = 20;
const HEADINGS_ASIDE = 2; // that are in view on each side
const PITCHES = [-0.45, -0.22, 0, 0.25];
const GAZE = -0.12; // a little down, where the furniture is
const MOST_BACKS = 0.2; // with more it is inside a solid, or outside a level
const UP = new Vector3(0, 1, 0);
const DOWN = new Vector3(0, -1, 0);

/** @param {number} heading 0 is +z. @param {number} pitch Both are in radians. */
export const wayOf = (heading, pitch) => new Vector3().setFromSphericalCoords(1, Math.PI / 2 - pitch, heading);

/** No more than `most`, evenly through the list. @template T @param {T[]} list @param {number} most */
const someOf = (list, most) =>
    list.length <= most ? list : Array.from({ length: most }, (_, i) => list[Math.floor((i * list.length) / most)]);

/**
 * All that are lit, the best first.
 * @param {Bake} bake @param {Sight} sight @param {Box3} bounds Where to search. @param {Vector3[]} lamps
 * @param {number} metre In the scene's units.
 */
export function findStands(bake, sight, bounds, lamps, metre) {
    const size = bounds.getSize(new Vector3());
    // Roberts's R2 sequence, which covers a square evenly and lines up with no wall.
    const tops = Array.from({ length: COLUMNS }, (_, i) => {
        return new Vector3((0.5 + 0.7548777 * i) % 1, 1, (0.5 + 0.5698403 * i) % 1).multiply(size).add(bounds.min);
    });
    const spread = tops.flatMap((top) => eyesUnder(sight, top.setY(sight.bounds.max.y + HEADROOM * metre), metre));
    const byLamps = someOf(lamps, LAMP_COLUMNS).flatMap((lamp) => {
        const ceiling = sight.met(lamp, UP)?.distance ?? HEADROOM * metre;
        return eyesUnder(sight, lamp.clone().addScaledVector(UP, 0.99 * ceiling), metre).slice(0, 1);
    });
    const stands = [...byLamps, ...someOf(spread, MOST_PLACES)].flatMap((eye, i) => {
        const stand = lookAround(bake, sight, eye, metre);
        return stand ? { ...stand, isByLamp: i < byLamps.length } : [];
    });
    for (const isIndoors of [true, false]) {
        const alike = stands.filter((stand) => stand.isIndoors === isIndoors);
        const usual = typicalOf(alike.map(({ lux }) => lux));
        for (const stand of alike) stand.score *= Math.min(stand.lux / usual, 1) ** 0.15;
    }
    return stands.sort((a, b) => b.score - a.score);
}

/** Leaves out those that are near a better one. @param {Stand[]} stands @param {number} metre */
export function spacedOut(stands, metre) {
    /** @type {Stand[]} */
    const kept = [];
    for (const stand of stands)
        if (kept.every(({ eye }) => eye.distanceTo(stand.eye) > APART * metre)) kept.push(stand);
    return kept;
}

/** One over each floor below a point. @param {Sight} sight @param {Vector3} top @param {number} metre */
function eyesUnder(sight, top, metre) {
    const eyes = [];
    for (let layer = 0, hit; layer < MOST_LAYERS && (hit = sight.met(top, DOWN)); layer++) {
        const isFloor = !hit.isBack && hit.normal.y > 0.8 && hit.distance >= 0.999 * HEADROOM * metre;
        if (isFloor) eyes.push(hit.point.clone().addScaledVector(UP, EYE_HEIGHT * metre));
        top = hit.point.addScaledVector(DOWN, 0.01 * metre);
    }
    return eyes;
}

/** @param {Bake} bake @param {Sight} sight @param {Vector3} eye @param {number} metre */
function lookAround(bake, sight, eye, metre) {
    /** @type {(heading: number, pitch: number) => Glance} */
    const glance = (heading, pitch) => {
        const hit = sight.met(eye, wayOf((2 * Math.PI * heading) / HEADINGS, pitch));
        return { hit, metres: (hit?.distance ?? Infinity) / metre, lux: hit && !hit.isBack ? luxAt(bake, hit) : 0 };
    };
    const columns = Array.from({ length: HEADINGS }, (_, heading) => PITCHES.map((pitch) => glance(heading, pitch)));
    const all = columns.flat();
    const level = columns.map((column) => column[PITCHES.indexOf(0)]);
    const overhead = Array.from({ length: HEADINGS / 4 }, (_, i) => glance(4 * i, 1.1));
    /** @type {(glances: Glance[], test: (glance: Glance) => unknown) => number} */
    const shareOf = (glances, test) => glances.filter(test).length / glances.length;
    const lux = typicalOf(all.map((each) => each.lux));
    const isCramped = shareOf(level, ({ metres }) => metres < NARROWEST) > 0.5;
    if (isCramped || shareOf(all, ({ hit }) => hit?.isBack) > MOST_BACKS || shareOf(all, (g) => g.lux) < 0.1) return;

    const scores = columns.map((_, heading) => {
        const inView = Array.from({ length: 2 * HEADINGS_ASIDE + 1 }, (_, i) => {
            return columns[(heading + HEADINGS + i - HEADINGS_ASIDE) % HEADINGS];
        });
        return scoreOf(inView.flat(), lux);
    });
    const score = Math.max(...scores);
    const way = wayOf((2 * Math.PI * scores.indexOf(score)) / HEADINGS, GAZE);
    const isIndoors = shareOf(overhead, ({ hit }) => hit) > 0.7 && shareOf(level, ({ hit }) => hit) > 0.7;
    return { eye, way, lux, score, isIndoors };
}

/**
 * A good view is deep and lit, has many things in it, and none at arm's length.
 * @param {Glance[]} view @param {number} usual
 */
function scoreOf(view, usual) {
    /** @param {Glance} glance */
    const worthOf = ({ hit, metres, lux }) => {
        if (!hit) return 0.2;
        if (hit.isBack || metres < TOO_CLOSE) return -1;
        return Math.min(Math.log1p(metres) / Math.log1p(FAR_ENOUGH), 1) * MathUtils.clamp((lux / usual) ** 0.3, 0.1, 1);
    };
    const things = new Set(view.map(({ hit }) => hit && `${hit.mesh.id} ${hit.normal.clone().round().toArray()}`));
    const worth = view.reduce((sum, glance) => sum + worthOf(glance), 0) / view.length;
    return Math.max(worth, 0.01) * Math.sqrt(things.size / view.length);
}

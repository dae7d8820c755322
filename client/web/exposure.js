// Exposes the view for the light that falls on what it sees, as a camera with an incident meter would.
import {
    Color,
    DataUtils,
    DirectionalLight,
    MathUtils,
    PointLight,
    Raycaster,
    SpotLight,
    Vector2,
    Vector3,
} from "three";
import { albedoOf } from "./albedo.js";
import { pageCoordinates } from "./charts.js";

/**
 * @import { Light, PerspectiveCamera } from "three"
 * @import { Exhibit } from "./exhibit.js"
 * @import { Bake } from "./lightmaps.js"
 * @import { Hit, Sight } from "./sight.js"
 */

const TYPICAL_WHITE = 0.62; // how bright white paint looks under the metered light
const METERED_SHARE = [0.5, 0.95]; // of the samples, from dark to bright: neither shade nor a patch of sun decides
const RAYS_ACROSS = 14;
const PAGE_STEP = 61; // texels between samples; a prime, so that they form no columns
const SECONDS_TO_ADAPT = 0.2;
const SETTLED = 0.02; // stops

// A change of the light must show, so the exposure stays, until the view would be this many times too dark or bright.
const MOST_SHOWN_CHANGE = 4;

// Paint darker than usual gets more exposure, though not so much that it looks like any other.
const USUAL_ALBEDO = 0.5;
const DARKEST_ALBEDO = 0.04;
const ALBEDO_MADE_UP = 0.8; // the share of the stops by which it is darker

export class Exposure {
    /** The lux that the camera met where it last went, with every group at full strength. */
    #anchor = 0;
    #wanted;
    /** What it is exposed for now: the light, and what the surfaces' own colours need beyond white. */
    now;

    /** @param {Bake} bake */
    constructor(bake) {
        this.now = { lux: pagesLux(bake), boost: 1 };
        this.#wanted = { ...this.now };
    }

    /**
     * Where it sees no light at all, nothing changes.
     * @param {Exhibit} exhibit @param {PerspectiveCamera} camera @param {boolean} hasMoved
     */
    meter({ bake, sight, looks }, camera, hasMoved) {
        const hits = hitsInView(sight, camera);
        const lux = typicalOf(hits.map((hit) => luxAt(bake, hit)));
        if (lux === 0) return;
        if (hasMoved || this.#anchor === 0) {
            this.#anchor = (bake.groups.size && typicalOf(hits.map((hit) => luxAt(bake, hit, false)))) || lux;
            const albedo = hits.reduce((sum, { mesh }) => sum + albedoOf(looks.bakedOf(mesh)), 0) / hits.length;
            this.#wanted.boost =
                (USUAL_ALBEDO / MathUtils.clamp(albedo, DARKEST_ALBEDO, USUAL_ALBEDO)) ** ALBEDO_MADE_UP;
        }
        this.#wanted.lux = MathUtils.clamp(this.#anchor, lux / MOST_SHOWN_CHANGE, lux * MOST_SHOWN_CHANGE);
    }

    /** Goes toward what was metered. Returns whether it has further to go. @param {number} seconds */
    adapt(seconds) {
        let isSettled = true;
        for (const key of /** @type {const} */ (["lux", "boost"])) {
            const stops = Math.log2(this.now[key] / this.#wanted[key]) * Math.exp(-seconds / SECONDS_TO_ADAPT);
            const isNear = Math.abs(stops) < SETTLED;
            this.now[key] = this.#wanted[key] * (isNear ? 1 : 2 ** stops);
            isSettled &&= isNear;
        }
        return !isSettled;
    }
}

/** What three.js is to multiply nits by. @param {number} lux */
export const gainFor = (lux) => (TYPICAL_WHITE * Math.PI) / lux;

/** A grid of the surfaces in view. @param {Sight} sight @param {PerspectiveCamera} camera */
function hitsInView(sight, camera) {
    const caster = new Raycaster();
    const across = (/** @type {number} */ i) => (2 * i + 1) / RAYS_ACROSS - 1;
    camera.updateMatrixWorld();
    return Array.from({ length: RAYS_ACROSS ** 2 }).flatMap((_, i) => {
        caster.setFromCamera(new Vector2(across(i % RAYS_ACROSS), across(Math.floor(i / RAYS_ACROSS))), camera);
        return sight.seen(caster.ray.origin, caster.ray.direction) ?? [];
    });
}

/** The level of the brighter of some lux, or 0 if none is lit. @param {number[]} samples */
export function typicalOf(samples) {
    const lit = Float64Array.from(samples.filter((lux) => lux > 0)).sort();
    const [from, to] = METERED_SHARE.map((share) => share * lit.length);
    const metered = lit.subarray(Math.floor(from), Math.ceil(to));
    return lit.length ? Math.exp(metered.reduce((sum, lux) => sum + Math.log(lux), 0) / metered.length) : 0;
}

/** That of all the pages. @param {Bake} bake */
export function pagesLux(bake) {
    const samples = bake.manifest.pages.flatMap(({ width, height }, page) => {
        const length = Math.ceil((width * height) / PAGE_STEP);
        return Array.from({ length }, (_, i) => texelLux(bake, page, i * PAGE_STEP, false));
    });
    return typicalOf(samples) || 1;
}

/** Of the brightest colour. @param {Bake} bake @param {Hit} hit @param {boolean} [isMixed] As the groups shine now. */
export function luxAt(bake, hit, isMixed = true) {
    return bake.liveLights.reduce((lux, light) => lux + liveLux(light, hit), bakedLux(bake, hit, isMixed));
}

/** @param {Bake} bake @param {Hit} hit @param {boolean} isMixed */
function bakedLux(bake, { mesh, corners, weights, point, normal }, isMixed) {
    const surface = bake.surfaces.get(mesh);
    if (surface) {
        const { width, height } = bake.manifest.pages[surface.page];
        const place = new Vector2();
        const coordinates = pageCoordinates(mesh, surface);
        corners.forEach((vertex, k) => place.addScaledVector(coordinates(vertex, new Vector2()), weights[k]));
        const x = MathUtils.clamp(Math.floor(place.x * width), 0, width - 1);
        const y = MathUtils.clamp(Math.floor(place.y * height), 0, height - 1);
        return texelLux(bake, surface.page, (height - 1 - y) * width + x, isMixed);
    }
    const lux = mesh.geometry.getAttribute("_irradiance");
    if (lux) return Math.max(...new Color().fromBufferAttribute(lux, corners[0]));
    return bake.roles.get(mesh) === "moving" ? Math.max(...(bake.probes?.sample(point, normal) ?? [0])) : 0;
}

/** @param {Bake} bake @param {number} page @param {number} texel @param {boolean} isMixed */
function texelLux({ pages, mixedTexel }, page, texel, isMixed) {
    const { texture, intensity } = pages[page];
    const { data } = /** @type {{data: Uint16Array}} */ (texture.image);
    /** @param {number} c */
    const valueOf = (c) =>
        isMixed && mixedTexel ? mixedTexel(page, texel, c) : DataUtils.fromHalfFloat(data[4 * texel + c]);
    return intensity * Math.max(valueOf(0), valueOf(1), valueOf(2));
}

/** Roughly, and with no shadow. @param {Light} light @param {Hit} hit */
function liveLux(light, { point, normal }) {
    const strength = light.intensity * Math.max(...light.color);
    const back = light.getWorldDirection(new Vector3());
    if (light instanceof DirectionalLight) return strength * Math.max(normal.dot(back), 0);
    const way = light.getWorldPosition(new Vector3()).sub(point);
    const distance = way.length();
    const lux = (strength * Math.max(normal.dot(way.normalize()), 0)) / distance ** 2;
    if (light instanceof SpotLight && way.angleTo(back) > light.angle) return 0;
    if (light instanceof SpotLight || light instanceof PointLight)
        return distance > (light.distance || Infinity) ? 0 : lux;
    const { width = 0, height = 0 } = /** @type {{width?: number, height?: number}} */ (light);
    return lux * width * height * Math.max(way.dot(back), 0);
}

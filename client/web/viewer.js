// Shows a finished bake on the page's stage. A frame is drawn only when something has changed.
import { Color, LinearToneMapping, NeutralToneMapping, Scene, Vector3, WebGLRenderer } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { chooseLook, offerChoices, readChoices } from "./choices.js";
import { Exhibit } from "./exhibit.js";
import { gainFor, pagesLux } from "./exposure.js";
import { Eye } from "./eye.js";
import { Inspector } from "./inspector.js";
import { AtlasChanged, relight } from "./lightmaps.js";
import { listen } from "./listening.js";
import { Marker } from "./marker.js";
import { Player } from "./player.js";
import { Sky } from "./sky.js";
import { buildStage } from "./stage.js";
import { Transcoder } from "./transcoder.js";

/**
 * @import { Pointer } from "./gestures.js"
 * @import { Bake } from "./lightmaps.js"
 * @import { Place } from "./marker.js"
 * @typedef {Awaited<ReturnType<typeof buildStudio>>} Studio
 */

const BACKGROUND = new Color(0x101216);
const FRAME_SECONDS = 1 / 60;

/** @type {Promise<Studio> | undefined} */
let studio;

/**
 * Shows the result in `folder`, which ends in a slash, until `left` is aborted. If that comes first, it gives nothing.
 * @param {string} folder @param {AbortSignal} left
 */
export async function show(folder, left) {
    const ready = await (studio ??= buildStudio());
    const exhibit = await Exhibit.load(folder, ready.gltfLoader);
    const sky = new Sky(exhibit.bake);
    const trouble = await sky
        .load(left)
        .catch((error) => `The sky image is baked in, but not drawn: ${error.message}.`);
    if (left.aborted) return undefined;
    ready.stage.skyNote.textContent = trouble ?? "";
    const view = new View(ready, exhibit, sky, left);
    await new Promise(requestAnimationFrame); // until then the canvas has the last result
    return view;
}

/** What all results share. */
async function buildStudio() {
    const stage = await buildStage();
    const renderer = new WebGLRenderer({ canvas: stage.canvas, antialias: true });
    renderer.setClearColor(BACKGROUND);
    return { stage, renderer, gltfLoader: new GLTFLoader().setKTX2Loader(new Transcoder().detectSupport(renderer)) };
}

export class View {
    /** Holds `bake.gltf.scene`. An editor may add helpers of its own. @readonly */
    scene = new Scene();
    #studio;
    #left;
    #exhibit;
    #sky;
    #marker;
    #player;
    #eye;
    #keys;
    #chosen;
    #atlasLux = 0;
    #frame = 0;
    /** The last frame's time, if it asked for another. @type {number | undefined} */
    #since;
    /** Where the mouse is, until a frame has named what is there. @type {Pointer | undefined} */
    #hover;
    /** @type {(() => void)[]} */
    #frameHooks = [];
    /** @type {((bake: Bake) => void)[]} */
    #bakeHooks = [];

    /** @param {Studio} studio @param {Exhibit} exhibit @param {Sky} sky @param {AbortSignal} left */
    constructor(studio, exhibit, sky, left) {
        const { stage, renderer } = studio;
        this.#studio = studio;
        this.#left = left;
        this.#exhibit = exhibit;
        this.#sky = sky;
        this.#marker = new Marker(stage);
        this.#player = new Player(exhibit.bake);
        this.#eye = new Eye(() => this.#exhibit, stage.canvas, this.redraw);
        this.scene.add(sky, exhibit, this.#marker);

        /** @readonly */
        this.camera = this.#eye.camera;
        /** The diagonal of what there is to see, in the scene's units. @readonly */
        this.span = this.#eye.span;
        /** @readonly */
        this.renderer = renderer;
        /** For an editor: lies exactly over the canvas, and lets the pointer through. @readonly */
        this.overlay = stage.overlay;
        /** For an editor: beside the canvas, or under it in a narrow window. @readonly */
        this.panel = stage.panel;
        /** For an editor: its children go on from the viewer's own controls. @readonly */
        this.toolbar = stage.toolbar;

        this.#keys = listen(stage, this.#commands(), left);
        left.addEventListener("abort", () => this.#close());
        stage.inside.disabled = this.#eye.viewpoints.inside.length === 0;
        offerChoices(stage, exhibit.bake);
        this.#chosen = readChoices(stage, exhibit.bake);
        this.lightChanged();
    }

    /** The one on show, which a rebake may replace. */
    get bake() {
        return this.#exhibit.bake;
    }

    /** Asks for a frame. Call it as often as you like. */
    redraw = () => {
        if (!this.#left.aborted) this.#frame ||= requestAnimationFrame((now) => this.#draw(now));
    };

    /** @param {() => void} hook Runs after each frame of the scene is drawn. */
    onFrame(hook) {
        this.#frameHooks.push(hook);
    }

    /** @param {(bake: Bake) => void} hook Runs when a rebake is in place. Another `bake` has new objects. */
    onBake(hook) {
        this.#bakeHooks.push(hook);
    }

    /** Every material that has drawn the bake, in any look. */
    materials() {
        return this.#exhibit.looks.materials();
    }

    /** Call it when the pages' texels or the groups' tints have changed. */
    lightChanged() {
        this.#eye.lightChanged();
        this.#apply();
    }

    /** Shows another bake of the scene, from the same place. Make one call at a time. @param {string} folder */
    async showRebake(folder) {
        const before = this.#exhibit;
        try {
            // The list is read once the files have come, and by then another look may have made more.
            const materials = { [Symbol.iterator]: () => this.materials().values() };
            await relight(before.bake, folder, { materials });
            before.folder = folder;
        } catch (error) {
            if (!(error instanceof AtlasChanged)) throw error;
            this.#replace(await Exhibit.load(folder, this.#studio.gltfLoader));
        }
        if (this.#left.aborted) return;
        offerChoices(this.#studio.stage, this.bake);
        for (const hook of this.#bakeHooks) hook(this.bake);
        this.lightChanged();
    }

    /** Goes to what a warning is about, and marks it. @param {Place} place */
    goTo(place) {
        const { nodes, sight } = this.#exhibit;
        const shot = this.#marker.mark(place, nodes, sight, this.#eye.viewpoints);
        if (this.#chosen.look === "atlas") chooseLook("baked");
        this.#eye.take(shot);
        this.#apply();
    }

    /** Orbits a point from close by, and marks nothing. @param {Vector3} point */
    lookAt(point) {
        this.#eye.closeOn(point, 0);
    }

    /** A place in the open in the middle of the view, short of the nearest surface. */
    pointAhead() {
        const way = this.camera.getWorldDirection(new Vector3());
        const reach = this.#exhibit.sight.seen(this.camera.position, way)?.distance;
        return way.multiplyScalar(0.7 * (reach ?? (this.#eye.walk.radius || this.span / 2))).add(this.camera.position);
    }

    /** The atlas, while that is what shows. */
    get #atlas() {
        return this.#chosen.look === "atlas" ? this.#exhibit.inspector?.atlas : undefined;
    }

    /** @returns {Parameters<typeof listen>[1]} */
    #commands() {
        return {
            steered: () => this.#atlas ?? this.#eye.walk,
            goInside: () => this.#eye.goInside(),
            frameAll: () => (this.#atlas ? this.#atlas.frame() : this.#eye.goOutside()),
            apply: () => this.#apply(),
            redraw: this.redraw,
            tap: (at) => this.#chosen.inspects && this.#exhibit.inspector?.choose(this.#meshAt(at)),
            point: (at) => {
                this.#hover = this.#chosen.inspects ? at : undefined;
                if (this.#hover) this.redraw();
                else this.#studio.stage.tip.hidden = true;
            },
            unmark: () => {
                this.#marker.erase();
                this.#exhibit.inspector?.choose(undefined);
                this.redraw();
            },
        };
    }

    /** @param {Pointer} pointer */
    #meshAt(pointer) {
        return this.#atlas ? this.#atlas.meshAt(pointer) : this.#eye.pointAt(pointer)?.mesh;
    }

    /** Makes everything as the controls say. */
    #apply() {
        const { stage, renderer } = this.#studio;
        const exhibit = this.#exhibit;
        const { bake, paint } = exhibit;
        const inspected = this.#chosen.inspects;
        const { look, layer, inspects, has } = (this.#chosen = readChoices(stage, bake));
        const showsLayer = look === "light" && layer.layer !== "irradiance";
        stage.root.dataset.look = look;
        if (inspects !== inspected) this.#eye.reframe(); // the list of objects comes or goes
        renderer.toneMapping = has("soften") ? NeutralToneMapping : LinearToneMapping;
        this.#eye.adapts = has("adapt");
        this.#player.isPlaying = has("play") && look !== "atlas";
        this.#sky.update(bake, !inspects && !showsLayer);
        exhibit.probeBalls.update(has("balls") && !inspects ? bake.probes : undefined);
        exhibit.liveLights.update(look === "live" ? bake : undefined);
        if (look === "atlas") this.#atlasLux ||= pagesLux(bake);
        else exhibit.looks.choose(showsLayer ? "layer" : look);

        if (inspects && !exhibit.inspector) {
            const frame = this.#eye.frame.bind(this.#eye);
            exhibit.inspector = new Inspector(bake, paint, stage, { redraw: this.redraw, frame });
            exhibit.add(exhibit.inspector.sketch);
        }
        exhibit.inspector?.showOutlines(has("outlines"));
        if (exhibit.inspector) exhibit.inspector.sketch.visible = inspects;
        stage.layerNote.textContent = "";
        if (showsLayer || look === "atlas") this.#paint();
        this.redraw();
    }

    async #paint() {
        const { paint, folder } = this.#exhibit;
        const chosen = this.#chosen;
        this.#studio.stage.layerNote.textContent = "Loading the layer…";
        const failure = await paint
            .choose(chosen.layer, folder)
            .catch((error) => `The layer is missing: ${error.message}.`);
        if (this.#left.aborted || chosen !== this.#chosen) return;
        this.#studio.stage.layerNote.textContent = failure ?? "";
        this.redraw();
    }

    /** @param {Exhibit} fresh */
    #replace(fresh) {
        if (this.#left.aborted) return;
        this.#marker.erase();
        this.#exhibit.dispose();
        this.scene.add((this.#exhibit = fresh));
        this.#player.transfer(fresh.bake);
    }

    /** @param {number} now */
    #draw(now) {
        const { stage, renderer } = this.#studio;
        const { canvas, root, meter } = stage;
        const [eye, atlas] = [this.#eye, this.#atlas];
        const seconds = this.#since === undefined ? FRAME_SECONDS : (now - this.#since) / 1000;
        this.#frame = 0;
        this.#since = undefined;
        const width = Math.round(canvas.clientWidth * devicePixelRatio);
        const height = Math.round(canvas.clientHeight * devicePixelRatio);
        if (width === 0 || height === 0) return;
        if (canvas.width !== width || canvas.height !== height) renderer.setSize(width, height, false);

        const step = this.#keys.step(seconds);
        if (step) (atlas ?? eye.walk).step(step);
        const plays = this.#player.advance(seconds);
        if (plays) this.#exhibit.forgetSight();
        atlas?.prepare();
        if ((!atlas && eye.prepare(seconds)) || plays) this.redraw();
        if (this.#frame) this.#since = now;

        const lux = (atlas ? this.#atlasLux : eye.exposure.now.lux) / 2 ** this.#chosen.stops;
        meter.textContent = `${Number(lux.toPrecision(2)).toLocaleString("en", { maximumFractionDigits: 9 })} lux`;
        root.dataset.moves = atlas ? "flat" : eye.walk.pivot ? "orbit" : "walk";
        renderer.toneMappingExposure = gainFor(lux) * (this.#chosen.isInColor ? eye.exposure.now.boost : 1);
        renderer.render(atlas?.scene ?? this.scene, atlas?.camera ?? this.camera);

        if (this.#hover) this.#exhibit.inspector?.name(this.#meshAt(this.#hover), this.#hover);
        this.#hover = undefined;
        if (atlas) return;
        this.#marker.follow(this.camera);
        for (const hook of this.#frameHooks) hook();
    }

    #close() {
        cancelAnimationFrame(this.#frame);
        this.#marker.erase();
        this.#sky.dispose();
        this.#exhibit.dispose();
        for (const slot of [this.overlay, this.panel, this.toolbar]) slot.replaceChildren();
    }
}

// The light editor. Every action makes a new draft of the scene, and the controls, the handles and the rebaker follow
// the current one. docs/edits.md describes it.
import * as api from "./api.js";
import { request } from "./connection.js";
import { addDimmers } from "./dimmers.js";
import { element } from "./dom.js";
import { EditorPanel } from "./editor-panel.js";
import { Handles } from "./handles.js";
import { LampForm } from "./lamp-form.js";
import { changedLamps, editsFor, lampsOf, newLamp, overruled, parentMatrix } from "./lamps.js";
import { areAlike, Rebaker } from "./rebaker.js";
import { Tiles } from "./tiles.js";

/**
 * @import { Vector3 } from "three"
 * @import { Lamp, LampType } from "./lamps.js"
 * @import { Draft, TilesEvent } from "./rebaker.js"
 * @import { View } from "./viewer.js"
 */

const PLACES_IN_A_SPAN = 1e4; // at least: a dragged lamp's coordinates are rounded to that
const NEW_LAMP_WHITE = 0.5; // how bright a new lamp makes white paint look, at half its distance from the camera
const NEW_NAMES = /** @type {Record<string, string>} */ ({ point: "Point", spot: "Spot", rect: "Area" });

/** @param {number} number */
const roughly = (number) => Number(number.toPrecision(2));

export class Editor {
    #view;
    #job;
    #changed;
    /** The job's own. */
    #first;
    #draft;
    /** The lamps as the result on screen has them. */
    #baked;
    /** @type {Draft[]} */
    #past = [];
    /** @type {Draft[]} */
    #future = [];
    /** Changes that are made while this is true, as in a drag, are undone together. */
    #isHeld = false;
    /** @type {Lamp["id"] | undefined} */
    #selectedId;
    /** @type {((job: api.Job) => void)[]} */
    #waiting = [];
    /** Of all the scene's nodes. @type {Set<string>} */
    #nodeNames;
    #rebaker;
    #tiles;
    #handles;
    #form;
    #panel;

    /**
     * @param {View} view @param {api.Job} job The one that it shows. @param {AbortSignal} left Ends it.
     * @param {() => void} changed Told whenever one of the getters may give something new.
     */
    constructor(view, job, left, changed) {
        this.#view = view;
        this.#job = job;
        this.#changed = changed;
        this.#baked = lampsOf(view.bake, job.edits);
        this.#first = this.#draft = { lamps: this.#baked, edits: job.edits };
        this.#nodeNames = new Set(view.bake.json.nodes.map((/** @type {any} */ node) => node.name));
        this.#tiles = new Tiles(view);
        this.#rebaker = new Rebaker(job, this.#first, this.#screen(), left, () => this.#report());
        this.#handles = new Handles(view.camera, {
            select: (id) => this.#select(id),
            move: (place) => this.#move(place),
            release: () => this.#change({}, false),
        });
        this.#form = new LampForm(this.#metres, (...change) => this.#change(...change));
        this.#panel = new EditorPanel(view, this.#form.element, this.#actions(), left);
        view.overlay.prepend(this.#handles.element);
        addDimmers(view);

        view.onFrame(() => this.#handles.follow());
        view.onBake((bake) => {
            this.#baked = lampsOf(bake, job.edits);
            this.#placeObjects();
        });
        addEventListener("beforeunload", (event) => this.#rebaker.isUnsent && event.preventDefault(), { signal: left });
        this.#render();
    }

    /** The done job whose result is on screen. */
    get shown() {
        return this.#rebaker.shown;
    }

    /** Whether that result is not yet of exactly `edits`. */
    get isBehind() {
        return this.#rebaker.isBehind;
    }

    /** The job under way, if there is one. */
    get rebake() {
        return this.#rebaker.underWay;
    }

    /** Why it is behind with no job under way, or "". The editor shows this itself. */
    get problem() {
        return this.#rebaker.problem;
    }

    /** All of them, baked or not: the first job's, and then the user's. */
    get edits() {
        return this.#draft.edits;
    }

    /** Gives `shown` once it is not behind. @returns {Promise<api.Job>} */
    settled() {
        return new Promise((resolve) => (this.isBehind ? this.#waiting.push(resolve) : resolve(this.shown)));
    }

    /** Stops the rebake, and goes back to the edits of `shown`. Redo brings the newer ones back. */
    cancel() {
        const { shownDraft } = this.#rebaker;
        if (areAlike(this.#draft, shownDraft)) return;
        this.#future.push(this.#draft);
        if (areAlike(this.#past.at(-1) ?? this.#first, shownDraft)) this.#past.pop();
        this.#jumpTo(shownDraft);
    }

    get #selected() {
        return this.#draft.lamps.find(({ id }) => id === this.#selectedId);
    }

    /** In one of the scene's units. */
    get #metres() {
        return Number(this.#job.settings.scale ?? 1);
    }

    /** @returns {import("./editor-panel.js").Actions} */
    #actions() {
        return {
            toggle: () => this.#render(),
            choose: (id) => this.#choose(id),
            add: (type) => this.#add(type),
            remove: () => this.#setLamps(this.#draft.lamps.filter(({ id }) => id !== this.#selectedId)),
            undo: () => this.#travel(this.#past, this.#future),
            redo: () => this.#travel(this.#future, this.#past),
            save: () => saveEdits(this.edits, this.#job.label),
            retry: () => this.#rebaker.retry(),
        };
    }

    /** @returns {import("./rebaker.js").Screen} */
    #screen() {
        return {
            show: (job) => this.#view.showRebake(`${api.jobUrl(job.id)}/files/`),
            preview: (...tiles) => this.#preview(...tiles),
            restore: () => this.#tiles.restore(),
        };
    }

    /**
     * Tiles have the sum of the groups, so they can be shown only where one group has changed.
     * @param {TilesEvent} event @param {Draft} draft @param {AbortSignal} stop
     */
    async #preview({ base, url }, draft, stop) {
        const { groups } = this.#view.bake;
        const changed = changedLamps(this.#rebaker.shownDraft.lamps, draft.lamps);
        const [group = "", ...others] = new Set(changed.map((lamp) => (groups.has(lamp.group) ? lamp.group : "")));
        if (others.length > 0 || !this.#tiles.suit(base)) return false;
        const relative = url.slice(url.lastIndexOf("v1/")); // as a proxy may add a prefix
        const body = await (await request(relative, { signal: stop })).arrayBuffer();
        if (stop.aborted || !this.#tiles.suit(base)) return false;
        this.#tiles.paint(body, base, group);
        return true;
    }

    /** @param {Lamp["id"] | undefined} id */
    #select(id) {
        this.#selectedId = id;
        this.#render();
    }

    /** From the list, where it may be out of view. @param {Lamp["id"] | undefined} id */
    #choose(id) {
        this.#select(id);
        const place = this.#handles.unseenPlace;
        if (place) this.#view.lookAt(place);
    }

    /** @param {LampType} type */
    #add(type) {
        const { camera, renderer, span } = this.#view;
        const { lamps } = this.#draft;
        /** @param {string} name */
        const isTaken = (name) => this.#nodeNames.has(name) || lamps.some((lamp) => lamp.name === name);
        let number = 1;
        while (isTaken(`${NEW_NAMES[type]} ${number}`)) number++;

        const place = this.#view.pointAhead();
        const reach = place.distanceTo(camera.position) / 2;
        const candela = ((NEW_LAMP_WHITE * Math.PI) / renderer.toneMappingExposure) * (reach * this.#metres) ** 2;
        const size = type === "rect" ? roughly(reach / 3) : null;
        const intensity = roughly(size ? candela / (size * this.#metres) ** 2 : candela);
        const lamp = newLamp(`${NEW_NAMES[type]} ${number}`, type, rounded(place, span), intensity, size);
        this.#selectedId = lamp.id;
        this.#setLamps([...lamps, lamp]);
        this.#handles.focus();
    }

    /** @param {Vector3} place In the world. */
    #move(place) {
        if (!this.#selected) return;
        const toParent = parentMatrix(this.#selected, this.#draft.lamps).invert();
        const span = this.#view.span * toParent.getMaxScaleOnAxis();
        if (span > 0) this.#change({ translation: rounded(place.clone().applyMatrix4(toParent), span) }, true);
    }

    /** Of the selected lamp. @param {Partial<Lamp>} change @param {boolean} isHeld */
    #change(change, isHeld) {
        const lamps = this.#draft.lamps.map((lamp) => (lamp.id === this.#selectedId ? { ...lamp, ...change } : lamp));
        this.#setLamps(lamps, isHeld);
    }

    /** @param {Lamp[]} lamps */
    #setLamps(lamps, isHeld = false) {
        const draft = { lamps, edits: editsFor(this.#first.edits, this.#first.lamps, lamps) };
        if (areAlike(draft, this.#draft)) {
            if (this.#isHeld && !isHeld) this.#bake(this.#draft, false);
            return;
        }
        if (!this.#isHeld) this.#past.push(this.#draft);
        this.#future = [];
        this.#bake(draft, isHeld);
    }

    /** An undo or a redo. @param {Draft[]} from @param {Draft[]} to */
    #travel(from, to) {
        const draft = from.pop();
        if (!draft) return;
        to.push(this.#draft);
        this.#selectedId = changedLamps(draft.lamps, this.#draft.lamps)[0]?.id;
        this.#jumpTo(draft);
    }

    /** Any tiles on screen are of edits that are now gone. @param {Draft} draft */
    #jumpTo(draft) {
        this.#bake(draft, false);
        this.#tiles.restore();
    }

    /** @param {Draft} draft @param {boolean} isHeld */
    #bake(draft, isHeld) {
        this.#draft = draft;
        this.#isHeld = isHeld;
        this.#placeObjects();
        this.#render();
        this.#rebaker.want(draft, isHeld);
    }

    /** What hangs from a lamp moves with it. A rebake that keeps its atlas does not move it. */
    #placeObjects() {
        const { lightNodes } = this.#view.bake;
        const now = new Map(this.#draft.lamps.map((lamp) => [lamp.id, lamp]));
        for (const lamp of this.#first.lamps)
            lightNodes.get(lamp.node ?? -1)?.[0]?.position.fromArray((now.get(lamp.id) ?? lamp).translation);
        this.#view.redraw();
    }

    #render() {
        const { lamps } = this.#draft;
        this.#handles.element.hidden = !this.#panel.isOpen;
        if (this.#panel.isOpen) this.#handles.show(lamps, this.#selected);
        const groups = new Set([...this.#view.bake.groups.keys(), ...lamps.map(({ group }) => group)]);
        this.#form.show(this.#selected, [...groups].filter(Boolean));
        this.#renderPanel();
    }

    #renderPanel() {
        const { lamps, edits } = this.#draft;
        const can = { canUndo: this.#past.length > 0, canRedo: this.#future.length > 0, canSave: edits.length > 0 };
        const { isBehind, problem } = this;
        const selected = this.#selected;
        const ignored = selected && !isBehind ? overruled(selected, this.#baked) : [];
        this.#panel.show({ lamps, selected, ...can, isBehind, problem, ignored });
    }

    #report() {
        this.#renderPanel();
        this.#changed();
        if (!this.isBehind) for (const resolve of this.#waiting.splice(0)) resolve(this.shown);
    }
}

/** @param {Vector3} place @param {number} span */
function rounded(place, span) {
    const digits = Math.min(Math.max(Math.ceil(Math.log10(PLACES_IN_A_SPAN / span)), 0), 20);
    return place.toArray().map((part) => Number(part.toFixed(digits)));
}

/** With one edit on each line. @param {api.Edit[]} edits @param {string} label */
function saveEdits(edits, label) {
    const text = `[${edits.map((edit) => JSON.stringify(edit)).join(",\n ")}]\n`;
    const href = `data:application/json;charset=utf-8,${encodeURIComponent(text)}`;
    element("a", { href, download: `${label.replace(/\.(glb|gltf)$/i, "") || "scene"}-edits.json` }).click();
}

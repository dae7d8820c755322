// Shows a finished bake on the page's stage. A frame is drawn only when something has changed.
import {
    Box3,
    Color,
    LinearToneMapping,
    Mesh,
    NeutralToneMapping,
    PerspectiveCamera,
    Raycaster,
    Scene,
    Texture,
    Vector2,
    Vector3,
    WebGLRenderer,
} from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { drawAtlas, typicalLux } from "./atlas.js";
import { Dimmers } from "./dimmers.js";
import { byId, element } from "./dom.js";
import { Handles } from "./handles.js";
import { AtlasChanged, loadBake, relight } from "./lightmaps.js";
import { Looks } from "./looks.js";
import { Player } from "./player.js";
import { buildStage } from "./stage.js";
import { Transcoder } from "./transcoder.js";
import { standInside, standOutside, subjectBounds } from "./viewpoint.js";
import { Walk } from "./walk.js";

/**
 * @import { Bake } from "./lightmaps.js"
 * @typedef {{message?: string, node?: number, nodes?: number[], position?: number[]}} Place As a warning gives it.
 * @typedef {Awaited<ReturnType<typeof buildStudio>>} Studio
 */

const TYPICAL_WHITE = 0.4; // how bright white paint looks under a typical texel, before the exposure slider
const ADAPTATION = 0.7; // the share of a change of the groups, in stops, that the exposure makes up for
const NO_SKY = new Color(0x101216);

/** @type {Promise<Studio> | undefined} */
let studio;

/** Whether this browser has WebGL 2. */
export function canShow() {
    const gl = element("canvas", {}).getContext("webgl2");
    gl?.getExtension("WEBGL_lose_context")?.loseContext();
    return Boolean(gl);
}

/**
 * Shows the result in `folder` until `left` is aborted. If that comes first, it gives nothing.
 * @param {string} folder @param {AbortSignal} left @param {any} [moved]
 * @returns {Promise<View & ((folder: string) => Promise<void>) | undefined>}
 */
export async function show(folder, left, moved) {
    const ready = await (studio ??= buildStudio());
    const bake = await loadCloseUp(folder, ready);
    if (left.aborted) return;
    const view = new View(ready, bake, left);
    if (moved) addEditor(view, moved);
    await new Promise(requestAnimationFrame); // until then the canvas has the last result
    return /** @type {any} */ (moved ? view.showRebake.bind(view) : view);
}

const movesLights = element("input", { type: "checkbox", name: "handles" });

/** @param {View} view @param {(...move: any[]) => void} moved */
function addEditor(view, moved) {
    const layer = element("div", { id: "handles" });
    const groups = element("div", { id: "groups" });
    layer.style.height = "100%";
    (movesLights.oninput = () => (layer.hidden = !movesLights.checked))();
    view.overlay.append(layer);
    view.toolbar.append(element("label", {}, movesLights, "Move lights"), groups);
    const dimmers = new Dimmers(groups, view.bake);
    const handles = new Handles(layer, view.bake, view.camera, (...move) => (view.redraw(), moved(...move)));
    groups.oninput = () => (dimmers.apply(view.bake), view.lightChanged());
    view.onFrame(() => handles.follow());
    view.onBake((bake) => (handles.transfer(bake), dimmers.apply(bake)));
}

/** What all results share. */
async function buildStudio() {
    const stage = await buildStage();
    const renderer = new WebGLRenderer({ canvas: stage.canvas, antialias: true });
    return { stage, renderer, gltfLoader: new GLTFLoader().setKTX2Loader(new Transcoder().detectSupport(renderer)) };
}

export class View {
    /** Holds `bake.gltf.scene`. An editor may add helpers of its own. @readonly */
    scene = new Scene();
    #studio;
    #left;
    #bake;
    #looks;
    #player;
    #walk;
    #exposure;
    #frame = 0;
    /** @type {(() => void)[]} */
    #frameHooks = [];
    /** @type {((bake: Bake, isNew: boolean) => void)[]} */
    #bakeHooks = [];

    /** @param {Studio} studio @param {Bake} bake @param {AbortSignal} left */
    constructor(studio, bake, left) {
        const { canvas, controls, overlay, panel, toolbar, inside, outside } = studio.stage;
        this.#studio = studio;
        this.#left = left;
        this.#bake = bake;
        this.#looks = new Looks(bake);
        this.#player = new Player(bake);
        this.#exposure = (TYPICAL_WHITE * Math.PI) / typicalLux(bake.pages);
        this.scene.add(bake.gltf.scene);
        const bounds = subjectBounds(bake);
        const withBackdrops = new Box3().setFromObject(this.scene).getSize(new Vector3()).length();

        /** The diagonal of the scene without its backdrops, in its own units. @readonly */
        this.span = bounds.getSize(new Vector3()).length();
        /** @readonly */
        this.camera = new PerspectiveCamera(65, 1, Math.min(0.05, this.span / 1000), this.span * 9 + withBackdrops);
        /** @readonly */
        this.canvas = canvas;
        /** @readonly */
        this.renderer = studio.renderer;
        /** For an editor: lies exactly over the canvas, and lets the pointer through. @readonly */
        this.overlay = overlay;
        /** For an editor: beside the canvas, or under it in a narrow window. @readonly */
        this.panel = panel;
        /** For an editor: its children go on from the viewer's own controls. @readonly */
        this.toolbar = toolbar;
        this.#walk = new Walk(this.camera, canvas, this.span, this.redraw, left);

        const signal = left;
        inside.addEventListener("click", () => (standInside(this.camera, this.bake, bounds), this.redraw()), { signal });
        outside.addEventListener("click", () => (standOutside(this.camera, bounds), this.redraw()), { signal });
        controls.addEventListener("input", () => this.lightChanged(), { signal });
        const resizing = new ResizeObserver(this.redraw);
        resizing.observe(canvas);
        left.addEventListener("abort", () => {
            resizing.disconnect();
            cancelAnimationFrame(this.#frame);
            release(this.#bake, this.#looks);
            for (const slot of [overlay, panel, toolbar]) slot.replaceChildren();
        });
        this.#describe();
        standInside(this.camera, bake, bounds);
        this.lightChanged();
    }

    /** The one on show, which a rebake may replace. */
    get bake() {
        return this.#bake;
    }

    /** Asks for a frame. Call it as often as you like. */
    redraw = () => {
        if (!this.#left.aborted) this.#frame ||= requestAnimationFrame((now) => this.#draw(now));
    };

    /** @param {() => void} hook Runs after each frame is drawn. */
    onFrame(hook) {
        this.#frameHooks.push(hook);
    }

    /** @param {(bake: Bake, isNew: boolean) => void} hook Runs when a rebake is in place. A new one has new objects. */
    onBake(hook) {
        this.#bakeHooks.push(hook);
    }

    /** Every material that may draw the bake, in any look. */
    materials() {
        return this.#looks.materials();
    }

    /** Call it when the pages' texels or the groups' tints have changed. */
    lightChanged() {
        const { stage, renderer } = this.#studio;
        const chosen = new FormData(stage.controls);
        const look = String(chosen.get("look"));
        stage.root.dataset.look = look;
        renderer.toneMapping = chosen.has("soften") ? NeutralToneMapping : LinearToneMapping;
        const adapted = look === "atlas" ? 1 : adaptation(this.bake);
        renderer.toneMappingExposure = adapted * this.#exposure * 2 ** Number(chosen.get("exposure"));
        this.#player.isPlaying = chosen.has("play") && look !== "atlas";
        this.scene.background = skyColor(this.bake, renderer.toneMappingExposure);
        if (look === "atlas") drawAtlas(stage.atlas, this.bake, renderer.toneMappingExposure);
        else this.#looks.choose(look);
        this.redraw();
    }

    /** Shows another bake of the scene, from the same place. Make one call at a time. @param {string} folder */
    async showRebake(folder) {
        const before = this.bake;
        try {
            await relight(before, folder, { materials: this.materials() });
        } catch (error) {
            if (!(error instanceof AtlasChanged)) throw error;
            await this.#replace(folder);
        }
        if (this.#left.aborted) return;
        for (const hook of this.#bakeHooks) hook(this.bake, this.bake !== before);
        this.lightChanged();
    }

    /** Goes to where a warning is about. @param {Place} place */
    async goTo({ position }) {
        if (position) this.camera.lookAt(new Vector3().fromArray(position));
        this.redraw();
    }

    /**
     * The surface under a pointer: its place and its normal in the world, and its mesh.
     * @param {{clientX: number, clientY: number}} pointer
     */
    pointAt({ clientX, clientY }) {
        const { left, top, width, height } = this.canvas.getBoundingClientRect();
        return this.#pick(new Vector2((2 * (clientX - left)) / width - 1, 1 - (2 * (clientY - top)) / height));
    }

    /** A place in the open in the middle of the view, short of the nearest surface. */
    pointAhead() {
        const reach = this.#pick(new Vector2())?.point.distanceTo(this.camera.position) ?? this.span / 2;
        return this.camera.getWorldDirection(new Vector3()).multiplyScalar(0.7 * reach).add(this.camera.position);
    }

    /** @param {Vector2} onScreen */
    #pick(onScreen) {
        const caster = new Raycaster();
        caster.setFromCamera(onScreen, this.camera);
        const [hit] = caster.intersectObject(this.bake.gltf.scene);
        const normal = hit?.face?.normal.clone().transformDirection(hit.object.matrixWorld);
        return normal && { point: hit.point, normal, mesh: /** @type {Mesh} */ (hit.object) };
    }

    /** @param {string} folder */
    async #replace(folder) {
        const fresh = await loadCloseUp(folder, this.#studio);
        if (this.#left.aborted) return;
        release(this.bake, this.#looks);
        this.scene.remove(this.bake.gltf.scene).add(fresh.gltf.scene);
        this.#bake = fresh;
        this.#looks = new Looks(fresh);
        this.#player.transfer(fresh);
        this.#describe();
    }

    /** @param {number} now */
    #draw(now) {
        const { canvas, camera } = this;
        const { renderer } = this.#studio;
        this.#frame = 0;
        if (this.#walk.advance(now)) this.redraw();
        if (this.#player.advance(now)) this.redraw();
        const width = Math.round(canvas.clientWidth * devicePixelRatio);
        const height = Math.round(canvas.clientHeight * devicePixelRatio);
        if (width === 0 || height === 0) return;
        if (canvas.width !== width || canvas.height !== height) renderer.setSize(width, height, false);
        camera.aspect = width / height;
        camera.updateProjectionMatrix();
        renderer.render(this.scene, camera);
        for (const hook of this.#frameHooks) hook();
    }

    #describe() {
        const { manifest, gltf } = this.bake;
        const { playing, texel } = this.#studio.stage;
        playing.hidden = gltf.animations.length === 0;
        texel.textContent = `${Number((100 * Number(manifest.settings.texel_size)).toPrecision(3))} cm`;
        const live = byId("look-live", HTMLInputElement);
        live.disabled = !this.#looks.canLightLive;
        if (live.disabled && live.checked) byId("look-baked", HTMLInputElement).checked = true;
    }
}

/**
 * As an engine draws it from close by: without hidden meshes or coarser levels.
 * @param {string} folder @param {Studio} studio
 */
async function loadCloseUp(folder, { gltfLoader }) {
    const bake = await loadBake(folder, { gltfLoader });
    for (const [mesh, role] of bake.roles) if (role === "hidden" || role === "lod") mesh.layers.disableAll();
    return bake;
}

/** Night may be a thousandth of day, and should still be seen. @param {Bake} bake */
function adaptation({ pages, mixedTexel }) {
    return mixedTexel ? (typicalLux(pages) / typicalLux(pages, mixedTexel)) ** ADAPTATION : 1;
}

/**
 * A uniform sky as it shines now. three.js applies no exposure to a background colour.
 * @param {Bake} bake @param {number} exposure
 */
function skyColor({ manifest: { settings }, groups }, exposure) {
    const sky = new Color().fromArray(settings.sky ?? [0, 0, 0]).multiplyScalar(exposure);
    sky.multiply(groups.get(settings.sky_group ?? "")?.tint ?? new Color());
    return sky.multiplyScalar(1 / (1 + Math.max(...sky))).add(NO_SKY); // it keeps its hue, however bright
}

/** Frees what a bake holds on the GPU. @param {Bake} bake @param {Looks} looks */
function release(bake, looks) {
    bake.dispose();
    bake.gltf.scene.traverse((object) => object instanceof Mesh && object.geometry.dispose());
    for (const material of looks.materials()) {
        for (const value of Object.values(material)) if (value instanceof Texture) value.dispose();
        material.dispose();
    }
}

// Shows a finished bake on the page's stage. A frame is drawn only when something has changed.
import {
    Box3,
    Color,
    LinearToneMapping,
    Mesh,
    NeutralToneMapping,
    PerspectiveCamera,
    Scene,
    Texture,
    Vector3,
    WebGLRenderer,
} from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { drawAtlas, typicalLux } from "./atlas.js";
import { byId } from "./dom.js";
import { Dimmers } from "./dimmers.js";
import { Handles } from "./handles.js";
import { AtlasChanged, loadBake, relight } from "./lightmaps.js";
import { Looks } from "./looks.js";
import { Player } from "./player.js";
import { Transcoder } from "./transcoder.js";
import { standInside, standOutside, subjectBounds } from "./viewpoint.js";
import { Walk } from "./walk.js";

/** @import { Bake } from "./lightmaps.js" */

const TYPICAL_WHITE = 0.4; // how bright white paint looks under a typical texel, before the exposure slider
const ADAPTATION = 0.7; // the share of a change of the groups, in stops, that the exposure makes up for
const NO_SKY = new Color(0x101216);

const canvas = byId("view", HTMLCanvasElement);
const controls = byId("controls", HTMLFormElement);
const renderer = new WebGLRenderer({ canvas, antialias: true });
const gltfLoader = new GLTFLoader().setKTX2Loader(new Transcoder().detectSupport(renderer));

/**
 * Shows the result in `folder` until `left` is aborted.
 * @param {string} folder @param {AbortSignal} left
 * @param {import("./handles.js").Moved} moved Told when the user drags a light.
 * @returns {Promise<((folder: string) => Promise<void>) | undefined>} Shows a rebake in its place.
 */
export async function show(folder, left, moved) {
    let bake = await loadCloseUp(folder);
    if (left.aborted) return;
    const scene = new Scene().add(bake.gltf.scene);
    const bounds = subjectBounds(bake);
    const span = bounds.getSize(new Vector3()).length();
    const withBackdrops = new Box3().setFromObject(scene).getSize(new Vector3()).length();
    const camera = new PerspectiveCamera(65, 1, Math.min(0.05, span / 1000), span * 9 + withBackdrops);
    let looks = new Looks(bake);
    const dimmers = new Dimmers(byId("groups", HTMLElement), bake);
    const player = new Player(bake);
    const exposure = (TYPICAL_WHITE * Math.PI) / typicalLux(bake.pages);

    let frame = 0;
    const redraw = () => (frame ||= requestAnimationFrame(draw));
    const walk = new Walk(camera, canvas, span, redraw, left);
    const handles = new Handles(byId("handles", HTMLElement), bake, camera, (...move) => {
        redraw();
        moved(...move);
    });

    /** @param {number} now */
    function draw(now) {
        frame = 0;
        if (walk.advance(now)) redraw();
        if (player.advance(now)) redraw();
        if (canvas.clientWidth === 0 || canvas.clientHeight === 0) return;
        fit(camera);
        renderer.render(scene, camera);
        handles.follow();
    }

    function applyControls() {
        const chosen = new FormData(controls);
        const look = String(chosen.get("look"));
        byId("stage", HTMLElement).dataset.look = look;
        byId("handles", HTMLElement).hidden = !chosen.has("handles");
        renderer.toneMapping = chosen.has("soften") ? NeutralToneMapping : LinearToneMapping;
        dimmers.apply(bake);
        const adapted = look === "atlas" ? 1 : adaptation(bake);
        renderer.toneMappingExposure = adapted * exposure * 2 ** Number(chosen.get("exposure"));
        player.isPlaying = chosen.has("play") && look !== "atlas";
        scene.background = skyColor(bake, renderer.toneMappingExposure);
        if (look === "atlas") drawAtlas(byId("atlas", HTMLElement), bake, renderer.toneMappingExposure);
        else looks.choose(look);
        redraw();
    }

    /** @param {string} id @param {() => void} place */
    function offerViewpoint(id, place) {
        const go = () => {
            place();
            canvas.focus();
            redraw();
        };
        byId(id, HTMLButtonElement).addEventListener("click", go, { signal: left });
    }

    /** The camera, the exposure and a drag all stay as they are. @param {string} rebaked */
    async function replace(rebaked) {
        const fresh = await loadCloseUp(rebaked);
        if (left.aborted) return;
        release(bake, looks);
        scene.remove(bake.gltf.scene).add(fresh.gltf.scene);
        bake = fresh;
        looks = new Looks(bake);
        player.transfer(bake);
        describe(bake, looks);
    }

    offerViewpoint("inside", () => standInside(camera, bake, bounds));
    offerViewpoint("outside", () => standOutside(camera, bounds));
    controls.addEventListener("input", applyControls, { signal: left });
    const resizing = new ResizeObserver(redraw);
    resizing.observe(canvas);
    left.addEventListener("abort", () => {
        resizing.disconnect();
        cancelAnimationFrame(frame);
        release(bake, looks);
    });

    describe(bake, looks);
    standInside(camera, bake, bounds);
    applyControls();
    await new Promise(requestAnimationFrame); // until then the view is the last job's, and no handle is in place
    return async (rebaked) => {
        try {
            await relight(bake, rebaked, { materials: looks.materials() });
        } catch (error) {
            if (!(error instanceof AtlasChanged)) throw error;
            await replace(rebaked);
        }
        if (left.aborted) return;
        handles.transfer(bake);
        applyControls();
    };
}

/** As an engine draws it from close by: without hidden meshes or coarser levels. @param {string} folder */
async function loadCloseUp(folder) {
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

/** @param {PerspectiveCamera} camera */
function fit(camera) {
    const width = Math.round(canvas.clientWidth * devicePixelRatio);
    const height = Math.round(canvas.clientHeight * devicePixelRatio);
    if (canvas.width !== width || canvas.height !== height) renderer.setSize(width, height, false);
    camera.aspect = width / height;
    camera.updateProjectionMatrix();
}

/** @param {Bake} bake @param {Looks} looks */
function describe({ manifest, gltf }, looks) {
    byId("playing", HTMLElement).hidden = gltf.animations.length === 0;
    const centimetres = Number((100 * Number(manifest.settings.texel_size)).toPrecision(3));
    byId("texel", HTMLElement).textContent = `${centimetres} cm`;
    const live = byId("live", HTMLInputElement);
    live.disabled = !looks.canLightLive;
    if (live.disabled && live.checked) byId("baked", HTMLInputElement).checked = true;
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

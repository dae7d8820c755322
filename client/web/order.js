// The form for the next bake. It follows the job on screen, but keeps whatever the user has chosen and not yet baked.
import * as api from "./api.js";
import { patiently, watchConnection } from "./connection.js";
import { button, byId, element, redraw, setText, showProblem } from "./dom.js";
import { SceneField, SCENES } from "./scene-field.js";
import { GUIDES } from "./setting-guide.js";
import { BadSetting, keyOf, Settings } from "./settings.js";
import { endsIn, nameOf, readSource } from "./sources.js";
import { counted, messageOf, settingsIn } from "./words.js";

const TWINS_SOUGHT = 20;

/** A fault in the scene's files, or in sending them. */
class BadScene extends Error {}

/** @param {string} title @param {string} text @param {(() => void) | undefined} open @param {() => void} remove */
function chip(title, text, open, remove) {
    const name = element(open ? "button" : "span", { className: "name" }, element("span", {}, title), ` ${text}`);
    if (open) Object.assign(name, { type: "button", onclick: open });
    return element("li", {}, name, Object.assign(button("×", remove), { ariaLabel: `Reset ${title}`, title: "Reset" }));
}

export class OrderForm {
    /** @readonly */
    settings;
    #scene = new SceneField(() => this.#edited());
    #ordered;
    /** @type {{job: api.Job, edits: api.Edit[]} | undefined} the job on screen, with all its edits so far */
    #base;
    #discardedEdits = "";
    /** @type {AbortController | undefined} */
    #sending;
    #problem = byId("problem", HTMLElement);

    /** @param {api.Setting[]} table @param {(job: api.Job) => void} ordered */
    constructor(table, ordered) {
        this.#ordered = ordered;
        this.settings = new Settings(byId("settings", HTMLElement), table, () => this.#edited());
        byId("order", HTMLFormElement).addEventListener("submit", (event) => {
            event.preventDefault();
            this.bake();
        });
        byId("reset", HTMLButtonElement).onclick = () => {
            this.settings.fill({});
            this.settings.isTouched = true;
        };
        byId("stop-upload", HTMLButtonElement).onclick = ({ detail: clicks }) => clicks < 2 && this.#stop();
        watchConnection((state) => state === "down" && this.#sending && this.#report("Waiting for the server"));
        this.#show();
    }

    /** What was dropped anywhere but on a field. @param {import("./sources.js").Selection} selection */
    async take(selection) {
        const sources = await selection();
        const hasScene = sources.some(({ path }) => endsIn(path, SCENES));
        const skies = sources.filter(({ path }) => !path.includes("/") && endsIn(path, GUIDES.sky_image?.accept ?? ""));
        if (skies.length > 0) await this.settings.take("sky_image", async () => skies);
        if (hasScene || skies.length === 0) await this.#scene.take(selection);
    }

    /** @param {api.Job} job on screen @param {api.Edit[]} edits */
    follow(job, edits) {
        const isAnother = job.series !== this.#base?.job.series;
        this.#base = { job, edits };
        if (isAnother) {
            this.#discardedEdits = "";
            this.#scene.follow(job);
            if (!this.settings.isTouched) this.settings.fill(job.settings);
        }
        this.#show();
    }

    get isSending() {
        return Boolean(this.#sending);
    }

    /** Takes all that the job on screen has, in place of whatever the user has chosen. */
    startFromJob() {
        if (!this.#base) return;
        this.#discardedEdits = "";
        this.#scene.follow(this.#base.job, true);
        this.settings.fill(this.#base.job.settings);
    }

    /** With any cure that the user has set meanwhile, unless the form has another scene by now. */
    tryJobAgain() {
        if (this.#base && !this.#scene.isSceneOf(this.#base.job)) this.startFromJob();
        this.bake();
    }

    get #edits() {
        const base = this.#base;
        return base && this.#scene.isSceneOf(base.job) && keyOf(base.edits) !== this.#discardedEdits ? base.edits : [];
    }

    #edited() {
        showProblem(this.#problem);
        this.#show();
    }

    #show() {
        const changes = this.settings.describe();
        const edits = this.#edits.length;
        const discard = () => {
            this.#discardedEdits = keyOf(this.#edits);
            this.#edited();
        };
        redraw(byId("changes", HTMLElement), [changes, edits], () => [
            ...changes.map(({ name, title, text }) =>
                chip(
                    title,
                    text,
                    () => this.settings.reveal(name),
                    () => this.settings.choose(name, undefined),
                ),
            ),
            ...(edits > 0 ? [chip("Scene", counted(edits, "edit"), undefined, discard)] : []),
        ]);
        setText(byId("changed", HTMLElement), changes.length > 0 ? `${changes.length} changed` : "");
        byId("reset", HTMLElement).hidden = changes.length === 0;
        byId("bake", HTMLButtonElement).disabled = !this.#scene.isChosen || Boolean(this.#sending);
        byId("upload", HTMLElement).hidden = !this.#sending;
    }

    /** @param {string} text @param {number} [share] */
    #report(text, share) {
        const bar = byId("upload-progress", HTMLProgressElement);
        if (share === undefined) bar.removeAttribute("value");
        else bar.value = share;
        setText(
            byId("upload-status", HTMLElement),
            share === undefined ? text : `${text}, ${Math.floor(100 * share)}%`,
        );
    }

    #stop() {
        this.#sending?.abort();
        this.#sending = undefined;
        this.#show();
    }

    async bake() {
        if (this.#sending || !this.#scene.isChosen) return;
        const { signal } = (this.#sending = new AbortController());
        this.#edited();
        try {
            const job = await patiently(() => this.#submit(signal), signal);
            byId("more", HTMLDetailsElement).open = false; // brings the progress into view
            this.#ordered(job);
        } catch (error) {
            if (!signal.aborted) this.#blame(error);
        }
        if (!signal.aborted) this.#stop();
    }

    /** @param {AbortSignal} signal */
    async #submit(signal) {
        this.#report("Preparing");
        /** @param {Blob} content @param {string} name */
        const upload = (content, name) =>
            api.upload(content, (share) => signal.aborted || this.#report(`Uploading ${name}`, share), signal);
        const before = keyOf(this.settings.describe());
        const [series, firstEdits] = [this.#base?.job.series, this.#edits];
        const settings = await this.settings.read(async (file) => upload(await readSource(file), nameOf(file.path)));
        const { scene, label, baked } = await this.#scene.read(upload).catch((cause) => {
            throw cause instanceof api.Unreachable ? cause : new BadScene("", { cause });
        });
        const edits = series === this.#base?.job.series ? this.#edits : firstEdits; // a light may move during an upload
        const order = { scene, label, settings, edits };
        const twin = await this.#findTwin(order);
        signal.throwIfAborted();
        const job = twin ?? (await api.createJob(order));
        if (signal.aborted && !twin) await api.stopJob(job.id);
        signal.throwIfAborted();
        baked();
        if (before === keyOf(this.settings.describe())) this.settings.isTouched = false;
        return job;
    }

    /**
     * The same order, still under way: from a second click, another tab, or an answer that was lost.
     * @param {api.Order} order
     */
    async #findTwin(order) {
        /** @param {api.Order} each */
        const key = ({ scene, label, settings, edits }) =>
            keyOf([scene, label, this.settings.differences(settings), edits]);
        const { jobs } = await api.listJobs({ label: order.label, limit: TWINS_SOUGHT });
        return jobs.find((job) => api.isPending(job) && key(job) === key(order));
    }

    /** At its field, if it has one. @param {unknown} error */
    #blame(error) {
        const named = error instanceof api.Refusal && error.status === 400 ? settingsIn(error.detail) : [];
        const retry = button("Try again", () => this.bake());
        if (named.length > 0) this.settings.blame(named, messageOf(error));
        else if (error instanceof BadSetting) this.settings.blame([error.setting], error.message);
        else if (error instanceof BadScene) this.#scene.blame(error.cause, error.cause instanceof api.Refusal && retry);
        else if (api.isRefusal(error, 404))
            this.#scene.blame("The server no longer has this scene. Drop its file here.");
        else showProblem(this.#problem, messageOf(error), retry);
    }
}

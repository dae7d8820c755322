// The job on screen, from its first event to the edits that are made to its result.
import * as api from "./api.js";
import { patiently, reconnect } from "./connection.js";
import { element } from "./dom.js";
import { messageOf } from "./words.js";

/** @typedef {{text: string, retry?: () => unknown}} Notice What stands in the place of a result. */

export const NO_WEBGL = "This browser has no WebGL 2, so it cannot show a result. You can still bake and download.";
const NO_THREE =
    "This server has no three.js, which “make web” adds, so it cannot show a result. You can still download it.";

/** @type {boolean | undefined} */
let webGl;

export function hasWebGl() {
    if (webGl !== undefined) return webGl;
    const gl = element("canvas", {}).getContext("webgl2");
    gl?.getExtension("WEBGL_lose_context")?.loseContext();
    return (webGl = Boolean(gl));
}

export class Showing {
    /** @type {Notice | undefined} none while the result is in view */
    notice = { text: "" };
    /** @type {import("./viewer.js").View | undefined} */
    view;
    /** @type {import("./editor.js").Editor | undefined} */
    #editor;
    /** @type {api.Job | undefined} */
    #job;
    #id;
    #changed;
    #leaving = new AbortController();

    /** @param {string} id @param {() => void} changed Told of any change in what this gives, until it is left. */
    constructor(id, changed) {
        this.#id = id;
        this.#changed = () => this.#leaving.signal.aborted || changed();
        this.#open();
    }

    /** It changes with each rebake. */
    get id() {
        return this.job?.id ?? this.#id;
    }

    /** The one whose result is on screen, or will be. */
    get job() {
        return this.#editor?.shown ?? this.#job;
    }

    /** All of them, baked or not. */
    get edits() {
        return this.#editor?.edits ?? this.job?.edits ?? [];
    }

    /** While the result on screen lacks some of the edits: the job that bakes them, or what keeps it from that. */
    get rebake() {
        const editor = this.#editor;
        return editor?.isBehind ? { job: editor.rebake, isStuck: Boolean(editor.problem) } : undefined;
    }

    /** The job on screen once it has all the edits, and once a link to its files is sure to pass. */
    async settled() {
        for (;;) {
            await this.#editor?.settled();
            const { id } = this;
            const asked = patiently(() => reconnect().then(() => api.getJob(id)));
            await asked.catch(() => {}); // a job that an edit has replaced meanwhile may be gone
            this.#leaving.signal.throwIfAborted();
            if (id === this.id && !this.rebake) return asked;
        }
    }

    async cancel() {
        await (this.#editor ? this.#editor.cancel() : api.stopJob(this.id));
    }

    leave() {
        this.#leaving.abort();
    }

    /** @param {Notice | undefined} notice */
    #announce(notice) {
        this.notice = notice;
        this.#changed();
    }

    async #open() {
        const left = this.#leaving.signal;
        /** @param {unknown} error */
        const lost = (error) => {
            this.#job = undefined;
            if (api.isRefusal(error, 404))
                this.#announce({ text: "The server has no such job. It may have expired, or been deleted." });
            else this.#announce({ text: messageOf(error), retry: () => this.#open() });
        };
        const job = await patiently(() => api.getJob(this.#id), left).catch(lost);
        if (!job || left.aborted) return;
        this.#update(job);
        if (api.isPending(job))
            left.addEventListener(
                "abort",
                api.watchJob(job, (now) => this.#update(now), lost),
            );
    }

    /** @param {api.Job} job */
    #update(job) {
        this.#job = job;
        if (job.state === "done") this.#showResult(job);
        else if (api.isPending(job))
            this.#announce({ text: job.state === "queued" ? "Waiting for its turn…" : "Baking…" });
        else this.#announce({ text: job.state === "failed" ? "This bake failed." : "This bake was cancelled." });
    }

    /** @param {api.Job} job */
    async #showResult(job) {
        const left = this.#leaving.signal;
        if (!hasWebGl()) return this.#announce({ text: NO_WEBGL });
        this.#announce({ text: "Loading the result…" });
        await reconnect();
        const modules = await Promise.all([import("./viewer.js"), import("./editor.js")]).catch(() => undefined);
        if (!modules) return this.#announce(await whyNoViewer());
        try {
            this.view = await modules[0].show(`${api.jobUrl(job.id)}/files/`, left);
            if (!this.view) return;
            this.#editor = new modules[1].Editor(this.view, job, left, this.#changed);
            this.#announce(undefined);
        } catch (error) {
            const retry = () => this.#showResult(job);
            if ((await reconnect()) && !left.aborted) retry();
            else this.#announce({ text: `The result can be downloaded, but not shown. ${messageOf(error)}`, retry });
        }
    }
}

/** A browser does not fetch a module again once that has failed. @returns {Promise<Notice>} */
async function whyNoViewer() {
    const three = await fetch("web/three/build/three.module.js", { method: "HEAD" }).catch(() => undefined);
    return three?.status === 404
        ? { text: NO_THREE }
        : { text: "The viewer did not load.", retry: () => location.reload() };
}

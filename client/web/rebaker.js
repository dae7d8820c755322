// Keeps a job's bake up with a light that is being dragged. One job runs at a time, for the newest place.
// While the light moves those are drafts, without bounces; the job's own settings return when it settles.
import * as api from "./api.js";

export class Rebaker {
    #origin;
    #left;
    #baked;
    #failed;

    /** @type {Map<number, number[]>} translations, by node */
    #places = new Map();
    /** @type {"draft" | "final" | undefined} what is yet to be asked for */
    #wanted;
    #busy = false;
    /** @type {api.Job | undefined} a final job that is still under way */
    #slow;

    /**
     * @param {api.Job} origin @param {AbortSignal} left Ends it.
     * @param {(job: api.Job, final: boolean) => Promise<void>} baked A draft is deleted once this has resolved.
     * @param {(error: unknown) => void} failed
     */
    constructor(origin, left, baked, failed) {
        this.#origin = origin;
        this.#left = left;
        this.#baked = baked;
        this.#failed = failed;
    }

    /** @type {import("./handles.js").Moved} */
    move = (node, translation, settled) => {
        this.#places.set(node, translation);
        this.#wanted = settled ? "final" : "draft";
        this.#overtake();
        if (!this.#busy) this.#catchUp();
    };

    #overtake() {
        if (this.#slow) api.cancelJob(this.#slow.id).catch(this.#failed);
        this.#slow = undefined;
    }

    async #catchUp() {
        this.#busy = true;
        while (this.#wanted && !this.#left.aborted) {
            const final = this.#wanted === "final";
            this.#wanted = undefined;
            await this.#bake(final).catch(this.#failed);
        }
        this.#busy = false;
    }

    /** The origin's own edits come first, less the moves that these replace. */
    #edits() {
        /** @param {api.Edit} edit */
        const isReplaced = ({ node, ...change }) =>
            typeof node === "number" && this.#places.has(node) && String(Object.keys(change)) === "translation";
        const moves = [...this.#places].map(([node, translation]) => ({ node, translation }));
        return [...this.#origin.edits.filter((edit) => !isReplaced(edit)), ...moves];
    }

    /** @param {boolean} final */
    async #bake(final) {
        const { scene, label } = this.#origin;
        const settings = final ? this.#origin.settings : { ...this.#origin.settings, bounces: 0 };
        let job = await api.createJob({ scene, label, settings, edits: this.#edits() });
        if (final) this.#slow = job;
        if (this.#wanted) this.#overtake();
        while (api.isPending(job)) job = await api.awaitJob(job.id);
        this.#slow = undefined;

        const shown = job.state === "done" && !this.#left.aborted;
        if (shown) await this.#baked(job, final);
        if (!final || job.state === "cancelled") await api.deleteJob(job.id);
        if (job.error) throw new Error(job.error.detail);
    }
}

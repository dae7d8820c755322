// Keeps the result on screen up with the edits that are wanted. One job is under way at a time, always with the first
// job's settings, so that the server's open baker takes it. Newer edits cancel it: at once, or while a light is
// held, once it has shown something.
import * as api from "./api.js";
import { inPageWords, messageOf } from "./words.js";

/**
 * @import { Lamp } from "./lamps.js"
 * @typedef {{lamps: Lamp[], edits: api.Edit[]}} Draft The scene at one moment of its editing.
 * @typedef {{base: string[], url: string}} TilesEvent
 */

/**
 * @typedef {object} Screen
 * @property {(job: api.Job) => Promise<void>} show Puts a result in place of the last, and of any tiles.
 * @property {(event: TilesEvent, draft: Draft, stop: AbortSignal) => Promise<boolean>} preview False if it has not.
 * @property {() => void} restore Takes the tiles off.
 */

const RETRY_MS = 2000;
const CONFLICT = 409;
const OFFLINE = "The server does not answer. Your edits will be baked when it is back.";

/** @param {Draft} a @param {Draft} b */
export const areAlike = (a, b) => a === b || JSON.stringify(a.edits) === JSON.stringify(b.edits);

/** Gives the job as it has ended, which may be by itself. @param {string} id */
const stop = (id) =>
    api.cancelJob(id).catch((error) => (api.isRefusal(error, CONFLICT) ? api.getJob(id) : Promise.reject(error)));

export class Rebaker {
    /** The done job whose result is on screen, and what it was baked from. */
    shown;
    shownDraft;
    /** @type {api.Job | undefined} */
    underWay;
    /** Why the screen is behind and nothing is under way, or "". */
    problem = "";

    #first;
    #screen;
    #left;
    #changed;
    #wanted;
    #isHeld = false;
    #isBusy = false;
    /** What the job under way was posted with. @type {Draft | undefined} */
    #posted;
    /** Looks again at whether that job is to go on. */
    #reconsider = () => {};
    /** The ids of the jobs that this has made and not yet deleted. @type {Set<string>} */
    #made = new Set();
    /** Its tiles may still come while its result is loading. */
    #stopTiles = new AbortController();
    #retryTimer = 0;

    /**
     * @param {api.Job} job The one on screen, which is never deleted. @param {Draft} draft Its own.
     * @param {Screen} screen
     * @param {AbortSignal} left After this, the last edits are still posted, and nothing is shown.
     * @param {() => void} changed
     */
    constructor(job, draft, screen, left, changed) {
        this.shown = this.#first = job;
        this.shownDraft = this.#wanted = draft;
        this.#screen = screen;
        this.#left = left;
        this.#changed = () => left.aborted || changed();
        left.addEventListener("abort", () => {
            this.#made.delete(this.shown.id); // the browser's history has it
            this.#isHeld = false;
            this.#stopTiles.abort();
            this.#reconsider();
        });
    }

    get isBehind() {
        return this.#isBusy || !areAlike(this.#wanted, this.shownDraft);
    }

    /** Whether the wanted edits would be lost with the page. */
    get isUnsent() {
        return !areAlike(this.#wanted, this.#posted ?? this.shownDraft);
    }

    /** @param {Draft} draft @param {boolean} isHeld Whether more is about to follow, as in a drag. */
    want(draft, isHeld) {
        this.#wanted = draft;
        this.#isHeld = isHeld;
        if (!isHeld && this.isUnsent) this.#stopTiles.abort();
        this.#reconsider();
        if (!isHeld || !this.problem) this.retry();
        this.#changed();
    }

    retry() {
        clearTimeout(this.#retryTimer);
        if (!this.#isBusy) this.#catchUp();
    }

    async #catchUp() {
        this.#isBusy = true;
        try {
            while (!areAlike(this.#wanted, this.shownDraft)) if (!(await this.#attempt(this.#wanted))) break;
            this.problem = "";
        } catch (error) {
            const isOffline = error instanceof api.Unreachable;
            const cause = isOffline ? OFFLINE : messageOf(error);
            this.problem = areAlike(this.#wanted, this.shownDraft) ? "" : cause;
            if (isOffline) this.#retryTimer = setTimeout(() => this.retry(), RETRY_MS);
        }
        this.#isBusy = false;
        this.#stopTiles.abort();
        this.underWay = this.#posted = undefined;
        if (!this.#left.aborted) this.#screen.restore();
        this.#tidy();
        this.#changed();
    }

    /** Bakes, and forgets what went wrong with edits that are no longer wanted. @param {Draft} draft */
    #attempt(draft) {
        return this.#bake(draft).catch((error) => {
            if (error instanceof api.Unreachable || areAlike(draft, this.#wanted)) throw error;
            return true;
        });
    }

    /** Gives false once there is nothing more to do for a page that has been left. @param {Draft} draft */
    async #bake(draft) {
        const { scene, settings, label, series } = this.#first;
        this.#stopTiles.abort();
        const posted = await api.createJob({ scene, settings, label, series, edits: draft.edits });
        this.#made.add(posted.id);
        this.#posted = draft;
        this.problem = "";
        this.#report(posted);
        this.#tidy();

        const { job, wasOvertaken } = await this.#follow(posted, draft);
        const isWanted = areAlike(draft, this.#wanted);
        if (this.#left.aborted) {
            if (isWanted && !wasOvertaken) this.#made.delete(job.id);
            return wasOvertaken || !isWanted;
        }
        if (job.state === "done" && !areAlike(this.#wanted, this.shownDraft)) await this.#show(job, draft);
        else if (isWanted && !wasOvertaken)
            throw new Error(job.error ? inPageWords(job.error.detail) : "The rebake was cancelled.");
        return true;
    }

    /** @param {api.Job} job @param {Draft} draft */
    async #show(job, draft) {
        try {
            await this.#screen.show(job);
        } catch (cause) {
            await api.getJob(job.id); // which tells whether the server is to blame
            throw new Error(`The rebake cannot be shown: ${messageOf(cause)}`, { cause });
        }
        this.shown = job;
        this.shownDraft = draft;
        this.#changed();
    }

    /**
     * Shows its tiles until it ends or is overtaken. It gives a pending job only if the page has been left.
     * @param {api.Job} posted @param {Draft} draft
     */
    async #follow(posted, draft) {
        const stopTiles = (this.#stopTiles = new AbortController());
        let previews = Promise.resolve();
        let hasShown = false;
        let wasOvertaken = false;
        let unwatch = () => {};
        /** @type {Promise<api.Job>} */
        const ending = new Promise((resolve, reject) => {
            if (!api.isPending(posted)) return resolve(posted);
            this.#reconsider = () => {
                if (wasOvertaken) return;
                if (areAlike(draft, this.#wanted)) return this.#left.aborted && resolve(posted);
                if (this.#isHeld && !hasShown) return;
                wasOvertaken = true;
                stopTiles.abort();
                stop(posted.id).then(resolve, reject);
            };
            /** @param {TilesEvent} event */
            const preview = async (event) => {
                // The finished result follows in any case, so tiles that fail are only missed.
                if (await this.#screen.preview(event, draft, stopTiles.signal).catch(() => false)) hasShown = true;
                if (!stopTiles.signal.aborted) this.#reconsider();
            };
            unwatch = api.watchJob(
                posted,
                (job) => (api.isPending(job) ? this.#report(job) : resolve(job)),
                reject,
                (event) => (previews = previews.then(() => preview(event))),
            );
            this.#reconsider();
        });
        try {
            return { job: await ending, wasOvertaken };
        } finally {
            unwatch();
            this.#reconsider = () => {};
        }
    }

    /** @param {api.Job} job */
    #report(job) {
        this.underWay = job;
        this.#changed();
    }

    /** Deletes the jobs that are neither on screen nor under way. In an outage, they wait for the next call. */
    #tidy() {
        for (const id of this.#made) {
            if (id === this.shown.id || id === this.underWay?.id) continue;
            this.#made.delete(id);
            api.deleteJob(id).catch((error) => error instanceof api.Unreachable && this.#made.add(id));
        }
    }
}

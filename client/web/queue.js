// The queue: every job, live, with a run of edits as one entry, and a farm's workers. Its filters are in the address.
import * as api from "./api.js";
import { button, byId, element, redraw, setText, showProblem } from "./dom.js";
import { Poll } from "./poll.js";
import * as words from "./words.js";

const STATES = ["running", "queued", "failed", "cancelled", "done"];
const PAGE_JOBS = 20;
const PAUSE_MS = 1000;

/** @param {api.Job} job */
function noteOn({ edits, warnings, owner, priority }) {
    const notes = [
        owner,
        priority !== 0 && `priority ${priority}`,
        edits.length > 0 && words.counted(edits.length, "edit"),
        warnings.length > 0 && words.counted(warnings.length, "warning"),
    ];
    return notes.filter(Boolean).join(" · ");
}

/**
 * A narrow window shows the title in place of the table's head.
 * @param {string} title @param {(Node | string)[]} content
 */
function cell(title, ...content) {
    const made = element("td", {}, ...content);
    made.dataset.title = title;
    return made;
}

/** A row that is changed in place, so that a click on it outlasts an update. @param {(id: string) => void} cancel */
function jobRow(cancel) {
    const [link, note, state, detail] = [
        element("a", {}),
        element("small", {}),
        element("span", {}),
        element("small", {}),
    ];
    const times = ["Submitted", "Waited", "Took"].map((title) => cell(title));
    const bar = element("progress", {});
    const stop = button("Cancel", () => cancel(link.hash.slice(1)));
    const row = element("tr", {}, cell("", link, note), cell("", state, bar, detail), ...times, cell("", stop));
    state.className = "state";

    /** @param {api.Job} job */
    function show(job) {
        const progress = api.isPending(job) && job.stage ? words.statusOf(job) : "";
        row.dataset.state = job.state;
        link.href = `#${job.id}`;
        setText(link, words.titleOf(job));
        setText(note, noteOn(job));
        setText(state, words.capitalized(job.state));
        setText(detail, job.error ? words.inPageWords(job.error.detail) : progress);
        [words.timeText(job.created_at), words.waitedText(job), words.tookText(job)].forEach((t, i) =>
            setText(times[i], t),
        );
        times[0].title = new Date(job.created_at).toLocaleString();
        bar.value = job.progress;
        bar.hidden = job.state !== "running";
        stop.hidden = !api.isPending(job);
        stop.ariaLabel = `Cancel ${words.titleOf(job)}`;
    }
    return { row, show };
}

/** @param {api.Worker} worker */
function workerRow({ name, state, job, threads, memory_mb, seen_at }) {
    const doing = element("span", { className: "state" }, words.capitalized(state));
    const row = element(
        "tr",
        {},
        cell("", name),
        cell("", doing, job ? element("small", {}, element("a", { href: `#${job}` }, `Job ${job.slice(0, 8)}`)) : ""),
        cell("Threads", String(threads)),
        cell("Memory", words.sizeText(memory_mb * 2 ** 20)),
        cell("Last seen", words.timeText(seen_at)),
    );
    row.dataset.state = state === "busy" ? "running" : "queued";
    return row;
}

/** None, for a token that may not see them. */
const listWorkers = () =>
    api.listWorkers().catch((error) => (error instanceof api.Refusal ? [] : Promise.reject(error)));

export class Queue {
    #filters = { state: "", label: "" };
    /** @type {string[]} of each page after the first, up to this one */
    #cursors = [];
    /** @type {Map<string, ReturnType<typeof jobRow>>} by series */
    #rows = new Map();
    #search = byId("search", HTMLInputElement);
    #poll = new Poll(
        PAUSE_MS,
        () => {
            const page = { newest: true, limit: PAGE_JOBS, cursor: this.#cursors.at(-1) ?? "" };
            return Promise.all([api.listJobs({ ...this.#filters, ...page }), listWorkers()]);
        },
        ([list, workers]) => (this.#showJobs(list), this.#showWorkers(workers)),
        (error) => setText(byId("list-problem", HTMLElement), words.messageOf(error)),
    );
    #problem = byId("queue-problem", HTMLElement);
    #tabs = ["", ...STATES].map((state) => {
        const count = element("span", { className: "count" });
        return { state, count, link: element("a", {}, words.capitalized(state || "all"), " ", count) };
    });

    #recounted;
    #lastCounts = "";

    /** @param {() => void} recounted Told when the counts have changed. */
    constructor(recounted) {
        this.#recounted = recounted;
        byId("states", HTMLElement).append(...this.#tabs.map(({ link }) => link));
        this.#search.oninput = () => location.replace(this.#address({ label: this.#search.value }));
    }

    /** @param {Record<string, string>} change of the filters */
    #address(change) {
        const query = String(new URLSearchParams(Object.entries({ ...this.#filters, ...change }).filter(([, v]) => v)));
        return query ? `#queue?${query}` : "#queue";
    }

    /** @param {string} query the address's */
    open(query) {
        const given = new URLSearchParams(query);
        const filters = {
            state: STATES.find((state) => state === given.get("state")) ?? "",
            label: given.get("label") ?? "",
        };
        if (this.#address(filters) !== this.#address({})) this.#cursors = [];
        this.#filters = filters;
        if (document.activeElement !== this.#search) this.#search.value = filters.label;
        for (const { state, link } of this.#tabs) {
            link.href = this.#address({ state });
            link.ariaCurrent = state === filters.state ? "true" : null;
        }
        showProblem(this.#problem);
        this.#poll.start();
    }

    close() {
        this.#poll.stop();
    }

    /** @param {string} id */
    async #cancel(id) {
        showProblem(this.#problem);
        await api.stopJob(id).catch((error) => showProblem(this.#problem, words.messageOf(error)));
        if (!byId("queue", HTMLElement).hidden) this.#poll.start();
    }

    /** @param {string[]} cursors */
    #turnTo(cursors) {
        this.#cursors = cursors;
        this.#poll.start();
    }

    /** @param {api.JobList} list */
    #showJobs({ jobs, next, counts }) {
        const cursors = this.#cursors;
        if (jobs.length === 0 && cursors.length > 0) return this.#turnTo(cursors.slice(0, -1));
        /** @param {string} state */
        const countOf = (state) => (state ? counts[state] : STATES.reduce((sum, each) => sum + counts[each], 0));
        for (const { state, count } of this.#tabs) setText(count, String(countOf(state)));
        if (JSON.stringify(counts) !== this.#lastCounts) this.#recounted();
        this.#lastCounts = JSON.stringify(counts);

        const rows = jobs.map((job) => this.#rows.get(job.series) ?? jobRow((id) => this.#cancel(id)));
        this.#rows = new Map(jobs.map((job, i) => [job.series, rows[i]]));
        jobs.forEach((job, i) => rows[i].show(job));
        redraw(byId("jobs", HTMLElement), [...this.#rows.keys()], () => rows.map(({ row }) => row));

        const { state, label } = this.#filters;
        const first = cursors.length * PAGE_JOBS;
        const none = state || label ? "No jobs match." : "No jobs yet.";
        setText(
            byId("range", HTMLElement),
            jobs.length ? `${first + 1}–${first + jobs.length} of ${countOf(state)}` : none,
        );
        setText(byId("list-problem", HTMLElement), "");
        const hidden = !next && cursors.length === 0;
        const newer = () => this.#turnTo(cursors.slice(0, -1));
        const older = () => this.#turnTo([...cursors, next ?? ""]);
        Object.assign(byId("newer", HTMLElement), { hidden, disabled: cursors.length === 0, onclick: newer });
        Object.assign(byId("older", HTMLElement), { hidden, disabled: !next, onclick: older });
    }

    /** @param {api.Worker[]} workers */
    #showWorkers(workers) {
        const busy = workers.filter(({ state }) => state === "busy").length;
        const shown = workers.map((worker) => ({ ...worker, seen_at: words.timeText(worker.seen_at) }));
        byId("farm", HTMLElement).hidden = workers.length === 0;
        setText(byId("busy", HTMLElement), `${busy} of ${workers.length} busy`);
        redraw(byId("workers", HTMLElement), shown, () => workers.map(workerRow));
    }
}

// The panel's account of the job on screen: its progress, warnings, files and settings.
import * as api from "./api.js";
import { button, byId, element, redraw, setText, showProblem } from "./dom.js";
import { GUIDES } from "./setting-guide.js";
import * as words from "./words.js";

/**
 * @import { OrderForm } from "./order.js"
 * @import { Showing } from "./showing.js"
 */

const card = byId("job", HTMLElement);
const problem = byId("job-problem", HTMLElement);

/** @param {Showing} showing @param {api.Job} job */
function statusOf({ rebake }, job) {
    if (!rebake) return words.statusOf(job);
    if (rebake.isStuck) return "Your edits are not baked yet";
    return rebake.job && api.isPending(rebake.job) ? `Rebaking: ${words.statusOf(rebake.job)}` : "Rebaking";
}

/** @param {api.Job} job @param {string} [file] all of them if there is none */
const fileUrl = (job, file) => `${api.jobUrl(job.id)}/${file ? `files/${encodeURIComponent(file)}` : "result.tar.gz"}`;

export class JobCard {
    #order;
    /** @type {Showing | undefined} */
    #showing;
    /** @type {Set<string | undefined>} the files that are asked for and not yet on their way */
    #awaited = new Set();

    /** @param {OrderForm} order */
    constructor(order) {
        this.#order = order;
        // The second click of a double one on Bake may land here.
        byId("cancel", HTMLElement).onclick = ({ detail: clicks }) =>
            clicks < 2 && this.#try(() => this.#showing?.cancel());
        byId("download", HTMLElement).onclick = () => this.#try(() => this.#download());
        byId("again", HTMLElement).onclick = () => {
            order.startFromJob();
            order.settings.reveal("quality");
        };
        byId("retry", HTMLElement).onclick = ({ detail: clicks }) => clicks < 2 && order.tryJobAgain();
    }

    /** @param {() => Promise<void> | undefined} action */
    async #try(action) {
        const showing = this.#showing;
        showProblem(problem);
        try {
            await action();
        } catch (error) {
            if (showing !== this.#showing) return;
            if (api.isRefusal(error, 404)) showProblem(problem, "The server no longer has this result. Bake it again.");
            else
                showProblem(
                    problem,
                    words.messageOf(error),
                    button("Try again", () => this.#try(action)),
                );
        }
    }

    /** It waits for any rebake, so it is always of what is on screen. @param {string} [file] */
    async #download(file) {
        const [showing, awaited] = [this.#showing, this.#awaited];
        if (!showing || awaited.has(file)) return;
        awaited.add(file);
        this.show(showing);
        try {
            const job = await showing.settled();
            element("a", { href: fileUrl(job, file), download: file ?? "" }).click();
        } finally {
            awaited.delete(file);
            this.show(this.#showing);
        }
    }

    /** @param {Showing | undefined} showing */
    show(showing) {
        const job = showing?.job;
        if (showing !== this.#showing) this.#awaited = new Set();
        if (showing !== this.#showing || (job?.state ?? "") !== card.dataset.state) showProblem(problem);
        this.#showing = showing;
        card.hidden = !job;
        card.dataset.state = job?.state ?? "";
        if (!showing || !job) return;

        const { rebake } = showing;
        const isWaiting = Boolean(rebake) && this.#awaited.size > 0;
        const bar = byId("progress", HTMLProgressElement);
        card.classList.toggle("busy", Boolean(rebake) || api.isPending(job));
        bar.value = (rebake ? rebake.job : job)?.progress ?? 0;
        setText(byId("title", HTMLElement), words.titleOf(job));
        setText(byId("status", HTMLElement), statusOf(showing, job));
        setText(byId("download", HTMLElement), isWaiting ? "Downloads when baked…" : "Download all");
        redraw(byId("failure", HTMLElement), job.error, () => (job.error ? this.#explain(job.error.detail) : []));
        redraw(byId("warnings", HTMLElement), [job.warnings, Boolean(showing.view)], () =>
            job.warnings.map((warning) => this.#warning(warning, Boolean(showing.view))),
        );
        redraw(byId("files", HTMLElement), [job.id, job.files, Boolean(rebake)], () =>
            job.files.map((file) => this.#file(job, file, Boolean(rebake))),
        );
        const facts = this.#facts(job);
        redraw(byId("facts", HTMLElement), facts, () =>
            facts.flatMap(([title, text]) => [element("dt", {}, title), element("dd", {}, text)]),
        );
    }

    /**
     * A message of the server's, with a way to each field that it names.
     * @param {string} message @param {Node[]} more
     */
    #explain(message, ...more) {
        const ways = words
            .settingsIn(message)
            .map((name) => button(`Set ${GUIDES[name]?.title}`, () => this.#order.settings.reveal(name), "link"));
        return [element("p", {}, words.inPageWords(message)), element("div", { className: "cures" }, ...more, ...ways)];
    }

    /** @param {api.Warning} warning @param {boolean} hasView */
    #warning(warning, hasView) {
        const go = () => {
            byId("stage", HTMLElement).scrollIntoView({ block: "nearest" });
            return this.#showing?.view?.goTo(warning);
        };
        const hasPlace = warning.position || warning.node !== undefined || warning.nodes?.length;
        const way =
            hasView && hasPlace ? [button("Show where", () => this.#try(async () => void (await go())), "link")] : [];
        const title = element("strong", { title: warning.code }, words.capitalized(warning.code.replaceAll("_", " ")));
        return element("li", {}, title, ...this.#explain(warning.message, ...way));
    }

    /**
     * An outdated file has no address to save or copy.
     * @param {api.Job} job @param {api.Job["files"][0]} file @param {boolean} isOutdated
     */
    #file(job, { name, size }, isOutdated) {
        const link = element("a", isOutdated ? { role: "link" } : { href: fileUrl(job, name), download: name }, name);
        link.onclick = (event) => {
            event.preventDefault();
            this.#try(() => this.#download(name));
        };
        return element("li", {}, link, element("small", {}, words.sizeText(size)));
    }

    /** @param {api.Job} job */
    #facts(job) {
        const settings = this.#order.settings.describe(job.settings).map(({ title, text }) => [title, text]);
        return [
            ...settings,
            [settings.length > 0 ? "Other settings" : "Settings", "the defaults"],
            ["Edits", String(job.edits.length || "")],
            ["Priority", String(job.priority || "")],
            ["Submitted", words.timeText(job.created_at) + (job.owner ? ` by ${job.owner}` : "")],
            ["Waited", job.started_at ? words.waitedText(job) : ""],
            ["Took", job.cached ? "no time: it was baked before" : job.finished_at ? words.tookText(job) : ""],
        ].filter(([, text]) => text);
    }
}

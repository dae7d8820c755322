// The server's page. The address's fragment is "queue" or a job's id, so either can be reloaded or linked to.
import * as api from "./api.js";
import { patiently, reconnect } from "./connection.js";
import { button, byId, element, redraw } from "./dom.js";
import { JobCard } from "./job-card.js";
import { OrderForm } from "./order.js";
import { Queue } from "./queue.js";
import { recent } from "./recent.js";
import { keyOf } from "./settings.js";
import { hasWebGl, NO_WEBGL, Showing } from "./showing.js";
import { showConnection } from "./sign-in.js";
import { acceptDrops } from "./sources.js";
import { messageOf, titleOf } from "./words.js";

const WELCOME = "Drop a GLB, or a glTF with its folder, anywhere on this page.";

const stage = byId("stage", HTMLElement);
const queuePage = byId("queue", HTMLElement);
const toBake = byId("to-bake", HTMLAnchorElement);

/** Covers the stage, or with nothing uncovers it. @param {import("./showing.js").Notice | undefined} notice */
function announce(notice) {
    stage.classList.toggle("ready", !notice);
    redraw(byId("notice", HTMLElement), notice, () => [
        element("p", {}, notice?.text ?? ""),
        notice?.retry ? button("Try again", notice.retry) : "",
    ]);
}

class Page {
    /** @type {Showing | undefined} It lasts through a look at the queue. */
    #showing;
    #queue = new Queue(() => recent.start());
    #card;
    #lastState = "";
    /** The id that Back leads to from the queue. A rebake may have replaced that job. @type {string | undefined} */
    #leftForQueue;

    /** @param {api.Setting[]} settings */
    constructor(settings) {
        /** @readonly */
        this.order = new OrderForm(settings, (job) => this.#ordered(job));
        this.#card = new JobCard(this.order);
        addEventListener("hashchange", () => this.#navigate());
        addEventListener("beforeunload", (event) => this.order.isSending && event.preventDefault());
        this.#navigate();
    }

    /** If the job has all the edits, a rebake of them is no longer wanted. @param {api.Job} job */
    #ordered(job) {
        const showing = this.#showing;
        if (job.id === showing?.id || job.id === showing?.rebake?.job?.id) return;
        if (showing?.rebake && keyOf(showing.edits) === keyOf(job.edits)) showing.cancel();
        if (queuePage.hidden) history.pushState(null, "", `#${job.id}`);
        this.#open(job.id);
        scrollTo(0, 0);
    }

    #navigate() {
        const [place, query = ""] = location.hash.slice(1).split("?");
        const isQueue = place === "queue";
        queuePage.hidden = !isQueue;
        byId("studio", HTMLElement).hidden = isQueue;
        byId("to-queue", HTMLElement).ariaCurrent = isQueue ? "page" : null;
        toBake.ariaCurrent = isQueue ? null : "page";
        if (isQueue) this.#queue.open(query);
        else this.#queue.close();
        const shown = this.#showing?.id;
        const isBack = place === this.#leftForQueue;
        this.#leftForQueue = isQueue ? (this.#leftForQueue ?? shown) : undefined;
        if (isBack) history.replaceState(null, "", `#${shown}`);
        this.#open(isQueue || isBack ? shown : place);
    }

    /** @param {string | undefined} id */
    #open(id) {
        if (id !== this.#showing?.id) {
            this.#showing?.leave();
            this.#showing = id ? new Showing(id, () => this.#show()) : undefined;
            scrollTo(0, 0);
        }
        this.#show();
    }

    #show() {
        const showing = this.#showing;
        const job = showing?.job;
        const state = `${job?.id} ${job?.state}`;
        if (state !== this.#lastState) {
            recent.start();
            if (job && location.hash === toBake.hash) history.replaceState(null, "", `#${job.id}`); // after a rebake
        }
        this.#lastState = state;
        toBake.href = `#${showing?.id ?? ""}`;
        stage.dataset.job = showing?.id ?? "";
        document.title = !queuePage.hidden ? "Queue · beambake" : job ? `${titleOf(job)} · beambake` : "beambake";
        announce(showing ? showing.notice : { text: hasWebGl() ? WELCOME : NO_WEBGL });
        if (job) this.order.follow(job, showing.edits);
        this.#card.show(showing);
    }
}

async function start() {
    showConnection();
    await reconnect();
    return new Page(await patiently(api.listSettings));
}

const started = start();
started.catch((error) => announce({ text: messageOf(error), retry: () => location.reload() }));
acceptDrops(document.documentElement, async (selection) => {
    const { order } = await started;
    if (!queuePage.hidden) toBake.click();
    order.take(selection);
});

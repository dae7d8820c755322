// The server's page. The address's fragment names the job on show, so a bake can be reloaded or linked to.
import * as api from "./api.js";
import { byId, element, sizeText } from "./dom.js";
import { Rebaker } from "./rebaker.js";
import { buildSettings } from "./settings.js";

const RECENT_JOBS = 8;
const LABEL_CHARACTERS = 50; // of up to four bytes each, and a label may have 200

const picker = byId("scene", HTMLInputElement);
const bakeButton = byId("bake", HTMLButtonElement);
const stage = byId("stage", HTMLElement);

/** @type {{file: File, id?: string} | undefined} */
let scene;
let leaveJob = new AbortController();

/** @param {unknown} error */
function complain(error) {
    byId("problem", HTMLElement).textContent = error instanceof Error ? error.message : String(error);
}

/** Covers the stage with a message, or with "" uncovers it. @param {string} text */
function announce(text) {
    byId("notice", HTMLElement).textContent = text;
    stage.classList.toggle("ready", text === "");
}

/** @param {File | undefined} file */
function chooseScene(file) {
    if (!file) return;
    scene = { file };
    byId("scene-name", HTMLElement).textContent = `${file.name}, ${sizeText(file.size)}`;
    bakeButton.disabled = false;
}

/** @param {() => Promise<object>} readSettings */
async function bake(readSettings) {
    if (!scene) return;
    const chosen = scene;
    complain("");
    bakeButton.disabled = true;
    bakeButton.textContent = "Uploading…";
    try {
        chosen.id ??= await api.upload(chosen.file);
        const label = [...chosen.file.name].slice(0, LABEL_CHARACTERS).join("");
        location.hash = (await api.createJob({ scene: chosen.id, settings: await readSettings(), label })).id;
        byId("more", HTMLDetailsElement).open = false; // brings the progress into view
    } catch (error) {
        chosen.id = undefined; // the server may have lost it
        complain(error);
    }
    bakeButton.disabled = false;
    bakeButton.textContent = "Bake";
}

/** @param {api.Job} job */
const titleOf = (job) => job.label || `Job ${job.id.slice(0, 8)}`;

async function showRecent() {
    const rows = (await api.listJobs(RECENT_JOBS)).map((job) => {
        const when = new Date(job.created_at).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
        const link = element("a", { href: `#${job.id}` }, titleOf(job));
        return element("li", {}, link, element("small", {}, job.state === "done" ? when : job.state));
    });
    byId("recent", HTMLElement).replaceChildren(...rows);
}

/** @param {api.Job} job */
function statusOf({ state, stage, progress, eta_seconds, error }) {
    if (state !== "running") return error ? `${state}: ${error.detail}` : state;
    const left = eta_seconds === null ? "" : `, ${Math.ceil(eta_seconds)} s left`;
    return `${stage ?? "starting"}, ${Math.floor(100 * progress)}%${left}`;
}

/** @param {api.Job} job */
function showJob(job) {
    const url = api.jobUrl(job.id);
    const warnings = job.warnings.map((w) => element("li", {}, element("code", {}, w.code), w.message));
    const files = job.files.map(({ name, size }) => {
        const link = element("a", { href: `${url}/files/${name}`, download: name }, name);
        return element("li", {}, link, element("small", {}, sizeText(size)));
    });
    byId("job", HTMLElement).dataset.state = job.state;
    byId("title", HTMLElement).textContent = titleOf(job);
    byId("status", HTMLElement).textContent = statusOf(job);
    byId("progress", HTMLProgressElement).value = job.progress;
    byId("warnings", HTMLElement).replaceChildren(...warnings);
    byId("files", HTMLElement).replaceChildren(...files);
    byId("download", HTMLAnchorElement).href = `${url}/result.tar.gz`;
    byId("cancel", HTMLButtonElement).onclick = () => api.cancelJob(job.id).catch(complain);
}

/** Takes a rebake as the job on show, with no new visit. @param {api.Job} job */
function adopt(job) {
    history.replaceState(null, "", `#${job.id}`);
    showJob(job);
    showRecent().catch(complain);
}

/** Only this needs three.js, which a server may lack. @param {api.Job} job @param {AbortSignal} left */
async function showResult(job, left) {
    announce("Loading the result…");
    const viewer = await import("./viewer.js").catch(() => null);
    try {
        if (!viewer) throw new Error("this server has no three.js, which “make web” adds");
        /** @param {api.Job} rebake @param {boolean} final */
        const baked = async (rebake, final) => {
            await relight?.(`${api.jobUrl(rebake.id)}/files/`);
            if (final && !left.aborted) adopt(rebake);
        };
        const rebaker = new Rebaker(job, left, baked, complain);
        const relight = await viewer.show(`${api.jobUrl(job.id)}/files/`, left, rebaker.move);
        if (left.aborted) return;
        stage.dataset.job = job.id;
        announce("");
    } catch (error) {
        if (!left.aborted) announce(`The result can be downloaded, but not shown. ${error}`);
    }
}

async function openJob() {
    leaveJob.abort();
    leaveJob = new AbortController();
    const left = leaveJob.signal;
    complain("");
    announce("Drop a GLB anywhere on this page.");
    delete byId("job", HTMLElement).dataset.state;
    showRecent().catch(complain);
    if (!location.hash) return;

    /** @param {api.Job} job */
    const changed = (job) => {
        showJob(job);
        if (job.state === "done") showResult(job, left);
        else announce(api.isPending(job) ? "Baking…" : "This job has no result.");
        if (!api.isPending(job)) showRecent().catch(complain);
    };
    const job = await api.getJob(location.hash.slice(1));
    if (left.aborted) return;
    changed(job);
    if (api.isPending(job)) left.addEventListener("abort", api.watchJob(job, changed, complain));
}

function acceptDrops() {
    /** @param {DragEvent} event */
    const follow = (event) => {
        event.preventDefault();
        document.body.classList.toggle("dropping", event.type === "dragover");
        if (event.type === "drop") chooseScene(event.dataTransfer?.files[0]);
    };
    for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"]))
        addEventListener(type, follow);
}

/** Asks for a token until the server is content, which one without tokens is at once. */
async function signIn() {
    const form = byId("sign-in", HTMLFormElement);
    const field = byId("token", HTMLInputElement);
    for (;;) {
        try {
            await api.signIn(field.value);
            break;
        } catch (error) {
            if (!(error instanceof api.TokenNeeded)) throw error;
            byId("refusal", HTMLElement).textContent = error.message;
        } finally {
            form.reset();
            document.body.classList.remove("locked");
        }
        document.body.classList.add("locked");
        field.focus();
        await new Promise((resolve) => {
            form.onsubmit = (event) => resolve(event.preventDefault());
        });
    }
}

async function start() {
    acceptDrops();
    picker.addEventListener("change", () => chooseScene(picker.files?.[0]));
    chooseScene(picker.files?.[0]);
    const signedIn = signIn();
    const settings = signedIn.then(api.listSettings).then((list) => buildSettings(byId("settings", HTMLElement), list));
    byId("order", HTMLFormElement).addEventListener("submit", (event) => {
        event.preventDefault();
        settings.then(bake).catch(complain);
    });
    await Promise.race([signedIn, settings]);
    addEventListener("hashchange", () => openJob().catch(complain));
    await Promise.all([settings, openJob()]);
}

start().catch(complain);

// The server's API, as docs/http-api.md gives it. Addresses are relative, so a proxy may add a prefix.
import { patiently, Refusal, request, Unreachable } from "./connection.js";
import { sizeText } from "./words.js";

export { Refusal, Unreachable };

/**
 * @typedef {{name: string, value: string | null, help: string, default: unknown}} Setting
 * @typedef {{code: string, message: string, node?: number, nodes?: number[], position?: number[]}} Warning
 * @typedef {{stage: string | null, progress: number, eta_seconds: number | null}} Progress
 * @typedef {Record<string, any>} Edit
 * @typedef {{scene: string, settings: Record<string, unknown>, edits: Edit[], label: string}} Order
 * @typedef {Progress & Order & {id: string, series: string, state: string, owner: string | null, cached: boolean,
 *           priority: number, created_at: string, started_at: string | null, finished_at: string | null,
 *           warnings: Warning[], files: {name: string, size: number}[],
 *           error: {code: string, detail: string} | null}} Job
 * @typedef {{jobs: Job[], next: string | null, counts: Record<string, number>}} JobList
 * @typedef {{name: string, state: string, job: string | null, threads: number, memory_mb: number,
 *           seen_at: string}} Worker
 */

const SILENCE_MS = 25_000; // a sound stream has a comment every 10 s
const REOPEN_MS = 500;
const LARGEST_HASHED = 2 ** 29; // a browser hashes only what is all in memory

/** @param {string} url @param {import("./connection.js").Options} [options] */
async function call(url, options) {
    const response = await request(url, options);
    const text = await response.text().catch(() => Promise.reject(new Unreachable()));
    return text ? JSON.parse(text) : null;
}

/** @param {string} id */
export const jobUrl = (id) => `v1/jobs/${encodeURIComponent(id)}`;

/** @param {Job} job */
export const isPending = (job) => job.state === "queued" || job.state === "running";

/** @param {unknown} error @param {number} status */
export const isRefusal = (error, status) => error instanceof Refusal && error.status === status;

/** @returns {Promise<Setting[]>} */
export const listSettings = async () => (await call("v1/settings")).settings;

/** @param {Record<string, string | number | boolean>} filters Empty ones are left out. @returns {Promise<JobList>} */
export function listJobs(filters) {
    const given = Object.entries(filters).filter(([, value]) => value !== "");
    return call(`v1/jobs?${given.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&")}`);
}

/** @returns {Promise<Worker[]>} */
export const listWorkers = async () => (await call("v1/workers")).workers;

/** @param {string} id @returns {Promise<Job>} */
export const getJob = (id) => call(jobUrl(id));

/** @param {string} id @returns {Promise<Job>} */
export const cancelJob = (id) => call(`${jobUrl(id)}/cancel`, { method: "POST" });

/** As a Cancel button means it: through any outage, and content if the job has ended already. @param {string} id */
export async function stopJob(id) {
    await patiently(() => cancelJob(id)).catch((error) => {
        if (!isRefusal(error, 409) && !isRefusal(error, 404)) throw error;
    });
}

/** @param {string} id @returns {Promise<null>} */
export const deleteJob = (id) => call(jobUrl(id), { method: "DELETE" });

/** @param {Order & {series?: string}} order @returns {Promise<Job>} */
export const createJob = (order) => call("v1/jobs", { method: "POST", body: JSON.stringify(order) });

/** Its id, if the server is known to have it. Only a secure context can hash. @param {Blob} content */
async function findUpload(content) {
    if (!crypto.subtle || content.size > LARGEST_HASHED) return undefined;
    const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", await content.arrayBuffer()));
    const id = Array.from(hash, (byte) => byte.toString(16).padStart(2, "0")).join("");
    return request(`v1/scenes/${id}`, { method: "HEAD" }).then(
        () => id,
        (error) => (error instanceof Refusal ? undefined : Promise.reject(error)),
    );
}

/**
 * @param {Blob} content @param {(share: number) => void} sent @param {AbortSignal} signal
 * @returns {Promise<string>} its id
 */
export async function upload(content, sent, signal) {
    const known = await findUpload(content);
    if (known) return known;
    const most = (await call("healthz")).max_upload_bytes; // a browser may never hear the refusal of a large body
    if (content.size > most)
        throw new Error(`This is ${sizeText(content.size)}, and the server takes at most ${sizeText(most)}.`);
    return (await call("v1/scenes", { method: "POST", body: content, sent, signal })).id;
}

/**
 * A job's events after `lastId`, until the stream ends, breaks or falls silent. EventSource would hide
 * the silence and the status of a refusal.
 * @param {string} id @param {string | undefined} lastId @param {AbortSignal} stopped
 * @returns {AsyncGenerator<Record<string, string>>}
 */
async function* readEvents(id, lastId, stopped) {
    const stream = new AbortController();
    const end = () => stream.abort();
    let silence = setTimeout(end, SILENCE_MS);
    stopped.addEventListener("abort", end, { signal: stream.signal });
    try {
        const headers = { ...(lastId && { "Last-Event-ID": lastId }) };
        const { body } = await request(`${jobUrl(id)}/events`, { headers, signal: stream.signal });
        const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
        for (let rest = "", part; (part = (await reader?.read())?.value);) {
            clearTimeout(silence);
            silence = setTimeout(end, SILENCE_MS);
            const blocks = (rest + part).split("\n\n");
            rest = blocks.pop() ?? "";
            for (const block of blocks)
                yield Object.fromEntries([...block.matchAll(/(?:^|\n)(\w+): ([^\n]*)/g)].map((line) => line.slice(1)));
        }
    } catch {
        // Whatever the cause, asking for the job will show it.
    } finally {
        clearTimeout(silence);
        end();
    }
}

/** @type {Record<string, (job: Job, data: any) => Job>} */
const UPDATES = {
    state: (_, whole) => whole,
    progress: (job, { stage, progress, eta_seconds }) => ({ ...job, stage, progress, eta_seconds }),
    warning: (job, warning) => ({ ...job, warnings: [...job.warnings, warning] }),
};

/**
 * Reports every change of a pending job until it ends, through any outage or change of token.
 * @param {Job} job @param {(job: Job) => void} changed
 * @param {(error: Error) => void} lost Told if the server no longer has the job.
 * @param {(data: any) => void} [tiles] Given each event of that name.
 * @returns {() => void} stops watching
 */
export function watchJob(job, changed, lost, tiles) {
    const watching = new AbortController();
    const { signal } = watching;

    async function watch() {
        let lastId;
        while (!signal.aborted) {
            for await (const { id, event, data } of readEvents(job.id, lastId, signal)) {
                if (signal.aborted) return;
                lastId = id ?? lastId;
                if (event === "tiles") tiles?.(JSON.parse(data));
                if (event in UPDATES) changed((job = UPDATES[event](job, JSON.parse(data))));
                if (!isPending(job)) return;
            }
            await new Promise((resolve) => setTimeout(resolve, REOPEN_MS));
            if (signal.aborted) return;
            const now = await getJob(job.id).catch((error) => (isRefusal(error, 404) ? Promise.reject(error) : job));
            if (signal.aborted) return;
            changed((job = isPending(now) ? UPDATES.progress(job, now) : now));
            if (!isPending(job)) return;
        }
    }

    watch().catch((error) => signal.aborted || lost(error));
    return () => watching.abort();
}

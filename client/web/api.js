// The server's API, as docs/http-api.md gives it. Addresses are relative, so a proxy may add a prefix.

/**
 * @typedef {{name: string, value: string | null, help: string, default: unknown}} Setting
 * @typedef {{code: string, message: string}} Warning
 * @typedef {{stage: string | null, progress: number, eta_seconds: number | null}} Progress
 * @typedef {{node: number | string, translation?: number[]}} Edit
 * @typedef {{scene: string, settings: Record<string, unknown>, edits: Edit[], label: string}} Order
 * @typedef {Progress & Order & {id: string, state: string, created_at: string, warnings: Warning[],
 *           files: {name: string, size: number}[], error: {detail: string} | null}} Job
 */

const TOKEN_KEY = "beambake token"; // in sessionStorage, so it lasts as long as the tab

export class TokenNeeded extends Error {}

/** @param {string} url @param {RequestInit} [request] */
async function call(url, request) {
    const token = sessionStorage.getItem(TOKEN_KEY);
    const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
    const response = await fetch(url, { ...request, headers }).catch(() => {
        throw new Error("The server does not answer.");
    });
    if (response.status === 401) throw new TokenNeeded(token ? "The server does not know that token." : "");
    if (response.ok) return response.status === 204 ? null : response.json();
    const problem = await response.json().catch(() => ({})); // a proxy's refusal need not be JSON
    throw new Error(problem.detail ?? `The server answered ${response.status}.`);
}

/**
 * Gets the cookie with which links, pictures and event streams pass, as they cannot carry a header.
 * @param {string} [token] if not the one that this tab already has
 */
export function signIn(token) {
    if (token) sessionStorage.setItem(TOKEN_KEY, encodeURI(token.trim()));
    return call("v1/session", { method: "POST" });
}

/** @param {string} id */
export const jobUrl = (id) => `v1/jobs/${encodeURIComponent(id)}`;

/** @param {Job} job */
export const isPending = (job) => job.state === "queued" || job.state === "running";

/** @returns {Promise<Setting[]>} */
export const listSettings = async () => (await call("v1/settings")).settings;

/** @param {number} limit @returns {Promise<Job[]>} */
export const listJobs = async (limit) => (await call(`v1/jobs?limit=${limit}`)).jobs;

/** @param {string} id @returns {Promise<Job>} */
export const getJob = (id) => call(jobUrl(id));

/** @param {string} id @returns {Promise<Job>} */
export const cancelJob = (id) => call(`${jobUrl(id)}/cancel`, { method: "POST" });

/** @param {string} id @returns {Promise<Job>} once it has ended, or after a while */
export const awaitJob = (id) => call(`${jobUrl(id)}?wait=30`);

/** @param {string} id @returns {Promise<null>} */
export const deleteJob = (id) => call(jobUrl(id), { method: "DELETE" });

/** @param {File} file @returns {Promise<string>} its id */
export const upload = async (file) => (await call("v1/scenes", { method: "POST", body: file })).id;

/** @param {{scene: string, settings: object, edits?: Edit[], label: string}} order @returns {Promise<Job>} */
export const createJob = (order) => call("v1/jobs", { method: "POST", body: JSON.stringify(order) });

/**
 * Reports every change of a pending job until it ends. The browser reconnects by itself.
 * @param {Job} job @param {(job: Job) => void} changed @param {(error: Error) => void} lost
 * @returns {() => void} stops watching
 */
export function watchJob(job, changed, lost) {
    const events = new EventSource(`${jobUrl(job.id)}/events`);
    /** @type {Record<string, (data: any) => Job>} */
    const updates = {
        state: (whole) => whole,
        progress: (progress) => ({ ...job, ...progress }),
        warning: (warning) => ({ ...job, warnings: [...job.warnings, warning] }),
    };
    for (const [name, update] of Object.entries(updates)) {
        events.addEventListener(name, (event) => {
            job = update(JSON.parse(event.data));
            if (!isPending(job)) events.close();
            changed(job);
        });
    }
    events.addEventListener("error", () => {
        if (events.readyState === EventSource.CLOSED) lost(new Error("The server no longer has this job."));
    });
    return () => events.close();
}

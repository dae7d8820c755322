// Requests, and the way back to a server that has gone away or wants a token.
import { inPageWords } from "./words.js";

/**
 * @typedef {"up" | "down" | "locked" | "refused"} State "locked" has had no token yet, and "refused" a wrong one.
 * @typedef {{method?: string, headers?: Record<string, string>, body?: string | Blob, signal?: AbortSignal,
 *            sent?: (share: number) => void}} Options `sent` is told how much of the body has gone.
 */

const TOKEN_KEY = `beambake token for ${location.pathname}`; // a proxy may have several servers at one origin
const OWN_PAGE = { "X-Requested-With": "beambake" }; // which no other site's page can send
const GATEWAY_FAILURES = [502, 503, 504];
const ANSWER_MS = 30_000; // for a request without a signal of its own
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 4000;
const TRIES_WHILE_UP = 3;

/** No answer, or only a proxy's. It is worth trying again. */
export class Unreachable extends Error {
    constructor() {
        super("The server does not answer.");
    }
}

/** `detail` is in the server's words, and `message` in the page's. */
export class Refusal extends Error {
    /** @param {number} status @param {string} detail */
    constructor(status, detail) {
        super(inPageWords(detail));
        this.status = status;
        this.detail = detail;
    }
}

/** @type {((state: State) => void)[]} */
const watchers = [];
/** @type {Promise<boolean> | undefined} */
let reconnecting;
let wake = () => {};

/** @param {(state: State) => void} watcher */
export const watchConnection = (watcher) => void watchers.push(watcher);

/** Cuts short the pause between two tries. */
export const tryNow = () => wake();

/** It lasts as long as the tab. @param {string} token */
export function useToken(token) {
    sessionStorage.setItem(TOKEN_KEY, token.trim().replace(/[^ -~]/g, "?")); // a header holds only ASCII
    tryNow();
}

/** Unlike fetch, XMLHttpRequest tells of an upload's progress. @param {string} url @param {Options} options */
function sendWithProgress(url, { method = "POST", headers = {}, body, signal, sent }) {
    return new Promise((resolve, reject) => {
        signal?.throwIfAborted();
        const xhr = new XMLHttpRequest();
        xhr.open(method, url);
        for (const [name, value] of Object.entries(headers)) xhr.setRequestHeader(name, value);
        xhr.upload.onprogress = ({ loaded, total }) => sent?.(total ? loaded / total : 0);
        xhr.onload = () => resolve(new Response(xhr.responseText || null, { status: xhr.status }));
        xhr.onerror = xhr.onabort = reject;
        signal?.addEventListener("abort", () => xhr.abort());
        xhr.send(body);
    });
}

/** @param {string} url @param {Options} options @returns {Promise<Response | undefined>} none if unreachable */
async function send(url, options) {
    const token = sessionStorage.getItem(TOKEN_KEY);
    const headers = { ...options.headers, ...OWN_PAGE, ...(token && { Authorization: `Bearer ${token}` }) };
    const signal = options.signal ?? AbortSignal.timeout(ANSWER_MS);
    const response = await (options.sent ? sendWithProgress : fetch)(url, { ...options, headers, signal }).catch(() =>
        options.signal?.throwIfAborted(),
    );
    return response && !GATEWAY_FAILURES.includes(response.status) ? response : undefined;
}

/** A session gives the cookie with which links and pictures pass, as they cannot carry a header. */
async function openSession() {
    for (let tries = 0; ; tries++) {
        const token = sessionStorage.getItem(TOKEN_KEY);
        const response = await send("v1/session", { method: "POST" });
        if (token !== sessionStorage.getItem(TOKEN_KEY)) continue;
        const state = !response ? "down" : response.status !== 401 ? "up" : token ? "refused" : "locked";
        for (const watcher of watchers) watcher(state);
        if (state === "up") return tries > 0;
        await new Promise((resolve) => {
            wake = () => resolve(undefined);
            if (state === "down") setTimeout(resolve, Math.min(FIRST_PAUSE_MS * 2 ** tries, LONGEST_PAUSE_MS));
        });
    }
}

/** Resolves once the server answers and accepts the token, with whether it had to wait for that. */
export function reconnect() {
    return (reconnecting ??= openSession().finally(() => (reconnecting = undefined)));
}

/** If the server wants a token, this waits for one. @param {string} url @param {Options} [options] */
export async function request(url, options = {}) {
    let response = await send(url, options);
    if (response?.status === 401) {
        await reconnect();
        response = await send(url, options);
    }
    if (response?.ok) return response;
    if (!response) {
        reconnect();
        throw new Unreachable();
    }
    const { status } = response;
    const problem = await response.json().catch(() => null); // a proxy's refusal need not be JSON
    const guess = status === 413 ? "this is too large for the proxy before the server" : `the answer was ${status}`;
    throw new Refusal(status, problem?.detail ?? guess);
}

/**
 * Does it again after each outage. It gives up if it keeps failing while the server answers everything else.
 * @template T
 * @param {() => Promise<T>} action @param {AbortSignal} [signal]
 */
export async function patiently(action, signal) {
    for (let tries = 1; ; tries++) {
        try {
            return await action();
        } catch (error) {
            if (!(error instanceof Unreachable)) throw error;
            if (await reconnect()) tries = 0;
            else if (tries === TRIES_WHILE_UP) throw new Error("The connection keeps breaking.");
            signal?.throwIfAborted();
        }
    }
}

// Sizes, times, jobs and the server's messages, as the page words them.
import { GUIDES } from "./setting-guide.js";

/** @import { Job } from "./api.js" */

const TERM_FORMS = [
    /"[^"]*"/, // users' text, which stays as it is
    / \(--[a-z-]+\)/, // a flag of the server's own
    /--[a-z][a-z-]*/,
    /\b1e[+-]?\d\d?\b/,
    /^[a-z_]+(?= must| is on|:|'s)|\b[a-z]+(?:_[a-z]+)+\b|\bcamera\b/, // perhaps a setting's name
];
const TERMS = new RegExp(TERM_FORMS.map(({ source }) => source).join("|"), "g");

/** @type {Record<string, string | undefined>} */
const STAGES = {
    load: "Reading the scene",
    atlas: "Laying out the atlas",
    direct: "Direct light",
    indirect: "Bounced light",
    polish: "Polishing",
    write: "Writing the files",
};

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} term */
const nameIn = (term) => term.replace(/^--/, "").replaceAll("-", "_");

/** A message of the server's as a sentence, with fields' titles in place of flags. @param {string} text */
export function inPageWords(text) {
    const worded = text.replace(TERMS, (term, at) => {
        if (term.startsWith(" (--")) return "";
        if (term.startsWith("1e")) return Number(term).toLocaleString("en", { maximumFractionDigits: 20 });
        const title = GUIDES[nameIn(term)]?.title;
        if (!title || (at > 0 && !/[-_]/.test(term))) return term;
        return at === 0 ? title : `“${title}”`;
    });
    return capitalized(worded) + (/[.?]$/.test(worded) ? "" : ".");
}

/** The names of the settings that a message of the server's speaks of, in its order. @param {string} text */
export const settingsIn = (text) => [...new Set(text.match(TERMS)?.map(nameIn))].filter((name) => GUIDES[name]);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {number} bytes */
export function sizeText(bytes) {
    if (bytes < 2 ** 20) return `${Math.ceil(bytes / 2 ** 10)} KiB`;
    return bytes < 2 ** 30 ? `${(bytes / 2 ** 20).toFixed(1)} MiB` : `${(bytes / 2 ** 30).toFixed(1)} GiB`;
}

/** @param {number} seconds */
function durationText(seconds) {
    if (seconds < 9.95) return `${Number(Math.max(0, seconds).toFixed(1))} s`;
    const whole = Math.round(seconds);
    if (whole < 60) return `${whole} s`;
    const minutes = Math.floor(whole / 60);
    return minutes < 60 ? `${minutes} min ${whole % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** With its day, unless that is today. @param {string} time in RFC 3339 */
export function timeText(time) {
    const date = new Date(time);
    const isToday = date.toDateString() === new Date().toDateString();
    return date.toLocaleString([], { dateStyle: isToday ? undefined : "medium", timeStyle: "short" });
}

/** From one of a job's times to another, or to now. @param {string} from @param {string | null} to */
function spanText(from, to) {
    const end = to ? Date.parse(to) : Date.now();
    const seconds = (end - Date.parse(from)) / 1000;
    return durationText(to ? seconds : Math.floor(seconds));
}

/** @param {Job} job */
export const waitedText = (job) => spanText(job.created_at, job.started_at ?? job.finished_at);

/** @param {Job} job */
export const tookText = (job) => (job.started_at ? spanText(job.started_at, job.finished_at) : "");

/** A run of edits keeps its title. @param {Job} job */
export const titleOf = (job) => job.label || `Job ${job.series.slice(0, 8)}`;

/** @param {Job} job */
export function statusOf({ state, stage, progress, eta_seconds }) {
    if (state !== "running") return capitalized(state === "queued" && stage ? `${state}, ${stage}` : state);
    const left = eta_seconds === null ? "" : `, ${durationText(Math.ceil(eta_seconds))} left`;
    return `${stage ? (STAGES[stage] ?? capitalized(stage)) : "Starting"}, ${Math.floor(100 * progress)}%${left}`;
}

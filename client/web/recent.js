// The newest few jobs in the panel, and the count of pending ones beside the link to the queue.
import * as api from "./api.js";
import { byId, element, redraw, setText } from "./dom.js";
import { Poll } from "./poll.js";
import { capitalized, timeText, titleOf } from "./words.js";

const RECENT_JOBS = 5;
const PAUSE_MS = 3000;

/** @param {api.JobList} list */
function show({ jobs, counts }) {
    const pending = ["running", "queued"].filter((state) => counts[state] > 0);
    setText(byId("pending", HTMLElement), pending.map((state) => `${counts[state]} ${state}`).join(", "));
    redraw(
        byId("recent", HTMLElement),
        jobs.map(({ id, state }) => [id, state]),
        () =>
            jobs.map((job) => {
                const note = element(
                    "small",
                    {},
                    job.state === "done" ? timeText(job.created_at) : capitalized(job.state),
                );
                const row = element(
                    "li",
                    {},
                    element("a", { href: `#${job.id}`, className: "state" }, titleOf(job)),
                    note,
                );
                row.dataset.state = job.state;
                return row;
            }),
    );
}

/** The queue itself says why a list cannot be had. */
const showNone = () => show({ jobs: [], next: null, counts: {} });

export const recent = new Poll(PAUSE_MS, () => api.listJobs({ newest: true, limit: RECENT_JOBS }), show, showNone);

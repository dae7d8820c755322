/* The store is the truth about every job. Only the job that has the child is also held in memory, as
 * `current`, and each change to it is written through before watchers hear of it. */
#include "server/scheduler.h"

#include "server/child/child.h"
#include "server/log.h"

#include <math.h>
#include <string.h>

enum { RETRY_MS = 1000 }; /* after the store has failed, which a full disk makes it do */

struct scheduler {
    uv_loop_t *loop;
    store *jobs;
    const data_folder *folder;
    int threads;
    LIST_HEAD(, job_watch) watches;
    uv_timer_t advance;
    bool stopping, held_up;

    job current; /* held from its start until its child has gone and the store knows how it ended */
    child *child;
    uint64_t started_ms;
    bool disowned; /* cancelled or forgotten: nothing that the child says counts any more */
};

void scheduler_watch(scheduler *s, job_watch *watch) { LIST_INSERT_HEAD(&s->watches, watch, link); }
void scheduler_unwatch(job_watch *watch) { LIST_REMOVE(watch, link); }

static void tell_watchers(scheduler *s, const job_id *id)
{
    for (job_watch *w = LIST_FIRST(&s->watches); w; w = LIST_NEXT(w, link))
        if (strcmp(w->id.hex, id->hex) == 0) w->changed(w->context);
}

/* Takes the reference to `data`. */
static status record(scheduler *s, const job *j, event_type type, json_t *data, error *err)
{
    status st = store_record(s->jobs, j, type, data, err);
    json_decref(data);
    if (st == STATUS_OK) tell_watchers(s, &j->id);
    return st;
}

static status record_state(scheduler *s, const job *j, error *err)
{
    TRY(record(s, j, EVENT_STATE, job_to_json(j), err));
    log_line("job=%s state=%s%s%s", j->id.hex, job_state_name(j->state), j->failure ? " " : "",
             j->failure ? j->cause.message : "");
    return STATUS_OK;
}

/* Progress outlasts a requeue, so that it never falls. */
static void enter_state(job *j, job_state state)
{
    j->state = state;
    j->stage[0] = '\0';
    j->eta_seconds = state == JOB_DONE ? 0 : -1;
    if (state == JOB_DONE)
        j->progress = 1;
    else
        json_array_clear(j->files);
    if (state == JOB_QUEUED) {
        json_array_clear(j->warnings);
        j->started_at = (timestamp){""};
    } else if (state == JOB_RUNNING) {
        j->started_at = timestamp_now();
    } else {
        j->finished_at = timestamp_now();
    }
}

/* What the child says. A failure here ends the bake. */

static double round_to(double value, double steps_per_unit)
{
    return floor(value * steps_per_unit) / steps_per_unit;
}

static status on_progress(void *context, const char *stage, double fraction, error *err)
{
    scheduler *s = context;
    job *j = &s->current;
    double seconds = (double)(uv_now(s->loop) - s->started_ms) / 1000;
    snprintf(j->stage, sizeof j->stage, "%s", stage);
    j->progress = fmax(j->progress, round_to(fraction, 1e6));
    /* The first hundredth says too little about the rest. */
    j->eta_seconds = fraction < 0.01 ? -1 : round_to(seconds * (1 - fraction) / fraction, 10);
    json_t *eta = j->eta_seconds < 0 ? json_null() : json_real(j->eta_seconds);
    json_t *data = json_pack("{ss sf so}", "stage", j->stage, "progress", j->progress, "eta_seconds", eta);
    return record(s, j, EVENT_PROGRESS, data, err);
}

static status on_warning(void *context, json_t *warning, error *err)
{
    scheduler *s = context;
    if (json_array_append(s->current.warnings, warning) != 0) return FAIL_MEMORY(err);
    return record(s, &s->current, EVENT_WARNING, json_incref(warning), err);
}

static status on_file(void *context, const char *name, size_t size, error *err)
{
    static const char page_prefix[] = "lightmap-";
    scheduler *s = context;
    job *j = &s->current;
    TRY(job_add_file(j, name, size, err));
    if (strncmp(name, page_prefix, strlen(page_prefix)) != 0) return STATUS_OK;
    json_t *data = json_pack("{ss ss}", "name", name, "url", job_file_url(&j->id, name).text);
    return record(s, j, EVENT_PAGE, data, err);
}

/* From one job to the next. */

static void on_advance(uv_timer_t *timer);

static void advance_after(scheduler *s, uint64_t delay_ms)
{
    if (!s->stopping) uv_timer_start(&s->advance, on_advance, delay_ms, 0);
}

/* Lets go of the current job, whose child has gone. */
static status settle(scheduler *s, error *err)
{
    job *j = &s->current;
    if (j->state == JOB_UNKNOWN) return STATUS_OK;
    if (s->disowned || j->state != JOB_DONE) folder_remove_result(s->folder, &j->id);
    if (!s->disowned) TRY(record_state(s, j, err));
    job_free(j);
    s->disowned = false;
    return STATUS_OK;
}

static void on_end(void *context, status outcome, const error *cause)
{
    scheduler *s = context;
    job *j = &s->current;
    s->child = NULL;
    enter_state(j, outcome == STATUS_OK ? JOB_DONE : s->stopping ? JOB_QUEUED : JOB_FAILED);
    if (j->state == JOB_FAILED) {
        j->failure = outcome;
        j->cause = *cause;
    }
    error err;
    if (settle(s, &err) != STATUS_OK) log_line("job=%s %s", j->id.hex, err.message);
    advance_after(s, 1); /* not 0: libuv would run a timer that rearms itself without ever polling */
}

static status start_child(scheduler *s, error *err)
{
    const job *j = &s->current;
    path scene = folder_scene(s->folder, &j->scene), result = folder_result(s->folder, &j->id);
    TRY(folder_create_result(s->folder, &j->id, err));
    digest sky_id;
    const char *sky_name = json_string_value(json_object_get(j->settings, "sky_image"));
    path sky = sky_name && scene_id_parse(sky_name, &sky_id) ? folder_scene(s->folder, &sky_id) : (path){""};
    child_task task = {scene.text, sky.text, result.text, j->settings, s->threads};
    child_observer observer = {s, on_progress, on_warning, on_file, on_end};
    TRY(child_start(s->loop, &task, &observer, &s->child, err));
    s->started_ms = uv_now(s->loop);
    log_line("job=%s pid=%d threads=%d", j->id.hex, child_pid(s->child), s->threads);
    return STATUS_OK;
}

static status start_next(scheduler *s, error *err)
{
    job *j = &s->current;
    TRY(store_load_first(s->jobs, JOB_QUEUED, j, err));
    if (j->state == JOB_UNKNOWN) return STATUS_OK;
    enter_state(j, JOB_RUNNING);
    status st = record_state(s, j, err);
    if (st != STATUS_OK) {
        job_free(j);
        return st;
    }
    st = start_child(s, err);
    if (st != STATUS_OK) on_end(s, st, err);
    return STATUS_OK;
}

static void on_advance(uv_timer_t *timer)
{
    scheduler *s = timer->data;
    error err;
    s->held_up = !s->child && (settle(s, &err) != STATUS_OK || start_next(s, &err) != STATUS_OK);
    if (!s->held_up) return;
    log_line("the queue is held up: %s", err.message);
    advance_after(s, RETRY_MS);
}

/* What users ask for. */

status scheduler_submit(scheduler *s, const job_order *order, job *out, error *err)
{
    TRY(job_create(order, out, err));
    status st = record_state(s, out, err);
    if (st == STATUS_OK)
        advance_after(s, 0);
    else
        job_free(out);
    return st;
}

/* Follows the store's learning that a job has no result and never will. */
static void discard_work(scheduler *s, const job_id *id)
{
    if (strcmp(s->current.id.hex, id->hex) == 0) {
        s->disowned = true;
        if (s->child) child_kill(s->child);
    } else {
        folder_remove_result(s->folder, id);
    }
}

status scheduler_cancel(scheduler *s, const job_id *id, error *err)
{
    job j;
    TRY(store_load(s->jobs, id, &j, err));
    status st = STATUS_OK;
    if (job_is_pending(j.state)) {
        enter_state(&j, JOB_CANCELLED);
        st = record_state(s, &j, err);
        if (st == STATUS_OK) discard_work(s, id);
    }
    job_free(&j);
    return st;
}

status scheduler_forget(scheduler *s, const job_id *id, error *err)
{
    TRY(store_remove(s->jobs, id, err));
    log_line("job=%s deleted", id->hex);
    discard_work(s, id);
    tell_watchers(s, id);
    return STATUS_OK;
}

status scheduler_take_census(scheduler *s, scheduler_census *out, error *err)
{
    *out = (scheduler_census){.running_bakes = s->child != NULL,
                              .store_bytes = folder_scene_bytes(s->folder),
                              .draining = s->stopping,
                              .held_up = s->held_up};
    for (job_state state = JOB_QUEUED; state <= JOB_CANCELLED; state++)
        TRY(store_count(s->jobs, state, &out->jobs[state], err));
    int64_t result_bytes;
    TRY(store_result_bytes(s->jobs, &result_bytes, err));
    out->store_bytes += result_bytes;
    return STATUS_OK;
}

/* Starting and stopping. */

static status requeue_interrupted(scheduler *s, error *err)
{
    for (;;) {
        job j;
        TRY(store_load_first(s->jobs, JOB_RUNNING, &j, err));
        if (j.state == JOB_UNKNOWN) return STATUS_OK;
        enter_state(&j, JOB_QUEUED);
        status st = record_state(s, &j, err);
        job_free(&j);
        TRY(st);
    }
}

/* When in doubt, a result is kept. */
static bool is_result_wanted(void *jobs, const job_id *id)
{
    job_state state;
    error err;
    return store_state(jobs, id, &state, &err) != STATUS_OK || state == JOB_DONE;
}

status scheduler_start(uv_loop_t *loop, store *jobs, const data_folder *folder, int threads, scheduler **out,
                       error *err)
{
    scheduler *s = *out = allocate(scheduler, 1);
    if (!s) return FAIL_MEMORY(err);
    *s = (scheduler){.loop = loop, .jobs = jobs, .folder = folder, .threads = threads};
    folder_sweep_results(folder, is_result_wanted, jobs);
    status st = requeue_interrupted(s, err);
    if (st != STATUS_OK) {
        free(s);
        *out = NULL;
        return st;
    }
    uv_timer_init(loop, &s->advance);
    s->advance.data = s;
    advance_after(s, 0);
    return STATUS_OK;
}

void scheduler_stop(scheduler *s)
{
    s->stopping = true;
    uv_close((uv_handle_t *)&s->advance, NULL);
    if (s->child) child_kill(s->child);
}

void scheduler_free(scheduler *s)
{
    if (s) job_free(&s->current);
    free(s);
}

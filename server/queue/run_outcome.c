/* What becomes of a run's jobs when an attempt has ended: they end too, or wait for another. */
#include "server/queue/run.h"

#include "server/log.h"
#include "server/queue/placement.h"

/* What is left of the attempt's setback, given what this server has to offer the next. */
static setback weigh_setback(const run *r)
{
    setback kind = r->ending.setback;
    if (kind == SETBACK_MEMORY && !r->env->farm) return SETBACK_NONE;
    return attempt_weigh_room(kind, folder_measure_disk(r->env->writer.folder));
}

static job_state next_job_state(const run *r, setback kind)
{
    if (r->jobs.count == 0) return JOB_CANCELLED;
    if (r->ending.outcome == STATUS_OK) return JOB_DONE;
    bool has_hope = kind == SETBACK_FAULT ? r->faults + 1 < ATTEMPTS_MAX : kind != SETBACK_NONE;
    return r->halted || has_hope ? JOB_QUEUED : JOB_FAILED;
}

static status record_outcome(run *r, job_state state, setback kind, error *err)
{
    error cause = r->ending.cause;
    if (kind == SETBACK_FAULT)
        error_format(&cause, "it failed %d times, the last time %s%s", ATTEMPTS_MAX,
                     r->env->farm ? "" : "because ", r->ending.cause.message);
    for (size_t i = 0; i < r->jobs.count; i++) {
        job_record *j = &r->jobs.items[i];
        j->cached = state == JOB_DONE && i > 0;
        j->failure = state == JOB_FAILED ? status_public(r->ending.outcome) : STATUS_OK;
        j->cause = cause;
    }
    return job_writer_set_state(&r->env->writer, r->jobs, state, err);
}

/* On a farm a preview gets one attempt beside another bake, which may be what left it too little memory. */
static void prepare_next_attempt(run *r, setback kind)
{
    log_warning("bake interrupted", log_text("job", r->jobs.items[0].id.hex),
                log_text("error", r->ending.cause.message));
    r->faults += kind == SETBACK_FAULT;
    r->fitted_ms = uv_now(r->env->loop);
    r->needs.seat = SEAT_MAIN;
    if (r->ending.setback == SETBACK_ROOM) placement_await_room(r);
}

status run_finish(run *r, error *err)
{
    /* First, as the store may need the room. */
    if (r->ending.outcome != STATUS_OK || r->jobs.count == 0)
        folder_remove_result(r->env->writer.folder, &r->bake);
    setback kind = weigh_setback(r);
    job_state state = next_job_state(r, kind);
    TRY(record_outcome(r, state, kind, err));

    bool again = state == JOB_QUEUED && !r->halted;
    if (again) prepare_next_attempt(r, kind);
    r->phase = again ? RUN_READY : state == JOB_QUEUED ? RUN_PARKED : RUN_OVER;
    job_list_free(&r->jobs);
    return STATUS_OK;
}

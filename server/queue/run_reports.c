/* Reports arrive only while the run has jobs. */
#include "server/queue/run_reports.h"

#include "server/tiles.h"

#include <string.h>

/* Recording progress takes some 100 us for each job, so this holds it to a twentieth of the loop's time. */
enum { PROGRESS_MS_PER_JOB = 2 };

/* Within their stages, all the bakes of a farm together make no more than 100 transactions a second. */
enum { PROGRESS_MS_PER_WORKER = 10 };

static void on_confined(void *context, sandbox_grant grant)
{
    const run *r = context;
    attempt_log_confinement("job", r->jobs.items[0].id.hex, grant);
}

static uint64_t progress_pause_ms(const run *r, const char *stage)
{
    const farm *f = r->env->farm;
    bool is_routine = f && strcmp(stage, r->jobs.items[0].stage) == 0;
    return (r->jobs.count - 1) * PROGRESS_MS_PER_JOB +
           (is_routine ? f->crew.count * PROGRESS_MS_PER_WORKER : 0);
}

static status on_progress(void *context, const char *stage, double fraction, error *err)
{
    run *r = context;
    uint64_t now = uv_now(r->env->loop);
    double eta_seconds = time_left_update(&r->pace, stage, fraction, (double)now / 1000);
    if (now - r->reported_ms < progress_pause_ms(r, stage)) return STATUS_OK;
    r->reported_ms = now;
    /* Progress can be done without, and a disk that is full now may not be when the files come. */
    status st = job_writer_progress(&r->env->writer, r->jobs, stage, fraction, eta_seconds, err);
    return store_found_disk_full(r->env->writer.store) ? STATUS_OK : st;
}

static status on_warning(void *context, json_t *warning, error *err)
{
    run *r = context;
    return job_writer_warning(&r->env->writer, r->jobs, warning, err);
}

static status on_file(void *context, const char *name, size_t size, error *err)
{
    run *r = context;
    return job_writer_file(&r->env->writer, r->jobs, name, size, err);
}

static status on_tiles(void *context, const char *light, json_t *base, error *err)
{
    run *r = context;
    return job_writer_tiles(&r->env->writer, r->jobs, light, base, err);
}

/* A job is done only once its result is durable. */
static void end(run *r)
{
    r->phase = RUN_ENDED;
    r->env->run_ended(r->env->context);
}

static void on_child_end(void *context, const child_ending *ending)
{
    run *r = context;
    r->child = NULL, r->ending = attempt_ending_of(ending);
    end(r);
}

/* On one of libuv's threads, while the worker goes on to its next job. */
static void sync_result(uv_work_t *work)
{
    run *r = work->data;
    if (r->ending.outcome != STATUS_OK) return;
    error err;
    status st = folder_sync_result(r->env->writer.folder, &r->bake, &err);
    if (st != STATUS_OK) r->ending = attempt_on_farm(attempt_failure(st, &err));
}

static void on_settled(uv_work_t *work, int cancelled)
{
    (void)cancelled;
    end(work->data);
}

static void on_assignment_end(void *context, const attempt_ending *ending)
{
    run *r = context;
    r->assignment = NULL, r->ending = *ending;
    if (ending->setback == SETBACK_ROOM)
        r->room.until_ms = UINT64_MAX; /* or the next job could start first */
    tiles_remove(folder_tiles(r->env->writer.folder, &r->bake).text);
    r->settling.data = r;
    uv_queue_work(r->env->loop, &r->settling, sync_result, on_settled);
}

child_observer run_child_observer(run *r)
{
    return (child_observer){r, on_confined, on_progress, on_warning, on_file, on_tiles, on_child_end};
}

assignment_observer run_assignment_observer(run *r)
{
    return (assignment_observer){r, on_progress, on_warning, on_file, on_tiles, on_assignment_end};
}

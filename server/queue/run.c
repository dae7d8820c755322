#include "server/queue/run.h"

#include "server/log.h"
#include "server/queue/placement.h"
#include "server/queue/run_reports.h"

#include <string.h>

/* Starting */

run *run_create(run_env *env, const job_record *queued, bool in_preview_slot)
{
    run *r = allocate(run, 1);
    if (!r) return NULL;
    *r = (run){env, queued->bake, in_preview_slot,
               .needs = {queued->scene, in_preview_slot ? SEAT_PREVIEW : SEAT_MAIN}};
    if (json_array_size(queued->edits) > 0) r->edited_at = queued->created_at;
    return r;
}

/* A first bake may be followed by edits, but while others wait, the memory is better spent on those. */
static bool run_expects_edits(const run *r)
{
    int64_t queued = 0;
    store_count(r->env->writer.store, JOB_QUEUED, &queued, &(error){0});
    return queued == 0 || json_array_size(r->jobs.items[0].edits) > 0;
}

static status start_child(run *r, error *err)
{
    const run_env *env = r->env;
    const data_folder *folder = env->writer.folder;
    const job_record *j = &r->jobs.items[0];
    path scene = folder_scene(folder, &j->scene), result = folder_result(folder, &r->bake);
    path tiles = folder_tiles(folder, &r->bake);
    child_task task = {.scene_path = scene.text,
                       .folder = result.text,
                       .settings = j->settings,
                       .edits = j->edits,
                       .tiles = tiles.text,
                       .limits = env->rules.bake,
                       .expects_edits = run_expects_edits(r)};
    child_observer observer = run_child_observer(r);
    TRY(child_start(env->children, &task, &observer, &r->child, err));
    log_info("bake started", log_text("job", j->id.hex), log_number("pid", child_pid(r->child)),
             log_text("bake", r->bake.hex), log_number("attempt", r->attempts));
    return STATUS_OK;
}

static status start_assignment(run *r, crew_member *w, error *err)
{
    const job_record *j = &r->jobs.items[0];
    assignment_observer observer = run_assignment_observer(r);
    assignment_task task = {j, r->env->rules.bake, run_expects_edits(r)};
    TRY(assignment_start(r->env->farm, w, &task, &r->needs, &observer, &r->assignment, err));
    log_info("bake assigned", log_text("job", j->id.hex), log_text("worker", w->name),
             log_text("assignment", r->assignment->id.hex), log_text("bake", r->bake.hex),
             log_number("attempt", r->attempts));
    return STATUS_OK;
}

static status bake(run *r, crew_member *w, error *err)
{
    TRY(job_writer_set_state(&r->env->writer, r->jobs, JOB_RUNNING, err));
    r->phase = RUN_BAKING;
    r->started_ms = uv_now(r->env->loop);
    r->pace = (time_left){0};
    r->halted = false;
    r->awaited = NULL;
    r->attempts++;
    error cause;
    status st = folder_create_result(r->env->writer.folder, &r->bake, &cause);
    if (st == STATUS_OK) st = w ? start_assignment(r, w, &cause) : start_child(r, &cause);
    if (st != STATUS_OK) r->phase = RUN_ENDED, r->ending = attempt_failure(st, &cause);
    return STATUS_OK;
}

/* Its last attempt has said how much memory was too little. */
static void give_up(run *r)
{
    error_format(&r->ending.cause, "no worker has enough memory; %s", r->ending.cause.message);
    r->ending.setback = SETBACK_NONE;
    r->phase = RUN_ENDED;
}

static status bake_or_wait(run *r, run_place place, error *err)
{
    if (!place.awaited) return bake(r, place.worker, err);
    if (place.is_too_large) {
        give_up(r);
    } else {
        placement_show_wait(&r->env->writer, r->jobs, place.awaited);
        r->awaited = place.awaited;
    }
    return STATUS_OK;
}

/* Jobs that another build queued go back to the queue under the name that this build gives their bake. */
static status rename_bake(run *r, const bake_id *name, error *err)
{
    for (size_t i = 0; i < r->jobs.count; i++) r->jobs.items[i].bake = *name;
    return job_writer_set_state(&r->env->writer, r->jobs, JOB_QUEUED, err);
}

static status bake_or_reuse(run *r, run_place place, error *err)
{
    job_writer *w = &r->env->writer;
    bake_id name;
    TRY(job_name_bake(&r->jobs.items[0], &name, err));
    if (strcmp(name.hex, r->bake.hex) != 0) return rename_bake(r, &name, err);

    job_record duplicate;
    TRY(job_writer_find_result(w, &r->bake, &duplicate, err));
    if (duplicate.state == JOB_UNKNOWN) return bake_or_wait(r, place, err);
    status st = STATUS_OK;
    for (size_t i = 0; st == STATUS_OK && i < r->jobs.count; i++)
        st = job_writer_admit(w, &r->jobs.items[i], &duplicate, err);
    job_free(&duplicate);
    return st;
}

status run_start(run *r, error *err)
{
    run_place place = placement_find(r);
    if (place.awaited && place.awaited == r->awaited && !place.is_too_large) return STATUS_OK;
    r->awaited = NULL;
    status st = store_load_queued(r->env->writer.store, &r->bake, &r->jobs, err);
    if (st == STATUS_OK && r->jobs.count > 0) st = bake_or_reuse(r, place, err);
    if (r->phase != RUN_READY) return st;
    job_list_free(&r->jobs);
    if (st == STATUS_OK && !r->awaited) r->phase = RUN_OVER;
    return st;
}

void run_free(run *r)
{
    job_list_free(&r->jobs);
    free(r);
}

/* While it bakes */

bool run_is_open(const run *r) { return r->phase == RUN_BAKING && !r->halted && r->jobs.count > 0; }

status run_attach(run *r, job_record *j, error *err)
{
    if (!array_reserve(&r->jobs, 1)) return FAIL_MEMORY(err);
    TRY(job_writer_admit(&r->env->writer, j, &r->jobs.items[0], err));
    r->jobs.items[r->jobs.count++] = job_share(j);
    return STATUS_OK;
}

static void stop(run *r)
{
    if (r->child) (r->halted ? child_kill : child_cancel)(r->child);
    if (r->assignment) assignment_take_back(r->assignment, SETBACK_RETURNED, "the bake was stopped");
}

void run_detach(run *r, const job_id *id)
{
    r->awaited = NULL; /* so that one which waits looks again for jobs that want it */
    for (size_t i = 0; i < r->jobs.count; i++) {
        job_record *j = &r->jobs.items[i];
        if (strcmp(j->id.hex, id->hex) != 0) continue;
        job_free(j);
        memmove(j, j + 1, (--r->jobs.count - i) * sizeof *j);
        if (r->jobs.count == 0)
            stop(r);
        else if (r->assignment)
            r->assignment->job = r->jobs.items[0].id;
        return;
    }
}

void run_halt(run *r)
{
    if (!run_is_open(r)) return;
    r->halted = true;
    stop(r);
}

int64_t run_memory_bytes(const run *r) { return r->child ? child_memory_bytes(r->child) : 0; }

void run_use_threads(run *r, int threads)
{
    if (r->child) child_use_threads(r->child, threads);
}

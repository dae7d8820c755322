#include "server/queue/run.h"

#include "host/files.h"
#include "server/log.h"

#include <string.h>

/* A bake that is killed from outside this often is taken to be the cause. */
enum { ATTEMPTS_MAX = 5 };

/* Recording progress takes some 100 us for each job, so this holds it to a twentieth of the loop's time. */
enum { PROGRESS_MS_PER_JOB = 2 };

/* The child's reports, which arrive only while the run has jobs. */

static void on_confined(void *context, sandbox_grant grant)
{
    const run *r = context;
    char landlock[16] = "no";
    if (grant.landlock_abi) snprintf(landlock, sizeof landlock, "abi%d", grant.landlock_abi);
    log_write(grant.landlock_abi && grant.seccomp ? "info" : "warning", "bake confined",
              (const log_field[]){log_text("job", r->jobs.items[0].id.hex),
                                  log_text("rlimits", "yes"),
                                  log_text("landlock", landlock),
                                  log_text("seccomp", grant.seccomp ? "yes" : "no"),
                                  {0}});
}

static status on_progress(void *context, const char *stage, double fraction, error *err)
{
    run *r = context;
    uint64_t now = uv_now(r->env->loop);
    /* A wait for the farm is a stage that makes no progress, and so has no time left. */
    double eta_seconds = time_left_update(&r->pace, stage, fraction, (double)now / 1000);
    if (now - r->reported_ms < (r->jobs.count - 1) * PROGRESS_MS_PER_JOB) return STATUS_OK;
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

static uint64_t cache_limit_bytes(const run_env *env)
{
    int64_t usual = (int64_t)DISK_CACHE_DEFAULT_MIB << 20, share = folder_disk_bytes(env->writer.folder) / 8;
    if (env->rules.max_cache_mb) return (uint64_t)env->rules.max_cache_mb << 20;
    return (uint64_t)(share > 0 && share < usual ? share : usual);
}

/* On one of libuv's threads. Only a bake that went well adds to the cache. */
static void commit_cache(uv_work_t *work)
{
    const run *r = work->data;
    const data_folder *folder = r->env->writer.folder;
    path cache_folder = folder_cache(folder), inbox = folder_cache_inbox(folder, &r->bake);
    error err;
    if (r->ending.outcome == STATUS_OK &&
        disk_cache_adopt(&(disk_cache_place){cache_folder.text, inbox.text, cache_limit_bytes(r->env)},
                         &err) != STATUS_OK)
        log_warning("cache not filled", log_text("bake", r->bake.hex), log_text("error", err.message));
    tree_remove(inbox.text, &err);
}

static void on_cache_committed(uv_work_t *work, int cancelled)
{
    (void)cancelled;
    run *r = work->data;
    r->phase = RUN_ENDED;
    r->env->run_ended(r->env->context);
}

/* A job is done only once its work is in the cache, so that an edit which follows at once finds it. */
static void on_end(void *context, const child_ending *ending)
{
    run *r = context;
    r->child = NULL;
    r->ending = *ending;
    r->cache_commit.data = r;
    uv_queue_work(r->env->loop, &r->cache_commit, commit_cache, on_cache_committed);
}

/* Starting */

static status start_child(run *r, error *err)
{
    const run_env *env = r->env;
    const data_folder *folder = env->writer.folder;
    const job_record *j = &r->jobs.items[0];
    path scene = folder_scene(folder, &j->scene), result = folder_result(folder, &r->bake);
    path cache_folder = folder_cache(folder), inbox = folder_cache_inbox(folder, &r->bake);
    child_task task = {.scene_path = scene.text,
                       .folder = result.text,
                       .settings = j->settings,
                       .edits = j->edits,
                       .cache = {cache_folder.text, inbox.text, cache_limit_bytes(env)},
                       .threads = env->rules.threads,
                       .limits = env->rules.bake};
    child_observer observer = {r, on_confined, on_progress, on_warning, on_file, on_end, NULL};
    TRY(folder_create_result(folder, &r->bake, err));
    TRY(env->farm ? farm_lead(env->farm, &task, &observer, &r->child, err)
                  : child_start(env->loop, &task, &observer, &r->child, err));
    log_info("bake started", log_text("job", j->id.hex), log_number("pid", child_pid(r->child)),
             log_text("bake", r->bake.hex), log_number("attempt", r->attempts + 1));
    return STATUS_OK;
}

static status bake(run *r, error *err)
{
    TRY(job_writer_set_state(&r->env->writer, r->jobs, JOB_RUNNING, err));
    r->phase = RUN_BAKING;
    r->started_ms = uv_now(r->env->loop);
    r->pace = (time_left){0};
    r->halted = false;
    r->ending = (child_ending){0};
    r->ending.outcome = start_child(r, &r->ending.cause);
    if (r->ending.outcome != STATUS_OK) r->phase = RUN_ENDED;
    return STATUS_OK;
}

/* Jobs that another build queued go back to the queue under the name that this build gives their bake. */
static status rename_bake(run *r, const bake_id *name, error *err)
{
    for (size_t i = 0; i < r->jobs.count; i++) r->jobs.items[i].bake = *name;
    return job_writer_set_state(&r->env->writer, r->jobs, JOB_QUEUED, err);
}

static status bake_or_reuse(run *r, error *err)
{
    job_writer *w = &r->env->writer;
    bake_id name;
    TRY(job_name_bake(&r->jobs.items[0], &name, err));
    if (strcmp(name.hex, r->bake.hex) != 0) return rename_bake(r, &name, err);

    job_record duplicate;
    TRY(job_writer_find_result(w, &r->bake, &duplicate, err));
    if (duplicate.state == JOB_UNKNOWN) return bake(r, err);
    status st = STATUS_OK;
    for (size_t i = 0; st == STATUS_OK && i < r->jobs.count; i++)
        st = job_writer_admit(w, &r->jobs.items[i], &duplicate, err);
    job_free(&duplicate);
    return st;
}

status run_start(run *r, error *err)
{
    status st = store_load_queued(r->env->writer.store, &r->bake, &r->jobs, err);
    if (st == STATUS_OK && r->jobs.count > 0) st = bake_or_reuse(r, err);
    if (r->phase != RUN_READY) return st;
    job_list_free(&r->jobs);
    if (st == STATUS_OK) r->phase = RUN_OVER;
    return st;
}

/* Ending */

static job_state next_job_state(const run *r)
{
    if (r->jobs.count == 0) return JOB_CANCELLED;
    if (r->ending.outcome == STATUS_OK) return JOB_DONE;
    return r->halted || (r->ending.interrupted && r->attempts + 1 < ATTEMPTS_MAX) ? JOB_QUEUED : JOB_FAILED;
}

status run_finish(run *r, error *err)
{
    job_writer *w = &r->env->writer;
    job_state state = next_job_state(r);
    /* First, as the store may need the room. */
    if (state != JOB_DONE) folder_remove_result(w->folder, &r->bake);
    for (size_t i = 0; i < r->jobs.count; i++) {
        job_record *j = &r->jobs.items[i];
        j->cached = state == JOB_DONE && i > 0;
        j->failure = state == JOB_FAILED ? status_public(r->ending.outcome) : STATUS_OK;
        j->cause = r->ending.cause;
    }
    TRY(job_writer_set_state(w, r->jobs, state, err));

    bool again = state == JOB_QUEUED && !r->halted;
    if (again)
        log_warning("bake interrupted", log_text("job", r->jobs.items[0].id.hex),
                    log_text("error", r->ending.cause.message));
    r->attempts += again;
    r->phase = again ? RUN_READY : state == JOB_QUEUED ? RUN_PARKED : RUN_OVER;
    job_list_free(&r->jobs);
    return STATUS_OK;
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

void run_detach(run *r, const job_id *id)
{
    for (size_t i = 0; i < r->jobs.count; i++) {
        job_record *j = &r->jobs.items[i];
        if (strcmp(j->id.hex, id->hex) != 0) continue;
        job_free(j);
        memmove(j, j + 1, (--r->jobs.count - i) * sizeof *j);
        if (r->jobs.count == 0 && r->child) child_kill(r->child);
        return;
    }
}

void run_halt(run *r)
{
    if (!run_is_open(r)) return;
    r->halted = true;
    if (r->child) child_kill(r->child);
}

int64_t run_memory_bytes(const run *r) { return r->child ? child_memory_bytes(r->child) : 0; }

void run_use_threads(run *r, int threads)
{
    if (r->child) child_use_threads(r->child, threads);
}

/* The store is the truth about every job. Only those whose bake runs are also held in memory.
 *
 *     scheduler -> run_list -> run -> child, farm    who bakes, when, and with what share
 *               -> retention                         what is kept
 *     all of them -> job_writer -> store             every change to a job */
#include "server/scheduler.h"

#include "host/disk_cache.h"
#include "server/log.h"
#include "server/queue/run_list.h"

#include <string.h>

enum {
    SOON_MS = 1,     /* not 0: libuv would run a timer that rearms itself without ever polling */
    WATCH_MS = 50,   /* while bakes run, for their memory */
    WAIT_MS = 250,   /* while jobs wait for a worker, or for room on the disk */
    RETRY_MS = 1000, /* after the store has failed, which a full disk makes it do */
};

struct scheduler {
    run_env env;
    run_list runs;
    retention retention;
    uv_timer_t advance;
    bool stopping, held_up;
};

void scheduler_watch(scheduler *s, job_watch *watch)
{
    LIST_INSERT_HEAD(&s->env.writer.watches, watch, link);
}
void scheduler_unwatch(job_watch *watch) { LIST_REMOVE(watch, link); }

/* What happens by itself. */

static void on_advance(uv_timer_t *timer)
{
    scheduler *s = timer->data;
    error err;
    bool was_held_up = s->held_up;
    s->held_up = run_list_advance(&s->runs, &s->env, &err) != STATUS_OK;
    if (s->held_up && !was_held_up) log_error("the queue is held up", log_text("error", err.message));
    int64_t queued = 0;
    store_count(s->env.writer.store, JOB_QUEUED, &queued, &err);
    bool has_children = !s->env.farm && run_list_count_baking(&s->runs) > 0;
    if (s->held_up || s->runs.count > 0 || queued > 0)
        uv_timer_start(timer, on_advance, s->held_up ? RETRY_MS : has_children ? WATCH_MS : WAIT_MS, 0);
}

static void advance_soon(scheduler *s)
{
    /* Not if it is due already, or a steady stream of jobs would keep putting it off. */
    if (!s->stopping &&
        (!uv_is_active((uv_handle_t *)&s->advance) || uv_timer_get_due_in(&s->advance) > SOON_MS))
        uv_timer_start(&s->advance, on_advance, SOON_MS, 0);
}

static void on_farm_changed(void *context) { advance_soon(context); }

/* If the store cannot be told now, the next advance tries again, or the next server requeues the jobs. */
static void on_run_ended(void *context)
{
    scheduler *s = context;
    error ignored;
    run_list_reap(&s->runs, &ignored);
    retention_note_change(&s->retention, 0);
    advance_soon(s);
}

/* What users ask for. */

static status admit(scheduler *s, job_record *j, error *err)
{
    job_writer *w = &s->env.writer;
    run *r = run_list_find(&s->runs, &j->bake);
    if (r && run_is_open(r)) return run_attach(r, j, err);
    job_record duplicate;
    TRY(job_writer_find_result(w, &j->bake, &duplicate, err));
    status st = job_writer_admit(w, j, duplicate.state == JOB_DONE ? &duplicate : NULL, err);
    job_free(&duplicate);
    return st;
}

status scheduler_submit(scheduler *s, const job_request *request, job_record *out, error *err)
{
    TRY(job_create(request, out, err));
    status st = admit(s, out, err);
    if (st != STATUS_OK) {
        job_free(out);
        return st;
    }
    advance_soon(s);
    return STATUS_OK;
}

static void detach_from_run(scheduler *s, const job_record *j)
{
    run *r = run_list_find(&s->runs, &j->bake);
    if (r) run_detach(r, &j->id);
    advance_soon(s);
}

status scheduler_cancel(scheduler *s, const job_id *id, error *err)
{
    job_record j;
    status st = store_load(s->env.writer.store, id, &j, err);
    if (st == STATUS_OK && job_is_pending(j.state)) {
        st = job_writer_set_state(&s->env.writer, job_alone(&j), JOB_CANCELLED, err);
        if (st == STATUS_OK) detach_from_run(s, &j);
    }
    job_free(&j);
    return st;
}

status scheduler_delete(scheduler *s, const job_id *id, error *err)
{
    job_record j;
    TRY(store_load(s->env.writer.store, id, &j, err));
    status st = job_writer_delete(&s->env.writer, &j, true, err);
    if (st == STATUS_OK) {
        log_info("job deleted", log_text("job", id->hex));
        detach_from_run(s, &j);
    }
    job_free(&j);
    return st;
}

void scheduler_note_uploads(scheduler *s, int64_t added_bytes)
{
    retention_note_change(&s->retention, added_bytes);
}

status scheduler_get_stats(scheduler *s, scheduler_stats *out, error *err)
{
    job_writer *w = &s->env.writer;
    *out = (scheduler_stats){.running_bakes = run_list_count_baking(&s->runs),
                             .cache_hits = w->cache_hits,
                             .draining = s->stopping,
                             .held_up = s->held_up || disk_is_full(folder_measure_disk(w->folder)) ||
                                        run_list_awaits_room(&s->runs)};
    memcpy(out->ended, w->ended, sizeof out->ended);
    for (job_state state = JOB_QUEUED; state <= JOB_CANCELLED; state++)
        TRY(store_count(w->store, state, &out->jobs[state], err));
    timestamp oldest;
    TRY(store_oldest_queued(w->store, &oldest, err));
    out->longest_wait_s = timestamp_age_s(&oldest);
    return retention_measure(&s->retention, &out->storage, err);
}

/* Starting and stopping. */

static bool is_result_wanted(void *jobs, const bake_id *bake) { return store_needs_result(jobs, bake); }

static status recover(job_writer *w, error *err)
{
    folder_sweep_results(w->folder, is_result_wanted, w->store);
    job_list interrupted = {0};
    status st = store_load_running(w->store, &interrupted, err);
    if (st == STATUS_OK) st = job_writer_set_state(w, interrupted, JOB_QUEUED, err);
    job_list_free(&interrupted);
    return st;
}

static uint64_t cache_limit_bytes(const run_env *env)
{
    int64_t usual = (int64_t)DISK_CACHE_DEFAULT_MIB << 20,
            share = folder_measure_disk(env->writer.folder).all_bytes / 8;
    if (env->rules.max_cache_mb) return (uint64_t)env->rules.max_cache_mb << 20;
    return (uint64_t)(share > 0 && share < usual ? share : usual);
}

static status create_children(run_env *env, error *err)
{
    path own = folder_children(env->writer.folder), cache_folder = folder_cache(env->writer.folder);
    child_rules rules = {own.text,           cache_folder.text,         cache_limit_bytes(env),
                         env->rules.threads, env->rules.bake.memory_mb, env->rules.open_ms};
    return child_pool_create(env->loop, &rules, &env->children, err);
}

status scheduler_start(uv_loop_t *loop, store *jobs, const data_folder *folder, const queue_rules *rules,
                       farm *workers, scheduler **out, error *err)
{
    scheduler *s = *out = allocate(scheduler, 1);
    if (!s) return FAIL_MEMORY(err);
    s->env = (run_env){loop, {.store = jobs, .folder = folder}, *rules, on_run_ended, s, workers, NULL};
    status st = recover(&s->env.writer, err);
    if (st == STATUS_OK) st = create_children(&s->env, err);
    if (st != STATUS_OK) {
        free(s);
        *out = NULL;
        return st;
    }
    if (workers)
        workers->changed = on_farm_changed, workers->context = s;
    else
        log_info("bakes share", log_number("threads", rules->threads),
                 log_number("memory_mb", (double)rules->bake.memory_mb));
    uv_timer_init(loop, &s->advance);
    s->advance.data = s;
    retention_start(&s->retention, loop, &s->env.writer, &s->env.rules);
    advance_soon(s);
    return STATUS_OK;
}

void scheduler_stop(scheduler *s)
{
    s->stopping = true;
    uv_close((uv_handle_t *)&s->advance, NULL);
    retention_stop(&s->retention);
    for (size_t i = 0; i < s->runs.count; i++) run_halt(s->runs.items[i]);
    child_pool_stop(s->env.children);
}

void scheduler_free(scheduler *s)
{
    if (!s) return;
    run_list_free(&s->runs);
    child_pool_free(s->env.children);
    retention_free(&s->retention);
    free(s);
}

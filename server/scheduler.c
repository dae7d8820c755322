/* The store is the truth about every job. Only those whose bake runs are also held in memory.
 *
 *     scheduler -> roster -> run -> child       who bakes, when, and with what share
 *               -> retention                    what is kept
 *     all of them -> ledger -> store            every change to a job
 */
#include "server/scheduler.h"

#include "server/log.h"
#include "server/queue/roster.h"

#include <string.h>

enum {
    SOON_MS = 1,     /* not 0: libuv would run a timer that rearms itself without ever polling */
    WATCH_MS = 50,   /* while bakes run, for their memory */
    RETRY_MS = 1000, /* after the store has failed, which a full disk makes it do */
};

struct scheduler {
    workshop shop;
    roster runs;
    retention retention;
    uv_timer_t advance;
    bool stopping, held_up;
};

void scheduler_watch(scheduler *s, job_watch *watch)
{
    LIST_INSERT_HEAD(&s->shop.ledger.watches, watch, link);
}
void scheduler_unwatch(job_watch *watch) { LIST_REMOVE(watch, link); }

/* What happens by itself. */

static void on_advance(uv_timer_t *timer)
{
    scheduler *s = timer->data;
    error err;
    bool was_held_up = s->held_up;
    s->held_up = roster_advance(&s->runs, &s->shop, &err) != STATUS_OK;
    if (s->held_up && !was_held_up) log_error("the queue is held up", log_text("error", err.message));
    if (s->held_up || s->runs.count > 0)
        uv_timer_start(timer, on_advance, s->held_up ? RETRY_MS : WATCH_MS, 0);
}

static void advance_soon(scheduler *s)
{
    /* Not if it is due already, or a steady stream of jobs would keep putting it off. */
    if (!s->stopping &&
        (!uv_is_active((uv_handle_t *)&s->advance) || uv_timer_get_due_in(&s->advance) > SOON_MS))
        uv_timer_start(&s->advance, on_advance, SOON_MS, 0);
}

/* If the store cannot be told now, the next advance tries again, or else the next server requeues the jobs.
 */
static void on_run_ended(void *context)
{
    scheduler *s = context;
    error ignored;
    roster_settle(&s->runs, &ignored);
    retention_note_change(&s->retention, 0);
    advance_soon(s);
}

/* What users ask for. */

static status admit(scheduler *s, job *j, error *err)
{
    ledger *l = &s->shop.ledger;
    run *r = roster_find(&s->runs, &j->bake);
    if (r && run_is_open(r)) return run_board(r, j, err);
    job twin;
    TRY(ledger_find_result(l, &j->bake, &twin, err));
    status st = ledger_admit(l, j, twin.state == JOB_DONE ? &twin : NULL, err);
    job_free(&twin);
    return st;
}

status scheduler_submit(scheduler *s, const job_order *order, job *out, error *err)
{
    TRY(job_create(order, out, err));
    status st = admit(s, out, err);
    if (st != STATUS_OK) {
        job_free(out);
        return st;
    }
    advance_soon(s);
    return STATUS_OK;
}

static void drop_from_run(scheduler *s, const job *j)
{
    run *r = roster_find(&s->runs, &j->bake);
    if (r) run_drop(r, &j->id);
}

status scheduler_cancel(scheduler *s, const job_id *id, error *err)
{
    job j;
    status st = store_load(s->shop.ledger.store, id, &j, err);
    if (st == STATUS_OK && job_is_pending(j.state)) {
        st = ledger_enter(&s->shop.ledger, job_alone(&j), JOB_CANCELLED, err);
        if (st == STATUS_OK) drop_from_run(s, &j);
    }
    job_free(&j);
    return st;
}

status scheduler_forget(scheduler *s, const job_id *id, error *err)
{
    job j;
    TRY(store_load(s->shop.ledger.store, id, &j, err));
    status st = ledger_forget(&s->shop.ledger, &j, err);
    if (st == STATUS_OK) {
        log_info("job deleted", log_text("job", id->hex));
        drop_from_run(s, &j);
    }
    job_free(&j);
    return st;
}

void scheduler_note_uploads(scheduler *s, int64_t added_bytes)
{
    retention_note_change(&s->retention, added_bytes);
}

status scheduler_take_census(scheduler *s, scheduler_census *out, error *err)
{
    ledger *l = &s->shop.ledger;
    *out = (scheduler_census){.running_bakes = roster_count_baking(&s->runs),
                              .cache_hits = l->cache_hits,
                              .draining = s->stopping,
                              .held_up = s->held_up || folder_is_full(l->folder)};
    memcpy(out->ended, l->ended, sizeof out->ended);
    for (job_state state = JOB_QUEUED; state <= JOB_CANCELLED; state++)
        TRY(store_count(l->store, state, &out->jobs[state], err));
    return retention_measure(&s->retention, &out->storage, err);
}

/* Starting and stopping. */

static bool is_result_wanted(void *jobs, const bake_id *bake) { return store_needs_result(jobs, bake); }

static status recover(ledger *l, error *err)
{
    folder_sweep_results(l->folder, is_result_wanted, l->store);
    job_list interrupted = {0};
    status st = store_load_running(l->store, &interrupted, err);
    if (st == STATUS_OK) st = ledger_enter(l, interrupted, JOB_QUEUED, err);
    job_list_free(&interrupted);
    return st;
}

status scheduler_start(uv_loop_t *loop, store *jobs, const data_folder *folder, const queue_rules *rules,
                       farm *workers, scheduler **out, error *err)
{
    scheduler *s = *out = allocate(scheduler, 1);
    if (!s) return FAIL_MEMORY(err);
    s->shop = (workshop){loop, {.store = jobs, .folder = folder}, *rules, on_run_ended, s, workers};
    status st = recover(&s->shop.ledger, err);
    if (st != STATUS_OK) {
        free(s);
        *out = NULL;
        return st;
    }
    log_info("bakes share", log_number("threads", rules->threads),
             log_number("memory_mb", (double)rules->bake.memory_mb));
    uv_timer_init(loop, &s->advance);
    s->advance.data = s;
    retention_start(&s->retention, loop, &s->shop.ledger, &s->shop.rules);
    advance_soon(s);
    return STATUS_OK;
}

void scheduler_stop(scheduler *s)
{
    s->stopping = true;
    uv_close((uv_handle_t *)&s->advance, NULL);
    retention_stop(&s->retention);
    for (size_t i = 0; i < s->runs.count; i++) run_halt(s->runs.items[i]);
}

void scheduler_free(scheduler *s)
{
    if (!s) return;
    roster_free(&s->runs);
    retention_free(&s->retention);
    free(s);
}

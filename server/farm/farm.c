/* The runs are the truth about what is wanted, and the queue is brought into line with them in rounds. A
 * round copies what it needs on the loop, talks to NATS on the pool, and reports back on the loop. Offering a
 * task that is queued does nothing, so whatever NATS has lost or a round has not got to is simply offered
 * again. */
#include "server/farm/farm.h"

#include "host/files.h"
#include "server/log.h"

#include <string.h>

#define ID_FILE "farm-id"

typedef ARRAY(job_id) id_list;

typedef struct {
    task_id id;
    bool is_repeat; /* it was offered a whole lease ago */
} offer;

typedef struct {
    uv_work_t work;
    ARRAY(offer) offers;
    id_list withdrawals;
    bool checks_idle; /* some offer is a repeat */

    status outcome;
    error cause;
    ARRAY(task_id) exhausted;
} queue_round;

struct farm {
    uv_loop_t *loop;
    const broker_access *access;
    int64_t lease_ms;
    job_id id;
    uv_timer_t tick;
    ARRAY(farm_run *) runs;
    id_list ended; /* runs that may have left tasks in the queue */
    bool is_stopping, is_disconnected, is_in_round;

    /* While it is in a round, these are the pool's. */
    queue_round round;
    broker *broker;
    bool is_prepared, is_cleared;
};

const job_id *farm_id(const farm *f) { return &f->id; }

farm_run *farm_find_run(const farm *f, const job_id *id)
{
    for (size_t i = 0; i < f->runs.count; i++)
        if (strcmp(f->runs.items[i]->id.hex, id->hex) == 0) return f->runs.items[i];
    return NULL;
}

static uint64_t now_ms(void) { return uv_hrtime() / 1000000; }

/* A round, on the pool --------------------------------------------------------------------------------- */

static status prepare_queue(farm *f, error *err)
{
    if (!f->broker) TRY(broker_connect(f->access, &f->broker, err));
    if (!f->is_prepared) TRY(broker_prepare(f->broker, &f->id, f->lease_ms, err));
    if (!f->is_cleared) TRY(broker_withdraw(f->broker, NULL, err)); /* what the last server left */
    f->is_prepared = f->is_cleared = true;
    return STATUS_OK;
}

/* NATS reports an exhausted task only once, and we may have missed that. So a task that is still queued while
 * the consumer is idle counts as exhausted too. */
static status talk_to_queue(farm *f, queue_round *r, error *err)
{
    bool is_idle = false, was_there;
    TRY(prepare_queue(f, err));
    for (size_t i = 0; i < r->withdrawals.count; i++)
        TRY(broker_withdraw(f->broker, &r->withdrawals.items[i], err));
    r->withdrawals.count = 0;
    if (r->checks_idle) TRY(broker_is_idle(f->broker, &is_idle, err));
    for (size_t i = 0; i < r->offers.count; i++) {
        const offer *o = &r->offers.items[i];
        TRY(broker_offer(f->broker, &o->id, &was_there, err));
        if (o->is_repeat && was_there && is_idle && !array_push(&r->exhausted, o->id))
            return FAIL_MEMORY(err);
    }
    for (task_id t; broker_next_exhausted(f->broker, &t);)
        if (!array_push(&r->exhausted, t)) return FAIL_MEMORY(err);
    return STATUS_OK;
}

static void do_round(uv_work_t *work)
{
    farm *f = work->data;
    f->round.outcome = talk_to_queue(f, &f->round, &f->round.cause);
    if (f->round.outcome != STATUS_OK) f->is_prepared = false;
    if (f->round.outcome == STATUS_USAGE) broker_free(f->broker), f->broker = NULL;
}

/* A round, on the loop --------------------------------------------------------------------------------- */

static void begin_round(void *context);

static void end_round(uv_work_t *work, int cancelled)
{
    (void)cancelled;
    farm *f = work->data;
    const queue_round *r = &f->round;
    bool has_failed = r->outcome != STATUS_OK, has_more = false;
    if (has_failed && !f->is_disconnected) log_error("no queue", log_text("error", r->cause.message));
    if (!has_failed && f->is_disconnected) log_info("queue found", log_text("farm", f->id.hex));
    f->is_disconnected = has_failed, f->is_in_round = false;

    for (size_t i = 0; i < r->exhausted.count; i++) {
        farm_run *run = farm_find_run(f, &r->exhausted.items[i].run);
        shared_task task = r->exhausted.items[i].task;
        if (run && farm_run_wants(run, task)) farm_run_give_up(run, task, BROKER_DELIVERIES);
    }
    for (size_t i = 0; i < f->runs.count; i++) {
        farm_run *run = f->runs.items[i];
        if (has_failed) run->offered_ms = 0;
        has_more |= farm_run_open_step(run) && run->offered_ms == 0;
    }
    if (has_more && !has_failed) begin_round(f);
}

/* If memory runs out, the rest are offered a lease later. */
static void list_offers(const farm *f, farm_run *run, queue_round *r)
{
    const farm_step *step = farm_run_open_step(run);
    uint64_t active_ms = run->heard_ms > run->offered_ms ? run->heard_ms : run->offered_ms;
    bool is_repeat = run->offered_ms > 0;
    if (!step || (is_repeat && now_ms() - active_ms < (uint64_t)f->lease_ms)) return;
    run->offered_ms = now_ms();
    r->checks_idle |= is_repeat;
    for (shared_task t = {step->number, 0}; t.part < step->parts; t.part++)
        if (farm_run_wants(run, t) && !array_push(&r->offers, (offer){{run->id, t}, is_repeat})) return;
}

static void begin_round(void *context)
{
    farm *f = context;
    queue_round *r = &f->round;
    if (f->is_in_round || f->is_stopping) return;
    r->offers.count = r->exhausted.count = 0;
    r->checks_idle = false;
    while (f->ended.count > 0 && array_push(&r->withdrawals, f->ended.items[f->ended.count - 1]))
        f->ended.count--;
    for (size_t i = 0; i < f->runs.count; i++) list_offers(f, f->runs.items[i], r);
    f->is_in_round = true;
    uv_queue_work(f->loop, &r->work, do_round, end_round);
}

static const char for_nats[] = "waiting for NATS", for_worker[] = "waiting for a worker";

static void on_tick(uv_timer_t *timer)
{
    farm *f = timer->data;
    for (size_t i = 0; i < f->runs.count; i++) {
        farm_run *run = f->runs.items[i];
        if (farm_run_open_step(run) && now_ms() - run->heard_ms > 2 * (uint64_t)heartbeat_ms(f->lease_ms))
            farm_run_await(run, f->is_disconnected ? for_nats : for_worker);
    }
    begin_round(f);
}

/* Runs ------------------------------------------------------------------------------------------------- */

static void on_run_ended(void *context, farm_run *run)
{
    farm *f = context;
    for (size_t i = 0; i < f->runs.count; i++)
        if (f->runs.items[i] == run) f->runs.items[i] = f->runs.items[--f->runs.count];
    /* If that cannot be noted, workers drop its tasks one by one. */
    if (farm_run_open_step(run) && array_push(&f->ended, run->id)) begin_round(f);
    farm_run_free(run);
}

status farm_lead(farm *f, const child_task *task, const child_observer *observer, child **out, error *err)
{
    farm_run *run = array_reserve(&f->runs, 1) ? allocate(farm_run, 1) : NULL;
    if (!run) return FAIL_MEMORY(err);
    run->context = f, run->step_opened = begin_round, run->ended = on_run_ended;
    status st = job_id_create(&run->id, err);
    if (st == STATUS_OK) st = farm_run_start(run, f->loop, task, observer, err);
    if (st != STATUS_OK) {
        farm_run_free(run);
        return st;
    }
    log_info("run started", log_text("run", run->id.hex), log_text("bake", basename(task->folder)));
    *out = run->leader;
    f->runs.items[f->runs.count++] = run;
    return STATUS_OK;
}

/* Starting and stopping -------------------------------------------------------------------------------- */

/* It names the queue, which a server that starts again takes over, and which no other server shares. */
static status load_or_create_id(const char *data, job_id *id, error *err)
{
    char file[PATH_MAX];
    TRY(path_join(file, data, ID_FILE, err));
    bytes text = {0};
    bool is_known = file_read(file, &text, err) == STATUS_OK && array_push(&text, '\0') &&
                    job_id_parse((char *)text.items, id);
    array_free(&text);
    if (is_known) return STATUS_OK;
    TRY(job_id_create(id, err));
    return file_publish(data, ID_FILE, (span){(const uint8_t *)id->hex, strlen(id->hex)}, err);
}

status farm_start(uv_loop_t *loop, const broker_access *access, int64_t lease_ms, const char *data,
                  farm **out, error *err)
{
    farm *f = *out = allocate(farm, 1);
    if (!f) return FAIL_MEMORY(err);
    *f = (farm){loop, access, lease_ms, .round.work.data = f};
    if (load_or_create_id(data, &f->id, err) != STATUS_OK || prepare_queue(f, err) == STATUS_USAGE) {
        farm_free(f);
        *out = NULL;
        return STATUS_USAGE;
    }
    uv_timer_init(loop, &f->tick);
    f->tick.data = f;
    uv_timer_start(&f->tick, on_tick, 0, (uint64_t)heartbeat_ms(lease_ms));
    return STATUS_OK;
}

void farm_stop(farm *f)
{
    if (!f) return;
    f->is_stopping = true;
    uv_close((uv_handle_t *)&f->tick, NULL);
}

void farm_free(farm *f)
{
    if (!f) return;
    broker_free(f->broker);
    array_free(&f->round.offers);
    array_free(&f->round.withdrawals);
    array_free(&f->round.exhausted);
    array_free(&f->ended);
    array_free(&f->runs);
    free(f);
}

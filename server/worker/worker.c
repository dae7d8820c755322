#include "server/worker/worker.h"

#include "core/base/isa.h"
#include "core/build_id.h"
#include "host/member.h"
#include "host/tokens.h"
#include "server/disk.h"
#include "server/log.h"
#include "server/worker/errand.h"
#include "server/worker/inbox.h"
#include "server/worker/presence.h"

#include <signal.h>
#include <unistd.h>

enum {
    WATCH_MS = 100,     /* while there are errands, for their memory and their retries */
    RETRY_MS = 250,     /* until the server has said what a heartbeat is */
    FAREWELL_MS = 2000, /* after which it leaves without a word, and its lease runs out */
    DOWNLOAD_RETRY_S = 5,
};

static const int stop_signals[] = {SIGTERM, SIGINT};

typedef struct {
    uv_loop_t loop;
    uv_signal_t signals[COUNT_OF(stop_signals)];
    uv_timer_t advance, farewell;
    char name[80];
    token token;
    errand_env env;
    ARRAY(errand *) errands; /* oldest first */
    order_inbox inbox;
    presence presence;
    bool is_known, has_joined, is_leaving; /* the first: the server has ever answered */
} worker;

/* Errands ---------------------------------------------------------------------------------------------- */

static errand *find_errand(const worker *w, const char *assignment)
{
    for (size_t i = 0; i < w->errands.count; i++)
        if (strcmp(w->errands.items[i]->baking.assignment.hex, assignment) == 0) return w->errands.items[i];
    return NULL;
}

/* A preview beside a bake gets half of the threads, and gives way if the two outgrow the memory together. */
static void share_machine(worker *w)
{
    const bakery *place = &w->env.bakery;
    int bakes = 0, threads = place->threads;
    int64_t held = 0;
    for (size_t i = 0; i < w->errands.count; i++) bakes += w->errands.items[i]->baking.child != NULL;
    for (size_t i = 0; bakes > 0 && i < w->errands.count; i++) {
        baking *b = &w->errands.items[i]->baking;
        if (!b->child) continue;
        int share = threads / bakes--;
        baking_use_threads(b, share > 0 ? share : 1);
        threads -= share;
        if (held > 0 && held + baking_memory_bytes(b) > place->limits.memory_mb << 20)
            baking_stop(b, (attempt_ending){STATUS_LIMIT, {"another bake has the memory"}, SETBACK_UNFIT});
        held += baking_memory_bytes(b);
    }
}

/* A bake starts only once those that were stopped have ended, so as to have their memory and their work. */
static void advance_errand(const worker *w, errand *e)
{
    bool may_bake = true;
    time_t spared_since = time(NULL) + 1;
    for (size_t i = 0; i < w->errands.count; i++) {
        const errand *other = w->errands.items[i];
        if (other == e) continue;
        may_bake &= !(other->baking.has_ended && other->baking.child);
        if (!other->baking.has_ended && other->began <= spared_since) spared_since = other->began - 1;
    }
    errand_advance(e, may_bake, spared_since);
}

static void on_advance(uv_timer_t *timer)
{
    worker *w = timer->data;
    for (size_t i = 0; i < w->errands.count; i++) advance_errand(w, w->errands.items[i]);
    size_t kept = 0;
    for (size_t i = 0; i < w->errands.count; i++) {
        errand *e = w->errands.items[i];
        if (e->is_over)
            errand_free(e);
        else
            w->errands.items[kept++] = e;
    }
    w->errands.count = kept;
    share_machine(w);
    if (kept > 0) uv_timer_start(timer, on_advance, WATCH_MS, 0);
}

static void advance_soon(void *context) { uv_timer_start(&((worker *)context)->advance, on_advance, 0, 0); }

/* An order that cannot be noted is lost, as any may be. */
static void on_order(void *context, const farm_order *order)
{
    worker *w = context;
    errand *e = find_errand(w, order->assignment.hex);
    if (e && order->verb == ORDER_DROP) errand_drop(e);
    if (!e && order->verb == ORDER_TAKE && !w->is_leaving && array_reserve(&w->errands, 1) &&
        (e = errand_create(&w->env, &order->assignment)))
        w->errands.items[w->errands.count++] = e;
    advance_soon(w);
}

/* Check-ins -------------------------------------------------------------------------------------------- */

static json_t *describe(void *context)
{
    worker *w = context;
    const bakery *place = &w->env.bakery;
    json_t *held = json_object();
    for (size_t i = 0; i < w->errands.count; i++) {
        errand *e = w->errands.items[i];
        json_int_t stalled_ms = (json_int_t)baking_stall_ms(&e->baking);
        if (!e->is_dropped) json_object_set_new(held, e->baking.assignment.hex, json_integer(stalled_ms));
    }
    return json_pack("{ss ss si sI sb sb sO* so}", "name", w->name, "build", bake_build_id(), "threads",
                     place->threads, "memory_mb", (json_int_t)place->limits.memory_mb, "ready",
                     w->inbox.is_open && !disk_is_full(disk_measure(place->shelf.root)), "leaving",
                     w->is_leaving, "scenes", w->env.kept_scenes, "assignments", held);
}

static bool is_listed(const json_t *list, const char *text)
{
    for (size_t i = 0; json_is_string(json_array_get(list, i)); i++)
        if (strcmp(json_string_value(json_array_get(list, i)), text) == 0) return true;
    return false;
}

/* Only those that the check-in named: the order for another may have overtaken its answer. */
static void drop_unwanted(worker *w, const json_t *named, const json_t *wanted)
{
    for (size_t i = 0; i < w->errands.count; i++) {
        const char *id = w->errands.items[i]->baking.assignment.hex;
        if (json_object_get(named, id) && !is_listed(wanted, id)) errand_drop(w->errands.items[i]);
    }
    advance_soon(w);
}

static int64_t on_answer(void *context, const json_t *check_in, const json_t *answer)
{
    worker *w = context;
    if (json_is_true(json_object_get(check_in, "leaving"))) _exit(EXIT_SUCCESS);
    if (!answer && !w->is_known && courier_was_refused(&w->presence.courier)) uv_stop(&w->loop);
    job_id farm;
    int64_t lease_ms = json_integer_value(json_object_get(answer, "lease_ms"));
    bool is_valid = job_id_parse(member_text(answer, "farm"), &farm) && lease_ms > 0;
    bool has_joined = is_valid && json_is_true(json_object_get(check_in, "ready"));
    if (has_joined && !w->has_joined)
        log_info("joined", log_text("worker", w->name), log_text("farm", farm.hex),
                 log_text("build", bake_build_id()), log_number("threads", w->env.bakery.threads));
    w->has_joined = has_joined;
    if (is_valid) {
        w->is_known = true, w->env.lease_ms = lease_ms;
        inbox_follow(&w->inbox, &farm);
        drop_unwanted(w, json_object_get(check_in, "assignments"), json_object_get(answer, "assignments"));
    }
    return w->is_known ? heartbeat_ms(w->env.lease_ms) : RETRY_MS;
}

static void on_inbox_changed(void *context) { presence_hurry(&((worker *)context)->presence); }

/* Starting and stopping -------------------------------------------------------------------------------- */

/* The pool's threads may be in a call that nothing interrupts. Its children die with it. */
static void on_farewell_overdue(uv_timer_t *timer)
{
    (void)timer;
    _exit(EXIT_SUCCESS);
}

static void on_stop_signal(uv_signal_t *handle, int number)
{
    worker *w = handle->data;
    if (w->is_leaving) return;
    log_info("stopping", log_text("signal", sigabbrev_np(number)));
    w->is_leaving = true;
    presence_hurry(&w->presence);
    uv_timer_start(&w->farewell, on_farewell_overdue, FAREWELL_MS, 0);
}

static status start_loop(worker *w, error *err)
{
    int failure = uv_loop_init(&w->loop);
    if (failure) return FAIL(err, STATUS_INTERNAL, "cannot start the event loop: %s", uv_strerror(failure));
    uv_timer_init(&w->loop, &w->advance);
    uv_timer_init(&w->loop, &w->farewell);
    w->advance.data = w;
    for (size_t i = 0; i < COUNT_OF(w->signals); i++) {
        uv_signal_init(&w->loop, &w->signals[i]);
        w->signals[i].data = w;
        uv_signal_start(&w->signals[i], on_stop_signal, stop_signals[i]);
    }
    return STATUS_OK;
}

static status prepare(worker *w, const worker_setup *setup, error *err)
{
    if (!setup->nats->url || !setup->server)
        return FAIL(err, STATUS_USAGE, "a worker needs --nats and --server");
    isa_path isa; /* a wrong one would fail every job as if that were the job's fault */
    TRY(isa_choose(getenv("BEAMBAKE_ISA"), &isa, err));
    if (setup->token_file) TRY(tokens_read_first(setup->token_file, &w->token, err));
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    snprintf(w->name, sizeof w->name, "%s:%d", host, getpid());
    job_id id;
    TRY(job_id_create(&id, err));

    http_client server = {setup->server, w->token.text, setup->ca_file, .retry_limit_s = DOWNLOAD_RETRY_S};
    w->env = (errand_env){{&w->loop, .threads = setup->threads, .limits = setup->limits},
                          server,
                          .changed = advance_soon,
                          .context = w};
    w->inbox = (order_inbox){&w->loop, id, {.access = setup->nats}, on_order, on_inbox_changed, .context = w};
    w->presence = (presence){id, {.http = server}, .observer = {w, describe, on_answer}};
    shelf *s = &w->env.bakery.shelf;
    TRY(shelf_open(setup->data, setup->cache_mb ? setup->cache_mb : DISK_CACHE_DEFAULT_MIB, s, err));
    w->env.kept_scenes = shelf_trim_scenes(s, time(NULL) + 1);
    path children = shelf_children(s), cache_folder = shelf_cache(s);
    child_rules rules = {children.text,  cache_folder.text,       (uint64_t)s->limit_bytes,
                         setup->threads, setup->limits.memory_mb, setup->open_ms};
    TRY(child_pool_create(&w->loop, &rules, &w->env.bakery.children, err));
    return start_loop(w, err);
}

status worker_serve(const worker_setup *setup, error *err)
{
    static worker w; /* libuv's pool outlives this call */
    TRY(prepare(&w, setup, err));
    status st = broker_connect(&w.inbox.broker, err);
    if (st == STATUS_USAGE) return st;
    if (st != STATUS_OK) log_warning("waiting", log_text("error", err->message));
    presence_start(&w.presence, &w.loop);
    uv_run(&w.loop, UV_RUN_DEFAULT);
    *err = w.presence.cause;
    return STATUS_USAGE;
}

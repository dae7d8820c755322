/* The main thread does one thing at a time, and blocks. A second keeps the lease on its task however long a
 * download takes, and waits for the signal to leave. */
#include "server/farm/worker.h"

#include "core/bake.h"
#include "host/files.h"
#include "host/tokens.h"
#include "server/farm/stint.h"
#include "server/log.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    STINTS_MAX = 4,  /* as many bakes may be under way before their helpers push one another out */
    RETRY_MS = 250,  /* while the server or NATS is away */
    PATIENCE_S = 5,  /* with a server that goes away in mid-task */
    REST_MAX = 32,   /* heartbeats, after a failed task */
    DESKS_MAX = 1024 /* workers on one data folder */
};

typedef struct {
    const broker_access *nats;
    uv_loop_t loop;
    token token;
    uplink server;
    workplace place;
    stint *stints[STINTS_MAX]; /* the latest first */
    farm_terms terms;
    bool has_joined;
    unsigned rest;   /* heartbeats, after the last task; 0 unless that failed */
    error hindrance; /* the last that was logged */

    /* Shared with the second thread. */
    broker *_Atomic broker;
    atomic_llong heartbeat_ms;
    sigset_t stop_signals;
} worker;

/* The second thread ------------------------------------------------------------------------------------ */

static void *keep_lease(void *context)
{
    worker *w = context;
    for (;;) {
        long long ms = w->heartbeat_ms;
        int number = sigtimedwait(&w->stop_signals, NULL, &(struct timespec){ms / 1000, ms % 1000 * 1000000});
        broker *b = w->broker;
        if (b && number < 0) broker_renew(b);
        if (number < 0) continue;
        if (b) broker_give_back(b);
        log_info("stopping", log_text("signal", sigabbrev_np(number)));
        _exit(EXIT_SUCCESS); /* Its helpers die with it. */
    }
}

static status start_second_thread(worker *w, error *err)
{
    sigemptyset(&w->stop_signals);
    sigaddset(&w->stop_signals, SIGTERM);
    sigaddset(&w->stop_signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &w->stop_signals, NULL);
    w->heartbeat_ms = RETRY_MS;
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, keep_lease, w);
    if (failure) return FAIL(err, STATUS_INTERNAL, "cannot start a thread: %s", strerror(failure));
    pthread_detach(thread);
    return STATUS_OK;
}

/* Stints ----------------------------------------------------------------------------------------------- */

/* Takes it out of the list. NULL if there is none. */
static stint *take_stint(worker *w, const job_id *run)
{
    for (size_t i = 0; i < STINTS_MAX && w->stints[i]; i++) {
        stint *s = w->stints[i];
        if (strcmp(stint_run(s)->hex, run->hex) != 0) continue;
        memmove(&w->stints[i], &w->stints[i + 1], (STINTS_MAX - 1 - i) * sizeof(stint *));
        w->stints[STINTS_MAX - 1] = NULL;
        return s;
    }
    return NULL;
}

static void keep_stint(worker *w, stint *s)
{
    stint_free(w->stints[STINTS_MAX - 1]);
    memmove(&w->stints[1], &w->stints[0], (STINTS_MAX - 1) * sizeof(stint *));
    w->stints[0] = s;
}

/* A helper holds as much memory as a bake does, so it goes as soon as its run has. */
static void drop_ended_stints(worker *w)
{
    for (size_t i = STINTS_MAX; i-- > 0;) {
        if (!w->stints[i]) continue;
        job_id run = *stint_run(w->stints[i]);
        json_t *brief;
        error ignored;
        if (uplink_get_brief(&w->server, &run, &brief, &ignored) != STATUS_OK)
            stint_free(take_stint(w, &run));
        json_decref(brief);
    }
}

/* Tasks ------------------------------------------------------------------------------------------------ */

static status do_task(worker *w, const ticket *t, error *err)
{
    status st = uplink_note(&w->server, t, STATUS_OK, NULL, err);
    if (st != STATUS_OK) return uplink_task_is_unwanted(&w->server) ? STATUS_OK : st;
    stint *s = take_stint(w, &t->run);
    if (!s) {
        drop_ended_stints(w);
        st = stint_start(&w->place, &t->run, &s, err);
    }
    if (st == STATUS_OK) st = stint_do(s, t->task, err);
    if (st == STATUS_OK)
        keep_stint(w, s);
    else
        stint_free(s);
    return st;
}

/* The fault may be this machine's. It rests longer after each failure, so that it does not use up a task's
 * deliveries while sound workers are busy. */
static void rest(worker *w)
{
    if (w->rest < REST_MAX) w->rest = w->rest ? 2 * w->rest : 1;
    uv_sleep(w->rest * (unsigned)w->place.heartbeat_ms);
}

/* A task is finished only once the server has its result, or has no use for one. */
static status serve_task(worker *w, const ticket *t, error *err)
{
    error cause;
    status outcome = do_task(w, t, &cause);
    if (outcome == STATUS_OK || uplink_run_is_over(&w->server)) {
        broker_finish(w->broker);
        w->rest = 0;
        return STATUS_OK;
    }
    log_warning("task failed", log_text("run", t->run.hex), log_text("task", task_name_of(t->task).text),
                log_text("error", cause.message));
    status st = uplink_note(&w->server, t, outcome, &cause, err);
    broker_give_back(w->broker);
    rest(w);
    return st;
}

/* Joining ---------------------------------------------------------------------------------------------- */

/* A server that answers, and refuses, will go on refusing. */
static status check_terms(worker *w, error *err)
{
    farm_terms terms;
    status st = uplink_get_terms(&w->server, &terms, err);
    if (st != STATUS_OK) return w->server.http.may_pass ? STATUS_SERVER : STATUS_USAGE;
    if (strcmp(terms.build, bake_build_id()) != 0)
        return FAIL(err, STATUS_SERVER, "the server is build %s and this worker is %s, so it takes no task",
                    terms.build, bake_build_id());
    w->has_joined &= strcmp(terms.id.hex, w->terms.id.hex) == 0;
    w->terms = terms;
    w->heartbeat_ms = w->place.heartbeat_ms = heartbeat_ms(terms.lease_ms);
    return STATUS_OK;
}

static status join(worker *w, error *err)
{
    broker *b = w->broker;
    if (!b) TRY(broker_connect(w->nats, &b, err));
    w->broker = b;
    TRY(check_terms(w, err));
    if (w->has_joined) return STATUS_OK;
    TRY(broker_join(b, &w->terms.id, err));
    w->has_joined = true;
    w->hindrance = (error){""};
    log_info("joined", log_text("worker", w->server.worker), log_text("farm", w->terms.id.hex),
             log_text("build", bake_build_id()), log_number("threads", w->place.threads));
    return STATUS_OK;
}

/* Until the queue has been empty for a heartbeat. */
static status serve_tasks(worker *w, error *err)
{
    for (;;) {
        ticket t;
        bool found;
        TRY(broker_take(w->broker, w->place.heartbeat_ms, &t, &found, err));
        if (!found) return STATUS_OK;
        if (serve_task(w, &t, err) != STATUS_OK) return STATUS_SERVER;
    }
}

static status serve(worker *w, error *err)
{
    for (;;) {
        status st = join(w, err);
        if (st == STATUS_OK) st = serve_tasks(w, err);
        if (st == STATUS_USAGE) return st;
        uv_run(&w->loop, UV_RUN_NOWAIT);
        drop_ended_stints(w);
        if (st == STATUS_OK) continue;
        if (strcmp(err->message, w->hindrance.message) != 0)
            log_warning("waiting", log_text("error", err->message));
        w->hindrance = *err;
        w->has_joined = false;
        uv_sleep(RETRY_MS);
    }
}

/* Starting --------------------------------------------------------------------------------------------- */

/* Workers may share a data folder. Each locks a numbered one in it, for as long as its process lasts. */
static status take_desk(const char *data, char desk[PATH_MAX], error *err)
{
    for (int i = 1; i <= DESKS_MAX; i++) {
        char name[32];
        snprintf(name, sizeof name, "worker-%d", i);
        TRY(path_join(desk, data, name, err));
        int fd = folder_make(desk) ? open(desk, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
        if (fd < 0) return FAIL(err, STATUS_USAGE, "cannot use %s: %s", desk, strerror(errno));
        if (flock(fd, LOCK_EX | LOCK_NB) == 0) return STATUS_OK;
        close(fd);
    }
    return FAIL(err, STATUS_USAGE, "cannot lock a folder in %s", data);
}

static status furnish(workplace *place, const char *data, error *err)
{
    char desk[PATH_MAX];
    TRY(take_desk(data, desk, err));
    TRY(path_join(place->scenes, desk, "scenes", err));
    TRY(path_join(place->runs, desk, "runs", err));
    TRY(tree_remove(place->runs, err));
    if (folder_make(place->scenes)) return STATUS_OK;
    return FAIL(err, STATUS_USAGE, "cannot use %s: %s", place->scenes, strerror(errno));
}

status worker_serve(const worker_setup *setup, error *err)
{
    static worker w; /* the second thread outlives this call */
    if (!setup->nats->url || !setup->server)
        return FAIL(err, STATUS_USAGE, "a worker needs --nats and --server");
    if (setup->token_file) TRY(tokens_read_first(setup->token_file, &w.token, err));
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    snprintf(w.server.worker, sizeof w.server.worker, "%s:%d", host, getpid());
    w.nats = setup->nats;
    w.server.http = (http_client){setup->server, w.token.text, setup->ca_file, .patience_s = PATIENCE_S};
    w.place = (workplace){&w.loop, &w.server,
                          .cache_mb = setup->cache_mb ? setup->cache_mb : DISK_CACHE_DEFAULT_MIB,
                          .threads = setup->threads, .limits = setup->limits};
    TRY(furnish(&w.place, setup->data, err));
    int failure = uv_loop_init(&w.loop);
    if (failure) return FAIL(err, STATUS_INTERNAL, "cannot start the event loop: %s", uv_strerror(failure));
    TRY(start_second_thread(&w, err));
    return serve(&w, err);
}

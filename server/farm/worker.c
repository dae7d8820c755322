/* The main thread does one thing at a time, and blocks. A second keeps the lease on its task however long a
 * download takes, and waits for the signal to leave. */
#include "server/farm/worker.h"

#include "core/build_id.h"
#include "host/files.h"
#include "host/tokens.h"
#include "server/farm/assignment.h"
#include "server/log.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    ASSIGNMENTS_MAX = 4, /* as many bakes may be under way before their helpers push one another out */
    RETRY_MS = 250,      /* while the server or NATS is away */
    RETRY_LIMIT_S = 5,   /* with a server that goes away in mid-task */
    BACKOFF_MAX = 32,    /* heartbeats, after a failed task */
    WORKERS_MAX = 1024   /* workers on one data folder */
};

typedef struct {
    const broker_access *nats;
    uv_loop_t loop;
    token token;
    farm_client server;
    worker_env env;
    assignment *assignments[ASSIGNMENTS_MAX]; /* the latest first */
    farm_info info;
    bool has_joined;
    unsigned backoff; /* heartbeats, after the last task; 0 unless that failed */
    error last_error; /* the last that was logged */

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

/* Assignments ------------------------------------------------------------------------------------------ */

/* Takes it out of the list. NULL if there is none. */
static assignment *take_assignment(worker *w, const job_id *run)
{
    for (size_t i = 0; i < ASSIGNMENTS_MAX && w->assignments[i]; i++) {
        assignment *a = w->assignments[i];
        if (strcmp(assignment_run(a)->hex, run->hex) != 0) continue;
        memmove(&w->assignments[i], &w->assignments[i + 1], (ASSIGNMENTS_MAX - 1 - i) * sizeof(assignment *));
        w->assignments[ASSIGNMENTS_MAX - 1] = NULL;
        return a;
    }
    return NULL;
}

static void keep_assignment(worker *w, assignment *a)
{
    assignment_free(w->assignments[ASSIGNMENTS_MAX - 1]);
    memmove(&w->assignments[1], &w->assignments[0], (ASSIGNMENTS_MAX - 1) * sizeof(assignment *));
    w->assignments[0] = a;
}

/* A helper holds as much memory as a bake does, so it goes as soon as its run has. */
static void drop_ended_assignments(worker *w)
{
    for (size_t i = ASSIGNMENTS_MAX; i-- > 0;) {
        if (!w->assignments[i]) continue;
        job_id run = *assignment_run(w->assignments[i]);
        json_t *spec;
        error ignored;
        if (farm_client_get_run(&w->server, &run, &spec, &ignored) != STATUS_OK)
            assignment_free(take_assignment(w, &run));
        json_decref(spec);
    }
}

/* Tasks ------------------------------------------------------------------------------------------------ */

static status do_task(worker *w, const task_id *t, error *err)
{
    status st = farm_client_report(&w->server, t, STATUS_OK, NULL, err);
    if (st != STATUS_OK) return farm_client_task_is_unwanted(&w->server) ? STATUS_OK : st;
    assignment *a = take_assignment(w, &t->run);
    if (!a) {
        drop_ended_assignments(w);
        st = assignment_start(&w->env, &t->run, &a, err);
    }
    if (st == STATUS_OK) st = assignment_do_task(a, t->task, err);
    if (st == STATUS_OK)
        keep_assignment(w, a);
    else
        assignment_free(a);
    return st;
}

/* The fault may be this machine's. It backs off for longer after each failure, so that it does not use up a
 * task's deliveries while healthy workers are busy. */
static void back_off(worker *w)
{
    if (w->backoff < BACKOFF_MAX) w->backoff = w->backoff ? 2 * w->backoff : 1;
    uv_sleep(w->backoff * (unsigned)w->env.heartbeat_ms);
}

/* A task is finished only once the server has its result, or has no use for one. */
static status serve_task(worker *w, const task_id *t, error *err)
{
    error cause;
    status outcome = do_task(w, t, &cause);
    if (outcome == STATUS_OK || farm_client_run_is_over(&w->server)) {
        broker_finish(w->broker);
        w->backoff = 0;
        return STATUS_OK;
    }
    log_warning("task failed", log_text("run", t->run.hex), log_text("task", task_name_of(t->task).text),
                log_text("error", cause.message));
    status st = farm_client_report(&w->server, t, outcome, &cause, err);
    broker_give_back(w->broker);
    back_off(w);
    return st;
}

/* Joining ---------------------------------------------------------------------------------------------- */

/* A server that answers, and refuses, will go on refusing. */
static status check_farm(worker *w, error *err)
{
    farm_info info;
    status st = farm_client_get_info(&w->server, &info, err);
    if (st != STATUS_OK) return w->server.http.is_transient ? STATUS_SERVER : status_blame(st, STATUS_USAGE);
    if (strcmp(info.build, bake_build_id()) != 0)
        return FAIL(err, STATUS_SERVER, "the server is build %s and this worker is %s, so it takes no task",
                    info.build, bake_build_id());
    w->has_joined &= strcmp(info.id.hex, w->info.id.hex) == 0;
    w->info = info;
    w->heartbeat_ms = w->env.heartbeat_ms = heartbeat_ms(info.lease_ms);
    return STATUS_OK;
}

static status join(worker *w, error *err)
{
    broker *b = w->broker;
    if (!b) TRY(broker_connect(w->nats, &b, err));
    w->broker = b;
    TRY(check_farm(w, err));
    if (w->has_joined) return STATUS_OK;
    TRY(broker_join(b, &w->info.id, err));
    w->has_joined = true;
    w->last_error = (error){""};
    log_info("joined", log_text("worker", w->server.worker), log_text("farm", w->info.id.hex),
             log_text("build", bake_build_id()), log_number("threads", w->env.threads));
    return STATUS_OK;
}

/* Until the queue has been empty for a heartbeat. */
static status serve_tasks(worker *w, error *err)
{
    for (;;) {
        task_id t;
        bool found;
        TRY(broker_take(w->broker, w->env.heartbeat_ms, &t, &found, err));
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
        drop_ended_assignments(w);
        if (st == STATUS_OK) continue;
        if (strcmp(err->message, w->last_error.message) != 0)
            log_warning("waiting", log_text("error", err->message));
        w->last_error = *err;
        w->has_joined = false;
        uv_sleep(RETRY_MS);
    }
}

/* Starting --------------------------------------------------------------------------------------------- */

/* Workers may share a data folder. Each locks a numbered one in it, for as long as its process lasts. */
static status lock_worker_folder(const char *data, char folder[PATH_MAX], error *err)
{
    for (int i = 1; i <= WORKERS_MAX; i++) {
        char name[32];
        snprintf(name, sizeof name, "worker-%d", i);
        TRY(path_join(folder, data, name, err));
        int fd = folder_make(folder) ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
        if (fd < 0) return FAIL(err, STATUS_USAGE, "cannot use %s: %s", folder, strerror(errno));
        if (flock(fd, LOCK_EX | LOCK_NB) == 0) return STATUS_OK;
        close(fd);
    }
    return FAIL(err, STATUS_USAGE, "cannot lock a folder in %s", data);
}

static status prepare_folders(worker_env *env, const char *data, error *err)
{
    char folder[PATH_MAX];
    TRY(lock_worker_folder(data, folder, err));
    TRY(path_join(env->scenes, folder, "scenes", err));
    TRY(path_join(env->runs, folder, "runs", err));
    TRY(tree_remove(env->runs, err));
    if (folder_make(env->scenes)) return STATUS_OK;
    return FAIL(err, STATUS_USAGE, "cannot use %s: %s", env->scenes, strerror(errno));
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
    w.server.http =
        (http_client){setup->server, w.token.text, setup->ca_file, .retry_limit_s = RETRY_LIMIT_S};
    w.env = (worker_env){&w.loop, &w.server,
                         .cache_mb = setup->cache_mb ? setup->cache_mb : DISK_CACHE_DEFAULT_MIB,
                         .threads = setup->threads, .limits = setup->limits};
    TRY(prepare_folders(&w.env, setup->data, err));
    int failure = uv_loop_init(&w.loop);
    if (failure) return FAIL(err, STATUS_INTERNAL, "cannot start the event loop: %s", uv_strerror(failure));
    TRY(start_second_thread(&w, err));
    return serve(&w, err);
}

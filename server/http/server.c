/* Drives libmicrohttpd, which has no thread of its own here, from the loop. It must run when its epoll
 * descriptor is ready, when its timeout says so, and after any connection has been resumed. */
#include "server/http/internal.h"

#include "server/log.h"

#include <sys/resource.h>

enum {
    CONNECTION_BYTES = 64 * 1024, /* holds the headers; half of it is the size of an upload's parts */
    SWEEP_MS = 250,               /* the resolution of alarms */
    WAKES_PER_RUN = 8,            /* so that news for hundreds of streams does not hold up a request */
    DRAIN_MS = 2000,
};

static void run(http_server *s);

static void on_ready(uv_poll_t *handle, int failure, int events)
{
    (void)failure, (void)events;
    run(handle->data);
}

static void on_soon(uv_idle_t *handle) { run(handle->data); }
static void on_timeout(uv_timer_t *handle) { run(handle->data); }

/* An idle handle, because libuv would run a 0 ms timer again and again without polling. */
void server_run_soon(http_server *s) { uv_idle_start(&s->soon, on_soon); }

static void shut_down(http_server *s)
{
    uv_close((uv_handle_t *)&s->poll, NULL);
    uv_close((uv_handle_t *)&s->soon, NULL);
    uv_close((uv_handle_t *)&s->timeout, NULL);
    uv_close((uv_handle_t *)&s->sweep, NULL);
    MHD_stop_daemon(s->daemon);
    s->daemon = NULL;
}

/* MHD_stop_daemon aborts if any connection is suspended, so work on the pool is always waited for. */
static bool has_drained(const http_server *s)
{
    if (s->phase == DROPPING) return LIST_EMPTY(&s->sleepers);
    return s->phase == DRAINING && s->exchange_count == 0;
}

static void run(http_server *s)
{
    for (int i = 0; i < WAKES_PER_RUN && !TAILQ_EMPTY(&s->due); i++) exchange_resume(TAILQ_FIRST(&s->due));
    if (TAILQ_EMPTY(&s->due)) uv_idle_stop(&s->soon);
    MHD_run(s->daemon);
    MHD_UNSIGNED_LONG_LONG timeout_ms;
    if (has_drained(s))
        shut_down(s);
    else if (MHD_get_timeout(s->daemon, &timeout_ms) == MHD_NO)
        uv_timer_stop(&s->timeout);
    else if (timeout_ms == 0)
        server_run_soon(s);
    else
        uv_timer_start(&s->timeout, on_timeout, timeout_ms, 0);
}

static void each_sleeper(http_server *s, void (*visit)(http_exchange *x))
{
    for (http_exchange *x = LIST_FIRST(&s->sleepers), *next; x; x = next) {
        next = LIST_NEXT(x, link);
        visit(x);
    }
}

static void on_sweep(uv_timer_t *handle)
{
    http_server *s = handle->data;
    each_sleeper(s, exchange_check);
    peers_drop_stalled(s);
    if (s->phase == DRAINING && uv_now(s->loop) >= s->drain_until_ms) s->phase = DROPPING;
    server_run_soon(s); /* which, after it has been at its limit, is also what makes it accept again */
}

/* Beyond its limit the server takes a few more connections, to make room for them or to refuse them. */
static int64_t with_spares(int64_t connections) { return connections + connections / 4 + 8; }

/* A connection may hold two files besides its socket, and the store and the bakes need some. */
static int64_t affordable_connections(int64_t wanted)
{
    enum { FILES_EACH = 3, OTHER_FILES = 128 };
    struct rlimit files = {1024, 1024};
    getrlimit(RLIMIT_NOFILE, &files);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) == 0)
        files.rlim_cur = files.rlim_max;
    while (wanted > 1 && (rlim_t)(FILES_EACH * with_spares(wanted) + OTHER_FILES) > files.rlim_cur) wanted--;
    return wanted;
}

static struct MHD_Daemon *start_daemon(http_server *s)
{
    const http_config *config = &s->config;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, s->socket->fd, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, with_spares(config->max_connections), NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, NULL},
        {MHD_OPTION_SIGPIPE_HANDLED_BY_APP, true, NULL},
        /* Without TLS the list ends here. */
        {config->tls_cert ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, (void *)config->tls_cert},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)config->tls_key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (config->tls_cert ? MHD_USE_TLS : 0);
    return MHD_start_daemon(flags, 0, NULL, NULL, exchange_advance, s, MHD_OPTION_NOTIFY_COMPLETED,
                            exchange_complete, s, MHD_OPTION_NOTIFY_CONNECTION, peer_notify, s,
                            MHD_OPTION_ARRAY, options, MHD_OPTION_END);
}

status http_start(uv_loop_t *loop, listener *socket, http_config config, http_handler handler,
                  http_server **out, error *err)
{
    http_server *s = *out = allocate(http_server, 1);
    if (!s) return FAIL_MEMORY(err);
    int64_t wanted = config.max_connections;
    config.max_connections = affordable_connections(wanted);
    if (config.max_connections < wanted)
        log_warning("the limit on open files allows fewer connections",
                    log_number("max_connections", (double)config.max_connections));
    *s = (http_server){.socket = socket, .config = config, .handler = handler, .loop = loop};
    TAILQ_INIT(&s->by_progress);
    TAILQ_INIT(&s->due);
    s->daemon = start_daemon(s);
    if (!s->daemon && config.tls_cert)
        return FAIL(err, STATUS_USAGE,
                    "--tls-cert and --tls-key must be PEM files that belong together, and the key must have "
                    "no passphrase");
    if (!s->daemon) return FAIL(err, STATUS_INTERNAL, "cannot start libmicrohttpd");
    int failure =
        uv_poll_init(loop, &s->poll, MHD_get_daemon_info(s->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    if (failure) {
        MHD_quiesce_daemon(s->daemon);
        MHD_stop_daemon(s->daemon);
        return FAIL(err, STATUS_INTERNAL, "cannot watch for connections: %s", uv_strerror(failure));
    }
    uv_idle_init(loop, &s->soon);
    uv_timer_init(loop, &s->timeout);
    uv_timer_init(loop, &s->sweep);
    s->poll.data = s->soon.data = s->timeout.data = s->sweep.data = s;
    uv_poll_start(&s->poll, UV_READABLE, on_ready);
    uv_timer_start(&s->sweep, on_sweep, SWEEP_MS, SWEEP_MS);
    server_run_soon(s);
    return STATUS_OK;
}

void http_stop(http_server *s)
{
    MHD_quiesce_daemon(s->daemon);
    listener_close(s->socket);
    s->phase = DRAINING;
    s->drain_until_ms = uv_now(s->loop) + DRAIN_MS;
    each_sleeper(s, http_wake);
    server_run_soon(s);
}

const http_stats *http_get_stats(const http_exchange *x) { return &x->server->stats; }

void http_free(http_server *s) { free(s); }

/* beambaked: one thread runs one event loop, and requests flow one way through it.
 *
 *     http -> routes -> scheduler -> store
 *                                 -> child, a process for each bake
 *                                 -> farm, or a worker for each
 *
 * The loop never parses a scene, and leaves hashing, unzipping and zipping to libuv's pool. */
#include "core/build_id.h"
#include "host/files.h"
#include "server/child/child.h"
#include "server/http/listener.h"
#include "server/log.h"
#include "server/options.h"
#include "server/routes/routes.h"
#include "server/supervisor.h"
#include "server/worker/worker.h"

#include <malloc.h>
#include <signal.h>
#include <string.h>

static const int stop_signals[] = {SIGTERM, SIGINT};

typedef struct {
    uv_loop_t loop;
    uv_signal_t signals[COUNT_OF(stop_signals)];
    service service;
    http_server *http;
    supervisor supervisor;
    bytes tls_cert, tls_key; /* text, or empty */
} server;

/* The loop ends by itself once both parts have wound down. A second signal ends the process at once. */
static void on_stop_signal(uv_signal_t *handle, int number)
{
    server *s = handle->data;
    log_info("stopping", log_text("signal", sigabbrev_np(number)));
    for (size_t i = 0; i < COUNT_OF(s->signals); i++) uv_close((uv_handle_t *)&s->signals[i], NULL);
    supervisor_stop(&s->supervisor);
    http_stop(s->http);
    scheduler_stop(s->service.scheduler);
    farm_stop(s->service.farm);
}

static void await_stop_signal(server *s)
{
    for (size_t i = 0; i < COUNT_OF(s->signals); i++) {
        uv_signal_init(&s->loop, &s->signals[i]);
        s->signals[i].data = s;
        uv_signal_start(&s->signals[i], on_stop_signal, stop_signals[i]);
    }
}

static status read_pem(const char *file, bytes *out, error *err)
{
    TRY(status_blame(file_read(file, out, err), STATUS_USAGE));
    return array_push(out, '\0') ? STATUS_OK : FAIL_MEMORY(err);
}

static status read_secrets(server *s, const server_options *o, error *err)
{
    if (o->token_file) TRY(keyring_read(o->token_file, &s->service.keys, err));
    if (!o->tls_cert && !o->tls_key) return STATUS_OK;
    if (!o->tls_cert || !o->tls_key) return FAIL(err, STATUS_USAGE, "--tls-cert and --tls-key go together");
    TRY(read_pem(o->tls_cert, &s->tls_cert, err));
    return read_pem(o->tls_key, &s->tls_key, err);
}

/* Opening takes a little room. A server must start on a full disk, since it is how jobs are deleted. */
static status open_store(service *parts, error *err)
{
    path file = folder_database(parts->folder);
    status st = store_open(file.text, &parts->store, err);
    if (status_public(st) != STATUS_INTERNAL || !disk_is_full(folder_measure_disk(parts->folder)) ||
        !folder_spend_spare(parts->folder))
        return st;
    return store_open(file.text, &parts->store, err);
}

static status start_serving(server *s, listener *socket, error *err)
{
    const server_options *o = s->service.options;
    http_config config = {o->max_connections, (int)o->idle_seconds, (char *)s->tls_cert.items,
                          (char *)s->tls_key.items};
    TRY(http_start(&s->loop, socket, config, routes_handler(&s->service), &s->http, err));
    await_stop_signal(s);
    supervisor_start(&s->supervisor, &s->loop);
    char url[sizeof "https://" + sizeof socket->address];
    snprintf(url, sizeof url, "%s://%s", o->tls_cert ? "https" : "http", socket->address);
    log_info("listening", log_text("url", url), log_text("build", bake_build_id()), log_text("data", o->data),
             log_number("tokens", (double)s->service.keys.count));
    return STATUS_OK;
}

static status serve(const server_options *o, error *err)
{
    server s = {.service.options = o};
    service *parts = &s.service;
    listener socket = {.fd = -1};
    int failure = uv_loop_init(&s.loop);
    if (failure) return FAIL(err, STATUS_INTERNAL, "cannot start the event loop: %s", uv_strerror(failure));

    status st = read_secrets(&s, o, err);
    if (st == STATUS_OK) st = listener_open(o->listen, o->allow_anonymous || o->token_file, &socket, err);
    if (st == STATUS_OK) st = folder_open(o->data, &parts->folder, err);
    if (st == STATUS_OK) st = open_store(parts, err);
    if (st == STATUS_OK) st = folder_prepare(parts->folder, err);
    if (st == STATUS_OK && o->nats.url)
        st = farm_start(&s.loop, &o->nats, o->lease_ms, o->data, &parts->farm, err);
    if (st == STATUS_OK)
        st = scheduler_start(&s.loop, parts->store, parts->folder, &o->queue, parts->farm, &parts->scheduler,
                             err);
    if (st == STATUS_OK) st = start_serving(&s, &socket, err);
    if (st != STATUS_OK && parts->scheduler) scheduler_stop(parts->scheduler);
    if (st != STATUS_OK) farm_stop(parts->farm);
    uv_run(&s.loop, UV_RUN_DEFAULT);

    http_free(s.http);
    scheduler_free(parts->scheduler);
    farm_free(parts->farm);
    store_close(parts->store);
    folder_close(parts->folder);
    listener_close(&socket);
    array_free(&parts->keys);
    array_free(&s.tls_cert);
    array_free(&s.tls_key);
    uv_loop_close(&s.loop);
    return st;
}

static status work(const server_options *o, error *err)
{
    worker_setup setup = {&o->nats,         o->server,     o->token_file,         o->ca_file,      o->data,
                          o->queue.threads, o->queue.bake, o->queue.max_cache_mb, o->queue.open_ms};
    return worker_serve(&setup, err);
}

int main(int argc, const char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* so that the write fails instead, as on a full disk */
    if (child_is_invoked(argc, argv)) child_main(argv);

    /* libuv reads this once. With its own four threads, four large uploads would hold up all others. */
    setenv("UV_THREADPOOL_SIZE", "16", false);
    /* Large blocks go back to the system. Left to itself, glibc would keep the largest for each thread. */
    mallopt(M_MMAP_THRESHOLD, 128 << 10);

    server_options o;
    error err;
    status st = options_parse(argc, argv, &o, &err);
    if (st == STATUS_OK && o.show_version)
        printf("beambaked %s\n", bake_build_id());
    else if (st == STATUS_OK)
        st = o.is_worker ? work(&o, &err) : serve(&o, &err);
    if (st != STATUS_OK) fprintf(stderr, "beambaked: %s\n", err.message);
    options_free(&o);
    return (int)status_public(st);
}

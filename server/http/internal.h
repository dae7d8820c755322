/* What the files of this folder share. */
#pragma once
#include "server/http/http.h"

#include <microhttpd.h>
#include <sys/queue.h>

struct http_server {
    struct MHD_Daemon *daemon;
    listener *socket;
    http_handler handler;
    uv_loop_t *loop;
    uv_poll_t poll;
    uv_idle_t soon;
    uv_timer_t timeout, patrol;
    LIST_HEAD(, http_exchange) sleepers;
    size_t exchange_count;
    enum { SERVING, DRAINING, DROPPING } phase;
    uint64_t drain_until_ms;
};

struct http_exchange {
    http_server *server;
    struct MHD_Connection *connection;
    const char *method, *path;
    void *state; /* the handler's */
    int64_t discarded_bytes;

    bool replied;
    http_code code;
    struct MHD_Response *response; /* NULL after a reply means that memory ran out */

    const http_stream *stream;
    stream_state stream_state;
    bytes produced;
    size_t sent;

    bool asleep, abandoned;
    LIST_ENTRY(http_exchange) link; /* while asleep */
    uint64_t alarm_ms;
    void (*work)(void *state); /* while the pool has it; then nothing else may wake it */
    void *work_state;
    uv_work_t work_request;
};

/* server.c */
void server_run_soon(http_server *s);

/* exchange.c: libmicrohttpd's callbacks */
enum MHD_Result exchange_advance(void *server, struct MHD_Connection *connection, const char *path,
                                 const char *method, const char *version, const char *part, size_t *part_size,
                                 void **slot);
ssize_t exchange_read_stream(void *exchange, uint64_t position, char *out, size_t room);
void exchange_complete(void *server, struct MHD_Connection *connection, void **slot,
                       enum MHD_RequestTerminationCode why);

/* exchange.c: wakes a sleeper if its alarm has rung or its client has gone */
void exchange_check(http_exchange *x);

/* request.c: refuses a request whose length or host could be read in two ways */
void request_check_framing(http_exchange *x, const char *version);

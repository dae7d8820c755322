/* What the files of this folder share. */
#pragma once
#include "server/http/http.h"

#include <microhttpd.h>
#include <sys/queue.h>

typedef struct http_peer http_peer; /* one connection */

struct http_server {
    struct MHD_Daemon *daemon;
    listener *socket;
    http_config config;
    http_handler handler;
    uv_loop_t *loop;
    uv_poll_t poll;
    uv_idle_t soon;
    uv_timer_t timeout, sweep;
    LIST_HEAD(, http_exchange) sleepers;
    TAILQ_HEAD(, http_exchange) due;     /* sleepers that have been woken, and wait for their turn */
    TAILQ_HEAD(, http_peer) by_progress; /* the one that has lagged longest is first */
    int64_t exchange_count;
    http_stats stats;
    enum { SERVING, DRAINING, DROPPING } phase;
    uint64_t drain_until_ms;
};

struct http_peer {
    http_server *server;
    int fd;
    uint64_t progress_ms;
    size_t moved_bytes; /* since then */
    bool is_listed, dropped;
    TAILQ_ENTRY(http_peer) link;
};

struct http_exchange {
    http_server *server;
    http_peer *peer;
    struct MHD_Connection *connection;
    const char *method, *path;
    char authority[272]; /* if the request line has an absolute URL */
    void *state;         /* the handler's */
    int64_t discarded_bytes;

    bool replied;
    http_code code;
    struct MHD_Response *response; /* NULL after a reply means that memory ran out */

    int file; /* of a reply that is one, or -1 */
    uint64_t file_offset;

    const http_stream *stream;
    stream_state stream_state;
    bytes produced;
    size_t sent;

    bool asleep, due, abandoned, waits;
    LIST_ENTRY(http_exchange) link; /* while asleep */
    TAILQ_ENTRY(http_exchange) due_link;
    uint64_t alarm_ms;
    void (*work)(void *state); /* while the pool has it; then nothing else may wake it */
    void *work_state;
    uv_work_t work_request;
};

/* server.c */
void server_run_soon(http_server *s);

/* peer.c */
void peer_notify(void *server, struct MHD_Connection *connection, void **slot,
                 enum MHD_ConnectionNotificationCode what);
void peer_note_progress(http_peer *p);
void peer_note_bytes(http_peer *p, size_t size);
void peer_unlist(http_peer *p); /* removes it from `by_progress` until its next progress */
void peers_drop_stalled(http_server *s);
void peers_check_room(http_exchange *x); /* refuses it if there is none */

/* exchange.c: libmicrohttpd's callbacks */
enum MHD_Result exchange_advance(void *server, struct MHD_Connection *connection, const char *path,
                                 const char *method, const char *version, const char *part, size_t *part_size,
                                 void **slot);
ssize_t exchange_read_stream(void *exchange, uint64_t position, char *out, size_t room);
void exchange_complete(void *server, struct MHD_Connection *connection, void **slot,
                       enum MHD_RequestTerminationCode why);

/* exchange.c: ends a sleep at once */
void exchange_resume(http_exchange *x);

/* exchange.c: wakes a sleeper if its alarm has rung or its client has gone */
void exchange_check(http_exchange *x);

/* request.c: takes the scheme and the authority off a path that is an absolute URL */
void request_split_target(http_exchange *x);

/* request.c: refuses a request whose length or host could be read in two ways */
void request_check_framing(http_exchange *x, const char *version);

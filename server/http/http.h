/* An HTTP/1.1 server on a libuv loop. It knows nothing of bakes, and hides libmicrohttpd from the rest.
 *
 * Nothing here blocks. A handler or producer that has nothing to say yet just returns: its exchange sleeps,
 * and it is asked again after http_wake, or when its alarm rings. */
#pragma once
#include "core/base/bytes.h"
#include "server/http/listener.h"

#include <jansson.h>
#include <uv.h>

typedef struct http_server http_server;
typedef struct http_exchange http_exchange; /* one request and its reply */

/* Once an exchange has a reply, whichever of these gave it, only `close` is still called. */
typedef struct {
    void *context;
    void *(*open)(void *context, http_exchange *x); /* the headers are in; NULL if memory runs out */
    void (*receive)(void *state, span part);        /* some of the body */
    void (*answer)(void *state);                    /* all of the body is in */
    void (*close)(void *state);                     /* the reply was sent, or the client has gone */
} http_handler;

typedef struct {
    int64_t max_connections;        /* fewer are served if the process may not open enough files */
    int idle_seconds;               /* that a connection may go without progress, unless it waits for us */
    const char *tls_cert, *tls_key; /* the content of PEM files, or NULL for plain HTTP */
} http_config;

/* Borrows the listener, and closes it on stopping. Whether or not this succeeds, run the loop to its end
 * and then call http_free. */
status http_start(uv_loop_t *loop, listener *socket, http_config config, http_handler handler,
                  http_server **out, error *err);

/* Takes no more connections, wakes all that sleep, and gives replies a moment to get out. */
void http_stop(http_server *s);
void http_free(http_server *s); /* Accepts NULL. */

typedef struct {
    int64_t connections, waiting;  /* now */
    int64_t dropped, replies[600]; /* so far; replies by their status */
} http_stats;

const http_stats *http_get_stats(const http_exchange *x); /* of its server */

/* The request. Its strings last as long as the exchange, and are whatever the client chose to send. */

const char *http_method(const http_exchange *x);
const char *http_path(const http_exchange *x); /* decoded, but not normalised */
const char *http_host(const http_exchange *x); /* of an absolute URL, or else the header; NULL if absent */
const char *http_header(const http_exchange *x, const char *name); /* NULL if absent */
const char *http_cookie(const http_exchange *x, const char *name); /* NULL if absent */
int64_t http_content_length(const http_exchange *x);               /* 0 if not stated */

/* Visits the query's parameters in order, until one fails. One without a value has "". */
typedef status parameter_fn(void *context, const char *name, const char *value, error *err);
status http_each_parameter(const http_exchange *x, parameter_fn *visit, void *context, error *err);

/* Waiting. */

/* For an exchange that may sleep for long. If too many do, it refuses this one and returns false. */
bool http_reserve_wait(http_exchange *x);

void http_wake(http_exchange *x); /* harmless if it is awake */
void http_set_alarm(http_exchange *x, uint64_t delay_ms);
bool http_alarm_rang(const http_exchange *x);
bool http_is_stopping(const http_exchange *x); /* if so, it may sleep no more */

/* Runs work(state) on the thread pool. Only then is `receive`, `answer` or `produce` called again. */
void http_offload(http_exchange *x, void (*work)(void *state));

/* The reply: one to an exchange. */

typedef enum {
    HTTP_OK = 200,
    HTTP_CREATED = 201,
    HTTP_ACCEPTED = 202,
    HTTP_NO_CONTENT = 204,
    HTTP_PARTIAL_CONTENT = 206,
    HTTP_NOT_MODIFIED = 304,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_CONFLICT = 409,
    HTTP_CONTENT_TOO_LARGE = 413,
    HTTP_UNSUPPORTED_MEDIA_TYPE = 415,
    HTTP_RANGE_NOT_SATISFIABLE = 416,
    HTTP_UNPROCESSABLE_CONTENT = 422,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_INTERNAL_ERROR = 500,
    HTTP_NOT_IMPLEMENTED = 501,
    HTTP_UNAVAILABLE = 503,
    HTTP_INSUFFICIENT_STORAGE = 507,
} http_code;

void http_reply_empty(http_exchange *x, http_code code);
void http_reply_text(http_exchange *x, http_code code, const char *content_type, span body); /* copies it */
void http_reply_json(http_exchange *x, http_code code, json_t *body); /* takes the reference */

/* An RFC 9457 problem, with this as its detail. Users' text may go into it. */
void http_refuse(http_exchange *x, http_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Takes the descriptor, of a file that never changes. Honours Range, If-Range and If-None-Match. */
void http_reply_file(http_exchange *x, int fd, const char *content_type);

typedef enum { STREAM_OPEN, STREAM_ENDED, STREAM_BROKEN } stream_state;

typedef struct {
    const char *content_type;
    stream_state (*produce)(void *state, bytes *out); /* appends to `out`; if nothing, the exchange sleeps */
    bool blocks; /* then it runs on the pool, and must append something */
} http_stream;

/* Borrows the stream. `size` is -1 if it is unknown, but through an HTTP/1.0 proxy only a size tells a client
 * that a reply was cut. */
void http_reply_stream(http_exchange *x, const http_stream *stream, int64_t size);

bool http_has_succeeded(const http_exchange *x); /* it has a reply, and that is no refusal */

/* Adds to the reply that has just been given. */
void http_add_header(http_exchange *x, const char *name, const char *value);

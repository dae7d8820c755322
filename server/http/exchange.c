/* The life of one exchange. libmicrohttpd calls exchange_advance once for the headers, once for each part
 * of the body, and then until there is a reply; a reply can be queued only on the first call or the last. */
#include "server/http/internal.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

/* Many clients read nothing until they have sent everything. So that they see why they were refused, this
 * much of an unwanted body is read and thrown away. */
enum { DISCARD_MAX_BYTES = 256 << 20 };

/* Sleeping and waking. */

static void fall_asleep(http_exchange *x)
{
    MHD_suspend_connection(x->connection);
    LIST_INSERT_HEAD(&x->server->sleepers, x, link);
    x->asleep = true;
    peer_unlist(x->peer);
}

void exchange_resume(http_exchange *x)
{
    if (x->due) TAILQ_REMOVE(&x->server->due, x, due_link);
    x->asleep = x->due = false;
    LIST_REMOVE(x, link);
    peer_note_progress(x->peer);
    MHD_resume_connection(x->connection);
    server_run_soon(x->server);
}

void http_wake(http_exchange *x)
{
    if (!x->asleep || x->work || x->due) return;
    TAILQ_INSERT_TAIL(&x->server->due, x, due_link);
    x->due = true;
    server_run_soon(x->server);
}

void http_set_alarm(http_exchange *x, uint64_t delay_ms) { x->alarm_ms = uv_now(x->server->loop) + delay_ms; }
bool http_alarm_rang(const http_exchange *x) { return uv_now(x->server->loop) >= x->alarm_ms; }
bool http_is_stopping(const http_exchange *x) { return x->server->phase != SERVING; }

/* libmicrohttpd does not notice that a suspended connection's client has gone. */
void exchange_check(http_exchange *x)
{
    int fd = MHD_get_connection_info(x->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    if (poll(&(struct pollfd){.fd = fd, .events = POLLRDHUP}, 1, 0) > 0) x->abandoned = true;
    if (x->abandoned || http_alarm_rang(x)) http_wake(x);
}

static void do_work(uv_work_t *request)
{
    http_exchange *x = request->data;
    x->work(x->work_state);
}

static void after_work(uv_work_t *request, int failure)
{
    (void)failure;
    http_exchange *x = request->data;
    x->work = NULL;
    exchange_resume(x);
}

/* A suspended connection is never closed, so the exchange outlives its work. */
static void offload(http_exchange *x, void (*work)(void *state), void *state)
{
    x->work = work;
    x->work_state = state;
    x->work_request.data = x;
    fall_asleep(x);
    uv_queue_work(x->server->loop, &x->work_request, do_work, after_work);
}

void http_offload(http_exchange *x, void (*work)(void *state)) { offload(x, work, x->state); }

static bool should_drop(const http_exchange *x) { return x->abandoned || x->server->phase == DROPPING; }

/* From request to reply. */

static enum MHD_Result send_reply(http_exchange *x)
{
    if (!x->response) return MHD_NO;
    x->server->stats.replies[x->code]++;
    return MHD_queue_response(x->connection, x->code, x->response);
}

static enum MHD_Result take_headers(http_exchange *x, const char *version)
{
    peer_note_progress(x->peer);
    request_check_framing(x, version);
    if (!x->replied) request_split_target(x);
    if (!x->replied) peers_check_room(x);
    if (x->replied) return send_reply(x); /* which, this early, also closes the connection */

    const http_handler *handler = &x->server->handler;
    x->state = handler->open(handler->context, x);
    if (!x->state) return MHD_NO;
    bool spare_the_body = http_header(x, "Expect") || http_content_length(x) > DISCARD_MAX_BYTES;
    return x->replied && spare_the_body ? send_reply(x) : MHD_YES;
}

static enum MHD_Result take_body(http_exchange *x, span part)
{
    peer_note_bytes(x->peer, part.size);
    if (x->replied)
        x->discarded_bytes += (int64_t)part.size;
    else
        x->server->handler.receive(x->state, part);
    return x->discarded_bytes > DISCARD_MAX_BYTES ? MHD_NO : MHD_YES;
}

static enum MHD_Result seek_answer(http_exchange *x)
{
    if (should_drop(x)) return MHD_NO;
    if (!x->replied) x->server->handler.answer(x->state);
    if (x->work) return MHD_YES;
    if (!x->replied && http_is_stopping(x)) http_refuse(x, HTTP_UNAVAILABLE, "the server is stopping");
    if (x->replied) return send_reply(x);
    fall_asleep(x);
    return MHD_YES;
}

enum MHD_Result exchange_advance(void *server, struct MHD_Connection *connection, const char *path,
                                 const char *method, const char *version, const char *part, size_t *part_size,
                                 void **slot)
{
    http_exchange *x = *slot;
    if (!x) {
        http_peer *peer =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        if (!peer) return MHD_NO;
        x = *slot = allocate(http_exchange, 1);
        if (!x) return MHD_NO;
        *x = (http_exchange){.server = server,
                             .peer = peer,
                             .connection = connection,
                             .file = -1,
                             .method = method,
                             .path = path,
                             .alarm_ms = UINT64_MAX};
        x->server->exchange_count++;
        return take_headers(x, version);
    }
    if (x->work) return MHD_YES; /* the next chunk of a body may come at once, and is offered again */
    span body = {(const uint8_t *)part, *part_size};
    *part_size = 0;
    return body.size ? take_body(x, body) : seek_answer(x);
}

static void produce(void *exchange)
{
    http_exchange *x = exchange;
    x->produced.count = x->sent = 0;
    x->stream_state = x->stream->produce(x->state, &x->produced);
}

/* Returning 0 without suspending would spin. */
ssize_t exchange_read_stream(void *exchange, uint64_t position, char *out, size_t room)
{
    (void)position;
    http_exchange *x = exchange;
    if (x->asleep) return 0;
    if (should_drop(x)) return MHD_CONTENT_READER_END_WITH_ERROR;
    if (x->sent == x->produced.count && x->stream_state == STREAM_OPEN) {
        if (x->stream->blocks)
            offload(x, produce, x);
        else
            produce(x);
        if (x->work) return 0;
    }
    if (x->stream_state == STREAM_BROKEN) return MHD_CONTENT_READER_END_WITH_ERROR;

    size_t size = x->produced.count - x->sent < room ? x->produced.count - x->sent : room;
    if (size > 0) {
        memcpy(out, x->produced.items + x->sent, size);
        x->sent += size;
        peer_note_bytes(x->peer, size);
        return (ssize_t)size;
    }
    if (x->stream_state == STREAM_ENDED || http_is_stopping(x)) return MHD_CONTENT_READER_END_OF_STREAM;
    fall_asleep(x);
    return 0;
}

void exchange_complete(void *server, struct MHD_Connection *connection, void **slot,
                       enum MHD_RequestTerminationCode why)
{
    (void)connection, (void)why;
    http_server *s = server;
    http_exchange *x = *slot;
    if (!x) return;
    if (x->state) s->handler.close(x->state);
    if (x->response) MHD_destroy_response(x->response);
    if (x->file >= 0) close(x->file);
    s->stats.waiting -= x->waits;
    peer_note_progress(x->peer);
    array_free(&x->produced);
    free(x);
    *slot = NULL;
    s->exchange_count--;
}

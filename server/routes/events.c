/* /v1/jobs/{id}/events. A stream is only a position in the store's list of a job's events, so following,
 * resuming and replaying are one thing, and a slow reader costs no memory. */
#include "server/routes/call.h"

#include "server/encoding.h"
#include "server/log.h"

#include <inttypes.h>
#include <string.h>

enum { HEARTBEAT_MS = 10000 }; /* well inside the time after which proxies give up on a silent connection */

typedef struct {
    call *call;
    bytes *out;
} event_writer;

/* The data is compact JSON, so it holds no line break. */
static status write_event(void *context, const job_event *event, error *err)
{
    const event_writer *writer = context;
    char head[80];
    snprintf(head, sizeof head, "id: %" PRId64 "\nevent: %s\ndata: ", event->id, event->type);
    writer->call->last_event = event->id;
    TRY(encode_text(writer->out, head, err));
    TRY(prefix_append_json(writer->call, (span){(const uint8_t *)event->data, strlen(event->data)},
                           writer->out, err));
    return encode_text(writer->out, "\n\n", err);
}

static status write_news(call *c, bytes *out, bool *ended, error *err)
{
    store *jobs = c->service->store;
    job_state state;
    TRY(store_state(jobs, &c->job_id, &state, err));
    if (!job_is_pending(state) && call_sync_end(c)) return STATUS_OK;
    if (c->sync.outcome != STATUS_OK) return FAIL(err, c->sync.outcome, "%s", c->sync.cause.message);
    TRY(store_events(jobs, &c->job_id, c->last_event, write_event, &(event_writer){c, out}, err));
    if (out->count > 0) return STATUS_OK;
    *ended = !job_is_pending(state);
    return !*ended && http_alarm_rang(c->http) ? encode_text(out, ": heartbeat\n\n", err) : STATUS_OK;
}

static stream_state produce(void *state, bytes *out)
{
    call *c = state;
    error err;
    bool ended = false;
    if (write_news(c, out, &ended, &err) != STATUS_OK) {
        log_error("cannot send events", log_text("job", c->job_id.hex), log_text("error", err.message));
        return STREAM_BROKEN;
    }
    if (out->count > 0) http_set_alarm(c->http, HEARTBEAT_MS);
    return ended ? STREAM_ENDED : STREAM_OPEN;
}

void events_get(call *c)
{
    static const http_stream stream = {"text/event-stream", produce, .blocks = false};
    error err;
    job_state state;
    int64_t newest;
    if (!call_find_job(c, &state)) return;
    if (!call_check(c, store_last_event(c->service->store, &c->job_id, &newest, &err), &err)) return;

    /* An id that the store does not reach, as after a power cut, starts the stream from its beginning. */
    const char *seen = http_header(c->http, "Last-Event-ID");
    if (seen) decode_integer(seen, 0, newest, &c->last_event);
    if (c->last_event == newest && !job_is_pending(state)) {
        http_reply_empty(c->http, HTTP_NO_CONTENT); /* which tells a browser not to connect again */
        return;
    }
    if (job_is_pending(state) && !http_reserve_wait(c->http)) return;
    call_watch_job(c);
    http_set_alarm(c->http, 0); /* the headers go out only with the first bytes */
    http_reply_stream(c->http, &stream, -1);
    http_add_header(c->http, "X-Accel-Buffering", "no");
}

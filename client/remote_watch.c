/* Follows a job. Its events are only for show: whenever their stream ends, for whatever reason, the job
 * itself is asked for, and that says whether to go on. */
#include "client/remote.h"

#include "client/event_stream.h"
#include "host/member.h"

#include <stdio.h>
#include <unistd.h>

enum { RECONNECT_PAUSE_S = 1 }; /* so that a proxy which cuts every stream makes for polling, not spinning */

static bool has_ended(const json_t *job)
{
    return member_is(job, "state", "done") || member_is(job, "state", "failed") ||
           member_is(job, "state", "cancelled");
}

static void show_event(void *context, const char *type, json_t *data)
{
    display *d = context;
    if (strcmp(type, "warning") == 0) display_warning(d, data);
    if (strcmp(type, "progress") == 0)
        display_progress(d, member_text(data, "stage"), member_number(data, "progress", 0),
                         member_number(data, "eta_seconds", -1));
}

static status read_events(void *context, span part, error *err)
{
    return event_stream_read(context, part, err);
}

/* Reads events until the stream ends or breaks. */
static status follow(http_client *server, const char *id, event_stream *events, error *err)
{
    char path[256], header[96];
    snprintf(path, sizeof path, "/v1/jobs/%s/events", id);
    snprintf(header, sizeof header, "Last-Event-ID: %s", events->last_id);
    http_request request = {.method = "GET",
                            .path = path,
                            .header = *events->last_id ? header : NULL,
                            .context = events,
                            .receive = read_events,
                            .once = true};
    status st = http_send(server, &request, err);
    event_stream_reset(events);
    return server->is_transient ? STATUS_OK : st;
}

status remote_watch(http_client *server, const char *id, display *d, json_t **job, error *err)
{
    event_stream events = {.handle = show_event, .context = d};
    TRY(remote_job(server, id, job, err));
    for (int streams = 0; !has_ended(*job); streams++) {
        const char *awaited = member_text(*job, "stage");
        if (member_is(*job, "state", "queued")) display_progress(d, *awaited ? awaited : "queued", 0, -1);
        json_decref(*job);
        *job = NULL;
        if (streams > 1) sleep(RECONNECT_PAUSE_S);
        TRY(follow(server, id, &events, err));
        TRY(remote_job(server, id, job, err));
    }
    /* Those that came while we were not listening. */
    const json_t *warnings = json_object_get(*job, "warnings");
    while (d->warnings < json_array_size(warnings)) display_warning(d, json_array_get(warnings, d->warnings));
    return STATUS_OK;
}

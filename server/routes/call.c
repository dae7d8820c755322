#include "server/routes/call.h"

#include "server/log.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

bool call_check(call *c, status st, const error *err)
{
    switch (st) {
    case STATUS_OK: return true;
    case STATUS_USAGE: http_refuse(c->http, HTTP_BAD_REQUEST, "%s", err->message); return false;
    case STATUS_LIMIT: http_refuse(c->http, HTTP_CONTENT_TOO_LARGE, "%s", err->message); return false;
    default:
        log_error("request failed", log_text("job", c->job_id.hex), log_text("method", http_method(c->http)),
                  log_text("path", http_path(c->http)), log_text("error", err->message));
        http_refuse(c->http, HTTP_INTERNAL_ERROR, "%s", err->message);
        return false;
    }
}

bool call_read_query(call *c, parameter_fn *read, void *context)
{
    error err;
    return call_check(c, http_each_parameter(c->http, read, context, &err), &err);
}

bool call_keep_body(call *c, span part, size_t most_bytes)
{
    error err;
    if (c->body.count + part.size > most_bytes) return false;
    if (!bytes_append(&c->body, part.data, part.size)) call_check(c, FAIL_MEMORY(&err), &err);
    return true;
}

/* A bake could leave a link or a pipe in place of a file, so neither is followed nor waited for. */
bool call_reply_with_file(call *c, const char *file, const char *content_type)
{
    error err;
    int fd = open(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT) return false;
    if (fd >= 0)
        http_reply_file(c->http, fd, content_type ? content_type : "application/octet-stream");
    else
        call_check(c, FAIL(&err, STATUS_INTERNAL, "cannot read %s: %s", basename(file), strerror(errno)),
                   &err);
    return true;
}

void call_refuse_unknown_job(call *c, const char *id)
{
    http_refuse(c->http, HTTP_NOT_FOUND, "there is no job \"%s\"", id);
}

void call_refuse_unknown_scene(call *c, const char *id)
{
    http_refuse(c->http, HTTP_NOT_FOUND, "there is no scene \"%s\"; POST /v1/scenes uploads one", id);
}

static void sync_on_pool(void *state)
{
    call *c = state;
    c->sync.outcome = store_sync(c->service->store, &c->sync.cause);
}

void call_sync_store(call *c) { http_offload(c->http, sync_on_pool); }

bool call_sync_end(call *c)
{
    bool must_wait = !c->sync.covers_end && !store_is_synced(c->service->store);
    c->sync.covers_end = true;
    if (must_wait) call_sync_store(c);
    return must_wait;
}

bool call_await_sync(call *c) { return !call_sync_end(c) && call_check(c, c->sync.outcome, &c->sync.cause); }

static bool check_known(call *c, job_state state)
{
    if (state == JOB_UNKNOWN) call_refuse_unknown_job(c, c->job_id.hex);
    return state != JOB_UNKNOWN && (job_is_pending(state) || call_await_sync(c));
}

bool call_find_job(call *c, job_state *state)
{
    error err;
    return call_check(c, store_state(c->service->store, &c->job_id, state, &err), &err) &&
           check_known(c, *state);
}

bool call_load_job(call *c)
{
    error err;
    job_free(&c->job);
    return call_check(c, store_load(c->service->store, &c->job_id, &c->job, &err), &err) &&
           check_known(c, c->job.state);
}

static void wake(void *exchange) { http_wake(exchange); }

void call_watch_job(call *c)
{
    if (c->watch.changed) return;
    c->watch = (job_watch){.id = c->job_id, .changed = wake, .context = c->http};
    scheduler_watch(c->service->scheduler, &c->watch);
}

/* /v1/jobs */
#include "server/routes/call.h"

#include "server/encoding.h"
#include "server/routes/job_request.h"
#include "server/store/listing.h"

#include <inttypes.h>
#include <string.h>

enum { LIST_DEFAULT = 50, LIST_MAX = 1000, WAIT_MAX_SECONDS = 3600 };

void jobs_receive(call *c, span part)
{
    int64_t most_kib = c->service->options->max_request_kib;
    if (!call_keep_body(c, part, (size_t)most_kib << 10))
        http_refuse(c->http, HTTP_CONTENT_TOO_LARGE,
                    "a job's JSON may have at most %" PRId64
                    " KiB (--max-request-kb); a scene goes to POST /v1/scenes",
                    most_kib);
}

bool jobs_check_room(call *c)
{
    error err;
    int64_t queued, most = c->service->options->max_queued_jobs;
    if (!call_check(c, store_count(c->service->store, JOB_QUEUED, &queued, &err), &err)) return false;
    if (queued < most) return true;
    http_refuse(c->http, HTTP_TOO_MANY_REQUESTS,
                "the queue is at its limit of %" PRId64 " jobs (--max-queue)", most);
    http_add_header(c->http, "Retry-After", "10");
    return false;
}

/* What settings name is an upload, like a scene. It is never a path, which would be one on this machine. */
static bool check_uploads(call *c)
{
    error err;
    json_t *chosen = settings_to_json(&c->request.settings);
    status st = chosen ? STATUS_OK : FAIL_MEMORY(&err);
    for (file_mention at = {0}; st == STATUS_OK && settings_next_file(chosen, &at);) {
        const char *name = json_string_value(at.name);
        digest id;
        if (scene_id_parse(name, &id) && folder_use_scene(c->service->folder, &id)) continue;
        st = FAIL(&err, STATUS_USAGE,
                  "%s must be the id that POST /v1/scenes gave for its file, and \"%.80s\" is none", at.key,
                  name);
    }
    json_decref(chosen);
    return call_check(c, st, &err);
}

bool jobs_submit(call *c)
{
    error err;
    /* Even if the job is refused, so that its uploads do not expire while the client waits for room. */
    if (!folder_use_scene(c->service->folder, &c->request.scene)) {
        call_refuse_unknown_scene(c, c->request.scene.hex);
        return false;
    }
    if (!check_uploads(c) || !jobs_check_room(c)) return false;
    if (c->key) c->request.owner = c->key->name;
    status st = scheduler_submit(c->service->scheduler, &c->request, &c->job, &err);
    c->job_id = c->job.id;
    if (st == STATUS_OK) {
        access_log_change(c);
        call_sync_store(c);
    }
    if (st == STATUS_OK || !store_found_disk_full(c->service->store)) return call_check(c, st, &err);
    http_refuse(c->http, HTTP_INSUFFICIENT_STORAGE, "%s", err.message);
    return false;
}

/* Frees the text, whose making ended in `st`. */
static void reply_with_text(call *c, http_code code, bytes *text, status st, error *err)
{
    bytes body = {0};
    if (st == STATUS_OK) st = encode_text(text, "\n", err);
    if (st == STATUS_OK) st = prefix_append_json(c, span_of(text), &body, err);
    if (call_check(c, st, err)) http_reply_text(c->http, code, "application/json", span_of(&body));
    array_free(&body);
    array_free(text);
}

static void reply_with_job(call *c, http_code code)
{
    error err;
    bytes text = {0};
    char *json = job_to_text(&c->job);
    reply_with_text(c, code, &text, json ? encode_text(&text, json, &err) : FAIL_MEMORY(&err), &err);
    free(json);
}

void jobs_create(call *c)
{
    error err;
    int depth_max = (int)c->service->options->max_request_depth;
    if (c->job.state == JOB_UNKNOWN) {
        if (call_check(c, job_request_from_json(span_of(&c->body), depth_max, &c->request, &err), &err))
            jobs_submit(c);
    } else if (call_check(c, c->sync.outcome, &c->sync.cause)) {
        reply_with_job(c, HTTP_ACCEPTED);
        prefix_add_header(c, "Location", job_url_of(&c->job_id).text);
    }
}

typedef struct {
    job_filter filter;
    int64_t limit, cursor;
} list_query;

static status read_list_query(void *context, const char *name, const char *value, error *err)
{
    list_query *query = context;
    job_filter *filter = &query->filter;
    if (strcmp(name, "state") == 0) {
        filter->state = job_state_named(value);
        if (filter->state != JOB_UNKNOWN) return STATUS_OK;
        return FAIL(err, STATUS_USAGE, "state must be queued, running, done, failed or cancelled, not \"%s\"",
                    value);
    }
    if (strcmp(name, "newest") == 0) {
        filter->newest = strcmp(value, "true") == 0;
        if (filter->newest || strcmp(value, "false") == 0) return STATUS_OK;
        return FAIL(err, STATUS_USAGE, "newest must be true or false, not \"%s\"", value);
    }
    if (strcmp(name, "label") == 0) {
        if (snprintf(filter->label, sizeof filter->label, "%s", value) <= JOB_LABEL_MAX) return STATUS_OK;
        return FAIL(err, STATUS_USAGE, "label must have at most %d bytes", JOB_LABEL_MAX);
    }
    if (strcmp(name, "limit") == 0) {
        if (decode_integer(value, 1, LIST_MAX, &query->limit)) return STATUS_OK;
        return FAIL(err, STATUS_USAGE, "limit must be from 1 to %d, not \"%s\"", LIST_MAX, value);
    }
    if (strcmp(name, "cursor") == 0) {
        if (decode_integer(value, 1, INT64_MAX, &query->cursor)) return STATUS_OK;
        return FAIL(err, STATUS_USAGE, "cursor must be the \"next\" of an earlier list, not \"%s\"", value);
    }
    return FAIL(err, STATUS_USAGE,
                "unknown parameter \"%s\": this route takes state, newest, label, limit and cursor", name);
}

static status write_counts(store *jobs, const job_filter *filter, bytes *out, error *err)
{
    int64_t by_state[JOB_CANCELLED + 1];
    TRY(listing_count(jobs, filter, by_state, err));
    for (job_state state = JOB_QUEUED; state <= JOB_CANCELLED; state++) {
        char member[48];
        snprintf(member, sizeof member, "%s\"%s\":%" PRId64, state == JOB_QUEUED ? "" : ",",
                 job_state_name(state), by_state[state]);
        TRY(encode_text(out, member, err));
    }
    return STATUS_OK;
}

static status write_list(store *jobs, list_query query, bytes *out, error *err)
{
    char next[24] = "null";
    TRY(encode_text(out, "{\"jobs\":[", err));
    TRY(listing_write(jobs, &query.filter, query.limit, &query.cursor, out, err));
    if (query.cursor) snprintf(next, sizeof next, "\"%" PRId64 "\"", query.cursor);
    TRY(encode_text(out, "],\"next\":", err));
    TRY(encode_text(out, next, err));
    TRY(encode_text(out, ",\"counts\":{", err));
    TRY(write_counts(jobs, &query.filter, out, err));
    return encode_text(out, "}}", err);
}

static bool make_listing(call *c)
{
    list_query query = {.limit = LIST_DEFAULT, .cursor = INT64_MAX};
    if (!call_read_query(c, read_list_query, &query)) return false;
    if (c->key && c->key->access == ACCESS_OWN) query.filter.owner = c->key->name;
    error err;
    return call_check(c, write_list(c->service->store, query, &c->listing, &err), &err);
}

/* The list is made before the sync, since more jobs may end during it. */
void jobs_list(call *c)
{
    error err;
    if ((c->listing.count > 0 || make_listing(c)) && call_await_sync(c))
        reply_with_text(c, HTTP_OK, &c->listing, STATUS_OK, &err);
}

static status read_wait(void *seconds, const char *name, const char *value, error *err)
{
    if (strcmp(name, "wait") != 0)
        return FAIL(err, STATUS_USAGE, "unknown parameter \"%s\": this route takes wait", name);
    if (decode_integer(value, 0, WAIT_MAX_SECONDS, seconds)) return STATUS_OK;
    return FAIL(err, STATUS_USAGE, "wait must be whole seconds from 0 to %d, not \"%s\"", WAIT_MAX_SECONDS,
                value);
}

void jobs_begin_get(call *c)
{
    int64_t seconds = 0;
    if (call_read_query(c, read_wait, &seconds)) http_set_alarm(c->http, seconds * 1000);
}

void jobs_get(call *c)
{
    job_state state;
    if (!call_find_job(c, &state)) return;
    if (job_is_pending(state) && !http_alarm_rang(c->http) && !http_is_stopping(c->http)) {
        if (http_reserve_wait(c->http)) call_watch_job(c);
        return;
    }
    error err;
    bytes text = {0};
    reply_with_text(c, HTTP_OK, &text, listing_describe(c->service->store, &c->job_id, &text, &err), &err);
}

void jobs_cancel(call *c)
{
    error err;
    if (!call_check(c, scheduler_cancel(c->service->scheduler, &c->job_id, &err), &err) || !call_load_job(c))
        return;
    if (c->job.state == JOB_CANCELLED)
        reply_with_job(c, HTTP_OK);
    else
        http_refuse(c->http, HTTP_CONFLICT, "the job has already ended as %s", job_state_name(c->job.state));
}

void jobs_delete(call *c)
{
    error err;
    job_state state;
    if (call_find_job(c, &state) &&
        call_check(c, scheduler_delete(c->service->scheduler, &c->job_id, &err), &err))
        http_reply_empty(c->http, HTTP_NO_CONTENT);
}

/* Scenes and jobs. Following a job is in remote_watch.c, and fetching its files in remote_download.c. */
#include "client/remote.h"

#include "client/interrupt.h"
#include "core/base/text.h"
#include "host/member.h"
#include "host/scene_file.h"

#include <stdio.h>

enum { JOBS_PER_REQUEST = 100 };
enum {
    RETRY_LIMIT_S = 300,     /* outlasts a reboot */
    FIRST_RETRY_LIMIT_S = 5, /* soon finds out a mistyped URL */
};

static void show_retry(void *context, const char *cause) { display_note(context, "%s; trying again", cause); }

http_client remote_connect(const client_options *o, display *d)
{
    bool chosen = o->retry_seconds >= 0;
    return (http_client){.url = o->server,
                         .token = o->token.text,
                         .ca_file = o->ca_file,
                         .retry_limit_s = chosen ? o->retry_seconds : RETRY_LIMIT_S,
                         .first_retry_limit_s = chosen ? o->retry_seconds : FIRST_RETRY_LIMIT_S,
                         .retrying = show_retry,
                         .context = d};
}

static void show_upload(void *context, double fraction) { display_progress(context, "upload", fraction, -1); }

static status try_upload(http_client *server, span content, display *d, const digest *id, error *err)
{
    char path[96];
    snprintf(path, sizeof path, "/v1/scenes/%s", id->hex);
    status st = http_send(server, &(http_request){.method = "HEAD", .path = path, .once = true}, err);
    if (st == STATUS_OK || server->code == 0 || server->is_transient) return st;

    http_request request = {.method = "POST",
                            .path = "/v1/scenes",
                            .header = "Content-Type: application/octet-stream",
                            .body = content,
                            .context = d,
                            .sent = show_upload,
                            .once = true};
    json_t *answer;
    TRY(http_send_for_json(server, &request, &answer, err));
    bool intact = member_is(answer, "id", id->hex);
    json_decref(answer);
    return intact ? STATUS_OK : FAIL(err, STATUS_SERVER, "the scene was damaged on its way to the server");
}

/* Each try asks first, since the last may have arrived and only its answer been lost. */
static status upload(http_client *server, span content, display *d, const digest *id, error *err)
{
    for (http_backoff backoff = {0};;) {
        status st = try_upload(server, content, d, id, err);
        if (st == STATUS_OK || !http_await_retry(server, &backoff, err)) return st;
    }
}

status remote_upload(http_client *server, const char *scene_path, display *d, digest *id, error *err)
{
    scene_file file;
    scene_limits limits = limits_highest(); /* it is for the server to refuse */
    TRY(scene_file_read(scene_path, &limits, &file, err));
    gltf_source source = scene_file_source(&file, true);
    bytes packed = {0};
    status st = gltf_pack(&source, &packed, err);
    span content = packed.count ? span_of(&packed) : source.file;
    *id = digest_of(content);
    if (st == STATUS_OK) st = upload(server, content, d, id, err);
    array_free(&packed);
    scene_file_free(&file);
    return st;
}

/* The id goes into URLs, so one is made sure of here. */
static status send_for_job(http_client *server, const http_request *request, json_t **job, error *err)
{
    TRY(http_send_for_json(server, request, job, err));
    if (text_is_plain_name(member_text(*job, "id")) && *member_text(*job, "state")) return STATUS_OK;
    json_decref(*job);
    *job = NULL;
    return FAIL(err, STATUS_SERVER, "%s did not answer with a job; is it a beambaked?", server->url);
}

status remote_upload_named(http_client *server, settings *s, display *d, error *err)
{
    named_files files = {0};
    status st = scene_file_read_named(s, NULL, &files, err);
    for (size_t i = 0; st == STATUS_OK && i < files.count; i++)
        st = upload(server, span_of(&files.items[i].content), d, &files.items[i].sha256, err);
    if (st == STATUS_OK) st = settings_name_files_by_hash(s, &files, err);
    named_files_free(&files);
    return st;
}

status remote_submit(http_client *server, const job_order *order, json_t **job, error *err)
{
    json_t *label = json_string(order->label);
    if (!label) return FAIL(err, STATUS_USAGE, "--label must be UTF-8");
    /* Every setting is sent, so that the server's defaults cannot make its bake differ from ours. */
    json_t *body = json_pack("{ss, so, sO*, si, so}", "scene", order->scene_id.hex, "settings",
                             settings_to_json(order->settings), "edits", order->edits, "priority",
                             order->priority, "label", label);
    char *text = json_dumps(body, JSON_COMPACT);
    json_decref(body);
    if (!text) return FAIL_MEMORY(err);

    http_request request = {.method = "POST",
                            .path = "/v1/jobs",
                            .header = "Content-Type: application/json",
                            .body = {(const uint8_t *)text, strlen(text)},
                            .once = true};
    /* If an answer is lost, the next try makes a duplicate job, which shares the first job's bake. */
    status st;
    http_backoff backoff = {0};
    do {
        interrupt_hold();
        st = send_for_job(server, &request, job, err);
        interrupt_release();
    } while (st != STATUS_OK && http_await_retry(server, &backoff, err));
    free(text);
    return st;
}

typedef char job_path[PLAIN_NAME_MAX + 32];

static status format_job_path(job_path out, const char *id, const char *tail, error *err)
{
    if (!text_is_plain_name(id)) return FAIL(err, STATUS_USAGE, "\"%s\" is not a job's id", id);
    snprintf(out, sizeof(job_path), "/v1/jobs/%s%s", id, tail);
    return STATUS_OK;
}

status remote_job(http_client *server, const char *id, json_t **job, error *err)
{
    *job = NULL;
    job_path path;
    TRY(format_job_path(path, id, "", err));
    return send_for_job(server, &(http_request){.method = "GET", .path = path}, job, err);
}

status remote_cancel(http_client *server, const char *id, error *err)
{
    job_path path;
    TRY(format_job_path(path, id, "/cancel", err));
    return http_send(server, &(http_request){.method = "POST", .path = path}, err);
}

static void add_argument(char *path, size_t size, const char *name, const char *value)
{
    char *escaped = curl_easy_escape(NULL, value, 0);
    size_t used = strlen(path);
    if (escaped) snprintf(path + used, size - used, "&%s=%s", name, escaped);
    curl_free(escaped);
}

status remote_list(http_client *server, const char *state, size_t limit, json_t *jobs, error *err)
{
    char cursor[PLAIN_NAME_MAX] = "";
    do {
        char path[1024];
        size_t wanted = limit - json_array_size(jobs);
        snprintf(path, sizeof path, "/v1/jobs?limit=%zu",
                 wanted < JOBS_PER_REQUEST ? wanted : JOBS_PER_REQUEST);
        if (state) add_argument(path, sizeof path, "state", state);
        if (*cursor) add_argument(path, sizeof path, "cursor", cursor);

        json_t *answer;
        TRY(http_send_for_json(server, &(http_request){.method = "GET", .path = path}, &answer, err));
        json_t *page = json_object_get(answer, "jobs");
        bool listed = json_array_extend(jobs, page) == 0;
        snprintf(cursor, sizeof cursor, "%s", json_array_size(page) ? member_text(answer, "next") : "");
        json_decref(answer);
        if (!listed) return FAIL(err, STATUS_SERVER, "%s did not answer with a list of jobs", server->url);
    } while (*cursor && json_array_size(jobs) < limit);
    return STATUS_OK;
}

status remote_outcome(const json_t *job, error *err)
{
    if (member_is(job, "state", "done")) return STATUS_OK;
    if (member_is(job, "state", "cancelled"))
        return FAIL(err, STATUS_SERVER, "job %s was cancelled", member_text(job, "id"));

    const json_t *cause = json_object_get(job, "error");
    error_format(err, "job %s failed: %s", member_text(job, "id"), member_text(cause, "detail"));
    if (member_is(cause, "code", "usage")) return STATUS_USAGE;
    if (member_is(cause, "code", "bad_scene")) return STATUS_BAD_SCENE;
    if (member_is(cause, "code", "limit")) return STATUS_LIMIT;
    if (member_is(cause, "code", "strict")) return STATUS_STRICT;
    return STATUS_INTERNAL;
}

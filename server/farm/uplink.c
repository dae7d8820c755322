#include "server/farm/uplink.h"

#include "host/files.h"
#include "host/member.h"
#include "server/encoding.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NOT_FOUND = 404, CONFLICT = 409 };

bool uplink_run_is_over(const uplink *u) { return u->http.code == NOT_FOUND; }
bool uplink_task_is_unwanted(const uplink *u) { return u->http.code == CONFLICT; }

typedef struct {
    char text[160];
} target;

static target in_run(const job_id *run, const char *kind, const char *name)
{
    target t;
    snprintf(t.text, sizeof t.text, "/v1/farm/runs/%s%s%s", run->hex, kind, name);
    return t;
}

status uplink_get_terms(uplink *u, farm_terms *out, error *err)
{
    json_t *terms;
    TRY(http_send_for_json(&u->http, &(http_request){"GET", "/v1/farm", .once = true}, &terms, err));
    snprintf(out->build, sizeof out->build, "%s", member_text(terms, "build"));
    out->lease_ms = json_integer_value(json_object_get(terms, "lease_ms"));
    bool is_sound = job_id_parse(member_text(terms, "id"), &out->id) && out->lease_ms > 0;
    json_decref(terms);
    return is_sound ? STATUS_OK : FAIL(err, STATUS_SERVER, "%s does not describe a farm", u->http.url);
}

status uplink_get_brief(uplink *u, const job_id *run, json_t **out, error *err)
{
    target t = in_run(run, "", "");
    return http_send_for_json(&u->http, &(http_request){"GET", .path = t.text}, out, err);
}

status uplink_get_step(uplink *u, const job_id *run, uint32_t step, json_t **out, error *err)
{
    char number[16];
    snprintf(number, sizeof number, "%u", step);
    target t = in_run(run, "/steps/", number);
    return http_send_for_json(&u->http, &(http_request){"GET", .path = t.text}, out, err);
}

/* Data ------------------------------------------------------------------------------------------------- */

static status keep_part(void *content, span part, error *err)
{
    return bytes_append(content, part.data, part.size) ? STATUS_OK : FAIL_MEMORY(err);
}

static status download(uplink *u, const job_id *run, const char *name, bytes *out, error *err)
{
    target t = in_run(run, "/data/", name);
    out->count = 0;
    return http_send(&u->http, &(http_request){"GET", t.text, .context = out, .receive = keep_part}, err);
}

static status check_arrival(const char *name, const char *hash, error *err)
{
    if (strcmp(name, hash) == 0) return STATUS_OK;
    return FAIL(err, STATUS_INTERNAL, "the data %s arrived damaged: its hash is %s", name, hash);
}

static status replace_scene(uplink *u, const job_id *run, const digest *id, const char *folder,
                            bytes *content, error *err)
{
    TRY(download(u, run, id->hex, content, err));
    TRY(check_arrival(id->hex, digest_of(span_of(content)).hex, err));
    return file_publish(folder, id->hex, span_of(content), err);
}

status uplink_fetch_scene(uplink *u, const job_id *run, const digest *id, const char *folder, error *err)
{
    char file[PATH_MAX];
    TRY(path_join(file, folder, id->hex, err));
    bytes content = {0};
    bool is_kept = file_read(file, &content, err) == STATUS_OK &&
                   strcmp(digest_of(span_of(&content)).hex, id->hex) == 0 &&
                   utimensat(AT_FDCWD, file, NULL, 0) == 0;
    status st = is_kept ? STATUS_OK : replace_scene(u, run, id, folder, &content, err);
    array_free(&content);
    return st;
}

status uplink_fetch_blob(uplink *u, const job_id *run, const blob_name *name, const char *folder, error *err)
{
    char file[PATH_MAX];
    TRY(path_join(file, folder, name->hex, err));
    if (access(file, R_OK) == 0) return STATUS_OK;
    bytes content = {0};
    status st = download(u, run, name->hex, &content, err);
    if (st == STATUS_OK) st = check_arrival(name->hex, blob_name_of(span_of(&content)).hex, err);
    if (st == STATUS_OK) st = blob_write(folder, name, span_of(&content), err);
    array_free(&content);
    return st;
}

/* Tasks ------------------------------------------------------------------------------------------------ */

status uplink_note(uplink *u, const ticket *t, status failure, const error *cause, error *err)
{
    json_t *note =
        cause ? json_pack("{ss si ss}", "worker", u->worker, "status", (int)failure, "error", cause->message)
              : json_pack("{ss}", "worker", u->worker);
    char *text = encode_json(note);
    json_decref(note);
    if (!text) return FAIL_MEMORY(err);
    target task = in_run(&t->run, "/tasks/", task_name_of(t->task).text);
    status st =
        http_send(&u->http, &(http_request){"POST", task.text, .body = {(uint8_t *)text, strlen(text)}}, err);
    free(text);
    return st;
}

status uplink_send_result(uplink *u, const ticket *t, const blob_name *name, const char *folder, error *err)
{
    char header[sizeof BLOB_HEADER ": " + sizeof name->hex];
    snprintf(header, sizeof header, BLOB_HEADER ": %s", name->hex);
    target task = in_run(&t->run, "/tasks/", task_name_of(t->task).text);
    bytes content = {0};
    status st = blob_read(folder, name, &content, err);
    if (st == STATUS_OK)
        st = http_send(&u->http, &(http_request){"PUT", task.text, header, .body = span_of(&content)}, err);
    array_free(&content);
    return st;
}

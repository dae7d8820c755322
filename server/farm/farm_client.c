#include "server/farm/farm_client.h"

#include "host/files.h"
#include "host/member.h"
#include "server/encoding.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NOT_FOUND = 404, CONFLICT = 409 };

bool farm_client_run_is_over(const farm_client *c) { return c->http.code == NOT_FOUND; }
bool farm_client_task_is_unwanted(const farm_client *c) { return c->http.code == CONFLICT; }

typedef struct {
    char text[160];
} url_path;

static url_path in_run(const job_id *run, const char *kind, const char *name)
{
    url_path t;
    snprintf(t.text, sizeof t.text, "/v1/farm/runs/%s%s%s", run->hex, kind, name);
    return t;
}

status farm_client_get_info(farm_client *c, farm_info *out, error *err)
{
    json_t *info;
    TRY(http_send_for_json(&c->http, &(http_request){"GET", "/v1/farm", .once = true}, &info, err));
    snprintf(out->build, sizeof out->build, "%s", member_text(info, "build"));
    out->lease_ms = json_integer_value(json_object_get(info, "lease_ms"));
    bool is_valid = job_id_parse(member_text(info, "id"), &out->id) && out->lease_ms > 0;
    json_decref(info);
    return is_valid ? STATUS_OK : FAIL(err, STATUS_SERVER, "%s does not describe a farm", c->http.url);
}

status farm_client_get_run(farm_client *c, const job_id *run, json_t **out, error *err)
{
    url_path t = in_run(run, "", "");
    return http_send_for_json(&c->http, &(http_request){"GET", .path = t.text}, out, err);
}

status farm_client_get_step(farm_client *c, const job_id *run, uint32_t step, json_t **out, error *err)
{
    char number[16];
    snprintf(number, sizeof number, "%u", step);
    url_path t = in_run(run, "/steps/", number);
    return http_send_for_json(&c->http, &(http_request){"GET", .path = t.text}, out, err);
}

/* Data ------------------------------------------------------------------------------------------------- */

static status keep_part(void *content, span part, error *err)
{
    return bytes_append(content, part.data, part.size) ? STATUS_OK : FAIL_MEMORY(err);
}

static status download(farm_client *c, const job_id *run, const char *name, bytes *out, error *err)
{
    url_path t = in_run(run, "/data/", name);
    out->count = 0;
    return http_send(&c->http, &(http_request){"GET", t.text, .context = out, .receive = keep_part}, err);
}

static status check_arrival(const char *name, const char *hash, error *err)
{
    if (strcmp(name, hash) == 0) return STATUS_OK;
    return FAIL(err, STATUS_INTERNAL, "the data %s arrived damaged: its hash is %s", name, hash);
}

static status replace_scene(farm_client *c, const job_id *run, const digest *id, const char *folder,
                            bytes *content, error *err)
{
    TRY(download(c, run, id->hex, content, err));
    TRY(check_arrival(id->hex, digest_of(span_of(content)).hex, err));
    return file_publish(folder, id->hex, span_of(content), err);
}

status farm_client_fetch_scene(farm_client *c, const job_id *run, const digest *id, const char *folder,
                               error *err)
{
    char file[PATH_MAX];
    TRY(path_join(file, folder, id->hex, err));
    bytes content = {0};
    bool is_kept = file_read(file, &content, err) == STATUS_OK &&
                   strcmp(digest_of(span_of(&content)).hex, id->hex) == 0 &&
                   utimensat(AT_FDCWD, file, NULL, 0) == 0;
    status st = is_kept ? STATUS_OK : replace_scene(c, run, id, folder, &content, err);
    array_free(&content);
    return st;
}

status farm_client_fetch_blob(farm_client *c, const job_id *run, const blob_name *name, const char *folder,
                              error *err)
{
    char file[PATH_MAX];
    TRY(path_join(file, folder, name->hex, err));
    if (access(file, R_OK) == 0) return STATUS_OK;
    bytes content = {0};
    status st = download(c, run, name->hex, &content, err);
    if (st == STATUS_OK) st = check_arrival(name->hex, blob_name_of(span_of(&content)).hex, err);
    if (st == STATUS_OK) st = blob_write(folder, name, span_of(&content), err);
    array_free(&content);
    return st;
}

/* Tasks ------------------------------------------------------------------------------------------------ */

status farm_client_report(farm_client *c, const task_id *t, status failure, const error *cause, error *err)
{
    json_t *report = cause ? json_pack("{ss si ss}", "worker", c->worker, "status",
                                       (int)status_public(failure), "error", cause->message)
                           : json_pack("{ss}", "worker", c->worker);
    char *text = encode_json(report);
    json_decref(report);
    if (!text) return FAIL_MEMORY(err);
    url_path task = in_run(&t->run, "/tasks/", task_name_of(t->task).text);
    status st =
        http_send(&c->http, &(http_request){"POST", task.text, .body = {(uint8_t *)text, strlen(text)}}, err);
    free(text);
    return st;
}

status farm_client_send_result(farm_client *c, const task_id *t, const blob_name *name, const char *folder,
                               error *err)
{
    char header[sizeof BLOB_HEADER ": " + sizeof name->hex];
    snprintf(header, sizeof header, BLOB_HEADER ": %s", name->hex);
    url_path task = in_run(&t->run, "/tasks/", task_name_of(t->task).text);
    bytes content = {0};
    status st = blob_read(folder, name, &content, err);
    if (st == STATUS_OK)
        st = http_send(&c->http, &(http_request){"PUT", task.text, header, .body = span_of(&content)}, err);
    array_free(&content);
    return st;
}

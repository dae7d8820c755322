/* /v1/farm: what workers call. */
#include "server/routes/call.h"

#include "core/build_id.h"
#include "host/member.h"
#include "server/encoding.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define RESULT_BYTES_MAX ((size_t)1 << 30)

/* Whichever of these finds nothing has replied. */

static bool find_farm(call *c)
{
    if (c->service->farm) return true;
    http_refuse(c->http, HTTP_NOT_FOUND, "this server has no farm: it was started without --nats");
    return false;
}

static farm_run *find_run(call *c)
{
    if (!find_farm(c)) return NULL;
    farm_run *run = farm_find_run(c->service->farm, &c->job_id);
    if (!run) http_refuse(c->http, HTTP_NOT_FOUND, "there is no run \"%s\"", c->job_id.hex);
    return run;
}

static farm_run *find_task(call *c, shared_task *task)
{
    farm_run *run = find_run(c);
    if (!run || (task_parse(c->file_name, task) && farm_run_wants(run, *task))) return run;
    http_refuse(c->http, HTTP_CONFLICT, "the run does not want the task \"%s\" now", c->file_name);
    return NULL;
}

void farm_get(call *c)
{
    if (!find_farm(c)) return;
    http_reply_json(c->http, HTTP_OK,
                    json_pack("{ss ss sI}", "id", farm_id(c->service->farm)->hex, "build", bake_build_id(),
                              "lease_ms", (json_int_t)c->service->options->lease_ms));
}

void farm_get_run(call *c)
{
    farm_run *run = find_run(c);
    if (run) http_reply_json(c->http, HTTP_OK, json_incref(run->spec));
}

void farm_get_step(call *c)
{
    const farm_run *run = find_run(c);
    if (!run) return;
    int64_t number;
    const farm_step *step = decode_integer(c->file_name, 0, INT32_MAX, &number)
                                ? farm_run_find_step(run, (uint32_t)number)
                                : NULL;
    if (!step || step == farm_run_open_step(run)) {
        http_refuse(c->http, HTTP_CONFLICT, "the run has not finished a step \"%s\"", c->file_name);
        return;
    }
    json_t *blobs = json_array();
    for (uint32_t i = 0; blobs && i < step->parts; i++)
        if (json_array_append_new(blobs, json_string(step->blobs[i].hex)) != 0)
            json_decref(blobs), blobs = NULL;
    http_reply_json(c->http, HTTP_OK, json_pack("{so}", "blobs", blobs));
}

void farm_get_data(call *c)
{
    farm_run *run = find_run(c);
    if (!run) return;
    path file;
    struct stat info;
    int fd = farm_run_locate(run, c->file_name, &file)
                 ? open(file.text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                 : -1;
    if (fd >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode)) {
        run->bytes_out += (double)info.st_size;
        http_reply_file(c->http, fd, "application/octet-stream");
        return;
    }
    if (fd >= 0) close(fd);
    http_refuse(c->http, HTTP_CONFLICT, "the run has no data \"%s\"", c->file_name);
}

void farm_report_task(call *c)
{
    shared_task task;
    farm_run *run = find_task(c, &task);
    if (!run) return;
    json_t *report = c->body.count ? json_loadb((const char *)c->body.items, c->body.count, 0, NULL) : NULL;
    json_int_t code = json_integer_value(json_object_get(report, "status"));
    if (*member_text(report, "worker")) {
        farm_run_record_report(run, task, member_text(report, "worker"),
                               code == STATUS_LIMIT ? STATUS_LIMIT : STATUS_INTERNAL,
                               json_string_value(json_object_get(report, "error")));
        http_reply_empty(c->http, HTTP_NO_CONTENT);
    } else {
        http_refuse(c->http, HTTP_BAD_REQUEST, "the body must be a JSON object that names a \"worker\"");
    }
    json_decref(report);
}

void farm_receive_result(call *c, span part)
{
    error err;
    if (c->body.count + part.size > RESULT_BYTES_MAX)
        http_refuse(c->http, HTTP_CONTENT_TOO_LARGE, "a task's result may have at most %zu MiB",
                    RESULT_BYTES_MAX >> 20);
    else if (!bytes_append(&c->body, part.data, part.size))
        call_check(c, FAIL_MEMORY(&err), &err);
}

static void store_on_pool(void *state)
{
    call *c = state;
    span content = span_of(&c->body);
    c->upload.outcome =
        strcmp(blob_name_of(content).hex, c->result.name.hex) == 0
            ? blob_write(c->result.folder.text, &c->result.name, content, &c->upload.cause)
            : FAIL(&c->upload.cause, STATUS_USAGE, "the result was damaged on its way: its hash is not %s",
                   c->result.name.hex);
    c->upload.finished = true;
}

/* The task is looked up again after the result is stored, since anything may have happened meanwhile. */
void farm_put_result(call *c)
{
    shared_task task;
    farm_run *run = find_task(c, &task);
    if (!run) return;
    if (!blob_name_parse(http_header(c->http, BLOB_HEADER), &c->result.name)) {
        http_refuse(c->http, HTTP_BAD_REQUEST, "the header " BLOB_HEADER " must give the body's hash");
    } else if (!c->upload.finished) {
        c->result.folder = run->blobs;
        http_offload(c->http, store_on_pool);
    } else if (call_check(c, c->upload.outcome, &c->upload.cause)) {
        farm_run_accept(run, task, &c->result.name, c->body.count);
        http_reply_empty(c->http, HTTP_NO_CONTENT);
    }
}

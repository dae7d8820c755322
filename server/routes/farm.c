/* /v1/workers; and /v1/farm, which workers call. */
#include "server/routes/call.h"

#include "core/build_id.h"
#include "host/member.h"
#include "server/farm/assignment.h"

#include <errno.h>
#include <fcntl.h>

enum { REPORT_MAX_MIB = 64 };

static json_t *describe_worker(const crew_member *w)
{
    const assignment *a = w->seats[w->seats[SEAT_MAIN] ? SEAT_MAIN : SEAT_PREVIEW];
    return json_pack("{ss ss ss? si sI ss}", "name", w->name, "state", a ? "busy" : "idle", "job",
                     a ? a->job.hex : NULL, "threads", w->threads, "memory_mb", (json_int_t)w->memory_mb,
                     "seen_at", w->seen_at.text);
}

void farm_list_workers(call *c)
{
    const farm *f = c->service->farm;
    json_t *workers = json_array();
    for (size_t i = 0; f && workers && i < f->crew.count; i++)
        if (json_array_append_new(workers, describe_worker(f->crew.items[i])) != 0)
            json_decref(workers), workers = NULL;
    http_reply_json(c->http, HTTP_OK, json_pack("{so}", "workers", workers));
}

/* Whichever of these finds nothing has replied. */

static farm *find_farm(call *c)
{
    if (!c->service->farm)
        http_refuse(c->http, HTTP_NOT_FOUND, "this server has no farm: it was started without --nats");
    return c->service->farm;
}

static assignment *find_assignment(call *c)
{
    if (!find_farm(c)) return NULL;
    assignment *a = farm_find_assignment(c->service->farm, &c->job_id);
    if (!a) http_refuse(c->http, HTTP_NOT_FOUND, "there is no assignment \"%s\"", c->job_id.hex);
    return a;
}

/* Messages */

void farm_receive_message(call *c, span part)
{
    error err;
    if (c->body.count + part.size > (size_t)REPORT_MAX_MIB << 20)
        http_refuse(c->http, HTTP_CONTENT_TOO_LARGE, "a worker's JSON may have at most %d MiB",
                    REPORT_MAX_MIB);
    else if (!bytes_append(&c->body, part.data, part.size))
        call_check(c, FAIL_MEMORY(&err), &err);
}

static json_t *parse_message(const call *c)
{
    return c->body.count ? json_loadb((const char *)c->body.items, c->body.count, 0, NULL) : NULL;
}

void farm_put_worker(call *c)
{
    farm *f = find_farm(c);
    if (!f) return;
    error err;
    job_id worker;
    json_t *check_in = parse_message(c), *answer;
    const char *build = member_text(check_in, "build");
    if (!job_id_parse(c->file_name, &worker) || !*build)
        http_refuse(c->http, HTTP_BAD_REQUEST, "a check-in needs an id of 32 hex digits, and a \"build\"");
    else if (strcmp(build, bake_build_id()) != 0)
        http_refuse(c->http, HTTP_CONFLICT,
                    "the server is build %s and this worker is %.64s, so it takes no job", bake_build_id(),
                    build);
    else if (call_check(c, farm_check_in(f, &worker, check_in, &answer, &err), &err))
        http_reply_json(c->http, HTTP_OK, answer);
    json_decref(check_in);
}

void farm_get_task(call *c)
{
    assignment *a = find_assignment(c);
    if (!a) return;
    http_reply_json(c->http, HTTP_OK, json_incref(a->task));
    assignment_renew(a, false);
}

void farm_post_report(call *c)
{
    assignment *a = find_assignment(c);
    if (!a) return;
    error err;
    json_t *report = parse_message(c);
    if (call_check(c, assignment_report(a, report, &err), &err)) http_reply_empty(c->http, HTTP_NO_CONTENT);
    json_decref(report);
}

/* Files */

void farm_get_upload(call *c)
{
    const assignment *a = find_assignment(c);
    if (!a) return;
    if (!assignment_names_upload(a, &c->scene_id)) {
        http_refuse(c->http, HTTP_NOT_FOUND, "the assignment needs no upload \"%s\"", c->scene_id.hex);
        return;
    }
    error err;
    int fd = open(folder_scene(c->service->folder, &c->scene_id).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0)
        http_reply_file(c->http, fd, "application/octet-stream");
    else
        call_check(c, FAIL(&err, STATUS_INTERNAL, "cannot read the upload: %s", strerror(errno)), &err);
}

/* A file that cannot be stored ends its assignment. False if it has replied. */
static bool check_storing(call *c, status st, const error *err)
{
    if (st == STATUS_OK) return true;
    arrival_free(c->result.file); /* now, as the rest of the body may be long in coming */
    c->result.file = NULL;
    assignment *a = farm_find_assignment(c->service->farm, &c->job_id);
    if (a) assignment_fail(a, st, err);
    return call_check(c, st, err);
}

void farm_begin_file(call *c)
{
    error err;
    if (find_assignment(c)) check_storing(c, arrival_open(c->service->folder, &c->result.file, &err), &err);
}

void farm_receive_file(call *c, span part)
{
    error err;
    check_storing(c, arrival_write(c->result.file, part, &err), &err);
}

static void sync_file_on_pool(void *state)
{
    call *c = state;
    c->sync.outcome = arrival_sync(c->result.file, &c->sync.cause);
    c->result.is_synced = true;
}

static void place_file(call *c, assignment *a)
{
    error err;
    path target = folder_result_file(c->service->folder, &a->bake, c->file_name);
    if (!json_object_get(a->files, c->file_name) &&
        !check_storing(c, arrival_place(c->result.file, &target, &err), &err))
        return;
    assignment_add_file(a, c->file_name, arrival_size(c->result.file));
    http_reply_empty(c->http, HTTP_NO_CONTENT);
}

/* The assignment is looked up again after the sync, since it may have ended meanwhile. */
void farm_put_file(call *c)
{
    assignment *a = find_assignment(c);
    if (!a) return;
    const char *stated = http_header(c->http, CHECKSUM_HEADER);
    if (!stated || strcmp(stated, arrival_checksum(c->result.file).hex) != 0)
        http_refuse(c->http, HTTP_BAD_REQUEST,
                    "the file was damaged on its way: its checksum is not the one in " CHECKSUM_HEADER);
    else if (!c->result.is_synced)
        http_offload(c->http, sync_file_on_pool);
    else if (check_storing(c, c->sync.outcome, &c->sync.cause))
        place_file(c, a);
}

/* /v1/workers; and /v1/farm, which workers call. */
#include "server/routes/call.h"

#include "core/build_id.h"
#include "host/files.h"
#include "host/member.h"
#include "server/farm/assignment.h"
#include "server/tiles.h"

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
    if (!call_keep_body(c, part, (size_t)REPORT_MAX_MIB << 20))
        http_refuse(c->http, HTTP_CONTENT_TOO_LARGE, "a worker's JSON may have at most %d MiB",
                    REPORT_MAX_MIB);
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
    if (assignment_names_upload(a, &c->scene_id))
        scenes_get_file(c);
    else
        http_refuse(c->http, HTTP_NOT_FOUND, "the assignment needs no upload \"%s\"", c->scene_id.hex);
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
    if (!text_is_plain_name(c->file_name))
        http_refuse(c->http, HTTP_BAD_REQUEST, "a result can have no file \"%s\"", c->file_name);
    else if (find_assignment(c))
        check_storing(c, arrival_create(c->service->folder, &c->result.file, &err), &err);
}

static void write_on_pool(void *state)
{
    call *c = state;
    c->sync.outcome = arrival_write(c->result.file, &c->sync.cause);
}

void farm_receive_file(call *c, span part)
{
    error err;
    if (check_storing(c, c->sync.outcome, &c->sync.cause) &&
        check_storing(c, arrival_gather(c->result.file, part, &err), &err) &&
        arrival_has_block(c->result.file))
        http_offload(c->http, write_on_pool);
}

/* NULL if it has replied, or has yet to write the last block. */
static assignment *finish_arrival(call *c)
{
    if (!check_storing(c, c->sync.outcome, &c->sync.cause)) return NULL;
    if (!c->result.is_written) {
        c->result.is_written = true;
        http_offload(c->http, write_on_pool);
        return NULL;
    }
    assignment *a = find_assignment(c);
    const char *stated = http_header(c->http, CHECKSUM_HEADER);
    if (!a || (stated && strcmp(stated, arrival_checksum(c->result.file).hex) == 0)) return a;
    http_refuse(c->http, HTTP_BAD_REQUEST,
                "the file was damaged on its way: its checksum is not the one in " CHECKSUM_HEADER);
    return NULL;
}

/* The worker does not wait for the disk: its result is synced once it has all come. */
void farm_put_file(call *c)
{
    assignment *a = finish_arrival(c);
    if (!a) return;
    error err;
    path target = folder_result_file(c->service->folder, &a->bake, c->file_name);
    if (!json_object_get(a->files, c->file_name) &&
        !check_storing(c, arrival_place(c->result.file, &target, &err), &err))
        return;
    c->job_id = a->job; /* for the log, which says whose token sent this job's result */
    assignment_add_file(a, c->file_name, arrival_size(c->result.file));
    http_reply_empty(c->http, HTTP_NO_CONTENT);
}

/* A report then announces them. */
void farm_put_tiles(call *c)
{
    const assignment *a = finish_arrival(c);
    if (!a) return;
    error err;
    path target;
    folder_make(folder_children(c->service->folder).text); /* if it cannot, the next step says why */
    if (!tiles_path(folder_tiles(c->service->folder, &a->bake).text, c->file_name, target.text))
        http_refuse(c->http, HTTP_NOT_FOUND, "there are no tiles of the light \"%s\"", c->file_name);
    else if (call_check(c, arrival_place(c->result.file, &target, &err), &err))
        http_reply_empty(c->http, HTTP_NO_CONTENT);
}

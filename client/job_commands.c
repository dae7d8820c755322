/* The commands that ask a server about jobs, and print its answers. */
#include "client/commands.h"

#include "client/batch.h"
#include "client/remote.h"
#include "host/member.h"

static double percent(const json_t *job) { return 100 * member_number(job, "progress", 0); }

static void print_field(const char *title, const char *text)
{
    if (*text) print_line("%-9s %s", title, text);
}

static void print_fields(const json_t *job)
{
    print_field("job", member_text(job, "id"));
    print_field("label", member_text(job, "label"));
    print_field("state", member_text(job, "state"));
    if (member_is(job, "state", "queued")) print_field("stage", member_text(job, "stage"));
    if (member_is(job, "state", "running"))
        print_line("%-9s %.0f%% %s", "progress", percent(job), member_text(job, "stage"));
    print_field("error", member_text(json_object_get(job, "error"), "detail"));
    print_field("scene", member_text(job, "scene"));
    print_field("created", member_text(job, "created_at"));
    print_field("started", member_text(job, "started_at"));
    print_field("finished", member_text(job, "finished_at"));

    size_t i;
    json_t *item;
    json_array_foreach (json_object_get(job, "warnings"), i, item)
        print_field("warning", member_text(item, "message"));
    json_array_foreach (json_object_get(job, "files"), i, item)
        print_line("%-9s %s, %.0f bytes", "file", member_text(item, "name"), member_number(item, "size", 0));
}

/* The job in JSON, or else its state in a line. */
static status print_briefly(const client_options *o, json_t *job, error *err)
{
    if (o->json) return print_json_new(json_incref(job), err);
    if (!o->quiet) print_line("%s %s", member_text(job, "id"), member_text(job, "state"));
    return STATUS_OK;
}

static status queue_and_print(scene_batch *b, batch_item *item, error *err)
{
    TRY(batch_submit(b, item, err));
    display_close(&b->display);
    if (b->options->json)
        item->answer = batch_has_many(b) ? json_pack("{sO}", "job", item->job) : json_incref(item->job);
    else
        print_line("%s", member_text(item->job, "id"));
    return STATUS_OK;
}

status command_submit(const client_options *o, error *err)
{
    scene_batch b;
    TRY(batch_open(&b, o, o->scenes.items, o->scenes.count, err));
    batch_run(&b, queue_and_print);
    return batch_close(&b, err);
}

status command_status(const client_options *o, error *err)
{
    display d = display_open(o->quiet);
    http_client server = remote_connect(o, &d);
    json_t *job;
    status st = remote_job(&server, o->operand, &job, err);
    http_close(&server);
    if (st != STATUS_OK) return st;

    if (o->json) return print_json_new(job, err);
    print_fields(job);
    json_decref(job);
    return STATUS_OK;
}

status command_watch(const client_options *o, error *err)
{
    display d = display_open(o->quiet);
    http_client server = remote_connect(o, &d);
    json_t *job;
    status st = remote_watch(&server, o->operand, &d, &job, err);
    display_close(&d);
    if (st == STATUS_OK) st = print_briefly(o, job, err);
    if (st == STATUS_OK) st = remote_outcome(job, err);
    json_decref(job);
    http_close(&server);
    return st;
}

status command_cancel(const client_options *o, error *err)
{
    display d = display_open(o->quiet);
    http_client server = remote_connect(o, &d);
    json_t *job = NULL;
    status st = remote_cancel(&server, o->operand, err);
    if (st == STATUS_OK) st = remote_job(&server, o->operand, &job, err);
    if (st == STATUS_OK) st = print_briefly(o, job, err);
    json_decref(job);
    http_close(&server);
    return st;
}

static void print_table(const json_t *jobs)
{
    if (json_array_size(jobs) == 0) return;
    const json_t *first = json_array_get(jobs, 0);
    int id_width = (int)strlen(member_text(first, "id")),
        time_width = (int)strlen(member_text(first, "created_at"));
    print_line("%-*s  %-9s  %4s  %-*s  %s", id_width, "JOB", "STATE", "DONE", time_width, "CREATED", "LABEL");

    size_t i;
    json_t *job;
    json_array_foreach (jobs, i, job)
        print_line("%s  %-9s  %3.0f%%  %s  %s", member_text(job, "id"), member_text(job, "state"),
                   percent(job), member_text(job, "created_at"), member_text(job, "label"));
}

status command_jobs(const client_options *o, error *err)
{
    json_t *jobs = json_array();
    if (!jobs) return FAIL_MEMORY(err);
    display d = display_open(o->quiet);
    http_client server = remote_connect(o, &d);
    status st = remote_list(&server, o->state, (size_t)o->limit, jobs, err);
    http_close(&server);
    if (st == STATUS_OK && o->json) st = print_json_new(json_pack("{sO}", "jobs", jobs), err);
    if (st == STATUS_OK && !o->json) print_table(jobs);
    json_decref(jobs);
    return st;
}

#include "server/farm/run.h"

#include "host/files.h"
#include "server/log.h"

#include <math.h>
#include <string.h>

static double seconds_since(uint64_t then_ns) { return round((double)(uv_hrtime() - then_ns) * 1e-5) / 1e4; }
static uint64_t now_ms(void) { return uv_hrtime() / 1000000; }

static const farm_step *last_step(const farm_run *r)
{
    return r->steps.count ? &r->steps.items[r->steps.count - 1] : NULL;
}

const farm_step *farm_run_open_step(const farm_run *r)
{
    return r->attempts && r->arrived < last_step(r)->parts ? last_step(r) : NULL;
}

const farm_step *farm_run_find_step(const farm_run *r, uint32_t number)
{
    for (size_t i = 0; i < r->steps.count; i++)
        if (r->steps.items[i].number == number) return &r->steps.items[i];
    return NULL;
}

bool farm_run_wants(const farm_run *r, shared_task task)
{
    const farm_step *open = farm_run_open_step(r);
    return open && open->number == task.step && task.part < open->parts && !*open->blobs[task.part].hex;
}

bool farm_run_locate(const farm_run *r, const char *name, path *out)
{
    blob_name blob;
    error ignored;
    if (blob_name_parse(name, &blob))
        return path_join(out->text, r->blobs.text, blob.hex, &ignored) == STATUS_OK;
    *out = r->scene;
    char *id_in_path = basename(out->text);
    digest id;
    for (file_mention at = {0}; strcmp(name, id_in_path) != 0;) {
        if (!job_next_upload(json_object_get(r->spec, "settings"), &at, &id)) return false;
        memcpy(id_in_path, id.hex, sizeof id.hex);
    }
    return true;
}

/* The leader ------------------------------------------------------------------------------------------- */

static status fail_on_question(error *err)
{
    return FAIL(err, STATUS_INTERNAL, "the bake asked a question that makes no sense");
}

static status add_step(farm_run *r, int number, int parts, error *err)
{
    int least = r->steps.count ? (int)last_step(r)->number + 1 : 0;
    if (number < least || number >= PLANS_END || parts < 1 || parts > STEP_PARTS_MAX || farm_run_open_step(r))
        return fail_on_question(err);
    free(r->attempts);
    r->attempts = NULL;
    farm_step step = {(uint32_t)number, (uint32_t)parts, allocate(blob_name, parts)};
    if (step.blobs && array_push(&r->steps, step)) return STATUS_OK;
    free(step.blobs);
    return FAIL_MEMORY(err);
}

static status open_step(farm_run *r, int number, int parts, error *err)
{
    TRY(add_step(r, number, parts, err));
    if (!(r->attempts = allocate(farm_attempt, parts))) return FAIL_MEMORY(err);
    r->arrived = r->collected = 0;
    r->heard_ms = now_ms(), r->offered_ms = 0;
    r->stats = (step_stats){.opened_ns = uv_hrtime()};
    log_info("step opened", log_text("run", r->id.hex), log_number("step", number),
             log_number("tasks", parts));
    r->step_opened(r->context);
    return STATUS_OK;
}

static void hand_over_part(farm_run *r)
{
    if (!r->leader_waits || r->collected == r->arrived) return;
    uint32_t part = r->arrivals[r->collected++];
    r->leader_waits = false;
    child_answer(r->leader, json_pack("{si ss}", "part", (int)part, "blob", last_step(r)->blobs[part].hex));
}

static status on_question(void *context, json_t *question, error *err)
{
    farm_run *r = context;
    int number, parts;
    const char *text;
    blob_name blob;
    if (json_unpack(question, "{si ss}", "give", &number, "blob", &text) == 0 &&
        blob_name_parse(text, &blob)) {
        TRY(add_step(r, number, 1, err));
        last_step(r)->blobs[0] = blob;
        child_answer(r->leader, json_object());
        return STATUS_OK;
    }
    if (json_unpack(question, "{si si}", "collect", &number, "parts", &parts) != 0)
        return fail_on_question(err);
    if (!r->attempts || r->collected == last_step(r)->parts) TRY(open_step(r, number, parts, err));
    r->leader_waits = true;
    hand_over_part(r);
    return STATUS_OK;
}

static void on_confined(void *context, sandbox_grant grant)
{
    const child_observer *o = &((farm_run *)context)->observer;
    o->confined(o->context, grant);
}

static status on_progress(void *context, const char *stage, double fraction, error *err)
{
    farm_run *r = context;
    snprintf(r->stage, sizeof r->stage, "%s", stage);
    r->fraction = fraction;
    return r->awaited ? STATUS_OK : r->observer.progress(r->observer.context, stage, fraction, err);
}

static status on_warning(void *context, json_t *warning, error *err)
{
    const child_observer *o = &((farm_run *)context)->observer;
    return o->warning(o->context, warning, err);
}

static status on_file(void *context, const char *name, size_t size, error *err)
{
    const child_observer *o = &((farm_run *)context)->observer;
    return o->file(o->context, name, size, err);
}

static void on_end(void *context, const child_ending *ending)
{
    farm_run *r = context;
    log_info("run ended", log_text("run", r->id.hex), log_number("bytes_in", r->bytes_in),
             log_number("bytes_out", r->bytes_out));
    r->observer.end(r->observer.context, ending);
    r->ended(r->context, r);
}

static json_t *describe(const child_task *task)
{
    json_t *limits = json_object();
    for (limit_kind kind = 0; kind < LIMIT_COUNT; kind++)
        if (json_object_set_new(limits, limit_describe(kind)->flag,
                                json_integer(limit_of(&task->limits.scene, kind))) != 0) {
            json_decref(limits);
            return NULL;
        }
    return json_pack("{ss sO sO* so}", "scene", basename(task->scene_path), "settings", task->settings,
                     "edits", task->edits, "limits", limits);
}

status farm_run_start(farm_run *r, uv_loop_t *loop, const child_task *task, const child_observer *observer,
                      error *err)
{
    snprintf(r->blobs.text, sizeof r->blobs.text, "%s", task->cache.inbox);
    snprintf(r->scene.text, sizeof r->scene.text, "%s", task->scene_path);
    r->observer = *observer;
    if (!(r->spec = describe(task))) return FAIL_MEMORY(err);
    child_task leading = *task;
    leading.role = CHILD_LEADS;
    child_observer relay = {r, on_confined, on_progress, on_warning, on_file, on_end, on_question};
    return child_start(loop, &leading, &relay, &r->leader, err);
}

void farm_run_free(farm_run *r)
{
    for (size_t i = 0; i < r->steps.count; i++) free(r->steps.items[i].blobs);
    array_free(&r->steps);
    free(r->attempts);
    json_decref(r->spec);
    free(r);
}

/* The workers ------------------------------------------------------------------------------------------ */

void farm_run_await(farm_run *r, const char *awaited)
{
    if (r->awaited == awaited || child_is_ending(r->leader)) return;
    r->awaited = awaited;
    if (awaited) log_warning("run held up", log_text("run", r->id.hex), log_text("stage", awaited));
    error err;
    status st = r->observer.progress(r->observer.context, awaited ? awaited : r->stage, r->fraction, &err);
    if (st != STATUS_OK) child_fail(r->leader, st, &err);
}

void farm_run_record_report(farm_run *r, shared_task task, const char *worker, status failure,
                            const char *cause)
{
    farm_attempt *a = &r->attempts[task.part];
    if (a->failure != STATUS_OK || strncmp(a->worker, worker, sizeof a->worker - 1) != 0)
        a->began_ns = uv_hrtime();
    snprintf(a->worker, sizeof a->worker, "%s", worker);
    a->failure = cause ? failure : STATUS_OK;
    r->heard_ms = now_ms();
    farm_run_await(r, NULL);
    if (!cause) return;
    error_format(&a->cause, "%s", cause);
    log_warning("task failed", log_text("run", r->id.hex), log_text("task", task_name_of(task).text),
                log_text("worker", a->worker), log_text("error", a->cause.message));
}

static void count_task(farm_run *r, const farm_attempt *a, size_t size)
{
    step_stats *t = &r->stats;
    double seconds = a->began_ns ? seconds_since(a->began_ns) : 0;
    if (r->arrived == 1)
        t->first_s = seconds;
    else
        t->longest_s = fmax(t->longest_s, seconds);
    t->work_s += seconds, t->result_bytes += (double)size, r->bytes_in += (double)size;
    if (farm_run_open_step(r)) return;
    log_info("step done", log_text("run", r->id.hex), log_number("step", last_step(r)->number),
             log_number("tasks", r->arrived), log_number("wall_s", seconds_since(t->opened_ns)),
             log_number("work_s", t->work_s), log_number("first_s", t->first_s),
             log_number("longest_s", t->longest_s), log_number("bytes", t->result_bytes));
}

void farm_run_accept(farm_run *r, shared_task task, const blob_name *blob, size_t size)
{
    last_step(r)->blobs[task.part] = *blob;
    r->arrivals[r->arrived++] = task.part;
    r->heard_ms = now_ms();
    count_task(r, &r->attempts[task.part], size);
    farm_run_await(r, NULL);
    hand_over_part(r);
}

void farm_run_give_up(farm_run *r, shared_task task, int deliveries)
{
    const farm_attempt *a = &r->attempts[task.part];
    error cause;
    error_format(&cause, "task %s failed %d times, last on the worker %s: %s", task_name_of(task).text,
                 deliveries, *a->worker ? a->worker : "that NATS gave it to",
                 a->failure != STATUS_OK ? a->cause.message : "it died, left or lost touch");
    child_fail(r->leader, a->failure != STATUS_OK ? a->failure : STATUS_INTERNAL, &cause);
}

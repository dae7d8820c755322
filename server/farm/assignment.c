#include "server/farm/assignment.h"

#include "host/member.h"
#include "server/tiles.h"

enum { REST_DOUBLINGS_MAX = 5 };

static void order(const assignment *a, order_verb verb)
{
    dispatcher_send(&a->farm->orders, (farm_order){verb, a->worker->id, a->id});
}

/* Starting */

static json_t *describe_task(const assignment_task *task)
{
    const job_record *j = task->job;
    const child_limits *limits = &task->limits;
    json_t *chosen = json_object();
    for (limit_kind kind = 0; chosen && kind < LIMIT_COUNT; kind++)
        if (json_object_set_new(chosen, limit_describe(kind)->flag, json_integer(limits->scene.chosen[kind])))
            json_decref(chosen), chosen = NULL;
    return json_pack("{ss ss sO sO so sI sb}", "job", j->id.hex, "scene", j->scene.hex, "settings",
                     j->settings, "edits", j->edits, "limits", chosen, "time_ms", (json_int_t)limits->time_ms,
                     "expects_edits", task->expects_edits);
}

static void release(assignment *a)
{
    json_decref(a->task);
    json_decref(a->files);
    free(a);
}

status assignment_start(farm *f, crew_member *w, const assignment_task *task, worker_needs *needs,
                        const assignment_observer *observer, assignment **out, error *err)
{
    const job_record *j = task->job;
    job_id id;
    TRY(job_id_create(&id, err));
    assignment *a = allocate(assignment, 1);
    if (!a) return FAIL_MEMORY(err);
    *a = (assignment){id, j->id, j->bake,   describe_task(task),        f,
                      w,  needs, *observer, .heard_ms = farm_now_ms(f), .files = json_object()};
    if (!a->task || !a->files) {
        release(a);
        return FAIL_MEMORY(err);
    }
    *out = w->seats[needs->seat] = a;
    crew_member_note_scene(w, &needs->scene, a->heard_ms);
    order(a, ORDER_TAKE);
    return STATUS_OK;
}

/* Ending */

/* A worker rests for twice as long after each failure, so that a broken one does not run down the queue. */
static void rest(const farm *f, crew_member *w)
{
    int doublings = w->failures < REST_DOUBLINGS_MAX ? w->failures++ : REST_DOUBLINGS_MAX;
    w->free_ms += (uint64_t)heartbeat_ms(f->lease_ms) << doublings;
}

static void end(assignment *a, const attempt_ending *ending)
{
    a->observer.end(a->observer.context, ending);
    release(a);
}

static void vacate_seat(const assignment *a)
{
    a->worker->seats[a->needs->seat] = NULL;
    if (a->worker->free_ms < farm_now_ms(a->farm)) a->worker->free_ms = farm_now_ms(a->farm);
}

/* To the queue, a worker's full disk is a reason to go elsewhere, and not one to wait. */
static void end_on_worker(assignment *a, attempt_ending ending)
{
    crew_member *w = a->worker;
    worker_needs *needs = a->needs;
    vacate_seat(a);
    if (ending.outcome == STATUS_OK) {
        w->failures = 0;
        farm_note_change(a->farm); /* its next job need not wait until this result is synced */
    }
    if (ending.setback == SETBACK_ROOM) ending.setback = SETBACK_UNFIT;
    if (ending.setback == SETBACK_FAULT || ending.setback == SETBACK_UNFIT) rest(a->farm, w);
    if (ending.setback == SETBACK_FAULT && needs->failures < ATTEMPTS_MAX)
        needs->failed_on[needs->failures++] = w->id;
    if (ending.setback == SETBACK_MEMORY) needs->outgrown_mb = w->memory_mb;
    if (ending.setback > SETBACK_RETURNED) crew_member_note_scene(w, &needs->scene, 0);
    if (ending.setback != SETBACK_NONE)
        error_format(&ending.cause, "on the worker %s: %s", w->name, ending.cause.message);
    end(a, &ending);
}

void assignment_take_back(assignment *a, setback kind, const char *why)
{
    attempt_ending ending = {STATUS_INTERNAL, .setback = kind};
    error_format(&ending.cause, "%s", why);
    order(a, ORDER_DROP);
    end_on_worker(a, ending);
}

void assignment_fail(assignment *a, status outcome, const error *cause)
{
    attempt_ending ending = attempt_on_farm(attempt_failure(outcome, cause));
    order(a, ORDER_DROP);
    vacate_seat(a);
    end(a, &ending);
}

/* What the worker sends */

/* With nowhere else to go, a stalled bake is left to the worker's --hang-time. A stage that makes no progress
 * has no time left. */
void assignment_renew(assignment *a, bool is_stalled)
{
    bool was_stalled = a->is_stalled;
    a->is_taken = true, a->is_stalled = is_stalled;
    a->heard_ms = farm_now_ms(a->farm);
    error ignored;
    if (is_stalled && crew_has_untried(&a->farm->crew, a->needs, a->worker))
        assignment_take_back(a, SETBACK_FAULT, "the bake stalled");
    else if (is_stalled && !was_stalled)
        a->observer.progress(a->observer.context, "stalled", 0, &ignored);
}

/* `first` is how many warnings came before these. */
static status relay(assignment *a, const json_t *report, size_t first, error *err)
{
    const assignment_observer *o = &a->observer;
    for (json_t *w; (w = json_array_get(json_object_get(report, "warnings"), a->warnings - first));
         a->warnings++)
        if (json_is_object(w)) TRY(o->warning(o->context, w, err));
    json_t *tiles = json_object_get(report, "tiles"), *base = json_object_get(tiles, "base");
    if (tiles_is_base(base) && tiles_path("", member_text(tiles, "light"), (char[PATH_MAX]){""}))
        TRY(o->tiles(o->context, member_text(tiles, "light"), base, err));
    double fraction = member_number(report, "progress", -1);
    if (fraction < 0) return STATUS_OK;
    return o->progress(o->context, member_text(report, "stage"), fraction < 1 ? fraction : 1, err);
}

static void take_ending(assignment *a, attempt_ending ending, double files)
{
    if (ending.outcome == STATUS_OK &&
        (files != (double)json_object_size(a->files) || !json_object_get(a->files, "manifest.json")))
        ending = (attempt_ending){STATUS_INTERNAL, {"some of the result did not arrive"}, SETBACK_FAULT};
    end_on_worker(a, ending);
}

status assignment_report(assignment *a, const json_t *report, error *err)
{
    const json_t *last = json_object_get(report, "ending");
    double first = member_number(report, "first_warning", 0);
    attempt_ending ending;
    if (!json_is_object(report) || first < 0 || first > (double)a->warnings ||
        (last && !attempt_ending_from_json(last, &ending)))
        return FAIL(err, STATUS_USAGE, "the body is not a report that can follow the last");
    error cause;
    status st = relay(a, report, (size_t)first, &cause);
    if (st != STATUS_OK)
        assignment_fail(a, st, &cause);
    else if (last)
        take_ending(a, ending, member_number(report, "files", 0));
    return STATUS_OK;
}

void assignment_add_file(assignment *a, const char *name, size_t size)
{
    if (json_object_get(a->files, name)) return;
    error cause;
    status st = a->observer.file(a->observer.context, name, size, &cause);
    if (st == STATUS_OK && json_object_set_new(a->files, name, json_integer((json_int_t)size)) != 0)
        st = FAIL_MEMORY(&cause);
    if (st != STATUS_OK) assignment_fail(a, st, &cause);
}

bool assignment_names_upload(const assignment *a, const digest *id)
{
    digest named = a->needs->scene;
    for (file_mention at = {0}; strcmp(named.hex, id->hex) != 0;)
        if (!job_next_upload(json_object_get(a->task, "settings"), &at, &named)) return false;
    return true;
}

#include "server/worker/errand.h"

#include "host/member.h"
#include "server/encoding.h"
#include "server/farm/protocol.h"
#include "server/log.h"

#include <unistd.h>

enum {
    PROGRESS_MS = 500, /* between reports within a stage: each costs the server a transaction */
    WARNINGS_PER_REPORT = 32,
    PATIENCE_MIN_MS = 5000, /* with a server that refuses a step, or a lease if that is longer */
};

errand *errand_create(errand_env *env, const job_id *assignment)
{
    errand *e = allocate(errand, 1);
    if (!e) return NULL;
    *e = (errand){
        env, {*assignment, env->changed, .context = env->context}, time(NULL), .courier.http = env->server};
    e->work.data = e;
    return e;
}

void errand_free(errand *e)
{
    http_close(&e->courier.http);
    baking_free(&e->baking);
    json_decref(e->task);
    free(e);
}

void errand_drop(errand *e)
{
    if (e->is_dropped) return;
    e->is_dropped = true, e->courier.is_recalled = true;
    baking_stop(&e->baking, (attempt_ending){STATUS_INTERNAL, {"it is no longer wanted"}, SETBACK_RETURNED});
}

/* Steps, on the pool ----------------------------------------------------------------------------------- */

static status fetch_upload(errand *e, const digest *id, error *err)
{
    const shelf *s = &e->env->bakery.shelf;
    if (shelf_use_scene(s, id)) return STATUS_OK;
    bytes content = {0};
    status st = courier_get_upload(&e->courier, &e->baking.assignment, id, &content, err);
    if (st == STATUS_OK) st = shelf_add_scene(s, &e->baking.assignment, id, span_of(&content), err);
    array_free(&content);
    return st;
}

/* The scene, and all that the settings name. */
static status fetch_uploads(errand *e, const json_t *task, error *err)
{
    digest id;
    if (!scene_id_parse(member_text(task, "scene"), &id))
        return FAIL(err, STATUS_SERVER, "the server's task names no scene");
    TRY(shelf_prepare_bake(&e->env->bakery.shelf, &e->baking.assignment, err));
    TRY(fetch_upload(e, &id, err));
    for (file_mention at = {0}; job_next_upload(json_object_get(task, "settings"), &at, &id);)
        TRY(fetch_upload(e, &id, err));
    return STATUS_OK;
}

static status fetch(errand *e, error *err)
{
    json_t *task;
    TRY(courier_get_task(&e->courier, &e->baking.assignment, &task, err));
    status st = fetch_uploads(e, task, err);
    if (st == STATUS_OK) e->task = json_incref(task);
    json_decref(task);
    return st;
}

/* An editor can do without tiles, since the result follows. */
static void send_tiles(errand *e)
{
    const job_id *id = &e->baking.assignment;
    error err;
    status st = e->text ? STATUS_OK : FAIL_MEMORY(&err);
    if (st == STATUS_OK)
        st = courier_send_tiles(&e->courier, id, shelf_tiles(&e->env->bakery.shelf, id).text, e->light, &err);
    if (st == STATUS_OK) st = courier_report(&e->courier, id, e->text, &err);
    if (st != STATUS_OK && !e->courier.is_recalled)
        log_warning("tiles not sent", log_text("assignment", id->hex), log_text("error", err.message));
}

static status do_step(errand *e, error *err)
{
    const shelf *s = &e->env->bakery.shelf;
    const job_id *id = &e->baking.assignment;
    switch (e->step) {
    case STEP_FETCH: return fetch(e, err);
    case STEP_REPORT:
    case STEP_END: return e->text ? courier_report(&e->courier, id, e->text, err) : FAIL_MEMORY(err);
    case STEP_TILES: send_tiles(e); return STATUS_OK;
    case STEP_FILE:
        return e->text ? courier_send_file(&e->courier, id, shelf_bake(s, id).text, e->text, err)
                       : FAIL_MEMORY(err);
    case STEP_SETTLE: e->kept_scenes = shelf_trim_scenes(s, e->spared_since); return STATUS_OK;
    default: shelf_remove_bake(s, id); return STATUS_OK;
    }
}

static void do_step_on_pool(uv_work_t *work)
{
    errand *e = work->data;
    e->outcome = do_step(e, &e->cause);
}

/* Steps, on the loop ----------------------------------------------------------------------------------- */

static uint64_t now_ms(const errand *e) { return uv_now(e->env->bakery.loop); }

static void note_success(errand *e)
{
    e->failing_ms = 0;
    e->warnings_sent += e->warnings_in_report;
    e->files_sent += e->step == STEP_FILE;
    e->is_dropped |= e->step == STEP_END;
    e->is_over = e->step == STEP_CLEAR;
    if (e->step != STEP_SETTLE) return;
    e->is_settled = true;
    json_decref(e->env->kept_scenes);
    e->env->kept_scenes = e->kept_scenes;
}

/* An errand that gives up has only its ending left to send. If that fails too, its lease runs out. */
static void note_failure(errand *e)
{
    int64_t lease_ms = e->env->lease_ms;
    if (!e->failing_ms) {
        e->failing_ms = now_ms(e);
        log_warning("step failed", log_text("assignment", e->baking.assignment.hex),
                    log_text("error", e->cause.message));
    }
    uint64_t patience_ms = lease_ms > PATIENCE_MIN_MS ? (uint64_t)lease_ms : PATIENCE_MIN_MS;
    if (e->outcome == STATUS_SERVER && now_ms(e) - e->failing_ms < patience_ms) {
        e->retry_ms = now_ms(e) + (uint64_t)heartbeat_ms(lease_ms);
    } else if (e->step == STEP_END) {
        errand_drop(e);
    } else {
        e->baking.has_ended = false; /* so that this ending replaces any other */
        baking_stop(&e->baking, attempt_failure(STATUS_INTERNAL, &e->cause));
        e->warnings_sent = json_array_size(e->baking.warnings);
    }
}

static void on_step_done(uv_work_t *work, int cancelled)
{
    (void)cancelled;
    errand *e = work->data;
    if (e->outcome == STATUS_OK)
        note_success(e);
    else if (!e->is_dropped)
        note_failure(e);
    free(e->text);
    e->text = NULL, e->warnings_in_report = 0, e->step = STEP_NONE;
    e->env->changed(e->env->context);
}

static void begin_step(errand *e, errand_step step, char *text)
{
    e->step = step, e->text = text;
    uv_queue_work(e->env->bakery.loop, &e->work, do_step_on_pool, on_step_done);
}

static void begin_report(errand *e, errand_step step, json_t *report)
{
    begin_step(e, step, encode_json(report));
    json_decref(report);
}

/* What to do next -------------------------------------------------------------------------------------- */

static bool has_new_progress(const errand *e)
{
    const baking *b = &e->baking;
    return !b->has_ended && (strcmp(b->stage, e->stage_sent) != 0 ||
                             (b->progress != e->progress_sent && now_ms(e) - e->reported_ms >= PROGRESS_MS));
}

static void report_news(errand *e)
{
    const baking *b = &e->baking;
    json_t *warnings = json_array();
    for (size_t i = 0; i < WARNINGS_PER_REPORT; i++)
        e->warnings_in_report +=
            !json_array_append(warnings, json_array_get(b->warnings, e->warnings_sent + i));
    memcpy(e->stage_sent, b->stage, sizeof e->stage_sent);
    e->progress_sent = b->progress, e->reported_ms = now_ms(e);
    begin_report(e, STEP_REPORT,
                 json_pack("{sI so ss sf}", "first_warning", (json_int_t)e->warnings_sent, "warnings",
                           warnings, "stage", b->stage, "progress", b->progress));
}

static void report_tiles(errand *e, json_t *tiles)
{
    e->light = member_text(tiles, "light"), e->tiles_sent++;
    begin_report(e, STEP_TILES, json_pack("{sO}", "tiles", tiles));
}

static void report_ending(errand *e)
{
    attempt_ending ending = attempt_on_farm(e->baking.ending);
    ending.setback = attempt_weigh_room(ending.setback, disk_measure(e->env->bakery.shelf.root));
    begin_report(
        e, STEP_END,
        json_pack("{so sI}", "ending", attempt_ending_to_json(&ending), "files", (json_int_t)e->files_sent));
}

static bool has_lost_scene(const errand *e)
{
    digest id;
    return scene_id_parse(member_text(e->task, "scene"), &id) &&
           access(shelf_scene(&e->env->bakery.shelf, &id).text, F_OK) != 0;
}

static void settle(errand *e, time_t spared_since)
{
    attempt_ending *ending = &e->baking.ending;
    if (ending->outcome == STATUS_BAD_SCENE && has_lost_scene(e)) ending->setback = SETBACK_FAULT;
    e->spared_since = spared_since;
    log_info("bake ended", log_text("assignment", e->baking.assignment.hex),
             log_text("error", ending->outcome == STATUS_OK ? NULL : ending->cause.message));
    begin_step(e, STEP_SETTLE, NULL);
}

/* False if there is nothing to tell. */
static bool send_news(errand *e)
{
    const baking *b = &e->baking;
    const char *file = json_string_value(json_array_get(b->files, e->files_sent));
    json_t *tiles = json_array_get(b->tiles, e->tiles_sent);
    if (tiles && b->ending.outcome == STATUS_OK)
        report_tiles(e, tiles);
    else if (e->warnings_sent < json_array_size(b->warnings) || has_new_progress(e))
        report_news(e);
    else if (file && b->ending.outcome == STATUS_OK)
        begin_step(e, STEP_FILE, strdup(file));
    return e->step != STEP_NONE;
}

void errand_advance(errand *e, bool may_bake, time_t spared_since)
{
    baking *b = &e->baking;
    if (e->step != STEP_NONE || e->is_over || (!e->is_dropped && now_ms(e) < e->retry_ms)) return;
    if (!b->has_ended && !e->task) {
        begin_step(e, STEP_FETCH, NULL);
        return;
    }
    if (!b->has_ended && !e->has_started && may_bake) {
        e->has_started = true;
        baking_start(b, &e->env->bakery, e->task);
    }
    if ((!e->is_dropped && send_news(e)) || !b->has_ended || b->child) return;
    if (!e->is_settled)
        settle(e, spared_since);
    else if (!e->is_dropped)
        report_ending(e);
    else
        begin_step(e, STEP_CLEAR, NULL);
}

#include "server/worker/baking.h"

#include "host/member.h"
#include "server/log.h"

/* The child's reports */

static void on_confined(void *context, sandbox_grant grant)
{
    const baking *b = context;
    attempt_log_confinement("assignment", b->assignment.hex, grant);
}

static status on_progress(void *context, const char *stage, double fraction, error *err)
{
    (void)err;
    baking *b = context;
    snprintf(b->stage, sizeof b->stage, "%s", stage);
    b->progress = fraction;
    b->changed(b->context);
    return STATUS_OK;
}

static status on_warning(void *context, json_t *warning, error *err)
{
    baking *b = context;
    if (json_array_append(b->warnings, warning) != 0) return FAIL_MEMORY(err);
    b->changed(b->context);
    return STATUS_OK;
}

static status on_file(void *context, const char *name, size_t size, error *err)
{
    (void)size;
    baking *b = context;
    if (json_array_append_new(b->files, json_string(name)) != 0) return FAIL_MEMORY(err);
    b->changed(b->context);
    return STATUS_OK;
}

static status on_tiles(void *context, const char *light, json_t *base, error *err)
{
    baking *b = context;
    if (json_array_append_new(b->tiles, json_pack("{ss sO}", "light", light, "base", base)) != 0)
        return FAIL_MEMORY(err);
    b->changed(b->context);
    return STATUS_OK;
}

static void on_end(void *context, const child_ending *ending)
{
    baking *b = context;
    b->child = NULL;
    baking_stop(b, attempt_ending_of(ending));
    b->changed(b->context);
}

/* Starting and stopping */

/* The server's limits on scenes hold, so that a job fares alike on every worker. */
static child_limits choose_limits(child_limits own, const json_t *task)
{
    for (limit_kind kind = 0; kind < LIMIT_COUNT; kind++)
        own.scene.chosen[kind] =
            json_integer_value(json_object_get(json_object_get(task, "limits"), limit_describe(kind)->flag));
    int64_t time_ms = json_integer_value(json_object_get(task, "time_ms"));
    if (time_ms > 0 && time_ms < own.time_ms) own.time_ms = time_ms;
    return own;
}

static status start_child(baking *b, const bakery *place, const json_t *task, error *err)
{
    if (!(b->warnings = json_array()) || !(b->files = json_array()) || !(b->tiles = json_array()))
        return FAIL_MEMORY(err);
    const shelf *s = &place->shelf;
    digest id = {""};
    scene_id_parse(member_text(task, "scene"), &id);
    path scene = shelf_scene(s, &id), folder = shelf_bake(s, &b->assignment);
    path tiles = shelf_tiles(s, &b->assignment);
    child_task work = {.scene_path = scene.text,
                       .folder = folder.text,
                       .settings = json_object_get(task, "settings"),
                       .edits = json_object_get(task, "edits"),
                       .tiles = tiles.text,
                       .limits = choose_limits(place->limits, task),
                       .expects_edits = json_is_true(json_object_get(task, "expects_edits"))};
    child_observer observer = {b, on_confined, on_progress, on_warning, on_file, on_tiles, on_end};
    TRY(child_start(place->children, &work, &observer, &b->child, err));
    log_info("bake started", log_text("job", member_text(task, "job")),
             log_number("pid", child_pid(b->child)), log_text("assignment", b->assignment.hex));
    return STATUS_OK;
}

void baking_start(baking *b, const bakery *place, const json_t *task)
{
    error cause;
    status st = start_child(b, place, task, &cause);
    if (st != STATUS_OK) baking_stop(b, attempt_failure(st, &cause));
}

void baking_stop(baking *b, attempt_ending ending)
{
    if (!b->has_ended) b->ending = ending;
    b->has_ended = true;
    if (b->child) (ending.setback == SETBACK_RETURNED ? child_cancel : child_kill)(b->child);
}

void baking_free(baking *b)
{
    json_decref(b->warnings);
    json_decref(b->files);
    json_decref(b->tiles);
}

/* While it runs */

uint64_t baking_stall_ms(const baking *b) { return b->child ? child_stall_ms(b->child) : 0; }
int64_t baking_memory_bytes(const baking *b) { return b->child ? child_memory_bytes(b->child) : 0; }

void baking_use_threads(baking *b, int threads)
{
    if (b->child) child_use_threads(b->child, threads);
}

/* bake and fetch: three ways to fill a result folder, and one way to finish it. */
#include "client/commands.h"

#include "client/batch.h"
#include "client/inputs.h"
#include "client/local_job.h"
#include "client/rebake.h"
#include "client/result_folder.h"
#include "client/summary.h"
#include "host/files.h"
#include "host/member.h"

/* A batch's context has one for each of its items. */
typedef struct {
    char path[PATH_MAX];
    result_folder folder;
    double started_s; /* of a local bake, by the display's clock */
    json_t *job;      /* as it ended; NULL for a local bake */
} pending_result;

static pending_result *result_of(const scene_batch *b, const batch_item *item)
{
    return (pending_result *)b->context + (item - b->items);
}

/* Before any bake ---------------------------------------------------------------------------------------- */

static status check_folder(scene_batch *b, batch_item *item, error *err)
{
    pending_result *r = result_of(b, item);
    if (batch_has_many(b))
        TRY(path_join(r->path, b->options->output, item->name.text, err));
    else
        path_copy(r->path, b->options->output);
    return result_folder_check(&r->folder, r->path, err);
}

/* Fails each item whose result would replace it. */
static void spare(void *context, const char *path)
{
    scene_batch *b = context;
    path_place needed;
    if (!path_locate(path, &needed)) return;
    for (batch_item *item = b->items; item < b->items + b->count; item++) {
        if (item->st != STATUS_OK) continue;
        error err;
        status st = result_folder_spare(&result_of(b, item)->folder, &needed, path, &err);
        if (st != STATUS_OK) batch_fail(b, item, st, &err);
    }
}

static bool replaces_any(const scene_batch *b)
{
    for (const batch_item *item = b->items; item < b->items + b->count; item++)
        if (item->st == STATUS_OK && result_of(b, item)->folder.target.self.st_ino) return true;
    return false;
}

static status run_out_of_memory(scene_batch *b, batch_item *item, error *err)
{
    (void)b, (void)item;
    return FAIL_MEMORY(err);
}

/* A scene that has failed keeps its files too. */
static void spare_inputs(scene_batch *b)
{
    if (b->options->cache) spare(b, b->options->cache);
    for (size_t i = 0; i < b->count && replaces_any(b); i++)
        if (!inputs_visit(b->options, b->items[i].operand, spare, b)) batch_run(b, run_out_of_memory);
}

/* Filling a draft ---------------------------------------------------------------------------------------- */

static void show_progress(void *context, const char *stage, double fraction)
{
    display *d = context;
    display_progress(d, stage, fraction, time_left_update(&d->pace, stage, fraction, display_elapsed_s(d)));
}

static void show_warning(void *context, const json_t *warning) { display_warning(context, warning); }

static status bake_here(scene_batch *b, batch_item *item, pending_result *r, error *err)
{
    const client_options *o = b->options;
    host_baker *baker = o->open_baker;
    if (!baker) {
        host_job job = local_job(o, item->operand);
        job.is_repeat = batch_has_many(b);
        TRY(host_open(&job, &baker, err));
    }
    r->started_s = display_elapsed_s(&b->display);
    host_observer observer = {&b->display, show_progress, show_warning, NULL, NULL};
    status st = host_bake(baker, b->edits, r->folder.draft, &observer, err);
    if (!o->open_baker) host_close(baker);
    return st;
}

static status download(scene_batch *b, pending_result *r, error *err)
{
    TRY(remote_outcome(r->job, err));
    return remote_download(&b->server, r->job, r->folder.draft, r->folder.target.path, &b->display, err);
}

static status fetch_submitted(scene_batch *b, batch_item *item, pending_result *r, error *err)
{
    const char *id = member_text(item->job, "id");
    status st = remote_watch(&b->server, id, &b->display, &r->job, err);
    if (st != STATUS_OK) error_format(err, "lost track of job %s: %s", id, err->message);
    batch_release_job(item);
    return st == STATUS_OK ? download(b, r, err) : st;
}

static status fetch_named(scene_batch *b, batch_item *item, pending_result *r, error *err)
{
    TRY(remote_watch(&b->server, item->operand, &b->display, &r->job, err));
    return download(b, r, err);
}

static status fill(scene_batch *b, batch_item *item, pending_result *r, error *err)
{
    if (b->options->run == command_fetch) return fetch_named(b, item, r, err);
    return item->job ? fetch_submitted(b, item, r, err) : bake_here(b, item, r, err);
}

/* The commands ------------------------------------------------------------------------------------------- */

static status make_result(scene_batch *b, batch_item *item, error *err)
{
    pending_result *r = result_of(b, item);
    status st = result_folder_open(&r->folder, err);
    if (st == STATUS_OK) st = fill(b, item, r, err);
    if (st == STATUS_OK) st = result_folder_commit(&r->folder, &b->display, err);
    if (st == STATUS_OK) display_progress(&b->display, "done", 1, -1);
    display_close(&b->display);
    result_folder_close(&r->folder);
    if (st == STATUS_OK && b->options->json)
        st = summary_describe(r->folder.target.path, r->job, &item->answer, err);
    else if (st == STATUS_OK && !b->options->quiet)
        st =
            summary_print(r->folder.target.path, r->path, display_elapsed_s(&b->display) - r->started_s, err);
    json_decref(r->job);
    return st;
}

static status make_results(const client_options *o, const char *const *operands, size_t count, error *err)
{
    pending_result *results = allocate(pending_result, count);
    scene_batch b;
    status st = results ? batch_open(&b, o, operands, count, err) : FAIL_MEMORY(err);
    if (st == STATUS_OK) {
        b.context = results;
        batch_run(&b, check_folder);
        if (o->run == command_bake) spare_inputs(&b);
        if (o->run == command_bake && o->server) batch_run(&b, batch_submit);
        batch_run(&b, make_result);
        st = batch_close(&b, err);
    }
    free(results);
    return st;
}

static status bake_once(const client_options *o, error *err)
{
    return make_results(o, o->scenes.items, o->scenes.count, err);
}

status command_bake(const client_options *o, error *err)
{
    return o->watch ? rebake_on_change(o, bake_once, err) : bake_once(o, err);
}

status command_fetch(const client_options *o, error *err) { return make_results(o, &o->operand, 1, err); }

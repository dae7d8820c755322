/* bake and fetch: three ways to fill a result folder, and one way to finish it. */
#include "client/commands.h"

#include "client/edits_file.h"
#include "client/manifest.h"
#include "client/rebake.h"
#include "client/remote.h"
#include "client/result_folder.h"
#include "core/base/text.h"
#include "host/bake.h"
#include "host/files.h"
#include "host/member.h"

#include <stdio.h>

typedef struct {
    const client_options *options;
    display display;
    result_folder folder;
    http_client server;
    json_t *edits;
    json_t *job; /* as it ended; NULL for a local bake */
} result_command;

static void show_progress(void *context, const char *stage, double fraction)
{
    display *d = context;
    display_progress(d, stage, fraction, time_left_update(&d->pace, stage, fraction, display_elapsed_s(d)));
}

static void show_warning(void *context, const json_t *warning) { display_warning(context, warning); }

static status bake_here(result_command *c, error *err)
{
    const client_options *o = c->options;
    host_job job = {.scene_path = o->operand,
                    .folder = c->folder.draft,
                    .settings = o->settings,
                    .threads = o->threads,
                    .read_beside = true,
                    .limits = o->limits,
                    .cache = {o->cache, NULL, (uint64_t)o->cache_mib << 20},
                    .edits = c->edits,
                    .is_repeat = o->watch};
    return host_bake(&job, &(host_observer){&c->display, show_progress, show_warning, NULL}, err);
}

static status download(result_command *c, error *err)
{
    TRY(remote_outcome(c->job, err));
    return remote_download(&c->server, c->job, c->folder.draft, c->folder.target, &c->display, err);
}

static status fetch(result_command *c, error *err)
{
    TRY(remote_watch(&c->server, c->options->operand, &c->display, &c->job, err));
    return download(c, err);
}

typedef struct {
    const client_options *options;
    json_t *job;
} submission;

static void cancel_submission(void *context)
{
    const submission *submitted = context;
    const char *id = member_text(submitted->job, "id");
    http_client server = remote_connect(submitted->options, NULL); /* The command's connection is in use. */
    server.retry_limit_s = server.first_retry_limit_s = 0;
    error err;
    if (remote_cancel(&server, id, &err) != STATUS_OK)
        fprintf(stderr, "\nbeambake: job %s was not cancelled: %s\n", id, err.message);
    http_close(&server);
}

static status bake_on_server(result_command *c, error *err)
{
    digest scene_id;
    TRY(remote_upload(&c->server, c->options->operand, &c->display, &scene_id, err));
    settings sent = c->options->settings;
    TRY(remote_upload_named(&c->server, &sent, &c->display, err));

    submission submitted = {.options = c->options};
    undo cancel = {.run = cancel_submission, .context = &submitted};
    TRY(remote_submit(&c->server, &scene_id, &sent, c->edits, c->options, &cancel, &submitted.job, err));

    const char *id = member_text(submitted.job, "id");
    status st = remote_watch(&c->server, id, &c->display, &c->job, err);
    if (st != STATUS_OK) error_format(err, "lost track of job %s: %s", id, err->message);
    interrupt_hold();
    interrupt_remove(&cancel);
    interrupt_release();
    json_decref(submitted.job);
    return st == STATUS_OK ? download(c, err) : st;
}

static status print_as_json(const result_command *c, json_t *manifest, error *err)
{
    char path[PATH_MAX];
    TRY(path_join(path, c->folder.target, "report.json", err));
    json_t *report = json_load_file(path, 0, NULL);
    snprintf(path, sizeof path, "%s", c->folder.target);
    text_make_printable(path);
    return print_json_new(json_pack("{ss, sO?, sO?, sO?, sO?, so?}", "folder", path, "job",
                                    json_object_get(c->job, "id"), "settings",
                                    json_object_get(manifest, "settings"), "pages",
                                    json_object_get(manifest, "pages"), "warnings",
                                    json_object_get(manifest, "warnings"), "report", report),
                          err);
}

static bool has_sky(const json_t *chosen)
{
    return json_is_string(json_object_get(chosen, "sky_image")) || length(member_point(chosen, "sky")) > 0;
}

static void print_summary(const result_command *c, const json_t *manifest)
{
    const json_t *chosen = json_object_get(manifest, "settings");
    size_t pages = json_array_size(json_object_get(manifest, "pages"));
    size_t lights = json_array_size(json_object_get(manifest, "lights"));
    char sources[64];
    if (lights == 0)
        snprintf(sources, sizeof sources, "%s", has_sky(chosen) ? "a sky on " : "");
    else
        snprintf(sources, sizeof sources, "%zu light%s%s on ", lights, lights == 1 ? "" : "s",
                 has_sky(chosen) ? " and a sky" : "");
    print_line("%s: %s%zu page%s of %g m texels, in %.1f s", c->options->output, sources, pages,
               pages == 1 ? "" : "s", member_number(chosen, "texel_size", 0), display_elapsed_s(&c->display));
}

static status announce(const result_command *c, error *err)
{
    json_t *manifest;
    TRY(manifest_load(c->folder.target, &manifest, err));
    status st = STATUS_OK;
    if (c->options->json)
        st = print_as_json(c, manifest, err);
    else if (!c->options->quiet)
        print_summary(c, manifest);
    json_decref(manifest);
    return st;
}

static status make_result(const client_options *o, status (*fill)(result_command *c, error *err), error *err)
{
    result_command c = {.options = o, .display = display_open(o->quiet)};
    c.server = remote_connect(o, &c.display);
    TRY(edits_file_read(o->edits, &c.edits, err));
    status st = result_folder_open(&c.folder, o->output, err);
    if (st == STATUS_OK) st = fill(&c, err);
    if (st == STATUS_OK) st = result_folder_commit(&c.folder, err);
    if (st == STATUS_OK) display_progress(&c.display, "done", 1, -1);
    display_close(&c.display);
    result_folder_close(&c.folder);
    if (st == STATUS_OK) st = announce(&c, err);
    http_close(&c.server);
    json_decref(c.edits);
    json_decref(c.job);
    return st;
}

static status bake_once(const client_options *o, error *err)
{
    return make_result(o, o->server ? bake_on_server : bake_here, err);
}

status command_bake(const client_options *o, error *err)
{
    return o->watch ? rebake_on_change(o, bake_once, err) : bake_once(o, err);
}

status command_fetch(const client_options *o, error *err) { return make_result(o, fetch, err); }

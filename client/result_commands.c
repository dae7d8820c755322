/* bake and fetch: three ways to fill a result folder, and one way to finish it. */
#include "client/commands.h"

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
    const options *options;
    display display;
    result_folder folder;
    http_client server;
    json_t *job; /* as it ended; NULL for a local bake */
} errand;

static void show_progress(void *context, const char *stage, double fraction)
{
    /* The pace of the first few percent says little about the rest. */
    double eta_s = fraction > 0.05 ? display_elapsed_s(context) * (1 - fraction) / fraction : -1;
    display_progress(context, stage, fraction, eta_s);
}

static void show_warning(void *context, const json_t *warning) { display_warning(context, warning); }

static status bake_here(errand *s, error *err)
{
    const options *o = s->options;
    host_job job = {o->operand,           o->settings.sky_image,
                    s->folder.draft,      o->settings,
                    o->threads,           .read_beside = true,
                    .limits = o->limits,  .cache = {o->cache, NULL, (uint64_t)o->cache_mib << 20},
                    .is_repeat = o->watch};
    return host_bake(&job, &(host_observer){&s->display, show_progress, show_warning, NULL}, err);
}

static status download(errand *s, error *err)
{
    TRY(remote_outcome(s->job, err));
    return remote_download(&s->server, s->job, s->folder.draft, s->folder.target, &s->display, err);
}

static status fetch(errand *s, error *err)
{
    TRY(remote_watch(&s->server, s->options->operand, &s->display, &s->job, err));
    return download(s, err);
}

typedef struct {
    const options *options;
    json_t *job;
} submission;

static void cancel_submission(void *context)
{
    const submission *submitted = context;
    const char *id = member_text(submitted->job, "id");
    http_client server = remote_connect(submitted->options, NULL); /* The errand's connection is in use. */
    server.patience_s = server.first_patience_s = 0;
    error err;
    if (remote_cancel(&server, id, &err) != STATUS_OK)
        fprintf(stderr, "\nbeambake: job %s was not cancelled: %s\n", id, err.message);
    http_close(&server);
}

static status bake_on_server(errand *s, error *err)
{
    digest scene_id;
    TRY(remote_upload(&s->server, s->options->operand, &s->display, &scene_id, err));
    settings sent = s->options->settings;
    TRY(remote_upload_sky(&s->server, &sent, &s->display, err));

    submission submitted = {.options = s->options};
    undo cancel = {.run = cancel_submission, .context = &submitted};
    TRY(remote_submit(&s->server, &scene_id, &sent, s->options, &cancel, &submitted.job, err));

    const char *id = member_text(submitted.job, "id");
    status st = remote_watch(&s->server, id, &s->display, &s->job, err);
    if (st != STATUS_OK) error_format(err, "lost track of job %s: %s", id, err->message);
    interrupt_hold();
    interrupt_remove(&cancel);
    interrupt_release();
    json_decref(submitted.job);
    return st == STATUS_OK ? download(s, err) : st;
}

static status print_as_json(const errand *s, json_t *manifest, error *err)
{
    char path[PATH_MAX];
    TRY(path_join(path, s->folder.target, "report.json", err));
    json_t *report = json_load_file(path, 0, NULL);
    snprintf(path, sizeof path, "%s", s->folder.target);
    text_make_printable(path);
    return print_json_new(json_pack("{ss, sO?, sO?, sO?, sO?, so?}", "folder", path, "job",
                                    json_object_get(s->job, "id"), "settings",
                                    json_object_get(manifest, "settings"), "pages",
                                    json_object_get(manifest, "pages"), "warnings",
                                    json_object_get(manifest, "warnings"), "report", report),
                          err);
}

static void print_summary(const errand *s, const json_t *manifest)
{
    size_t pages = json_array_size(json_object_get(manifest, "pages"));
    size_t lights = json_array_size(json_object_get(manifest, "lights"));
    double texel_size = member_number(json_object_get(manifest, "settings"), "texel_size", 0);
    print_line("%s: %zu light%s on %zu page%s of %g m texels, in %.1f s", s->options->output, lights,
               lights == 1 ? "" : "s", pages, pages == 1 ? "" : "s", texel_size,
               display_elapsed_s(&s->display));
}

static status announce(const errand *s, error *err)
{
    json_t *manifest = manifest_load(s->folder.target);
    status st = STATUS_OK;
    if (s->options->json)
        st = print_as_json(s, manifest, err);
    else if (!s->options->quiet)
        print_summary(s, manifest);
    json_decref(manifest);
    return st;
}

static status make_result(const options *o, status (*fill)(errand *s, error *err), error *err)
{
    errand s = {.options = o, .display = display_open(o->quiet)};
    s.server = remote_connect(o, &s.display);
    status st = result_folder_open(&s.folder, o->output, err);
    if (st == STATUS_OK) st = fill(&s, err);
    if (st == STATUS_OK) st = result_folder_commit(&s.folder, err);
    if (st == STATUS_OK) display_progress(&s.display, "done", 1, -1);
    display_close(&s.display);
    result_folder_close(&s.folder);
    if (st == STATUS_OK) st = announce(&s, err);
    http_close(&s.server);
    json_decref(s.job);
    return st;
}

static status bake_once(const options *o, error *err)
{
    return make_result(o, o->server ? bake_on_server : bake_here, err);
}

status command_bake(const options *o, error *err)
{
    return o->watch ? rebake_on_change(o, bake_once, err) : bake_once(o, err);
}

status command_fetch(const options *o, error *err) { return make_result(o, fetch, err); }

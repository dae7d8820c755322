/* render: pictures of a scene's file, or of a result folder. */
#include "client/commands.h"

#include "client/display.h"
#include "client/manifest.h"
#include "client/paths.h"
#include "core/io/image/png.h"
#include "core/tools/render/render.h"
#include "host/files.h"
#include "host/scene_file.h"
#include "host/uv_pool.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    const client_options *options;
    display display;
    double first_s;   /* until the first frame was ready, loading included */
    double drawing_s; /* spent on the others, without their files */
    double resumed_s;
    double exposure;
} frame_writer;

/* "view.png" becomes "view-0000.png" and so on, if there is more than one frame. */
static status write_frame(const client_options *o, int frame, span png, error *err)
{
    const char *name = basename(o->output), *dot = strrchr(name, '.');
    char folder[PATH_MAX], numbered[PATH_MAX];
    path_copy(folder, o->output);
    path_go_up(folder);
    snprintf(numbered, sizeof numbered, "%.*s-%04d%s", (int)(dot - name), name, frame, dot);
    return file_publish(folder, o->frames > 1 ? numbered : name, png, err);
}

static status take_frame(void *context, int frame, const uint8_t *rgb, double exposure, error *err)
{
    frame_writer *w = context;
    w->exposure = exposure;
    const client_options *o = w->options;
    *(frame ? &w->drawing_s : &w->first_s) += display_elapsed_s(&w->display) - w->resumed_s;

    bytes png;
    TRY(png_encode_rgb(rgb, o->width, o->height, &png, err));
    status st = write_frame(o, frame, span_of(&png), err);
    array_free(&png);
    if (o->frames > 1) display_progress(&w->display, "render", (frame + 1.0) / o->frames, -1);
    w->resumed_s = display_elapsed_s(&w->display);
    return st;
}

static status announce(const frame_writer *w, error *err)
{
    const client_options *o = w->options;
    double rate = o->frames > 1 ? (o->frames - 1) / w->drawing_s : 1 / w->first_s;
    if (o->json)
        return print_json_new(json_pack("{si si si sf sf sf}", "frames", o->frames, "width", o->width,
                                        "height", o->height, "exposure", w->exposure, "first_frame_seconds",
                                        w->first_s, "frames_per_second", rate),
                              err);
    if (o->quiet) return STATUS_OK;
    if (o->frames == 1)
        print_line("%s: %d x %d at exposure %.3g, in %.1f s", o->output, o->width, o->height, w->exposure,
                   w->first_s);
    else
        print_line("%s: %d frames of %d x %d at exposure %.3g, drawn at %.1f a second", o->output, o->frames,
                   o->width, o->height, w->exposure, rate);
    return STATUS_OK;
}

static status render(const client_options *o, const char *scene_path, const json_t *manifest, error *err)
{
    frame_writer w = {.options = o, .display = display_open(o->quiet)};
    scene_file file = {0};
    render_request request = {.manifest = manifest,
                              .settings = o->settings,
                              .width = o->width,
                              .height = o->height,
                              .frames = o->frames,
                              .exposure = o->exposure,
                              .light_only = o->light_only,
                              .layer = o->layer,
                              .group = o->group,
                              .isa = getenv("BEAMBAKE_ISA")};
    status st = uv_pool_create(o->threads, &request.threads, err);
    if (st == STATUS_OK) st = scene_file_read(scene_path, &o->limits, &file, err);
    if (st == STATUS_OK) st = scene_file_read_named(&o->settings, NULL, &request.files, err);
    request.scene = scene_file_source(&file, true);
    if (st == STATUS_OK) st = render_run(&request, take_frame, &w, err);
    display_close(&w.display);
    named_files_free(&request.files);
    scene_file_free(&file);
    uv_pool_free(request.threads);
    return st == STATUS_OK ? announce(&w, err) : st;
}

/* A result does not hold the image, only its hash. */
static bool lacks_sky_image(const client_options *o, const json_t *manifest)
{
    return !*o->settings.sky_image &&
           json_is_string(json_object_get(json_object_get(manifest, "settings"), "sky_image"));
}

status command_render(const client_options *o, error *err)
{
    const char *dot = strrchr(o->output, '.');
    if (!dot || strcasecmp(dot, ".png") != 0)
        return FAIL(err, STATUS_USAGE, "render needs a picture's name: -o FILE.png");
    struct stat info;
    if (stat(o->operand, &info) != 0 || !S_ISDIR(info.st_mode)) return render(o, o->operand, NULL, err);

    char path[PATH_MAX];
    TRY(path_join(path, o->operand, "scene.glb", err));
    json_t *manifest;
    TRY(manifest_require(o->operand, &manifest, err));
    status st = render(o, path, manifest, err);
    if (st == STATUS_OK && !o->quiet && lacks_sky_image(o, manifest))
        fputs("The bake had a sky image, which is not drawn. Name its file with --sky-image.\n", stderr);
    json_decref(manifest);
    return st;
}

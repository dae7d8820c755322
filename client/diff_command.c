/* diff: compares two result folders. */
#include "client/commands.h"

#include "client/display.h"
#include "client/manifest.h"
#include "client/paths.h"
#include "core/base/json_text.h"
#include "core/io/image/png.h"
#include "core/tools/diff/diff.h"
#include "host/files.h"
#include "host/scene_file.h"
#include "host/uv_pool.h"

#include <stdio.h>
#include <string.h>

#define MAP_SIDE 1024

typedef struct {
    char path[PATH_MAX];
    scene_file file;
    json_t *manifest;
} folder;

static status open_folder(const char *name, folder *f, diff_input *out, error *err)
{
    TRY(manifest_require(name, &f->manifest, err));
    TRY(path_join(f->path, name, "scene.glb", err));
    scene_limits limits = limits_highest(); /* it has been baked already */
    TRY(scene_file_read(f->path, &limits, &f->file, err));
    *out = (diff_input){scene_file_source(&f->file, true), f->manifest};
    return STATUS_OK;
}

static status write_map(const char *path, const diff_result *d, error *err)
{
    char parent[PATH_MAX];
    path_copy(parent, path);
    path_go_up(parent);
    bytes png;
    TRY(png_encode_rgb(d->rgb, d->width, d->height, &png, err));
    status st = file_publish(parent, basename(path), span_of(&png), err);
    array_free(&png);
    return st;
}

static json_t *lux_to_json(double lux) { return lux < 0 ? json_null() : json_real(lux); }

static json_t *layer_to_json(baked_layer layer)
{
    json_t *channel = layer.kind == BAKED_SHADOWMASK ? json_integer(layer.channel) : NULL;
    return json_pack("{ss ss* so*}", "layer", baked_layer_name(layer), "group", layer.group, "channel",
                     channel);
}

static json_t *layers_to_json(const baked_layer_list *layers)
{
    json_t *list = json_array();
    for (size_t i = 0; i < layers->count; i++) list = json_with_item(list, layer_to_json(layers->items[i]));
    return list;
}

static json_t *shared_to_json(const diff_report *report)
{
    json_t *list = json_array();
    for (const layer_difference *l = report->shared; list && l < report->shared + report->shared_count; l++) {
        json_t *entry = layer_to_json(l->layer);
        bool ok = json_object_update_new(entry, json_pack("{sf sf sf}", "largest", l->largest, "mean",
                                                          l->mean, "share_over", l->over)) == 0;
        if (json_array_append_new(list, entry) != 0 || !ok) json_decref(list), list = NULL;
    }
    return list;
}

static json_t *findings_to_json(const diff_report *report, double threshold)
{
    const diff_result *d = &report->worst;
    json_t *places = json_array();
    for (const diff_place *p = d->places; places && p < d->places + d->place_count; p++) {
        error label;
        error_format(&label, "%s", p->label.text);
        json_t *place =
            json_pack("{sf s[fff] sI ss s[oo]}", "difference", p->difference, "position", p->position.x,
                      p->position.y, p->position.z, "node", (json_int_t)p->node, "object", label.message,
                      "lux", lux_to_json(p->lux[0]), lux_to_json(p->lux[1]));
        if (json_array_append_new(places, place) != 0) json_decref(places), places = NULL;
    }
    return json_pack("{sb sf sf sf sf s[ff] sf sf so so so s[oo]}", "passed", d->largest <= threshold,
                     "threshold", threshold, "largest", d->largest, "mean", d->mean, "share_over", d->over,
                     "unmatched_area", d->only[0], d->only[1], "place_size", d->place_side, "noise_allowance",
                     d->noise, "places", places, "worst_layer", layer_to_json(d->layer), "layers",
                     shared_to_json(report), "unmatched_layers", layers_to_json(&report->only[0]),
                     layers_to_json(&report->only[1]));
}

typedef struct {
    char text[2 * GROUP_NAME_SIZE];
} layer_caption;

static layer_caption caption_of(baked_layer layer)
{
    layer_caption c;
    const char *kind = baked_kind_names[layer.kind];
    if (layer.group)
        snprintf(c.text, sizeof c.text, "%s of group \"%.*s\"", kind, GROUP_NAME_SIZE, layer.group);
    else if (layer.kind == BAKED_SHADOWMASK)
        snprintf(c.text, sizeof c.text, "%s channel %d", kind, layer.channel);
    else
        snprintf(c.text, sizeof c.text, "%s", kind);
    return c;
}

static void print_layers(const client_options *o, const diff_report *report)
{
    for (int k = 0; k < 2; k++)
        for (size_t i = 0; i < report->only[k].count; i++)
            print_line("only %s has the %s", k ? o->second_operand : o->operand,
                       caption_of(report->only[k].items[i]).text);
    if (report->shared_count == 1) return;
    for (const layer_difference *l = report->shared; l < report->shared + report->shared_count; l++)
        print_line("  %.4f  %s", l->largest, caption_of(l->layer).text);
    print_line("in the %s, which differs most:", caption_of(report->worst.layer).text);
}

static void print_place(const diff_place *p, bool is_lux)
{
    char lux[2][32] = {"no surface", "no surface"};
    for (int k = 0; k < 2; k++)
        if (p->lux[k] >= 0) snprintf(lux[k], sizeof lux[k], "%.4g%s", p->lux[k], is_lux ? " lux" : "");
    print_line("  %.3f  %s at (%.2f, %.2f, %.2f): %s, then %s", p->difference, p->label.text, p->position.x,
               p->position.y, p->position.z, lux[0], lux[1]);
}

static void print_result(const client_options *o, const diff_result *d)
{
    print_line("largest difference %.4f, mean %.4f; %.2f%% of the surface is over %g", d->largest, d->mean,
               100 * d->over, o->threshold);
    for (int k = 0; k < 2; k++)
        if (d->only[k] > 0)
            print_line("about %.3g square metres are only in %s", d->only[k],
                       k ? o->second_operand : o->operand);
    if (d->noise > 0)
        print_line("the atlas or the geometry differs, so up to %g of a place's difference counts as noise",
                   d->noise);
    for (size_t i = 0; i < d->place_count; i++)
        print_place(&d->places[i], d->layer.kind == BAKED_IRRADIANCE || d->layer.kind == BAKED_DIRECTION);
    if (d->place_count > 0 && fabs(d->texel_size[0] - d->texel_size[1]) > 1e-3 * d->texel_size[0])
        print_line(
            "the texels are %g m and %g m, which alone changes fine detail: give both bakes one --texel-size",
            d->texel_size[0], d->texel_size[1]);
}

static status announce(const client_options *o, const diff_report *report, error *err)
{
    const diff_result *d = &report->worst;
    if (*o->output) TRY(write_map(o->output, d, err));
    if (o->json)
        TRY(print_json_new(findings_to_json(report, o->threshold), err));
    else if (!o->quiet)
        print_layers(o, report), print_result(o, d);
    if (d->largest <= o->threshold) return STATUS_OK;
    return FAIL(err, STATUS_STRICT, "the bakes differ by %.3g, which is over the threshold of %g", d->largest,
                o->threshold);
}

status command_diff(const client_options *o, error *err)
{
    const char *dot = strrchr(o->output, '.');
    if (*o->output && (!dot || strcasecmp(dot, ".png") != 0))
        return FAIL(err, STATUS_USAGE, "a heat map needs a picture's name: -o FILE.png");

    folder folders[2] = {0};
    diff_request request = {
        .threshold = o->threshold, .map_side = *o->output ? MAP_SIDE : 0, .isa = getenv("BEAMBAKE_ISA")};
    diff_report result = {0};
    status st = uv_pool_create(o->threads, &request.threads, err);
    for (int k = 0; k < 2 && st == STATUS_OK; k++)
        st = open_folder(k ? o->second_operand : o->operand, &folders[k], &request.bakes[k], err);
    if (st == STATUS_OK) st = diff_run(&request, &result, err);
    if (st == STATUS_OK) st = announce(o, &result, err);
    free(result.worst.rgb);
    for (int k = 0; k < 2; k++) scene_file_free(&folders[k].file), json_decref(folders[k].manifest);
    uv_pool_free(request.threads);
    return st;
}

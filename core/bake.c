/* A bake from end to end: glTF -> scene -> atlas -> texels -> files. */
#include "core/bake.h"

#include "core/bounce/indirect.h"
#include "core/bounce/stand_in.h"
#include "core/cache/atlas_entry.h"
#include "core/cache/bounce_entry.h"
#include "core/cache/plan_entry.h"
#include "core/camera/sight.h"
#include "core/gltf/remarks.h"
#include "core/gltf/view.h"
#include "core/light/vertex.h"
#include "core/mask/divide.h"
#include "core/stages.h"

static status unwrap(bake *b, error *err)
{
    const settings *s = &b->request->settings;
    if (s->vertex_lighting) TRY(vertex_choose_objects(&b->scene, err));
    atlas_options options = {.texel_size = s->texel_size,
                             .page_size = s->page_size,
                             .padding = s->padding,
                             .uv = s->uv,
                             .max_texels = (double)limit_of(&b->request->scene.limits, LIMIT_TEXELS),
                             .progress = &b->progress};
    if (b->request->cache)
        TRY(atlas_recall(b->request->cache, &b->scene, &options, b->request->threads, &b->atlas, err));
    else
        TRY(atlas_build(&b->scene, &options, b->request->threads, &b->atlas, err));
    return gltf_remark_on_coordinates(b->doc, &b->scene, &b->atlas, s->uv, &b->warnings, err);
}

static status narrow_to_camera(bake *b, error *err)
{
    if (b->request->settings.camera.kind == CAMERA_NONE) return STATUS_OK;
    camera c;
    TRY(gltf_find_camera(b->doc, &b->request->settings.camera, &c, err));
    return sight_mark_unseen(&b->scene, &b->world, &c, b->atlas.texel_size, b->report.isa,
                             b->request->threads, err);
}

static status light(bake *b, error *err)
{
    b->pages = allocate(page, b->atlas.pages.count);
    if (!b->pages) return FAIL_MEMORY(err);
    if (b->request->settings.quality == QUALITY_EXACT)
        TRY(world_build(&b->scene, b->request->threads, &b->world, err));
    else
        TRY(world_build_divided(&b->scene, b->atlas.texel_size, b->request->threads, &b->world, err));
    TRY(narrow_to_camera(b, err));
    TRY(receivers_build(&b->world, &b->atlas, b->request->threads, &b->receivers, err));
    return direct_light(&b->receivers, &b->request->settings, b->request->cache, b->report.isa,
                        b->request->threads, &b->progress, b->pages, &b->report.lights, err);
}

/* All that was built on the scene and the atlas in order to light them. */
static void free_lighting(bake *b)
{
    ray_tree_free(b->rays);
    b->rays = NULL;
    receivers_free(&b->receivers);
    world_free(&b->world);
}

static status choose_sides(bake *b, error *err)
{
    if (!b->request->settings.brighter_side) return STATUS_OK;
    free_lighting(b); /* the rays, which know the faces as they were */
    return sides_choose(&b->scene, &b->atlas, &b->sky, b->report.isa, b->request->threads, &b->progress,
                        &b->turning, err);
}

status bake_need_rays(bake *b, error *err)
{
    return b->rays ? STATUS_OK : ray_tree_build(&b->scene, b->report.isa, b->request->threads, &b->rays, err);
}

static status gather_anew(bake *b, const settings *s, progress *p, page *pages, error *err)
{
    TRY(bake_need_rays(b, err));
    pool *threads = b->request->threads;
    if (s->bounces == 0 || !stand_ins_are_needed(&b->scene))
        return indirect_light(&b->receivers, b->rays, &b->sky, s, threads, p, pages, err);

    stand_ins all;
    status st = stand_ins_build(&b->receivers, pages, s, b->report.isa, threads, &all, err);
    if (st == STATUS_OK) st = indirect_light(&all.receivers, b->rays, &b->sky, s, threads, p, all.pages, err);
    stand_ins_free(&all);
    return st;
}

static status gather_into(bake *b, const settings *s, progress *p, page *pages, error *err)
{
    const bake_request *asked = b->request;
    if (!indirect_is_needed(&b->scene, &b->sky, s)) return STATUS_OK;
    if (!asked->cache) return gather_anew(b, s, p, pages, err);
    cache_key key;
    if (!bounce_key(&b->receivers, pages, s, asked->sky_image, &key)) return FAIL_MEMORY(err);
    if (bounce_recall(asked->cache, key, pages, b->atlas.pages.count)) return STATUS_OK;
    TRY(gather_anew(b, s, p, pages, err));
    bounce_keep(asked->cache, key, pages, b->atlas.pages.count);
    return STATUS_OK;
}

static status gather(bake *b, error *err)
{
    return gather_into(b, &b->request->settings, &b->progress, b->pages, err);
}

/* The last bounce is the vertices' own, so they look at a copy of the pages that has had all but that one. */
static status light_vertices(bake *b, error *err)
{
    const settings *s = &b->request->settings;
    if (!s->vertex_lighting) return STATUS_OK;
    TRY(bake_need_rays(b, err));
    size_t count = s->bounces > 0 ? b->atlas.pages.count : 0;
    page *pages = allocate(page, count);
    status st = pages ? STATUS_OK : FAIL_MEMORY(err);
    for (size_t i = 0; st == STATUS_OK && i < count; i++)
        if (!page_copy(&b->pages[i], &pages[i])) st = FAIL_MEMORY(err);

    settings fewer = *s;
    fewer.bounces--, fewer.indirect_quality = EFFORT_LOW;
    if (st == STATUS_OK && count > 0) st = gather_into(b, &fewer, &(progress){0}, pages, err);
    vertex_surroundings around = {b->rays, &b->sky, &b->atlas, pages, s};
    if (st == STATUS_OK) st = vertex_light(&b->scene, &around, b->request->threads, &b->progress, err);
    for (size_t i = 0; pages && i < count; i++) page_free(&pages[i]);
    free(pages);
    return st;
}

/* The part of the finish that must come before any light bounces. */
static status polish_direct(bake *b, error *err)
{
    const settings *s = &b->request->settings;
    pool *threads = b->request->threads;
    if (!s->polish) return STATUS_OK;
    progress_expect(&b->progress, 2);
    TRY(bake_need_rays(b, err));
    TRY(polisher_build(&b->receivers, b->rays, s->padding, threads, &b->polisher, err));
    TRY(b->request->cache ? polisher_recall_plan(&b->polisher, b->request->cache, threads, err)
                          : polisher_plan(&b->polisher, threads, err));
    progress_advance(&b->progress, 1, 0);
    TRY(polish_terminators(&b->polisher, threads, b->pages, err));
    progress_advance(&b->progress, 1, 0);
    return polish_leaks(&b->polisher, threads, b->pages, err);
}

static status polish_all(bake *b, error *err)
{
    const settings *s = &b->request->settings;
    if (!s->polish) return STATUS_OK;
    if (indirect_is_needed(&b->scene, &b->sky, s))
        TRY(polish_leaks(&b->polisher, b->request->threads, b->pages, err));
    status st = polish_seams(&b->polisher, b->request->threads, b->pages, err);
    polisher_free(&b->polisher);
    return st;
}

static status write_result(bake *b, error *err)
{
    free_lighting(b);
    sides_restore(&b->turning);
    return bake_write_result(b, err);
}

static status run_stages(bake *b, error *err)
{
    bool gathers = b->request->settings.bounces > 0;
    const struct {
        bake_stage stage;
        status (*run)(bake *b, error *err);
        double done; /* how much of a typical level's bake is over when it ends */
    } plan[] = {
        {STAGE_LOAD, bake_load, 0.015},
        {STAGE_LOAD, bake_examine_scene, 0.02},
        {STAGE_ATLAS, unwrap, 0.1},
        {STAGE_DIRECT, choose_sides, 0.12},
        {STAGE_DIRECT, light, gathers ? 0.25 : 0.7},
        {STAGE_POLISH, polish_direct, gathers ? 0.3 : 0.8},
        {STAGE_INDIRECT, light_vertices, gathers ? 0.33 : 0.83},
        {STAGE_INDIRECT, gather, 0.88},
        {STAGE_POLISH, polish_all, 0.9},
        {STAGE_WRITE, bake_examine_pages, 0.905},
        {STAGE_WRITE, write_result, 1},
    };
    for (size_t i = 0; i < COUNT_OF(plan); i++) {
        progress_begin(&b->progress, stage_name(plan[i].stage), i ? plan[i - 1].done : 0, plan[i].done);
        TRY(plan[i].run(b, err));
        report_charge(&b->report, plan[i].stage);
    }
    return bake_write_report(b, err);
}

static void bake_free(bake *b)
{
    for (size_t i = 0; b->pages && i < b->atlas.pages.count; i++) page_free(&b->pages[i]);
    free(b->pages);
    free(b->page_files);
    array_free(&b->surfaces);
    polisher_free(&b->polisher);
    free_lighting(b);
    sides_restore(&b->turning);
    page_free(&b->sky.map);
    atlas_free(&b->atlas);
    scene_free(&b->scene);
    gltf_free(b->doc);
    warnings_free(&b->warnings);
}

status bake_run(const bake_request *request, const bake_sink *sink, error *err)
{
    bake b = {
        .request = request,
        .sink = sink,
        .progress = {.report = sink->progress, .context = sink->context},
        .warnings = {.tell = sink->warning, .context = sink->context},
        .report = {.threads = request->threads->threads},
    };
    if (request->is_repeat) report_start_afresh(&b.report);
    TRY(isa_choose(request->isa, &b.report.isa, err));
    status st = run_stages(&b, err);
    bake_free(&b);
    return st;
}

status bake_inspect(const bake_request *request, json_t **out, error *err)
{
    *out = NULL;
    bake b = {.request = request};
    status st = isa_choose(request->isa, &b.report.isa, err);
    if (st == STATUS_OK) st = bake_load(&b, err);
    if (st == STATUS_OK) st = bake_examine_scene(&b, err);
    if (st == STATUS_OK) st = unwrap(&b, err);
    if (st == STATUS_OK) st = bake_describe(&b, out, err);
    bake_free(&b);
    return st;
}

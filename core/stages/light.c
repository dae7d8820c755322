/* The stages of direct light, which go pass by pass. */
#include "core/stages/stages.h"

lighting lighting_of_pass(lighting all, const light_pass *pass)
{
    all.lights = &pass->lights;
    return all;
}

static status open_pass(bake *k, const light_pass *pass, error *err)
{
    k->work.lighting = lighting_of_pass(k->lighting, pass);
    return direct_open(&k->work.lighting, pass->kind, k->request->threads, &k->work.pass, err);
}

status bake_plan_direct(bake *k, uint32_t number, error *err)
{
    const bake_request *asked = k->request;
    bake_plan *w = &k->work;
    if (number >= k->passes.count) return STATUS_OK;
    TRY(open_pass(k, &k->passes.items[number], err));
    w->drawing =
        direct_plan(&w->pass, number, asked->cache, asked->work_share != NULL, &k->progress, &w->steps);
    return w->drawing ? STATUS_OK : FAIL_MEMORY(err);
}

static status draw_afresh(bake *k, const light_pass *pass, error *err)
{
    direct_pass *d = &k->work.pass;
    TRY(open_pass(k, pass, err));
    progress_expect(&k->progress, (DIRECT_TRACE_STEPS + DIRECT_SHADE_STEPS) * d->beams.count);
    direct_drawing how = direct_whole_drawing(d, &k->progress);
    return direct_draw(d, &how, err);
}

static status draw_with_cache(bake *k, uint32_t number, error *err)
{
    const light_pass *pass = &k->passes.items[number];
    TRY(bake_plan_direct(k, number, err));
    TRY(plan_run(&k->work.steps, k->request->work_share, k->request->threads, &k->progress, err));

    /* A light with two passes counts in its first. */
    if (pass->kind == SHADE_VISIBILITY && k->request->settings.bounces > 0) return STATUS_OK;
    light_counts *counts = &k->baker->report.lights;
    size_t reused = pass->lights.count - cached_drawing_traced(k->work.drawing);
    counts->reused += reused, counts->traced -= reused;
    return STATUS_OK;
}

static status resolve_pass(bake *k, const light_pass *pass, error *err)
{
    /* Rounding terminators is a part of polish. */
    report_charge(&k->baker->report, STAGE_DIRECT);
    TRY(direct_add_terminators(&k->work.pass, err));
    report_charge(&k->baker->report, k->lighting.rounds_terminators ? STAGE_POLISH : STAGE_DIRECT);

    TRY(direct_resolve(&k->work.pass, &k->films[pass->film], pass->channel, 0, err));
    bake_plan_free(&k->work);
    return STATUS_OK;
}

status bake_draw_direct(bake *k, error *err)
{
    if (k->variant == k->baker->variants)
        k->baker->report.lights =
            (light_counts){.traced = k->shining.count, .skipped = k->lights.count - k->shining.count};
    for (uint32_t i = 0; i < film_count(&k->layers); i++) {
        k->films[i].padding = k->request->settings.padding;
        if (!film_add_pages(&k->films[i], &k->variant->atlas)) return FAIL_MEMORY(err);
    }
    const progress_range whole = progress_stage(&k->progress);
    for (uint32_t i = 0; i < k->passes.count; i++) {
        progress_begin_turn(&k->progress, whole, i, k->passes.count);
        TRY(k->request->cache ? draw_with_cache(k, i, err) : draw_afresh(k, &k->passes.items[i], err));
        TRY(resolve_pass(k, &k->passes.items[i], err));
    }
    return STATUS_OK;
}

status bake_light_vertices(bake *k, error *err)
{
    size_t count = k->vertices.receivers.count;
    const progress_range whole = progress_stage(&k->progress);
    for (size_t i = 0; count > 0 && i < k->passes.count; i++) {
        const light_pass *pass = &k->passes.items[i];
        if (pass->channel == CHANNEL_LIVE) continue;
        lighting l = lighting_of_pass(k->lighting, pass);
        progress_begin_turn(&k->progress, whole, i, k->passes.count);
        TRY(vertices_light_directly(&k->vertices, &l, pass->kind, k->request->threads, &k->progress,
                                    k->vertex_direct + pass->film * count, err));
    }
    return STATUS_OK;
}

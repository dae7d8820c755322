/* The stages of direct light, which go pass by pass. */
#include "core/exec/cached_direct.h"
#include "core/stages/stages.h"

lighting lighting_of_pass(lighting all, const light_pass *pass)
{
    all.lights = &pass->lights;
    return all;
}

static status draw_afresh(bake *k, direct_pass *d, error *err)
{
    progress_expect(&k->progress, (DIRECT_TRACE_STEPS + DIRECT_SHADE_STEPS) * d->beams.count);
    return direct_draw(d, &(direct_drawing){.tracing = &k->progress, .shading = &k->progress}, err);
}

static status draw_with_cache(bake *k, direct_pass *d, uint32_t number, error *err)
{
    size_t traced;
    TRY(direct_draw_cached(d, number, k->request->cache, &k->progress, &traced, err));

    /* A light with two passes counts in its first. */
    if (d->kind == SHADE_VISIBILITY && k->request->settings.bounces > 0) return STATUS_OK;
    light_counts *counts = &k->baker->report.lights;
    size_t reused = d->stated->count - traced;
    counts->reused += reused, counts->traced -= reused;
    return STATUS_OK;
}

static status draw_pass(bake *k, uint32_t number, const lighting *l, direct_pass *d, error *err)
{
    const light_pass *pass = &k->passes.items[number];
    TRY(direct_open(l, pass->kind, k->request->threads, d, err));
    TRY(k->request->cache ? draw_with_cache(k, d, number, err) : draw_afresh(k, d, err));
    TRY(bake_draft_pass(k, pass, d, err));
    if (number + 1 == k->passes.count) TRY(bake_stream_direct(k, err));

    /* Rounding terminators is a part of polish. */
    report_charge(&k->baker->report, STAGE_DIRECT);
    TRY(direct_add_terminators(d, err));
    report_charge(&k->baker->report, k->lighting.rounds_terminators ? STAGE_POLISH : STAGE_DIRECT);
    return direct_resolve(d, &k->films[pass->film], pass->channel, 0, err);
}

static light_counts count_lights(const bake *k)
{
    size_t traced = 0;
    for (size_t i = 0; i < k->shining.count; i++)
        traced += k->shining.items[i].mode != MODE_INDIRECT || k->request->settings.bounces > 0;
    return (light_counts){.traced = traced, .skipped = k->lights.count - traced};
}

status bake_draw_direct(bake *k, error *err)
{
    if (k->variant == k->baker->variants) k->baker->report.lights = count_lights(k);
    for (uint32_t i = 0; i < film_count(&k->layers); i++) {
        k->films[i].padding = k->request->settings.padding;
        if (!film_add_pages(&k->films[i], &k->variant->atlas)) return FAIL_MEMORY(err);
    }
    const progress_range whole = progress_stage(&k->progress);
    for (uint32_t i = 0; i < k->passes.count; i++) {
        progress_begin_turn(&k->progress, whole, i, k->passes.count);
        lighting l = lighting_of_pass(k->lighting, &k->passes.items[i]);
        direct_pass d = {0};
        status st = draw_pass(k, i, &l, &d, err);
        direct_close(&d);
        TRY(st);
    }
    return k->passes.count == 0 ? bake_stream_direct(k, err) : STATUS_OK;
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

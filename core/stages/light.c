/* The stages of direct light. */
#include "core/stages/stages.h"

status bake_plan_direct(bake *k, error *err)
{
    const bake_request *asked = k->request;
    bake_plan *w = &k->work;
    TRY(direct_open(&k->lighting, asked->threads, &w->pass, err));
    w->drawing = direct_plan(&w->pass, asked->cache, asked->work_share != NULL, &k->progress, &w->steps);
    return w->drawing ? STATUS_OK : FAIL_MEMORY(err);
}

static status draw_afresh(bake *k, error *err)
{
    direct_pass *d = &k->work.pass;
    TRY(direct_open(&k->lighting, k->request->threads, d, err));
    progress_expect(&k->progress, (DIRECT_TRACE_STEPS + DIRECT_SHADE_STEPS) * d->beams.count);
    direct_drawing how = direct_whole_drawing(d, &k->progress);
    return direct_draw(d, &how, err);
}

status bake_draw_direct(bake *k, error *err)
{
    const bake_request *asked = k->request;
    light_counts *counts = &k->baker->report.lights;
    if (k->variant == k->baker->variants)
        *counts = (light_counts){.traced = k->shining.count, .skipped = k->lights.count - k->shining.count};
    if (!asked->cache) return draw_afresh(k, err);

    TRY(bake_plan_direct(k, err));
    TRY(plan_run(&k->work.steps, asked->work_share, asked->threads, &k->progress, err));
    counts->traced = cached_drawing_traced(k->work.drawing);
    counts->reused = k->shining.count - counts->traced;
    return STATUS_OK;
}

status bake_resolve_direct(bake *k, error *err)
{
    /* Rounding terminators is a part of polish. */
    report_charge(&k->baker->report, STAGE_DIRECT);
    TRY(direct_add_terminators(&k->work.pass, err));
    report_charge(&k->baker->report, k->lighting.rounds_terminators ? STAGE_POLISH : STAGE_DIRECT);

    if (!film_add_pages(&k->film, &k->variant->atlas)) return FAIL_MEMORY(err);
    TRY(direct_resolve(&k->work.pass, &k->film, 0, err));
    bake_plan_free(&k->work);
    return STATUS_OK;
}

status bake_light_vertices(bake *k, error *err)
{
    if (k->vertices.receivers.count == 0) return STATUS_OK;
    return vertices_light_directly(&k->vertices, &k->lighting, k->request->threads, &k->progress,
                                   k->vertex_direct, err);
}

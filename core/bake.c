/* The plan of a bake: glTF -> scene -> atlas -> texels -> files. Each step is in stages/. */
#include "core/bake.h"

#include "core/stages/stages.h"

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
        {STAGE_ATLAS, bake_unwrap, 0.1},
        {STAGE_DIRECT, bake_choose_sides, 0.12},
        {STAGE_DIRECT, bake_prepare_lighting, 0.125},
        {STAGE_DIRECT, bake_light_directly, gathers ? 0.25 : 0.7},
        {STAGE_POLISH, bake_polish_direct, gathers ? 0.3 : 0.8},
        {STAGE_INDIRECT, bake_light_vertices, gathers ? 0.33 : 0.83},
        {STAGE_INDIRECT, bake_gather, 0.88},
        {STAGE_POLISH, bake_polish_all, 0.9},
        {STAGE_WRITE, bake_examine_pages, 0.905},
        {STAGE_WRITE, bake_write_result, 1},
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
    bake_free_lighting(b);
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

/* A phase ends by failing, as soon as the farm hands over a task that is not ahead in it. */
static status help_with_phase(bake *b, error *err)
{
    work_share *others = b->request->work_share;
    share_phase phase;
    TRY(work_share_await_task(others, &phase, err));
    status st = phase == PHASE_DIRECT ? bake_light_directly(b, err) : bake_help_gather(b, phase, err);
    if (st == STATUS_OK) return FAIL(err, STATUS_INTERNAL, "this bake has no step %u", others->task.step);
    return others->is_astray ? STATUS_OK : st;
}

status bake_help(const bake_request *request, error *err)
{
    status (*const first_stages[])(bake *, error *) = {bake_load, bake_examine_scene, bake_unwrap,
                                                       bake_choose_sides, bake_prepare_lighting};
    bake b = {.request = request};
    status st = isa_choose(request->isa, &b.report.isa, err);
    for (size_t i = 0; st == STATUS_OK && i < COUNT_OF(first_stages); i++) st = first_stages[i](&b, err);
    while (st == STATUS_OK) st = help_with_phase(&b, err);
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
    if (st == STATUS_OK) st = bake_unwrap(&b, err);
    if (st == STATUS_OK) st = bake_describe(&b, out, err);
    bake_free(&b);
    return st;
}

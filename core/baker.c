/* The order of a bake: glTF -> scene -> atlas -> film -> files. Each stage is in stages/. */
#include "core/baker.h"

#include "core/stages/stages.h"

#define OPENED 0.015       /* how much of a typical level's bake is over once it is read */
#define USUAL_TEXELS 2.5e6 /* for the shares of progress, until there is an atlas */

status baker_open(const bake_request *request, baker **out, error *err)
{
    baker *b = *out = allocate(baker, 1);
    if (!b) return FAIL_MEMORY(err);
    b->request = *request;
    b->report.threads = request->threads->threads;
    if (request->is_repeat) report_start_afresh(&b->report);

    status st = isa_choose(request->isa, &b->report.isa, err);
    if (st == STATUS_OK) st = baker_load(b, &request->scene, request->edits, err);
    if (st == STATUS_OK) st = baker_load_sky(b, err);
    if (st != STATUS_OK) baker_close(b), *out = NULL;
    return st;
}

void baker_close(baker *b)
{
    if (!b) return;
    baker_drop_objects(b);
    loaded_scene_free(&b->loaded);
    sky_free(&b->stated_sky);
    free(b);
}

static bake bake_begin(baker *b, const bake_sink *sink)
{
    return (bake){
        .baker = b,
        .variant = b->variants,
        .request = &b->request,
        .sink = sink,
        .progress = {.report = sink->progress, .context = sink->context},
        .warnings = {sink->warning, sink->context, gltf_nodes(b->loaded.doc), b->request.settings.scale}};
}

/* All that was for the variant in hand alone. */
static void end_variant(bake *k)
{
    for (int i = 0; i < MAX_FILMS; i++) film_free(&k->films[i]);
    light_passes_free(&k->passes);
    vertex_receivers_free(&k->vertices);
    free(k->vertex_direct);
    free(k->vertex_indirect);
    k->vertex_direct = k->vertex_indirect = NULL;
    array_free(&k->shining);
    if (k->request->keeps_nothing) variant_drop_rays(k->variant);
}

/* Passes on the status. A first bake that fails may have left anything half built. */
static status bake_end(bake *k, status st)
{
    end_variant(k);
    for (size_t i = 0; i < k->baker->whole_atlas.pages.count; i++) {
        if (k->pages) page_free(&k->pages[i]);
        if (k->direct_pages) page_free(&k->direct_pages[i]);
        if (k->layer_pages) layer_pages_free(&k->layer_pages[i]);
        if (k->page_files) array_free(&k->page_files[i].images);
    }
    free(k->pages);
    free(k->direct_pages);
    film_free(&k->draft);
    free(k->layer_pages);
    free(k->page_files);
    layer_plan_free(&k->layers);
    probe_set_free(&k->probes);
    array_free(&k->surfaces);
    vertex_light_free(&k->vertex_light);
    array_free(&k->lights);
    warnings_free(&k->warnings);
    if ((st != STATUS_OK && !k->baker->has_baked) || k->request->keeps_nothing) baker_drop_objects(k->baker);
    report_start_afresh(&k->baker->report);
    return st;
}

/* What a stage costs, in rough microseconds of real scenes' bakes. They only share out the progress. */
typedef struct {
    double per_triangle, per_texel;
    double per_lit_texel; /* times the root of the number of lights, since most are hidden from any place */
} stage_cost;

typedef struct {
    bake_stage stage;
    bool is_for_each_variant;
    status (*run)(bake *k, error *err);
    stage_cost cost;
} stage_entry;

static status light_other_variants(bake *k, error *err);

static const stage_entry stages[] = {
    {STAGE_LOAD, false, bake_examine_scene, {2, 0, 0}},
    {STAGE_ATLAS, false, bake_unwrap, {5, 0.06, 0}},
    {STAGE_ATLAS, false, bake_unwrap_others, {0.1, 0, 0}},
    {STAGE_DIRECT, true, bake_choose_sides, {0, 0.1, 0}},
    {STAGE_DIRECT, true, bake_prepare_lighting, {2, 0, 0}},
    {STAGE_DIRECT, true, bake_draw_direct, {4, 0.11, 0.018}},
    {STAGE_POLISH, true, bake_polish_direct, {8, 0.08, 0}},
    {STAGE_INDIRECT, true, bake_light_vertices, {5, 0, 0}},
    {STAGE_INDIRECT, true, bake_place_probes, {1, 0.15, 0}},
    {STAGE_INDIRECT, true, bake_gather, {35, 1.1, 0}},
    {STAGE_POLISH, true, bake_polish_all, {0.5, 0.05, 0}},
    {STAGE_WRITE, true, bake_take_pages, {0, 0.004, 0}},
    {STAGE_WRITE, true, bake_examine_pages, {0.2, 0.004, 0}},
    {STAGE_WRITE, false, light_other_variants, {0.1, 0, 0}},
    {STAGE_WRITE, false, bake_stream_all, {0, 0, 0}},
    {STAGE_WRITE, false, bake_enlarge_pages, {0, 0, 0}},
    {STAGE_WRITE, false, bake_write_result, {0.6, 0.03, 0}},
};

static bool is_idle(const bake *k, const stage_entry *s)
{
    const settings *chosen = &k->request->settings;
    if (s->stage == STAGE_POLISH) return !chosen->polish;
    if (s->run == bake_choose_sides) return chosen->double_sided != SIDES_BRIGHTER;
    if (s->run == bake_light_vertices) return !chosen->vertex_lighting;
    if (s->run == bake_place_probes) return chosen->probes == 0;
    return s->run == bake_gather && chosen->bounces == 0 && !bake_gathers(k);
}

/* Of the bake from that stage on, as far as the scene is known so far. */
static double share_of_rest(const bake *k, const stage_entry *first)
{
    const scene *world = &k->baker->loaded.scene;
    const atlas *a = &k->variant->atlas;
    double triangles = 0, own = 0, all = 0;
    double texels = a->pages.count ? atlas_texels(a->pages.items, a->pages.count) : USUAL_TEXELS;
    for (size_t i = 0; i < world->instances.count; i++) triangles += scene_mesh_of(world, i)->triangle_count;
    for (const stage_entry *s = first; s < stages + COUNT_OF(stages); s++) {
        double per_texel = s->cost.per_texel + s->cost.per_lit_texel * sqrt((double)world->lights.count);
        if (!is_idle(k, s)) all += s->cost.per_triangle * triangles + per_texel * texels;
        if (s == first) own = all;
    }
    return own < all ? own / all : 1;
}

static status run_variant_stages(bake *k, error *err)
{
    for (const stage_entry *s = stages; s < stages + COUNT_OF(stages); s++) {
        if (s->is_for_each_variant) TRY(s->run(k, err));
        report_charge(&k->baker->report, s->stage);
    }
    return STATUS_OK;
}

/* They have few texels, and are lit afresh: a cache holds one trace of each beam. */
static status light_other_variants(bake *k, error *err)
{
    baker *b = k->baker;
    bake_request alone = b->request;
    alone.cache = NULL;
    const progress told = k->progress;
    k->request = &alone, k->progress = (progress){0};

    status st = STATUS_OK;
    for (end_variant(k); st == STATUS_OK && k->variant + 1 < b->variants + b->plan.count; end_variant(k)) {
        k->first_page += k->variant++->atlas.pages.count;
        st = run_variant_stages(k, err);
    }
    k->request = &b->request, k->progress = told;
    return st;
}

static status run_stages(bake *k, error *err)
{
    double done = OPENED;
    for (const stage_entry *s = stages; s < stages + COUNT_OF(stages); s++) {
        double from = done;
        done = 1 - (1 - from) * (1 - share_of_rest(k, s));
        if (done > from) progress_begin(&k->progress, stage_name(s->stage), from, done);
        TRY(s->run(k, err));
        report_charge(&k->baker->report, s->stage);
    }
    k->baker->has_baked = true;
    TRY(bake_write_report(k, err));
    return bake_keep_base(k, err);
}

status baker_bake(baker *b, const bake_sink *sink, error *err)
{
    bake k = bake_begin(b, sink);
    return bake_end(&k, run_stages(&k, err));
}

static status inspect(bake *k, json_t **out, error *err)
{
    TRY(bake_examine_scene(k, err));
    report_charge(&k->baker->report, STAGE_LOAD);
    TRY(bake_unwrap(k, err));
    TRY(bake_unwrap_others(k, err));
    report_charge(&k->baker->report, STAGE_ATLAS);
    return bake_describe(k, out, err);
}

status baker_inspect(baker *b, json_t **out, error *err)
{
    *out = NULL;
    const bake_sink nowhere = {0};
    bake k = bake_begin(b, &nowhere);
    return bake_end(&k, inspect(&k, out, err));
}

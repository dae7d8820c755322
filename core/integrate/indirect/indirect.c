/* Emission comes first, and joins the direct light. Each round of gathering then carries light one surface
 * further. All rounds but the last are rough, since the next one averages hundreds of their results; the last
 * is careful, steered by what the one before saw, and is the only one that reaches the pages.
 *
 * A farm shares the passes that cast rays. Its leader alone does the rest, and gives the helpers what their
 * rays need of that, so they never see a page. */
#include "core/integrate/indirect/indirect.h"

#include "core/base/sampling.h"
#include "core/integrate/indirect/emissive.h"
#include "core/integrate/indirect/smooth.h"

#include <string.h>

#define CLUSTERS_PER_TASK 32
#define RAY_STEPS_PER_PART 256 /* pool tasks, times their steps, in one of a farm's tasks */
#define CAREFUL_STEPS 6        /* of progress for each cluster, where a rough round takes one */
#define EMISSIVE_STEPS 4
#define SMALL_SCENE 0x1p19 /* surfels */
#define EMISSIVE_DETAIL 2  /* texels: how finely a emissive texture is followed */

typedef struct {
    double cluster_texels;
    gather_effort gather;
    emissive_effort emissive;
} effort;

static const effort efforts[] = {
    [EFFORT_LOW] = {12, {1, 0.1, 128, 512}, {32, 32}},
    [EFFORT_MEDIUM] = {8, {1, 0.05, 384, 2048}, {64, 128}},
    [EFFORT_HIGH] = {6, {3, 0.015, 8192, 8192}, {EMISSIVE_MAX_CUT, 512}},
};

/* The sky is direct light, with nothing brighter to hide its noise, and it comes through small windows. */
static gather_effort under_sky(gather_effort e)
{
    return (gather_effort){4 * e.guide_rays, 0.6 * e.tolerance, 8 * e.ample_rays, e.most_rays};
}

/* In a scene of few texels every cluster is a large part of the picture, and finer work is over in a moment.
 */
static effort for_size(effort e, size_t surfels)
{
    double spare = clampd(SMALL_SCENE / (double)surfels, 1, 4);
    e.cluster_texels /= sqrt(sqrt(spare));
    e.gather.guide_rays = maxi(e.gather.guide_rays, (int)spare);
    return e;
}

typedef struct {
    vec3 mean;
    float darkest; /* the brightness of the surfel where noise shows most */
} direct_lux;

typedef struct gathering gathering;
typedef void cluster_fn(gathering *g, const cluster *c, size_t index);
typedef void result_fn(gathering *g, size_t index, record *r);

struct gathering {
    effort effort;
    work_share *work_share;
    pool *threads;
    progress *progress;
    page *pages;
    surfel_set surfels;
    cluster_set clusters;
    emitter_tree emitters;
    radiance_cache view;
    uint32_t round, rough_rounds;
    vec3 *lux; /* for each surfel */
    /* For each cluster: */
    direct_lux *direct;
    vec3 *reflecting; /* the lux that rays see */
    guide_histogram *guides;
    estimate *estimates;
    estimate *aside; /* while they are denoised: first as gathered, and then as denoised */
    trend *trends;

    cluster_fn *work; /* of the pass in hand */
    result_fn *result;
    size_t steps;
};

static status run_task(void *context, size_t task, int worker, error *err)
{
    (void)err;
    gathering *g = context;
    size_t first = task * CLUSTERS_PER_TASK, i = first;
    for (; i < first + CLUSTERS_PER_TASK && i < g->clusters.clusters.count; i++)
        g->work(g, &g->clusters.clusters.items[i], i);
    progress_advance(g->progress, g->steps * (i - first), worker);
    return STATUS_OK;
}

static void record_task(void *context, size_t task, record *r)
{
    gathering *g = context;
    size_t first = task * CLUSTERS_PER_TASK;
    for (size_t i = first; i < first + CLUSTERS_PER_TASK && i < g->clusters.clusters.count; i++)
        g->result(g, i, r);
}

static size_t count_tasks(const gathering *g)
{
    return (g->clusters.clusters.count + CLUSTERS_PER_TASK - 1) / CLUSTERS_PER_TASK;
}

/* A pass that casts no rays, which a farm leaves to its leader. */
static status each_cluster(gathering *g, cluster_fn *work, error *err)
{
    g->work = work, g->steps = 0;
    return work_share_helps(g->work_share) ? STATUS_OK
                                           : pool_for(g->threads, count_tasks(g), run_task, g, err);
}

static status share_clusters(gathering *g, cluster_fn *work, result_fn *result, size_t steps,
                             bool feeds_helpers, error *err)
{
    g->work = work, g->result = result, g->steps = steps;
    shared_loop loop = {g,
                        count_tasks(g),
                        RAY_STEPS_PER_PART / steps,
                        run_task,
                        .record = record_task,
                        .feeds_helpers = feeds_helpers,
                        .progress = g->progress,
                        .steps = steps * g->clusters.clusters.count};
    return work_share_loop(g->work_share, &loop, g->threads, err);
}

static void record_emissive(gathering *g, size_t index, record *r)
{
    const cluster *c = &g->clusters.clusters.items[index];
    for (uint32_t i = 0; i < c->count; i++) record_value(r, g->lux[g->clusters.members[c->first + i]]);
}

static void record_estimate(gathering *g, size_t index, record *r) { record_value(r, g->estimates[index]); }

static void record_guide(gathering *g, size_t index, record *r)
{
    record_estimate(g, index, r);
    record_value(r, g->guides[index]);
}

static void find_emissive(gathering *g, const cluster *c, size_t index)
{
    (void)index;
    emissive_cluster(g->view.scene, &g->emitters, &g->clusters, c, &g->effort.emissive, g->lux);
}

/* A texel that a wall crosses holds light from the wall's other side, so it counts only if all do. */
static void read_direct(gathering *g, const cluster *c, size_t index)
{
    dvec3 sum[2] = {{0, 0, 0}, {0, 0, 0}};
    double area[2] = {0, 0}, darkest = INFINITY;
    for (uint32_t i = 0; i < c->count; i++) {
        const surfel *s = cluster_surfel(&g->clusters, c, i);
        dvec3 lux = surfel_lux(s, g->pages);
        sum[s->divided] = add(sum[s->divided], scale(lux, s->area));
        area[s->divided] += s->area;
        darkest = mind(darkest, brightness(lux));
    }
    int kind = area[0] == 0;
    g->direct[index] = (direct_lux){narrow(scale(sum[kind], 1 / area[kind])), (float)darkest};
}

/* What the cluster reflects in the next round: its direct light, and what it gathered in the last. */
static void relight(gathering *g, const cluster *c, size_t index)
{
    vec3 lux = smooth_fit(&g->clusters, c, g->estimates).lux;
    dvec3 gathered = {maxd(lux.x, 0), maxd(lux.y, 0), maxd(lux.z, 0)};
    g->reflecting[index] = narrow(add(widen(g->direct[index].mean), gathered));
}

static void look_roughly(gathering *g, const cluster *c, size_t index)
{
    int rays = g->round + 1 == g->rough_rounds ? g->effort.gather.guide_rays : 1;
    g->estimates[index] = gather_evenly(&g->view, c, rays, g->round, &g->guides[index]);
}

static void look_carefully(gathering *g, const cluster *c, size_t index)
{
    g->estimates[index] = gather_guided(&g->view, c, g->guides, g->direct[index].darkest, &g->effort.gather);
}

static void fit(gathering *g, const cluster *c, size_t index)
{
    g->trends[index] = smooth_fit(&g->clusters, c, g->estimates);
}

static void denoise(gathering *g, const cluster *c, size_t index)
{
    (void)c;
    if (smooth_is_noisy(&g->trends[index], g->round))
        g->estimates[index] = smooth_denoise(&g->trends[index], g->aside[index], g->direct[index].darkest);
}

/* Sets the denoised estimate aside, and puts in its place what denoising took from it. */
static void take_loss(gathering *g, const cluster *c, size_t index)
{
    (void)c;
    estimate denoised = g->estimates[index];
    g->estimates[index] = g->aside[index];
    g->estimates[index].lux = narrow(sub(widen(g->aside[index].lux), widen(denoised.lux)));
    g->aside[index] = denoised;
}

static void denoise_loss(gathering *g, const cluster *c, size_t index)
{
    (void)c;
    const trend *t = &g->trends[index];
    if (smooth_is_noisy(t, g->round))
        g->estimates[index].lux = t->lux, g->estimates[index].relative_error = t->relative_error;
}

static void restore_loss(gathering *g, const cluster *c, size_t index)
{
    (void)c;
    g->estimates[index].lux = narrow(add(widen(g->aside[index].lux), widen(g->estimates[index].lux)));
}

static void fit_noisy(gathering *g, const cluster *c, size_t index)
{
    if (smooth_is_noisy(&g->trends[index], g->round)) fit(g, c, index);
}

static void subtract(gathering *g, const cluster *c, size_t index)
{
    g->estimates[index] = smooth_residue(&g->clusters, c, g->trends, g->estimates[index]);
}

static void refit(gathering *g, const cluster *c, size_t index)
{
    smooth_refit(&g->clusters, c, g->estimates, &g->trends[index]);
}

static void spread(gathering *g, const cluster *c, size_t index)
{
    (void)index;
    smooth_spread(&g->clusters, c, g->trends, g->lux);
}

/* The last rough round steers the careful one. With under two bounces it would not have seen the lit surfaces
 * that the careful one sees, so one more is run for that purpose alone. */
static uint32_t count_rough_rounds(const sky *above, int bounces)
{
    return (uint32_t)(bounces + sky_shines(above) - 1 + (bounces < 2));
}

static status rough_round(gathering *g, error *err)
{
    bool steers = g->round + 1 == g->rough_rounds;
    TRY(share_clusters(g, look_roughly, steers ? record_guide : record_estimate, 1, steers, err));
    g->round++;
    return STATUS_OK;
}

static status run_denoise_rounds(gathering *g, cluster_fn *step, error *err)
{
    for (g->round = 1; g->round <= DENOISE_ROUNDS; g->round++) {
        TRY(each_cluster(g, g->round == 1 ? fit : fit_noisy, err));
        TRY(each_cluster(g, step, err));
    }
    return STATUS_OK;
}

/* Denoising flattens broad peaks, so what it takes is denoised in turn and given back. */
static status smooth_readings(gathering *g, error *err)
{
    memcpy(g->aside, g->estimates, g->clusters.clusters.count * sizeof *g->aside);
    TRY(run_denoise_rounds(g, denoise, err));
    TRY(each_cluster(g, take_loss, err));
    TRY(run_denoise_rounds(g, denoise_loss, err));
    TRY(each_cluster(g, restore_loss, err));
    TRY(each_cluster(g, fit, err));
    TRY(each_cluster(g, subtract, err));
    TRY(each_cluster(g, refit, err));
    return each_cluster(g, spread, err);
}

static status gather_light(gathering *g, int bounces, error *err)
{
    size_t count = g->clusters.clusters.count;
    g->guides = allocate(guide_histogram, count);
    g->estimates = allocate(estimate, count);
    g->aside = allocate(estimate, count);
    g->trends = allocate(trend, count);
    g->reflecting = allocate(vec3, count);
    g->direct = allocate(direct_lux, count);
    if (!g->direct || !g->reflecting || !g->guides || !g->estimates || !g->aside || !g->trends)
        return FAIL_MEMORY(err);
    TRY(clusters_link(&g->clusters, g->work_share, g->threads, err));
    TRY(each_cluster(g, read_direct, err));

    /* Sky light is direct, so it has a round of its own before anything reflects. */
    if (sky_shines(g->view.sky) && bounces > 0) TRY(rough_round(g, err));
    for (int bounce = 1; bounce <= bounces; bounce++) {
        TRY(each_cluster(g, relight, err));
        TRY(work_share_give(g->work_share, g->reflecting, count * sizeof *g->reflecting, err));
        g->view.lux = g->reflecting;
        if (bounce < bounces) TRY(rough_round(g, err));
    }
    if (bounces < 2) TRY(rough_round(g, err));
    TRY(work_share_give(g->work_share, g->direct, count * sizeof *g->direct, err));
    TRY(share_clusters(g, look_carefully, record_estimate, CAREFUL_STEPS, false, err));
    return smooth_readings(g, err);
}

static status add_to_pages(const gathering *g, int padding, error *err)
{
    if (work_share_helps(g->work_share)) return STATUS_OK;
    return surfels_add_to_pages(&g->surfels, g->lux, padding, g->threads, g->pages, err);
}

static status run(gathering *g, const scene_patches *r, const ray_tree *rays, const settings *chosen,
                  error *err)
{
    const scene *s = g->view.scene;
    TRY(surfels_build(r, rays, g->work_share, g->threads, &g->surfels, err));
    g->effort = for_size(g->effort, g->surfels.surfels.count);
    TRY(clusters_build(&g->surfels, g->effort.cluster_texels, g->work_share, g->threads, &g->clusters, err));
    g->lux = allocate(vec3, g->surfels.surfels.count);
    if (!g->lux ||
        !emitter_tree_build(s, g->surfels.centre, EMISSIVE_DETAIL * r->atlas->texel_size, &g->emitters))
        return FAIL_MEMORY(err);

    bool glows = g->emitters.nodes.count > 0, gathers = chosen->bounces > 0 || sky_shines(g->view.sky);
    if (gathers) g->rough_rounds = count_rough_rounds(g->view.sky, chosen->bounces);
    size_t steps = (glows ? EMISSIVE_STEPS : 0) + (gathers ? g->rough_rounds + CAREFUL_STEPS : 0);
    progress_expect(g->progress, steps * g->clusters.clusters.count);
    if (glows) {
        TRY(share_clusters(g, find_emissive, record_emissive, EMISSIVE_STEPS, false, err));
        TRY(add_to_pages(g, chosen->padding, err));
    }
    if (!gathers) return STATUS_OK;
    TRY(gather_light(g, chosen->bounces, err));
    return add_to_pages(g, chosen->padding, err);
}

bool indirect_is_needed(const scene *s, const sky *above, const settings *chosen)
{
    return sky_shines(above) || scene_has_emissive(s) || (chosen->bounces > 0 && s->lights.count > 0);
}

status indirect_light(const scene_patches *r, const ray_tree *rays, const sky *above, const settings *chosen,
                      work_share *others, pool *threads, progress *p, page *pages, error *err)
{
    gathering g = {.effort = efforts[chosen->indirect_quality],
                   .work_share = others,
                   .threads = threads,
                   .progress = p,
                   .pages = pages};
    g.view = (radiance_cache){.scene = r->geometry->scene, .clusters = &g.clusters, .sky = above};
    if (sky_shines(above)) g.effort.gather = under_sky(g.effort.gather);
    status st = run(&g, r, rays, chosen, err);
    free(g.lux);
    free(g.direct);
    free(g.reflecting);
    free(g.guides);
    free(g.estimates);
    free(g.aside);
    free(g.trends);
    emitter_tree_free(&g.emitters);
    clusters_free(&g.clusters);
    surfels_free(&g.surfels);
    return st;
}

/* Glow comes first, and joins the direct light. Each round of gathering then carries light one surface
 * further. All rounds but the last are rough, since the next one averages hundreds of their results; the last
 * is careful, steered by what the one before saw, and is the only one that reaches the pages.
 *
 * A crew shares the passes that cast rays. Its leader alone does the rest, and gives the helpers what their
 * rays need of that, so they never see a page. */
#include "core/bounce/indirect.h"

#include "core/base/sampling.h"
#include "core/bounce/glow.h"
#include "core/bounce/smooth.h"

#include <string.h>

#define CLUSTERS_PER_TASK 32
#define RAY_STEPS_PER_PART 256 /* pool tasks, times their steps, in one of a crew's tasks */
#define CAREFUL_STEPS 6        /* of progress for each cluster, where a rough round takes one */
#define GLOW_STEPS 4
#define SMALL_SCENE 0x1p19 /* spots */
#define GLOW_DETAIL 2      /* texels: how finely a glowing texture is followed */

typedef struct {
    double cluster_texels;
    gather_effort gather;
    glow_effort glow;
} effort;

static const effort efforts[] = {
    [EFFORT_LOW] = {12, {1, 0.1, 128, 512}, {32, 32}},
    [EFFORT_MEDIUM] = {8, {1, 0.05, 384, 2048}, {64, 128}},
    [EFFORT_HIGH] = {6, {3, 0.015, 8192, 8192}, {GLOW_MAX_LAMPS, 512}},
};

/* The sky is direct light, with nothing brighter to hide its noise, and it comes through small windows. */
static gather_effort under_sky(gather_effort e)
{
    return (gather_effort){4 * e.glimpse_rays, 0.6 * e.tolerance, 8 * e.ample_rays, e.most_rays};
}

/* In a scene of few texels every cluster is a large part of the picture, and finer work is over in a moment.
 */
static effort for_size(effort e, size_t spots)
{
    double spare = clampd(SMALL_SCENE / (double)spots, 1, 4);
    e.cluster_texels /= sqrt(sqrt(spare));
    e.gather.glimpse_rays = maxi(e.gather.glimpse_rays, (int)spare);
    return e;
}

typedef struct {
    vec3 mean;
    float darkest; /* the brightness of the spot where noise shows most */
} direct_lux;

typedef struct gathering gathering;
typedef void cluster_fn(gathering *g, const cluster *c, size_t index);
typedef void result_fn(gathering *g, size_t index, record *r);

struct gathering {
    effort effort;
    crew *crew;
    pool *threads;
    progress *progress;
    page *pages;
    spot_set spots;
    cluster_set clusters;
    emitter_tree emitters;
    scenery view;
    uint32_t round, rough_rounds;
    vec3 *lux; /* for each spot */
    /* For each cluster: */
    direct_lux *direct;
    vec3 *reflecting; /* the lux that rays see */
    glimpse *glimpses;
    reading *readings;
    reading *aside; /* while they are calmed: first as gathered, and then as calmed */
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

/* A pass that casts no rays, which a crew leaves to its leader. */
static status each_cluster(gathering *g, cluster_fn *work, error *err)
{
    g->work = work, g->steps = 0;
    return crew_helps(g->crew) ? STATUS_OK : pool_for(g->threads, count_tasks(g), run_task, g, err);
}

static status share_clusters(gathering *g, cluster_fn *work, result_fn *result, size_t steps,
                             bool feeds_helpers, error *err)
{
    g->work = work, g->result = result, g->steps = steps;
    crew_loop loop = {g,
                      count_tasks(g),
                      RAY_STEPS_PER_PART / steps,
                      run_task,
                      .record = record_task,
                      .feeds_helpers = feeds_helpers,
                      .progress = g->progress,
                      .steps = steps * g->clusters.clusters.count};
    return crew_share(g->crew, &loop, g->threads, err);
}

static void record_glow(gathering *g, size_t index, record *r)
{
    const cluster *c = &g->clusters.clusters.items[index];
    for (uint32_t i = 0; i < c->count; i++) record_value(r, g->lux[g->clusters.members[c->first + i]]);
}

static void record_reading(gathering *g, size_t index, record *r) { record_value(r, g->readings[index]); }

static void record_glimpse(gathering *g, size_t index, record *r)
{
    record_reading(g, index, r);
    record_value(r, g->glimpses[index]);
}

static void find_glow(gathering *g, const cluster *c, size_t index)
{
    (void)index;
    glow_cluster(g->view.scene, &g->emitters, &g->clusters, c, &g->effort.glow, g->lux);
}

/* A texel that a wall crosses holds light from the wall's other side, so it counts only if all do. */
static void read_direct(gathering *g, const cluster *c, size_t index)
{
    dvec3 sum[2] = {{0, 0, 0}, {0, 0, 0}};
    double area[2] = {0, 0}, darkest = INFINITY;
    for (uint32_t i = 0; i < c->count; i++) {
        const spot *s = cluster_spot(&g->clusters, c, i);
        dvec3 lux = spot_lux(s, g->pages);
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
    vec3 lux = smooth_fit(&g->clusters, c, g->readings).lux;
    dvec3 gathered = {maxd(lux.x, 0), maxd(lux.y, 0), maxd(lux.z, 0)};
    g->reflecting[index] = narrow(add(widen(g->direct[index].mean), gathered));
}

static void look_roughly(gathering *g, const cluster *c, size_t index)
{
    int rays = g->round + 1 == g->rough_rounds ? g->effort.gather.glimpse_rays : 1;
    g->readings[index] = gather_evenly(&g->view, c, rays, g->round, &g->glimpses[index]);
}

static void look_carefully(gathering *g, const cluster *c, size_t index)
{
    g->readings[index] = gather_guided(&g->view, c, g->glimpses, g->direct[index].darkest, &g->effort.gather);
}

static void fit(gathering *g, const cluster *c, size_t index)
{
    g->trends[index] = smooth_fit(&g->clusters, c, g->readings);
}

static void calm(gathering *g, const cluster *c, size_t index)
{
    (void)c;
    if (smooth_is_grainy(&g->trends[index], g->round))
        g->readings[index] = smooth_calm(&g->trends[index], g->aside[index], g->direct[index].darkest);
}

/* Sets the calmed reading aside, and puts in its place what calming took from it. */
static void take_loss(gathering *g, const cluster *c, size_t index)
{
    (void)c;
    reading calmed = g->readings[index];
    g->readings[index] = g->aside[index];
    g->readings[index].lux = narrow(sub(widen(g->aside[index].lux), widen(calmed.lux)));
    g->aside[index] = calmed;
}

static void calm_loss(gathering *g, const cluster *c, size_t index)
{
    (void)c;
    const trend *t = &g->trends[index];
    if (smooth_is_grainy(t, g->round)) g->readings[index].lux = t->lux, g->readings[index].grain = t->grain;
}

static void restore_loss(gathering *g, const cluster *c, size_t index)
{
    (void)c;
    g->readings[index].lux = narrow(add(widen(g->aside[index].lux), widen(g->readings[index].lux)));
}

static void fit_grainy(gathering *g, const cluster *c, size_t index)
{
    if (smooth_is_grainy(&g->trends[index], g->round)) fit(g, c, index);
}

static void subtract(gathering *g, const cluster *c, size_t index)
{
    g->readings[index] = smooth_residue(&g->clusters, c, g->trends, g->readings[index]);
}

static void refit(gathering *g, const cluster *c, size_t index)
{
    smooth_refit(&g->clusters, c, g->readings, &g->trends[index]);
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
    TRY(share_clusters(g, look_roughly, steers ? record_glimpse : record_reading, 1, steers, err));
    g->round++;
    return STATUS_OK;
}

static status run_calm_rounds(gathering *g, cluster_fn *step, error *err)
{
    for (g->round = 1; g->round <= CALM_ROUNDS; g->round++) {
        TRY(each_cluster(g, g->round == 1 ? fit : fit_grainy, err));
        TRY(each_cluster(g, step, err));
    }
    return STATUS_OK;
}

/* Calming flattens broad peaks, so what it takes is calmed in turn and given back. */
static status smooth_readings(gathering *g, error *err)
{
    memcpy(g->aside, g->readings, g->clusters.clusters.count * sizeof *g->aside);
    TRY(run_calm_rounds(g, calm, err));
    TRY(each_cluster(g, take_loss, err));
    TRY(run_calm_rounds(g, calm_loss, err));
    TRY(each_cluster(g, restore_loss, err));
    TRY(each_cluster(g, fit, err));
    TRY(each_cluster(g, subtract, err));
    TRY(each_cluster(g, refit, err));
    return each_cluster(g, spread, err);
}

static status gather_light(gathering *g, int bounces, error *err)
{
    size_t count = g->clusters.clusters.count;
    g->glimpses = allocate(glimpse, count);
    g->readings = allocate(reading, count);
    g->aside = allocate(reading, count);
    g->trends = allocate(trend, count);
    g->reflecting = allocate(vec3, count);
    g->direct = allocate(direct_lux, count);
    if (!g->direct || !g->reflecting || !g->glimpses || !g->readings || !g->aside || !g->trends)
        return FAIL_MEMORY(err);
    TRY(clusters_link(&g->clusters, g->crew, g->threads, err));
    TRY(each_cluster(g, read_direct, err));

    /* Sky light is direct, so it has a round of its own before anything reflects. */
    if (sky_shines(g->view.sky) && bounces > 0) TRY(rough_round(g, err));
    for (int bounce = 1; bounce <= bounces; bounce++) {
        TRY(each_cluster(g, relight, err));
        TRY(crew_give(g->crew, g->reflecting, count * sizeof *g->reflecting, err));
        g->view.lux = g->reflecting;
        if (bounce < bounces) TRY(rough_round(g, err));
    }
    if (bounces < 2) TRY(rough_round(g, err));
    TRY(crew_give(g->crew, g->direct, count * sizeof *g->direct, err));
    TRY(share_clusters(g, look_carefully, record_reading, CAREFUL_STEPS, false, err));
    return smooth_readings(g, err);
}

static status add_to_pages(const gathering *g, int padding, error *err)
{
    if (crew_helps(g->crew)) return STATUS_OK;
    return spots_add_to_pages(&g->spots, g->lux, padding, g->threads, g->pages, err);
}

static status run(gathering *g, const receivers *r, const ray_tree *rays, const settings *chosen, error *err)
{
    const scene *s = g->view.scene;
    TRY(spots_build(r, rays, g->crew, g->threads, &g->spots, err));
    g->effort = for_size(g->effort, g->spots.spots.count);
    TRY(clusters_build(&g->spots, g->effort.cluster_texels, g->crew, g->threads, &g->clusters, err));
    g->lux = allocate(vec3, g->spots.spots.count);
    if (!g->lux || !emitter_tree_build(s, g->spots.centre, GLOW_DETAIL * r->atlas->texel_size, &g->emitters))
        return FAIL_MEMORY(err);

    bool glows = g->emitters.nodes.count > 0, gathers = chosen->bounces > 0 || sky_shines(g->view.sky);
    if (gathers) g->rough_rounds = count_rough_rounds(g->view.sky, chosen->bounces);
    size_t steps = (glows ? GLOW_STEPS : 0) + (gathers ? g->rough_rounds + CAREFUL_STEPS : 0);
    progress_expect(g->progress, steps * g->clusters.clusters.count);
    if (glows) {
        TRY(share_clusters(g, find_glow, record_glow, GLOW_STEPS, false, err));
        TRY(add_to_pages(g, chosen->padding, err));
    }
    if (!gathers) return STATUS_OK;
    TRY(gather_light(g, chosen->bounces, err));
    return add_to_pages(g, chosen->padding, err);
}

bool indirect_is_needed(const scene *s, const sky *above, const settings *chosen)
{
    return sky_shines(above) || scene_glows(s) || (chosen->bounces > 0 && s->lights.count > 0);
}

status indirect_light(const receivers *r, const ray_tree *rays, const sky *above, const settings *chosen,
                      crew *others, pool *threads, progress *p, page *pages, error *err)
{
    gathering g = {.effort = efforts[chosen->indirect_quality],
                   .crew = others,
                   .threads = threads,
                   .progress = p,
                   .pages = pages};
    g.view = (scenery){.scene = r->world->scene, .clusters = &g.clusters, .sky = above};
    if (sky_shines(above)) g.effort.gather = under_sky(g.effort.gather);
    status st = run(&g, r, rays, chosen, err);
    free(g.lux);
    free(g.direct);
    free(g.reflecting);
    free(g.glimpses);
    free(g.readings);
    free(g.aside);
    free(g.trends);
    emitter_tree_free(&g.emitters);
    clusters_free(&g.clusters);
    spots_free(&g.spots);
    return st;
}

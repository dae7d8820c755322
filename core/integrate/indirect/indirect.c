/* Emission comes first, and joins the direct light. Each round of gathering then carries light one surface
 * further. All rounds but the last are rough, since the next one averages hundreds of their results; the last
 * is careful, steered by what the one before saw, and is the only one that reaches the film.
 *
 * The steps that cast rays are tasks. The leader alone does the rest, and records what the rays need of that,
 * so no other process needs the film. */
#include "core/integrate/indirect/gathering.h"

#define SMALL_SCENE 0x1p19 /* surfels */
#define POINTS_PER_TASK 32

/* Of progress, for each task. */
enum { ROUGH_STEPS = 1, POINT_STEPS = 2, EMISSIVE_STEPS = 4, CAREFUL_STEPS = 6 };

/* What is worth sending to another process together. */
enum { BANDS_PER_PART = 4, GRID_CELLS_PER_PART = 128, STEPS_PER_PART = 256 };

static const indirect_effort efforts[] = {
    [EFFORT_LOW] = {12, {1, 0.1, 128, 512}, {32, 32}, 3},
    [EFFORT_MEDIUM] = {8, {1, 0.05, 384, 2048}, {64, 128}, 9},
    [EFFORT_HIGH] = {6, {3, 0.015, 8192, 8192}, {EMISSIVE_MAX_CUT, 512}, 36},
};

/* The sky is direct light, with nothing brighter to hide its noise, and it comes through small windows. */
static gather_effort under_sky(gather_effort e)
{
    return (gather_effort){4 * e.guide_rays, 0.6 * e.tolerance, 8 * e.ample_rays, e.most_rays};
}

/* In a scene of few texels every cluster is a large part of the picture, and finer work costs little. It goes
 * in steps, so that a few texels more seldom move the clusters' grid. */
static indirect_effort for_size(indirect_effort e, size_t surfels)
{
    double spare = floor(clampd(SMALL_SCENE / (double)surfels + 0.5, 1, 4));
    e.cluster_texels /= sqrt(sqrt(spare));
    e.gather.guide_rays = maxi(e.gather.guide_rays, (int)spare);
    return e;
}

indirect_effort indirect_effort_for(const indirect_job *job, size_t surfels)
{
    indirect_effort e = efforts[job->effort];
    if (sky_shines(job->sky)) e.gather = under_sky(e.gather);
    return for_size(e, surfels);
}

/* The last rough round steers the careful one. With under two bounces it would not have seen the lit surfaces
 * that the careful one sees, so one more is run for that purpose alone. */
uint32_t indirect_rough_rounds(const indirect_job *job)
{
    return (uint32_t)(job->bounces + sky_shines(job->sky) - 1 + (job->bounces < 2));
}

/* Surfels and clusters --------------------------------------------------------------------------------- */

static status begin_surfels(const plan_step *s, error *err)
{
    gathering *g = s->context;
    return surfels_begin(g->job.patches, g->job.rays, &g->surfels) ? STATUS_OK : FAIL_MEMORY(err);
}

static size_t count_bands(const plan_step *s) { return ((gathering *)s->context)->surfels.bands.count; }

static status fill_band(const plan_step *s, size_t band, int worker, error *err)
{
    (void)worker;
    return surfels_fill_band(&((gathering *)s->context)->surfels, band) ? STATUS_OK : FAIL_MEMORY(err);
}

static void record_band(const plan_step *s, size_t band, record *r)
{
    surfels_record_band(&((gathering *)s->context)->surfels, band, r);
}

static status begin_clusters(const plan_step *s, error *err)
{
    gathering *g = s->context;
    TRY(surfels_join(&g->surfels, g->job.threads, err));
    g->effort = indirect_effort_for(&g->job, g->surfels.surfels.count);
    return clusters_begin(&g->surfels, g->effort.cluster_texels, &g->clusters) ? STATUS_OK : FAIL_MEMORY(err);
}

static size_t count_cells(const plan_step *s) { return ((gathering *)s->context)->clusters.grid_cells.count; }

static status divide_cell(const plan_step *s, size_t cell, int worker, error *err)
{
    (void)worker;
    return clusters_divide(&((gathering *)s->context)->clusters, cell) ? STATUS_OK : FAIL_MEMORY(err);
}

static void record_cell(const plan_step *s, size_t cell, record *r)
{
    clusters_record_cell(&((gathering *)s->context)->clusters, cell, r);
}

static status link_cell(const plan_step *s, size_t cell, int worker, error *err)
{
    (void)worker, (void)err;
    clusters_link(&((gathering *)s->context)->clusters, cell);
    return STATUS_OK;
}

static void record_links(const plan_step *s, size_t cell, record *r)
{
    clusters_record_links(&((gathering *)s->context)->clusters, cell, r);
}

static size_t count_point_tasks(const plan_step *s)
{
    return (((gathering *)s->context)->job.point_count + POINTS_PER_TASK - 1) / POINTS_PER_TASK;
}

static status end_clusters(const plan_step *s, error *err)
{
    gathering *g = s->context;
    TRY(clusters_join(&g->clusters, g->job.threads, err));
    g->lux = allocate(vec3, g->surfels.surfels.count);
    if (!g->lux || !emitter_tree_build(g->view.scene, g->surfels.centre,
                                       EMISSIVE_DETAIL * g->job.patches->atlas->texel_size, &g->emitters))
        return FAIL_MEMORY(err);

    size_t steps = (g->emitters.nodes.count ? EMISSIVE_STEPS : 0) +
                   (job_gathers(&g->job) ? ROUGH_STEPS * g->rough_rounds + CAREFUL_STEPS : 0);
    progress_expect(g->job.progress, steps * cluster_task_count(g) + POINT_STEPS * count_point_tasks(s));
    return STATUS_OK;
}

/* Emission --------------------------------------------------------------------------------------------- */

static size_t count_cluster_tasks(const plan_step *s) { return cluster_task_count(s->context); }

static size_t count_emissive_tasks(const plan_step *s)
{
    return ((gathering *)s->context)->emitters.nodes.count ? count_cluster_tasks(s) : 0;
}

static status find_emissive(const plan_step *s, size_t task, int worker, error *err)
{
    (void)worker, (void)err;
    gathering *g = s->context;
    for (size_t i = task * CLUSTERS_PER_TASK; i < cluster_task_end(g, task); i++)
        emissive_cluster(&g->emitters, &g->clusters, &g->clusters.clusters.items[i], &g->effort.emissive,
                         g->lux);
    return STATUS_OK;
}

static void record_emissive(const plan_step *s, size_t task, record *r)
{
    gathering *g = s->context;
    for (size_t i = task * CLUSTERS_PER_TASK; i < cluster_task_end(g, task); i++) {
        const cluster *c = &g->clusters.clusters.items[i];
        for (uint32_t k = 0; k < c->count; k++) record_value(r, g->lux[g->clusters.members[c->first + k]]);
    }
}

static status add_emissive(const plan_step *s, error *err)
{
    gathering *g = s->context;
    if (g->emitters.nodes.count == 0) return STATUS_OK;
    return surfels_add_to_film(&g->surfels, g->lux, g->job.threads, g->job.film, err);
}

/* Rounds ----------------------------------------------------------------------------------------------- */

static status begin_rounds(const plan_step *s, error *err)
{
    gathering *g = s->context;
    size_t count = g->clusters.clusters.count;
    g->guides = allocate(guide_histogram, count);
    g->estimates = allocate(estimate, count);
    g->aside = allocate(estimate, count);
    g->trends = allocate(trend, count);
    g->reflecting = allocate(vec3, count);
    g->direct = allocate(direct_lux, count);
    bool ok = g->direct && g->reflecting && g->guides && g->estimates && g->aside && g->trends;
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

/* A texel that a wall crosses holds light from the wall's other side, so it counts only if all do. */
static void read_direct(gathering *g, const cluster *c, size_t index)
{
    dvec3 sum[2] = {{0, 0, 0}, {0, 0, 0}};
    double area[2] = {0, 0}, darkest = INFINITY;
    for (uint32_t i = 0; i < c->count; i++) {
        const surfel *s = cluster_surfel(&g->clusters, c, i);
        dvec3 lux = surfel_lux(s, g->job.film);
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

static status read_all_direct(const plan_step *s, error *err)
{
    return each_cluster(s->context, read_direct, err);
}
static status relight_all(const plan_step *s, error *err) { return each_cluster(s->context, relight, err); }

static void record_direct(const plan_step *s, size_t item, record *r)
{
    (void)item;
    gathering *g = s->context;
    record_bytes(r, g->direct, g->clusters.clusters.count * sizeof *g->direct);
}

static void record_reflecting(const plan_step *s, size_t item, record *r)
{
    (void)item;
    gathering *g = s->context;
    record_bytes(r, g->reflecting, g->clusters.clusters.count * sizeof *g->reflecting);
}

/* Until now rays have seen nothing reflected. */
static status begin_reflecting(const plan_step *s, error *err)
{
    (void)err;
    gathering *g = s->context;
    g->view.lux = g->reflecting;
    return STATUS_OK;
}

static bool only_reflects(const gathering *g, const cluster *c)
{
    for (uint32_t i = 0; i < c->count; i++)
        if (cluster_surfel(&g->clusters, c, i)->page < g->job.kept_pages) return false;
    return true;
}

/* The argument is the round's number. The one that steers is the only one that feeds other tasks. */
static status look_roughly(const plan_step *s, size_t task, int worker, error *err)
{
    (void)worker, (void)err;
    gathering *g = s->context;
    for (size_t i = task * CLUSTERS_PER_TASK; i < cluster_task_end(g, task); i++) {
        const cluster *c = &g->clusters.clusters.items[i];
        int rays = s->feeds_tasks && !only_reflects(g, c) ? g->effort.gather.guide_rays : 1;
        g->estimates[i] =
            gather_evenly(&g->view, &g->clusters, c, rays, (uint32_t)s->argument, &g->guides[i]);
    }
    return STATUS_OK;
}

static status look_carefully(const plan_step *s, size_t task, int worker, error *err)
{
    (void)worker, (void)err;
    gathering *g = s->context;
    for (size_t i = task * CLUSTERS_PER_TASK; i < cluster_task_end(g, task); i++) {
        const cluster *c = &g->clusters.clusters.items[i];
        if (!only_reflects(g, c))
            g->estimates[i] = gather_guided(&g->view, c, g->guides, g->direct[i].darkest, &g->effort.gather);
    }
    return STATUS_OK;
}

static void record_estimates(const plan_step *s, size_t task, record *r)
{
    gathering *g = s->context;
    for (size_t i = task * CLUSTERS_PER_TASK; i < cluster_task_end(g, task); i++) {
        record_value(r, g->estimates[i]);
        if (s->feeds_tasks) record_value(r, g->guides[i]);
    }
}

static status add_gathered(const plan_step *s, error *err)
{
    gathering *g = s->context;
    TRY(denoise_estimates(g, err));
    return surfels_add_to_film(&g->surfels, g->lux, g->job.threads, g->job.film, err);
}

/* Points ----------------------------------------------------------------------------------------------- */

static size_t point_task_end(const indirect_job *job, size_t task)
{
    size_t end = (task + 1) * POINTS_PER_TASK;
    return end < job->point_count ? end : job->point_count;
}

static status light_points(const plan_step *s, size_t task, int worker, error *err)
{
    (void)worker, (void)err;
    const gathering *g = s->context;
    point_gather how = {&g->view, &g->emitters, g->effort.emissive,
                        job_gathers(&g->job) ? g->effort.point_rays : 0, g->job.patches->atlas->texel_size};
    /* With the same rays for all, what is left of the noise is smooth from vertex to vertex. */
    for (size_t i = task * POINTS_PER_TASK; i < point_task_end(&g->job, task); i++)
        g->job.point_lux[i] = gather_at_point(&how, &g->job.points[i], 0);
    return STATUS_OK;
}

static void record_points(const plan_step *s, size_t task, record *r)
{
    const indirect_job *job = &((gathering *)s->context)->job;
    for (size_t i = task * POINTS_PER_TASK; i < point_task_end(job, task); i++)
        record_value(r, job->point_lux[i]);
}

/* The plan --------------------------------------------------------------------------------------------- */

typedef struct {
    gathering *gathering;
    work_plan *steps;
    uint32_t next_id;
    bool failed;
} planner;

static void add_step(planner *p, plan_step s)
{
    s.context = p->gathering;
    if (s.record) s.id = p->next_id++;
    if (s.progress_steps) s.items_per_part = STEPS_PER_PART / s.progress_steps;
    p->failed |= !array_push(p->steps, s);
}

static void plan_rough_round(planner *p, uint32_t round)
{
    add_step(p, (plan_step){STEP_TASKS, .argument = (int)round, .count = count_cluster_tasks,
                            .make = look_roughly, .progress_steps = ROUGH_STEPS, .record = record_estimates,
                            .feeds_tasks = round + 1 == p->gathering->rough_rounds});
}

static void plan_rounds(planner *p)
{
    gathering *g = p->gathering;
    int bounces = g->job.bounces;
    g->rough_rounds = indirect_rough_rounds(&g->job);

    add_step(p, (plan_step){STEP_SETUP, .run = begin_rounds});
    add_step(p, (plan_step){STEP_TASKS, .count = count_cells, .items_per_part = GRID_CELLS_PER_PART,
                            .make = link_cell, .record = record_links, .feeds_tasks = true});
    add_step(p, (plan_step){STEP_LEADER, .run = read_all_direct, .record = record_direct});

    /* Sky light is direct, so it has a round of its own before anything reflects. */
    uint32_t round = 0;
    if (sky_shines(g->job.sky) && bounces > 0) plan_rough_round(p, round++);
    if (bounces > 0) add_step(p, (plan_step){STEP_SETUP, .run = begin_reflecting});
    for (int bounce = 1; bounce <= bounces; bounce++) {
        add_step(p, (plan_step){STEP_LEADER, .run = relight_all, .record = record_reflecting});
        if (bounce < bounces) plan_rough_round(p, round++);
    }
    if (bounces < 2) plan_rough_round(p, round);

    add_step(p, (plan_step){STEP_TASKS, .count = count_cluster_tasks, .make = look_carefully,
                            .progress_steps = CAREFUL_STEPS, .record = record_estimates});
    add_step(p, (plan_step){STEP_LEADER, .run = add_gathered});
}

static bool plan_all(gathering *g, work_plan *steps)
{
    planner p = {g, steps, INDIRECT_PLAN, false};
    add_step(&p, (plan_step){STEP_SETUP, .run = begin_surfels});
    add_step(&p, (plan_step){STEP_TASKS, .count = count_bands, .items_per_part = BANDS_PER_PART,
                             .make = fill_band, .record = record_band, .feeds_tasks = true});
    add_step(&p, (plan_step){STEP_SETUP, .run = begin_clusters});
    add_step(&p, (plan_step){STEP_TASKS, .count = count_cells, .items_per_part = GRID_CELLS_PER_PART,
                             .make = divide_cell, .record = record_cell, .feeds_tasks = true});
    add_step(&p, (plan_step){STEP_SETUP, .run = end_clusters});
    add_step(&p, (plan_step){STEP_TASKS, .count = count_emissive_tasks, .make = find_emissive,
                             .progress_steps = EMISSIVE_STEPS, .record = record_emissive});
    add_step(&p, (plan_step){STEP_LEADER, .run = add_emissive});
    if (job_gathers(&g->job)) plan_rounds(&p);
    add_step(&p, (plan_step){STEP_TASKS, .count = count_point_tasks, .make = light_points,
                             .progress_steps = POINT_STEPS, .record = record_points});
    return !p.failed;
}

bool indirect_is_needed(const scene *s, const light_set *lights, const sky *above, int bounces)
{
    return sky_shines(above) || scene_has_emissive(s) || (bounces > 0 && lights->count > 0);
}

gathering *indirect_plan(const indirect_job *job, work_plan *steps)
{
    gathering *g = allocate(gathering, 1);
    if (!g) return NULL;
    *g = (gathering){*job, .view = {job->patches->geometry->scene, job->rays, job->sky, &g->clusters, NULL}};
    if (plan_all(g, steps)) return g;
    free(g);
    return NULL;
}

void gathering_free(gathering *g)
{
    if (!g) return;
    free(g->lux);
    free(g->direct);
    free(g->reflecting);
    free(g->guides);
    free(g->estimates);
    free(g->aside);
    free(g->trends);
    emitter_tree_free(&g->emitters);
    clusters_free(&g->clusters);
    surfels_free(&g->surfels);
    free(g);
}

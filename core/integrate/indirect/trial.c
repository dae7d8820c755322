/* The sampled cells get their true surfels, clusters and links, and some of their clusters find emission and
 * cast rays. Those steps are timed. The others are counted in rays, or in walks over all the texels. */
#include "core/integrate/indirect/trial.h"

#include "core/integrate/indirect/gathering.h"
#include "core/integrate/indirect/unevenness.h"

#define SAMPLED_TEXELS 0x1p18 /* of the pages */
#define USUAL_FILL 0.6        /* of the pages, for choosing the effort */
#define LOOKING_CLUSTERS 512
#define MEASURED_CLUSTERS 256
#define GLOWING_CLUSTERS 128

/* Fitted to real bakes. tests/bench/foresight.py compares them anew. */
#define RAYS_PER_SURFEL 1.0
#define LINKING 3.0 /* links and smoothing, over the links of cells that have no neighbours */
#define WALKS 2.0
#define REFLECTING 1.2 /* what a ray costs once it reads the light and the albedo where it lands */

typedef struct {
    gathering g;
    double (*clock)(void);
    double texels;
    uint64_t one_in;         /* of the grid cells */
    double walk_seconds;     /* for all the texels */
    double divide_seconds;   /* for the sample */
    double link_seconds;     /* likewise */
    double ray_seconds;      /* for all the clusters */
    double emissive_seconds; /* for the emitters' tree and all the clusters */
} sampled_gathering;

static bool is_sampled(const void *context, const surfel *s)
{
    const sampled_gathering *t = context;
    return scramble(grid_cell_hash(&t->g.clusters, s)) <= UINT64_MAX / t->one_in;
}

static status fill_band(void *context, size_t band, int worker, error *err)
{
    (void)worker;
    return surfels_fill_band(context, band) ? STATUS_OK : FAIL_MEMORY(err);
}

static status divide_cell(void *context, size_t cell, int worker, error *err)
{
    (void)worker;
    return clusters_divide(context, cell) ? STATUS_OK : FAIL_MEMORY(err);
}

static status link_cell(void *context, size_t cell, int worker, error *err)
{
    (void)worker, (void)err;
    clusters_link(context, cell);
    return STATUS_OK;
}

static status make_clusters(sampled_gathering *t, error *err)
{
    gathering *g = &t->g;
    double start = t->clock();
    if (!surfels_begin(g->job.patches, g->job.rays, &g->surfels)) return FAIL_MEMORY(err);
    g->surfels.is_wanted = is_sampled, g->surfels.context = t;
    g->clusters =
        (cluster_set){&g->surfels, .largest = g->effort.cluster_texels * g->surfels.atlas->texel_size};
    TRY(pool_for(g->job.threads, g->surfels.bands.count, fill_band, &g->surfels, err));
    TRY(surfels_join(&g->surfels, g->job.threads, err));
    t->walk_seconds = t->clock() - start;

    start = t->clock();
    if (!clusters_begin(&g->surfels, g->effort.cluster_texels, &g->clusters)) return FAIL_MEMORY(err);
    TRY(pool_for(g->job.threads, g->clusters.grid_cells.count, divide_cell, &g->clusters, err));
    t->divide_seconds = t->clock() - start;
    TRY(clusters_join(&g->clusters, g->job.threads, err));

    start = t->clock();
    if (job_gathers(&g->job))
        TRY(pool_for(g->job.threads, g->clusters.grid_cells.count, link_cell, &g->clusters, err));
    t->link_seconds = t->clock() - start;
    return STATUS_OK;
}

static status time_emissive(sampled_gathering *t, error *err)
{
    gathering *g = &t->g;
    double start = t->clock();
    g->lux = allocate(vec3, g->surfels.surfels.count);
    if (!g->lux || !emitter_tree_build(g->view.scene, g->surfels.centre,
                                       EMISSIVE_DETAIL * g->surfels.atlas->texel_size, &g->emitters))
        return FAIL_MEMORY(err);
    if (g->emitters.nodes.count == 0) return STATUS_OK;

    double built = t->clock();
    size_t step = g->clusters.clusters.count / GLOWING_CLUSTERS + 1;
    for (size_t i = 0; i < g->clusters.clusters.count; i += step)
        emissive_cluster(&g->emitters, &g->clusters, &g->clusters.clusters.items[i], &g->effort.emissive,
                         g->lux);
    t->emissive_seconds = built - start + (t->clock() - built) * (double)(step * t->one_in);
    return STATUS_OK;
}

/* Rays ------------------------------------------------------------------------------------------------- */

static double surfel_count(const sampled_gathering *t)
{
    return (double)(t->g.surfels.surfels.count + t->g.surfels.unwanted_count);
}

/* For each cluster, on average. */
static status count_careful_rays(const sampled_gathering *t, const lighting *direct, double *out, error *err)
{
    const gathering *g = &t->g;
    size_t count = g->clusters.clusters.count, step = count / MEASURED_CLUSTERS + 1;
    unevenness_meter meter;
    double sum = 0, taken = 0;
    bool ok = unevenness_meter_open(&g->view, direct, g->job.bounces > 0, &meter);
    for (size_t i = 0; ok && i < count; i += step, taken++) {
        const cluster *c = &g->clusters.clusters.items[i];
        double unevenness = unevenness_at(&meter, c);
        sum += maxd(gather_ray_count(&g->clusters, c, count * t->one_in, unevenness, &g->effort.gather),
                    STRATA / 4.0);
        ok = !meter.failed;
    }
    unevenness_meter_close(&meter);
    *out = sum / maxd(taken, 1);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static status time_rays(sampled_gathering *t, const lighting *direct, error *err)
{
    gathering *g = &t->g;
    const cluster *clusters = g->clusters.clusters.items;
    size_t count = g->clusters.clusters.count;
    double wanted = 0, careful = 0, cast = 0;
    if (job_gathers(&g->job)) {
        TRY(count_careful_rays(t, direct, &careful, err));
        double rough = indirect_rough_rounds(&g->job) - 1.0 + g->effort.gather.guide_rays;
        for (size_t i = 0; i < count; i++) wanted += careful + rough * gather_even_rays(&clusters[i]);
        wanted = wanted * (double)t->one_in + (double)g->job.point_count * g->effort.point_rays * STRATA / 4;
    }
    wanted = wanted * (g->job.bounces > 0 ? REFLECTING : 1) + RAYS_PER_SURFEL * surfel_count(t);

    double start = t->clock();
    for (size_t i = 0; i < count; i += count / LOOKING_CLUSTERS + 1) {
        gather_evenly(&g->view, &g->clusters, &clusters[i], 4, 0, &(guide_histogram){0});
        cast += 4 * gather_even_rays(&clusters[i]);
    }
    t->ray_seconds = (t->clock() - start) / maxd(cast, 1) * wanted;
    return STATUS_OK;
}

static double bytes_of(const sampled_gathering *t)
{
    const gathering *g = &t->g;
    /* A band's surfels are copied into the set, and so are a grid cell's clusters. */
    const double per_surfel = 1.5 * sizeof(surfel) + sizeof(uint32_t) + sizeof(vec3),
                 per_cluster = 2 * sizeof(cluster) + sizeof(guide_histogram) + 2 * sizeof(estimate) +
                               sizeof(trend) + sizeof(vec3) + sizeof(direct_lux);
    return per_surfel * surfel_count(t) + per_cluster * (double)(g->clusters.clusters.count * t->one_in) +
           2 * sizeof(uint32_t) * t->texels +
           (double)(g->emitters.emitters.count * sizeof(emitter) +
                    g->emitters.nodes.count * sizeof(emitter_node));
}

status gather_trial(const indirect_job *job, const lighting *direct, double (*clock)(void), gather_cost *out,
                    error *err)
{
    sampled_gathering t = {.clock = clock};
    const atlas *a = job->patches->atlas;
    for (size_t i = 0; i < a->pages.count; i++)
        t.texels += (double)a->pages.items[i].width * a->pages.items[i].height;
    t.one_in = (uint64_t)(t.texels / SAMPLED_TEXELS) + 1;
    t.g = (gathering){*job, indirect_effort_for(job, (size_t)(USUAL_FILL * t.texels)),
                      .view = {job->patches->geometry->scene, job->rays, job->sky, &t.g.clusters, NULL}};
    status st = make_clusters(&t, err);
    if (st == STATUS_OK) st = time_emissive(&t, err);
    if (st == STATUS_OK) st = time_rays(&t, direct, err);
    if (st == STATUS_OK)
        *out = (gather_cost){WALKS * t.walk_seconds +
                                 (t.divide_seconds + LINKING * t.link_seconds) * (double)t.one_in +
                                 t.emissive_seconds + t.ray_seconds,
                             bytes_of(&t)};
    free(t.g.lux);
    emitter_tree_free(&t.g.emitters);
    clusters_free(&t.g.clusters);
    surfels_free(&t.g.surfels);
    return st;
}

/* The order of the work. Surfels fall into cells and coarse clusters, and a few rays from each make the
 * transport. Emission joins the direct light. The transport carries that and the sky through all bounces but
 * the last, and guides the final gather, whose estimates are smoothed into the film. */
#include "core/integrate/indirect/indirect.h"

#include "core/integrate/indirect/effort.h"
#include "core/integrate/indirect/point_gather.h"
#include "core/integrate/indirect/probe_gather.h"
#include "core/integrate/indirect/resolve.h"
#include "core/integrate/indirect/shoot.h"

#define POINTS_PER_TASK 32

/* Of what is left of the stage's progress, as each part begins. */
#define SURFELS_SHARE 0.1
#define CLUSTERS_SHARE 0.07
#define TRANSPORT_SHARE 0.17
#define EMISSION_SHARE 0.15
#define GATHER_SHARE 0.88
#define PROBES_SHARE 0.5

typedef struct {
    indirect_job job;
    indirect_basis *basis;
    indirect_effort effort;
    cluster_set fine;
    emitter_tree emitters[MAX_LIGHT_GROUPS];
    radiance_cache view; /* of the final gather */

    reflector *reflectors;
    surfel_light lights[MAX_GATHERED]; /* what is found, for each quantity */

    /* For each cell: */
    guide *guides;
    gathered_cell *found;
} gathering;

static bool reflects_gathered(const indirect_job *job) { return job->bounces + sky_shines(job->sky) > 1; }

static uint32_t quantities_of(const indirect_job *job) { return job->group_count + (job->ao_distance > 0); }

static bool has_emitters(const gathering *g)
{
    for (uint32_t k = 0; k < g->job.group_count; k++)
        if (g->emitters[k].nodes.count > 0) return true;
    return false;
}

static size_t cell_count(const gathering *g) { return g->basis->grid.cells.count; }

/* Cells come in the atlas's order, with the large plain charts first. Tasks take them in a mixed order, so
 * that the work goes at an even pace. The prime is above any count. */
static size_t cell_of_task(const gathering *g, size_t task)
{
    return (size_t)((uint64_t)task * 2654435761u % cell_count(g));
}

static status each_cell(gathering *g, task_fn *task, error *err)
{
    return pool_for(g->job.threads, cell_count(g), task, g, err);
}

/* Surfels and their direct light ----------------------------------------------------------------------- */

static status place_surfels(const indirect_job *job, indirect_basis *b, error *err)
{
    TRY(surfels_build(job->patches, job->rays, job->threads, (progress_part){job->progress, SURFELS_SHARE},
                      &b->surfels, err));
    return clusters_build(&b->surfels, job->threads, (progress_part){job->progress, CLUSTERS_SHARE}, &b->grid,
                          &b->coarse, err);
}

static status make_room(gathering *g, error *err)
{
    size_t count = g->basis->surfels.surfels.count;
    g->effort = indirect_effort_for(g->job.effort, (double)g->basis->coarse.clusters.count,
                                    (double)g->job.point_count);
    bool ok = (g->reflectors = allocate(reflector, count * g->job.group_count)) != NULL;
    for (uint32_t k = 0; ok && k < quantities_of(&g->job); k++)
        ok = (g->lights[k].lux = allocate(vec3, count)) != NULL;
    for (uint32_t k = 0; ok && k < g->job.group_count; k++)
        ok = (!g->job.has_direction || (g->lights[k].directions = allocate(vec3, count))) &&
             emitter_tree_build(g->view.scene, g->job.groups[k].number, g->basis->surfels.centre,
                                EMISSIVE_DETAIL * g->job.patches->atlas->texel_size, &g->emitters[k]);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static reflector *reflector_at(const gathering *g, uint32_t surfel_number, uint32_t group)
{
    return &g->reflectors[(size_t)surfel_number * g->job.group_count + group];
}

/* A texel that a wall crosses holds light from the wall's other side, so it gets no more than the others of
 * its cluster have. */
static void read_cluster(const gathering *g, uint32_t number, uint32_t group)
{
    const cluster *c = &g->basis->coarse.clusters.items[number];
    const uint32_t *first = g->basis->coarse.members + c->first, *end = first + c->count;
    vec3 most = {0, 0, 0};
    uint32_t whole = 0;
    for (const uint32_t *m = first; m < end; m++) {
        const surfel *s = &g->basis->surfels.surfels.items[*m];
        reflector *r = reflector_at(g, *m, group);
        *r = (reflector){surfel_lux(s, g->job.groups[group].film), number};
        if (!s->divided) most = mostf(most, r->direct), whole++;
    }
    for (const uint32_t *m = first; whole > 0 && whole < c->count && m < end; m++)
        reflector_at(g, *m, group)->direct = leastf(reflector_at(g, *m, group)->direct, most);
}

static status read_cell(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const gathering *g = context;
    for (uint32_t i = g->basis->coarse.first[number]; i < g->basis->coarse.first[number + 1]; i++)
        for (uint32_t k = 0; k < g->job.group_count; k++) read_cluster(g, i, k);
    return STATUS_OK;
}

/* The transport ---------------------------------------------------------------------------------------- */

static status carry_direct(gathering *g, error *err)
{
    indirect_basis *b = g->basis;
    pool *threads = g->job.threads;
    TRY(each_cell(g, read_cell, err));
    if (!b->is_whole) {
        if (!g->job.spends_basis && !(b->memos = allocate(ray_memo, cell_count(g)))) return FAIL_MEMORY(err);
        TRY(links_find_nearby(&b->coarse, threads, &b->nearby, err));
        TRY(links_build(&b->coarse, &b->coarse, &b->nearby, threads, &b->links, err));
    }
    radiance_cache view = g->view;
    view.coarse = &b->coarse, view.reflectors = g->reflectors;
    TRY(transport_begin(&b->transport, &view, &b->links, g->effort.transport_rays, threads,
                        (progress_part){g->job.progress, TRANSPORT_SHARE}, err));
    b->is_whole = true;
    if (g->job.bounces > 0) g->view = g->basis->transport.view;
    return transport_solve(&g->basis->transport, g->job.bounces, threads, err);
}

static status reflect_emission(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const gathering *g = context;
    const grid_cell *cell = &g->basis->grid.cells.items[number];
    for (const uint32_t *m = g->basis->coarse.members + cell->first;
         m < g->basis->coarse.members + cell->first + cell->count; m++)
        for (uint32_t k = 0; k < g->job.group_count; k++)
            if (g->emitters[k].nodes.count > 0)
                reflector_at(g, *m, k)->direct = addf(reflector_at(g, *m, k)->direct, g->lights[k].lux[*m]);
    return STATUS_OK;
}

static status learn_guides(gathering *g, error *err)
{
    pool *threads = g->job.threads;
    if (has_emitters(g)) {
        TRY(each_cell(g, reflect_emission, err));
        TRY(transport_solve(&g->basis->transport, g->job.bounces, threads, err));
    }
    if (g->job.bounces > 0) {
        TRY(shoot_from_bright_surfels(&g->basis->transport, threads, err));
        TRY(transport_solve(&g->basis->transport, g->job.bounces, threads, err));
    }
    TRY(guides_learn(&g->basis->transport, g->job.bounces > 0, threads, &g->guides, err));
    if (g->job.spends_basis) {
        transport_drop_transfers(&g->basis->transport);
        cluster_graph_free(&g->basis->links);
    }
    g->found = allocate(gathered_cell, cell_count(g));
    return clusters_create(&g->basis->grid, &g->fine) && g->found ? STATUS_OK : FAIL_MEMORY(err);
}

/* Emission --------------------------------------------------------------------------------------------- */

static status find_emission(void *context, size_t task, int worker, error *err)
{
    (void)worker, (void)err;
    gathering *g = context;
    size_t number = cell_of_task(g, task);
    for (uint32_t k = 0; k < g->job.group_count; k++) {
        emissive_job job = {&g->emitters[k], &g->basis->surfels, g->effort.emissive, g->lights[k]};
        uint64_t seed = g->basis->grid.cells.items[number].seed;
        for (uint32_t i = g->basis->coarse.first[number]; i < g->basis->coarse.first[number + 1]; i++) {
            const cluster *c = &g->basis->coarse.clusters.items[i];
            double other_light = g->basis->transport.lights ? lights_of(&g->basis->transport, i)[k].level : 0;
            emissive_light(&job, g->basis->coarse.members + c->first, c->count, other_light, ++seed);
        }
    }
    return STATUS_OK;
}

static status add_emission(gathering *g, error *err)
{
    progress_part part = {g->job.progress, job_gathers(&g->job) ? EMISSION_SHARE : GATHER_SHARE};
    return progress_for(part, g->job.threads, cell_count(g), find_emission, g, err);
}

/* The final gather ------------------------------------------------------------------------------------- */

static status gather(void *context, size_t task, int worker, error *err)
{
    gathering *g = context;
    size_t number = cell_of_task(g, task);
    gather_job job = {&g->view,
                      &g->basis->transport,
                      g->effort.gather,
                      g->job.kept_pages,
                      reflects_gathered(&g->job),
                      (float)g->job.ao_distance,
                      g->fine.members,
                      g->basis->memos};
    if (!gather_cell(&job, number, &g->guides[number], &g->found[number])) return FAIL_MEMORY(err);
    progress_advance(g->job.progress, 1, worker);
    return STATUS_OK;
}

static void drop_clusters(gathering *g)
{
    for (size_t i = 0; g->found && i < cell_count(g); i++) gathered_cell_free(&g->found[i]);
    free(g->found), g->found = NULL;
    clusters_free(&g->fine);
    if (g->job.spends_basis) basis_drop_clusters(g->basis);
}

static status resolve(gathering *g, error *err)
{
    /* No ray is cast from here on, and the bake is at its largest. */
    free(g->reflectors), g->reflectors = NULL;
    if (g->job.spends_basis) free(g->basis->coarse.members), g->basis->coarse.members = NULL;
    resolve_job job = {
        &g->basis->transport,   &g->basis->nearby, g->found,      reflects_gathered(&g->job), &g->fine,
        quantities_of(&g->job), g->lights,         g->job.threads};
    TRY(resolve_gathered(&job, err));
    drop_clusters(g);
    return STATUS_OK;
}

static void drop_light(surfel_light *light)
{
    free(light->lux);
    free(light->directions);
    *light = (surfel_light){0};
}

static status add_to_films(gathering *g, error *err)
{
    vec3 *ao = g->lights[g->job.group_count].lux;
    for (size_t i = 0; ao && i < g->basis->surfels.surfels.count; i++)
        ao[i] = mostf(subf((vec3){1, 1, 1}, ao[i]), (vec3){0, 0, 0});
    for (uint32_t k = 0; k < quantities_of(&g->job); k++) {
        film *f = k < g->job.group_count ? g->job.groups[k].film : g->job.ao;
        TRY(surfels_add_to_film(&g->basis->surfels, g->lights[k], g->job.kept_pages, g->job.threads, f, err));
        drop_light(&g->lights[k]);
    }
    return STATUS_OK;
}

/* Points ----------------------------------------------------------------------------------------------- */

static size_t point_task_count(const indirect_job *job)
{
    return (job->point_count + POINTS_PER_TASK - 1) / POINTS_PER_TASK;
}

static size_t point_task_end(const indirect_job *job, size_t task)
{
    size_t end = (task + 1) * POINTS_PER_TASK;
    return end < job->point_count ? end : job->point_count;
}

/* NULL if there is none. */
static const guide *guide_at(const gathering *g, dvec3 place)
{
    const grid_cell *cell = g->guides ? cell_grid_find(&g->basis->grid, place) : NULL;
    return cell ? &g->guides[cell - g->basis->grid.cells.items] : NULL;
}

static status light_points(void *context, size_t task, int worker, error *err)
{
    const gathering *g = context;
    point_gather how = {&g->view, g->emitters, g->effort.emissive,
                        job_gathers(&g->job) ? g->effort.point_rays : 0, g->job.patches->atlas->texel_size};
    /* With the same rays for all, what is left of the noise is smooth from vertex to vertex. */
    for (size_t i = task * POINTS_PER_TASK; i < point_task_end(&g->job, task); i++) {
        vec3 lux[MAX_LIGHT_GROUPS];
        if (!gather_at_point(&how, &g->job.points[i], guide_at(g, g->job.points[i].start), 0, lux))
            return FAIL_MEMORY(err);
        for (uint32_t k = 0; k < g->job.group_count; k++) g->job.groups[k].point_lux[i] = lux[k];
    }
    progress_advance(g->job.progress, 1, worker);
    return STATUS_OK;
}

/* Probes ------------------------------------------------------------------------------------------------- */

static status gather_probe(void *context, size_t number, int worker, error *err)
{
    (void)worker;
    const gathering *g = context;
    const probe_set *set = g->job.probes;
    harmonics *light[MAX_LIGHT_GROUPS];
    for (uint32_t k = 0; k < g->job.group_count; k++)
        light[k] = &probe_group_light(set, g->job.groups[k].number)[number];
    probe_gather how = {&g->view, g->emitters, g->job.bounces > 0 || sky_shines(g->job.sky),
                        g->effort.probe_noise};
    return gather_at_probe(&how, probe_position(set, number), number, light) ? STATUS_OK : FAIL_MEMORY(err);
}

/* The order ---------------------------------------------------------------------------------------------- */

static status add_all(gathering *g, error *err)
{
    const indirect_job *job = &g->job;
    bool gathers = job_gathers(job);
    if (!g->basis->is_whole) TRY(place_surfels(job, g->basis, err));
    g->basis->is_whole |= !gathers;
    TRY(make_room(g, err));
    if (gathers) TRY(carry_direct(g, err));
    if (has_emitters(g)) TRY(add_emission(g, err));
    if (gathers) TRY(learn_guides(g, err));

    size_t cells = gathers ? cell_count(g) : 0;
    progress_expect_part(job->progress, cells + point_task_count(job), GATHER_SHARE);
    TRY(pool_for(job->threads, cells, gather, g, err));
    TRY(pool_for(job->threads, point_task_count(job), light_points, g, err));
    if (job->probes)
        TRY(progress_for((progress_part){job->progress, PROBES_SHARE}, job->threads,
                         job->probes->probes.count, gather_probe, g, err));
    if (gathers) TRY(resolve(g, err));
    return add_to_films(g, err);
}

bool indirect_is_needed(const scene *s, const light_set *lights, const sky *above, int bounces)
{
    return sky_shines(above) || scene_has_emissive(s) || (bounces > 0 && lights->count > 0);
}

status indirect_add(const indirect_job *job, indirect_basis *basis, error *err)
{
    gathering g = {*job, basis,
                   .view = {job->patches->geometry->scene, job->rays, job->sky, job->isa, job->group_count,
                            job->sky_group, NULL, NULL, NULL}};
    status st = add_all(&g, err);
    drop_clusters(&g);
    free(g.guides);
    free(g.reflectors);
    for (uint32_t k = 0; k < MAX_GATHERED; k++) drop_light(&g.lights[k]);
    for (uint32_t k = 0; k < MAX_LIGHT_GROUPS; k++) emitter_tree_free(&g.emitters[k]);
    if (job->spends_basis || !basis->is_whole) basis_free(basis);
    return st;
}

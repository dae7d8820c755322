/* The order of the work. Surfels fall into cells and coarse clusters, and a few rays from each make the
 * transport. Emission joins the direct light. The transport carries that and the sky through all bounces but
 * the last, and guides the final gather, whose estimates are smoothed into the film.
 *
 * Emission and the final gather are tasks. Every process does what comes before them, from the direct light
 * that the leader records, so no other needs the film. */
#include "core/integrate/indirect/indirect.h"

#include "core/integrate/indirect/effort.h"
#include "core/integrate/indirect/point_gather.h"
#include "core/integrate/indirect/probe_gather.h"
#include "core/integrate/indirect/resolve.h"
#include "core/integrate/indirect/shoot.h"

#define POINTS_PER_TASK 32

/* What is worth sending to another process together. */
enum { CELLS_PER_PART = 64, POINT_TASKS_PER_PART = 128 };

/* Of what is left of the stage's progress, as each part begins. */
#define SURFELS_SHARE 0.1
#define CLUSTERS_SHARE 0.07
#define TRANSPORT_SHARE 0.17
#define EMISSION_SHARE 0.15
#define GATHER_SHARE 0.88
#define PROBES_SHARE 0.5

struct gathering {
    indirect_job job;
    indirect_effort effort;
    surfel_set surfels;
    cell_grid grid;
    cluster_set coarse, fine;
    cluster_graph nearby, coarse_links;
    emitter_tree emitters[MAX_LIGHT_GROUPS];
    transport transport;
    radiance_cache view; /* of the final gather */

    reflector *reflectors;
    surfel_light lights[MAX_GATHERED]; /* what is found, for each quantity */

    /* For each cell: */
    guide *guides;
    gathered_cell *found;
};

static bool reflects_gathered(const indirect_job *job) { return job->bounces + sky_shines(job->sky) > 1; }

static uint32_t quantities_of(const indirect_job *job) { return job->group_count + (job->ao_distance > 0); }

static bool has_emitters(const gathering *g)
{
    for (uint32_t k = 0; k < g->job.group_count; k++)
        if (g->emitters[k].nodes.count > 0) return true;
    return false;
}

static size_t cell_count(const gathering *g) { return g->grid.cells.count; }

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

static status place_surfels(const plan_step *s, error *err)
{
    gathering *g = s->context;
    TRY(surfels_build(g->job.patches, g->job.rays, g->job.threads,
                      (progress_part){g->job.progress, SURFELS_SHARE}, &g->surfels, err));
    size_t count = g->surfels.surfels.count;
    TRY(clusters_build(&g->surfels, g->job.threads, (progress_part){g->job.progress, CLUSTERS_SHARE},
                       &g->grid, &g->coarse, err));
    g->effort = indirect_effort_for(g->job.effort, (double)g->coarse.clusters.count);
    bool ok = (g->reflectors = allocate(reflector, count * g->job.group_count)) != NULL;
    for (uint32_t k = 0; ok && k < quantities_of(&g->job); k++)
        ok = (g->lights[k].lux = allocate(vec3, count)) != NULL;
    for (uint32_t k = 0; ok && k < g->job.group_count; k++)
        ok = (!g->job.has_direction || (g->lights[k].directions = allocate(vec3, count))) &&
             emitter_tree_build(g->view.scene, g->job.groups[k].number, g->surfels.centre,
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
    const cluster *c = &g->coarse.clusters.items[number];
    const uint32_t *first = g->coarse.members + c->first, *end = first + c->count;
    vec3 most = {0, 0, 0};
    uint32_t whole = 0;
    for (const uint32_t *m = first; m < end; m++) {
        const surfel *s = &g->surfels.surfels.items[*m];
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
    for (uint32_t i = g->coarse.first[number]; i < g->coarse.first[number + 1]; i++)
        for (uint32_t k = 0; k < g->job.group_count; k++) read_cluster(g, i, k);
    return STATUS_OK;
}

static status read_direct(const plan_step *s, error *err) { return each_cell(s->context, read_cell, err); }

static void record_direct(const plan_step *s, size_t item, record *r)
{
    (void)item;
    gathering *g = s->context;
    record_bytes(r, g->reflectors, g->surfels.surfels.count * g->job.group_count * sizeof *g->reflectors);
}

/* The transport ---------------------------------------------------------------------------------------- */

static status trace_transport(const plan_step *s, error *err)
{
    gathering *g = s->context;
    pool *threads = g->job.threads;
    TRY(links_find_nearby(&g->coarse, threads, &g->nearby, err));
    TRY(links_build(&g->coarse, &g->coarse, &g->nearby, threads, &g->coarse_links, err));
    radiance_cache view = g->view;
    view.coarse = &g->coarse, view.reflectors = g->reflectors;
    TRY(transport_trace(&view, &g->coarse_links, g->effort.transport_rays, threads,
                        (progress_part){g->job.progress, TRANSPORT_SHARE}, &g->transport, err));
    if (g->job.bounces > 0) g->view = g->transport.view;
    return transport_solve(&g->transport, g->job.bounces, threads, err);
}

static status reflect_emission(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const gathering *g = context;
    const grid_cell *cell = &g->grid.cells.items[number];
    for (const uint32_t *m = g->coarse.members + cell->first;
         m < g->coarse.members + cell->first + cell->count; m++)
        for (uint32_t k = 0; k < g->job.group_count; k++)
            if (g->emitters[k].nodes.count > 0)
                reflector_at(g, *m, k)->direct = addf(reflector_at(g, *m, k)->direct, g->lights[k].lux[*m]);
    return STATUS_OK;
}

static status learn_guides(const plan_step *s, error *err)
{
    gathering *g = s->context;
    pool *threads = g->job.threads;
    if (has_emitters(g)) {
        TRY(each_cell(g, reflect_emission, err));
        TRY(transport_solve(&g->transport, g->job.bounces, threads, err));
    }
    if (g->job.bounces > 0) {
        TRY(shoot_from_bright_surfels(&g->transport, threads, err));
        TRY(transport_solve(&g->transport, g->job.bounces, threads, err));
    }
    TRY(guides_learn(&g->transport, g->job.bounces > 0, threads, &g->guides, err));
    transport_drop_transfers(&g->transport);
    cluster_graph_free(&g->coarse_links);
    g->found = allocate(gathered_cell, cell_count(g));
    return clusters_create(&g->grid, &g->fine) && g->found ? STATUS_OK : FAIL_MEMORY(err);
}

/* Emission --------------------------------------------------------------------------------------------- */

static size_t count_cells(const plan_step *s) { return cell_count(s->context); }

static size_t count_emissive_tasks(const plan_step *s)
{
    return has_emitters(s->context) ? count_cells(s) : 0;
}

static status expect_emission(const plan_step *s, error *err)
{
    (void)err;
    const gathering *g = s->context;
    size_t tasks = count_emissive_tasks(s);
    if (tasks > 0)
        progress_expect_part(g->job.progress, tasks, job_gathers(&g->job) ? EMISSION_SHARE : GATHER_SHARE);
    return STATUS_OK;
}

static status find_emission(const plan_step *s, size_t task, int worker, error *err)
{
    (void)worker, (void)err;
    gathering *g = s->context;
    size_t number = cell_of_task(g, task);
    for (uint32_t k = 0; k < g->job.group_count; k++) {
        emissive_job job = {&g->emitters[k], &g->surfels, g->effort.emissive, g->lights[k]};
        uint64_t seed = g->grid.cells.items[number].seed;
        for (uint32_t i = g->coarse.first[number]; i < g->coarse.first[number + 1]; i++) {
            const cluster *c = &g->coarse.clusters.items[i];
            double other_light = g->transport.lights ? lights_of(&g->transport, i)[k].level : 0;
            emissive_light(&job, g->coarse.members + c->first, c->count, other_light, ++seed);
        }
    }
    return STATUS_OK;
}

static void record_emission(const plan_step *s, size_t task, record *r)
{
    gathering *g = s->context;
    const grid_cell *own = &g->grid.cells.items[cell_of_task(g, task)];
    for (uint32_t k = 0; k < g->job.group_count; k++)
        for (uint32_t i = own->first; g->emitters[k].nodes.count > 0 && i < own->first + own->count; i++) {
            record_value(r, g->lights[k].lux[g->coarse.members[i]]);
            if (g->job.has_direction) record_value(r, g->lights[k].directions[g->coarse.members[i]]);
        }
}

/* The final gather ------------------------------------------------------------------------------------- */

static status gather(const plan_step *s, size_t task, int worker, error *err)
{
    (void)worker;
    gathering *g = s->context;
    size_t number = cell_of_task(g, task);
    gather_job job = {&g->view,
                      &g->transport,
                      g->effort.gather,
                      g->job.kept_pages,
                      reflects_gathered(&g->job),
                      (float)g->job.ao_distance,
                      g->fine.members};
    return gather_cell(&job, number, &g->guides[number], &g->found[number]) ? STATUS_OK : FAIL_MEMORY(err);
}

static void record_gathered(const plan_step *s, size_t task, record *r)
{
    gathering *g = s->context;
    size_t number = cell_of_task(g, task);
    const grid_cell *own = &g->grid.cells.items[number];
    record_bytes(r, g->fine.members + own->first, own->count * sizeof *g->fine.members);
    gathered_cell_record(&g->found[number], r);
}

static void drop_clusters(gathering *g)
{
    for (size_t i = 0; g->found && i < cell_count(g); i++) gathered_cell_free(&g->found[i]);
    free(g->found), g->found = NULL;
    transport_free(&g->transport);
    cluster_graph_free(&g->nearby);
    cluster_graph_free(&g->coarse_links);
    clusters_free(&g->fine);
    clusters_free(&g->coarse);
}

static status resolve(const plan_step *s, error *err)
{
    gathering *g = s->context;
    /* No ray is cast from here on, and the bake is at its largest. */
    free(g->reflectors), g->reflectors = NULL;
    free(g->coarse.members), g->coarse.members = NULL;
    resolve_job job = {
        &g->transport,          &g->nearby, g->found,      reflects_gathered(&g->job), &g->fine,
        quantities_of(&g->job), g->lights,  g->job.threads};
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

static status add_to_films(const plan_step *s, error *err)
{
    gathering *g = s->context;
    vec3 *ao = g->lights[g->job.group_count].lux;
    for (size_t i = 0; ao && i < g->surfels.surfels.count; i++)
        ao[i] = mostf(subf((vec3){1, 1, 1}, ao[i]), (vec3){0, 0, 0});
    for (uint32_t k = 0; k < quantities_of(&g->job); k++) {
        film *f = k < g->job.group_count ? g->job.groups[k].film : g->job.ao;
        TRY(surfels_add_to_film(&g->surfels, g->lights[k], g->job.kept_pages, g->job.threads, f, err));
        drop_light(&g->lights[k]);
    }
    return STATUS_OK;
}

/* Points ----------------------------------------------------------------------------------------------- */

static size_t count_point_tasks(const plan_step *s)
{
    return (((gathering *)s->context)->job.point_count + POINTS_PER_TASK - 1) / POINTS_PER_TASK;
}

static size_t point_task_end(const indirect_job *job, size_t task)
{
    size_t end = (task + 1) * POINTS_PER_TASK;
    return end < job->point_count ? end : job->point_count;
}

/* NULL if there is none. */
static const guide *guide_at(const gathering *g, dvec3 place)
{
    const grid_cell *cell = g->guides ? cell_grid_find(&g->grid, place) : NULL;
    return cell ? &g->guides[cell - g->grid.cells.items] : NULL;
}

static status light_points(const plan_step *s, size_t task, int worker, error *err)
{
    (void)worker;
    const gathering *g = s->context;
    point_gather how = {&g->view, g->emitters, g->effort.emissive,
                        job_gathers(&g->job) ? g->effort.point_rays : 0, g->job.patches->atlas->texel_size};
    /* With the same rays for all, what is left of the noise is smooth from vertex to vertex. */
    for (size_t i = task * POINTS_PER_TASK; i < point_task_end(&g->job, task); i++) {
        vec3 lux[MAX_LIGHT_GROUPS];
        if (!gather_at_point(&how, &g->job.points[i], guide_at(g, g->job.points[i].start), 0, lux))
            return FAIL_MEMORY(err);
        for (uint32_t k = 0; k < g->job.group_count; k++) g->job.groups[k].point_lux[i] = lux[k];
    }
    return STATUS_OK;
}

static void record_points(const plan_step *s, size_t task, record *r)
{
    const indirect_job *job = &((gathering *)s->context)->job;
    for (size_t i = task * POINTS_PER_TASK; i < point_task_end(job, task); i++)
        for (uint32_t k = 0; k < job->group_count; k++) record_value(r, job->groups[k].point_lux[i]);
}

static status expect_gather(const plan_step *s, error *err)
{
    (void)err;
    const gathering *g = s->context;
    size_t cells = job_gathers(&g->job) ? cell_count(g) : 0;
    progress_expect_part(g->job.progress, cells + count_point_tasks(s), GATHER_SHARE);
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

static status gather_probes(const plan_step *s, error *err)
{
    gathering *g = s->context;
    return progress_for((progress_part){g->job.progress, PROBES_SHARE}, g->job.threads,
                        g->job.probes->probes.count, gather_probe, g, err);
}

/* The plan --------------------------------------------------------------------------------------------- */

static bool plan_all(gathering *g, work_plan *steps)
{
    bool gathers = job_gathers(&g->job);
    const struct {
        bool is_needed;
        plan_step step;
    } all[] = {
        {true, {STEP_SETUP, .run = place_surfels}},
        {gathers, {STEP_LEADER, .run = read_direct, .record = record_direct}},
        {gathers, {STEP_SETUP, .run = trace_transport}},
        {true, {STEP_SETUP, .run = expect_emission}},
        {true,
         {STEP_TASKS, .count = count_emissive_tasks, .items_per_part = CELLS_PER_PART, .make = find_emission,
          .record = record_emission, .feeds_tasks = gathers}},
        {gathers, {STEP_SETUP, .run = learn_guides}},
        {true, {STEP_SETUP, .run = expect_gather}},
        {gathers,
         {STEP_TASKS, .count = count_cells, .items_per_part = CELLS_PER_PART, .make = gather,
          .record = record_gathered}},
        {true,
         {STEP_TASKS, .count = count_point_tasks, .items_per_part = POINT_TASKS_PER_PART,
          .make = light_points, .record = record_points}},
        {g->job.probes != NULL, {STEP_LEADER, .run = gather_probes}},
        {gathers, {STEP_LEADER, .run = resolve}},
        {true, {STEP_LEADER, .run = add_to_films}},
    };
    for (uint32_t i = 0, id = INDIRECT_PLAN; i < COUNT_OF(all); i++) {
        plan_step s = all[i].step;
        s.context = g, s.progress_steps = s.kind == STEP_TASKS, s.id = s.record ? id++ : 0;
        if (all[i].is_needed && !array_push(steps, s)) return false;
    }
    return true;
}

bool indirect_is_needed(const scene *s, const light_set *lights, const sky *above, int bounces)
{
    return sky_shines(above) || scene_has_emissive(s) || (bounces > 0 && lights->count > 0);
}

gathering *indirect_plan(const indirect_job *job, work_plan *steps)
{
    gathering *g = allocate(gathering, 1);
    if (!g) return NULL;
    *g = (gathering){*job, .view = {job->patches->geometry->scene, job->rays, job->sky, job->isa,
                                    job->group_count, job->sky_group, NULL, NULL, NULL}};
    if (plan_all(g, steps)) return g;
    free(g);
    return NULL;
}

void gathering_free(gathering *g)
{
    if (!g) return;
    drop_clusters(g);
    free(g->guides);
    free(g->reflectors);
    for (uint32_t k = 0; k < MAX_GATHERED; k++) drop_light(&g->lights[k]);
    for (uint32_t k = 0; k < MAX_LIGHT_GROUPS; k++) emitter_tree_free(&g->emitters[k]);
    cell_grid_free(&g->grid);
    surfels_free(&g->surfels);
    free(g);
}

#include "core/integrate/indirect/transport.h"

#include "core/integrate/indirect/aim.h"

#define DIM 0x1p-8       /* of the median lit surfel's light */
#define GROUP_SHADE 0.25 /* of the light that a tenth of a group's lit surfels exceed */
#define MOST_LENIENCY 2.0f
#define ROUGHNESS 0.1f /* of a coarse cluster's light, as a share of it */

/* Tracing ---------------------------------------------------------------------------------------------- */

#define VIEW_SIDE 12 /* bins along a side of an octahedral map of directions */

/* How far a cell's rays went in one bin of that map. */
typedef struct {
    float hits, misses, distance_sum;
} view_bin;

typedef struct {
    const transport *transport;
    cell_transport *out;
    size_t count;
    ray rays[RAY_STREAM];
    aimed_ray aimed[RAY_STREAM];
    path_vertices vertices;
    view_bin view[VIEW_SIDE * VIEW_SIDE];
} cell_tracer;

static view_bin *view_bin_of(cell_tracer *r, vec3 way)
{
    float per_sum = 1 / (fabsf(way.x) + fabsf(way.y) + fabsf(way.z)), x = way.x * per_sum,
          z = way.z * per_sum;
    float u = way.y < 0 ? copysignf(1 - fabsf(z), x) : x, v = way.y < 0 ? copysignf(1 - fabsf(x), z) : z;
    const float half = VIEW_SIDE * 0.4999f;
    return &r->view[(int)((v + 1) * half) * VIEW_SIDE + (int)((u + 1) * half)];
}

static bool keep_transfers(cell_tracer *r)
{
    const transport *t = r->transport;
    bool has_sky = sky_shines(t->view.sky);
    if (!radiance_cache_trace(&t->view, r->rays, r->count, &r->vertices) ||
        !array_reserve(&r->out->surfaces, r->vertices.count) ||
        !array_reserve(&r->out->sky, has_sky * r->count))
        return false;
    for (const path_vertex *v = r->vertices.items; v < r->vertices.items + r->vertices.count; v++) {
        const aimed_ray *a = &r->aimed[v->ray];
        if (!(a->weight > 0)) continue;
        vec3 way = narrow(r->rays[v->ray].direction), passed = productf(v->throughput, v->albedo);
        float share = 1 / t->sampling[coarse_cluster_of(&t->view, a->surfel)].rays;
        if (v->surfel < SURFEL_SKY)
            r->out->surfaces.items[r->out->surfaces.count++] =
                (surface_transfer){v->surfel, a->surfel, passed, share};
        if (!has_sky) continue;
        view_bin *bin = view_bin_of(r, way);
        if (v->surfel == SURFEL_SKY) {
            r->out->sky.items[r->out->sky.count++] = (sky_transfer){a->surfel, way, passed, share, INFINITY};
            bin->misses++;
        } else {
            bin->hits++, bin->distance_sum += v->distance;
        }
    }
    r->count = 0;
    return true;
}

/* An opening is about as far away as the wall around it. */
static void place_openings(cell_tracer *r)
{
    for (size_t i = 0; i < r->out->sky.count; i++) {
        sky_transfer *x = &r->out->sky.items[i];
        const view_bin *bin = view_bin_of(r, x->direction);
        if (3 * bin->hits > bin->misses) x->distance = bin->distance_sum / bin->hits;
    }
}

static status trace_cell(void *context, size_t number, int worker, error *err)
{
    (void)worker;
    const transport *t = context;
    const cluster_set *set = t->view.coarse;
    aim_kernel *aim = ISA_CHOOSE(t->view.isa, aim_kernel);
    cell_tracer r = {.transport = t, .out = &t->cells[number]};
    uint64_t seed = set->grid->cells.items[number].seed;
    bool ok = true;
    for (uint32_t i = set->first[number]; ok && i < set->first[number + 1]; i++) {
        const cluster *c = &set->clusters.items[i];
        ray_fan fan = {set->grid->surfels, set->members + c->first,       c->count,
                       &(lobe_set){0},     (uint32_t)t->sampling[i].rays, ++seed};
        for (uint32_t k = 0; k < c->count; k++)
            t->sampling[i].area += surfel_area(&cluster_surfels(set)[fan.members[k]]);
        for (uint32_t first = 0; ok && first < fan.ray_count; first += LANES) {
            aim(&fan, first, r.rays + r.count, r.aimed + r.count);
            r.count += LANES;
            ok = r.count < RAY_STREAM || keep_transfers(&r);
        }
    }
    ok = ok && keep_transfers(&r) && array_trim(&r.out->surfaces) && array_trim(&r.out->sky);
    r.out->traced = r.out->surfaces.count;
    place_openings(&r);
    array_free(&r.vertices);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static status trace(transport *t, double rays_per_surfel, pool *threads, progress_part part, error *err)
{
    const cluster_set *set = t->view.coarse;
    t->cells = allocate(cell_transport, set->grid->cells.count);
    t->sampling = allocate(cluster_sampling, set->clusters.count);
    if (!t->cells || !t->sampling) return FAIL_MEMORY(err);
    for (size_t i = 0; i < set->clusters.count; i++) {
        const cluster *c = &set->clusters.items[i];
        float size = cluster_surfels(set)[c->leader].size;
        t->sampling[i].rays = LANES * (float)ceil(rays_per_surfel * c->count / LANES);
        t->sampling[i].usual_density = (float)rays_per_surfel / (size * size);
    }
    return progress_for(part, threads, set->grid->cells.count, trace_cell, t, err);
}

static status undo_shooting(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const transport *t = context;
    cell_transport *r = &t->cells[number];
    r->surfaces.count = r->traced;
    for (size_t i = 0; i < r->traced; i++)
        r->surfaces.items[i].share =
            1 / t->sampling[coarse_cluster_of(&t->view, r->surfaces.items[i].receiver)].rays;
    return STATUS_OK;
}

static void drop_light(transport *t)
{
    free(t->lights);
    free(t->gathered);
    free(t->earlier);
}

status transport_begin(transport *t, const radiance_cache *view, const cluster_graph *links,
                       double rays_per_surfel, pool *threads, progress_part part, error *err)
{
    size_t count = view->coarse->clusters.count * view->group_count;
    drop_light(t);
    *t = (transport){
        *view, links, t->cells, t->sampling, allocate(cluster_light, count), allocate(vec3, count), NULL};
    t->view.gathered = t->gathered;
    if (!t->lights || !t->gathered) return FAIL_MEMORY(err);
    return t->cells ? pool_for(threads, view->coarse->grid->cells.count, undo_shooting, t, err)
                    : trace(t, rays_per_surfel, threads, part, err);
}

/* Solving ---------------------------------------------------------------------------------------------- */

typedef struct {
    transport *transport;
    bool reflects, smooths;
    estimate *estimates; /* group after group */
} transport_solver;

static estimate *estimates_of(const transport_solver *s, uint32_t group)
{
    return s->estimates + group * s->transport->view.coarse->clusters.count;
}

static void add_to_estimate(estimate *e, vec3 lux, float share)
{
    float part = brightnessf(lux) * share;
    e->lux = addf(e->lux, scalef(lux, share)), e->deviation += part * part;
}

/* Takes the light one bounce further. */
static status carry(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const transport_solver *s = context;
    const transport *t = s->transport;
    const cell_transport *r = &t->cells[number];
    uint32_t first = t->view.coarse->first[number], end = t->view.coarse->first[number + 1];
    uint32_t groups = t->view.group_count;
    for (uint32_t g = 0; g < groups; g++)
        for (uint32_t i = first; i < end; i++)
            estimates_of(s, g)[i] = (estimate){.rays = t->sampling[i].rays};
    for (size_t i = 0; i < r->sky.count; i++) {
        const sky_transfer *x = &r->sky.items[i];
        add_to_estimate(&estimates_of(s, t->view.sky_group)[coarse_cluster_of(&t->view, x->receiver)], x->lux,
                        x->share);
    }
    for (size_t i = 0; s->reflects && i < r->surfaces.count; i++) {
        const surface_transfer *x = transfer_at(&t->view, r, i);
        for (uint32_t g = 0, receiver = coarse_cluster_of(&t->view, x->receiver); g < groups; g++)
            add_to_estimate(&estimates_of(s, g)[receiver], transfer_lux(&t->view, x, g), x->share);
    }
    for (uint32_t g = 0; g < groups; g++)
        for (estimate *e = estimates_of(s, g) + first; e < estimates_of(s, g) + end; e++) {
            float mean = brightnessf(e->lux);
            e->deviation = sqrtf(maxf(e->deviation * e->rays - mean * mean, 0)),
            e->roughness = ROUGHNESS * mean;
        }
    return STATUS_OK;
}

static status keep_gathered(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const transport_solver *s = context;
    const transport *t = s->transport;
    const cluster_set *set = t->view.coarse;
    for (uint32_t i = set->first[number]; i < set->first[number + 1]; i++)
        for (uint32_t g = 0; g < t->view.group_count; g++)
            t->gathered[(size_t)i * t->view.group_count + g] =
                s->smooths ? smooth_fit(set, t->links, estimates_of(s, g), i).lux : estimates_of(s, g)[i].lux;
    return STATUS_OK;
}

/* The level is a harmonic mean, which the dark side of a shadow's edge decides. */
static status measure_light(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const transport_solver *s = context;
    const transport *t = s->transport;
    const cluster_set *set = t->view.coarse;
    for (uint32_t i = set->first[number]; i < set->first[number + 1]; i++)
        for (uint32_t g = 0; g < t->view.group_count; g++) {
            const cluster *c = &set->clusters.items[i];
            cluster_light *l = &lights_of(t, i)[g];
            l->lux = smooth_fit(set, t->links, estimates_of(s, g), i).lux;
            double sum = 0, gathered = brightnessf(l->lux) + 1e-30;
            for (const uint32_t *m = set->members + c->first; m < set->members + c->first + c->count; m++)
                sum += 1 / (gathered + brightnessf(reflectors_of(&t->view, *m)[g].direct));
            l->level = (float)(c->count / sum);
        }
    return STATUS_OK;
}

/* That a share of a group's lit surfels are below. It is a power of two, so that a small change to the scene
 * seldom moves it. */
static double level_above(const transport *t, uint32_t group, double share)
{
    enum { LOWEST = -64, POWERS = 128 };
    const cluster_list *clusters = &t->view.coarse->clusters;
    size_t counts[POWERS] = {0}, lit = 0;
    for (uint32_t i = 0; i < clusters->count; i++) {
        float level = lights_of(t, i)[group].level;
        if (!(level > ldexpf(1, LOWEST))) continue;
        counts[mini(ilogbf(level) - LOWEST, POWERS - 1)] += clusters->items[i].count,
            lit += clusters->items[i].count;
    }
    int power = 0;
    for (size_t below = counts[0]; (double)below < share * (double)lit; below += counts[power]) power++;
    return ldexp(1, power + LOWEST);
}

/* Far from its lights a group has only faint bounces, which show neither beside the other groups nor beside
 * its own light elsewhere. And a group that is a part of the light may be as much noisier as still leaves
 * their sum as clean. */
static void set_standards(const transport *t)
{
    uint32_t groups = t->view.group_count;
    for (uint32_t g = 0; g < groups; g++) {
        float dim = (float)(DIM * level_above(t, g, 0.5)),
              shade = (float)(GROUP_SHADE * level_above(t, g, 0.9));
        for (uint32_t i = 0; i < t->view.coarse->clusters.count; i++) {
            cluster_light *lights = lights_of(t, i);
            float others = 0;
            for (uint32_t k = 0; k < groups; k++) others += k == g ? 0 : lights[k].level;
            lights[g].least_level = maxf(dim, minf(shade, others));
            lights[g].leniency = minf(sqrtf(1 + others / maxf(lights[g].level, dim)), MOST_LENIENCY);
        }
    }
}

/* Only the bounces that the final gather sees are smoothed, since each one averages hundreds of the one
 * before. */
static status solve(transport_solver *s, int bounces, pool *threads, error *err)
{
    transport *t = s->transport;
    size_t cells = t->view.coarse->grid->cells.count,
           lights = t->view.coarse->clusters.count * t->view.group_count;
    for (int bounce = 0; bounce < bounces; bounce++, s->reflects = true) {
        TRY(pool_for(threads, cells, carry, s, err));
        if (bounce + 1 == bounces && t->earlier) memcpy(t->earlier, t->gathered, lights * sizeof *t->earlier);
        s->smooths = bounce + 2 >= bounces;
        TRY(pool_for(threads, cells, keep_gathered, s, err));
    }
    TRY(pool_for(threads, cells, carry, s, err));
    TRY(pool_for(threads, cells, measure_light, s, err));
    set_standards(t);
    return STATUS_OK;
}

status transport_solve(transport *t, int bounces, pool *threads, error *err)
{
    size_t lights = t->view.coarse->clusters.count * t->view.group_count;
    transport_solver s = {t, .estimates = allocate(estimate, lights)};
    if (bounces > 1 && !t->earlier) t->earlier = allocate(vec3, lights);
    status st =
        s.estimates && (t->earlier || bounces < 2) ? solve(&s, bounces, threads, err) : FAIL_MEMORY(err);
    free(s.estimates);
    return st;
}

void transport_drop_transfers(transport *t)
{
    for (size_t i = 0; t->cells && i < t->view.coarse->grid->cells.count; i++)
        array_free(&t->cells[i].surfaces), array_free(&t->cells[i].sky);
}

void transport_free(transport *t)
{
    transport_drop_transfers(t);
    free(t->cells);
    free(t->sampling);
    drop_light(t);
    *t = (transport){0};
}

#include "core/integrate/indirect/shoot.h"

#include "core/scene/material.h"

/* A surfel shoots if its lux is more than this many times that of the surfaces that it sees. */
#define SHOOTING_CONTRAST 8.0f

#define MOST_SHOTS 0.75 /* for each gathering ray */

typedef struct {
    uint32_t cell;
    surface_transfer transfer;
} landed_shot;

typedef ARRAY(landed_shot) landed_shots;

typedef struct {
    transport *transport;
    float *density; /* for each group of each coarse cluster: shots for a square metre and a lux */
    double *wanted; /* for each cell: shots */
    float scale;    /* of the densities, which keeps the shots within bounds */
    landed_shots *landed;
} shooter;

/* For a square metre. Fewer than the surfel gathers with would add little. */
static float shot_density(const shooter *s, uint32_t surfel_number)
{
    const transport *t = s->transport;
    uint32_t number = coarse_cluster_of(&t->view, surfel_number), groups = t->view.group_count;
    float density = 0;
    for (uint32_t g = 0; g < groups; g++)
        density = maxf(density, s->density[(size_t)number * groups + g] *
                                    brightnessf(radiance_cache_lux(&t->view, surfel_number, g)));
    return density * t->sampling[number].area > t->sampling[number].rays ? density * s->scale : 0;
}

/* What a cluster sees also sees it, so its own rays tell how much its light matters. */
static status find_densities(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    shooter *s = context;
    const transport *t = s->transport;
    const cluster_set *set = t->view.coarse;
    for (size_t i = 0; i < t->cells[number].surfaces.count; i++) {
        const surface_transfer *x = transfer_at(&t->view, &t->cells[number], i);
        uint32_t seen = coarse_cluster_of(&t->view, x->source), groups = t->view.group_count;
        float *density = &s->density[(size_t)coarse_cluster_of(&t->view, x->receiver) * groups];
        for (uint32_t g = 0; g < groups; g++)
            density[g] += x->share * t->sampling[seen].usual_density /
                          (SHOOTING_CONTRAST * judged_level(&lights_of(t, seen)[g]));
    }
    const grid_cell *cell = &set->grid->cells.items[number];
    for (const uint32_t *m = set->members + cell->first; m < set->members + cell->first + cell->count; m++)
        s->wanted[number] += shot_density(s, *m) * surfel_area(&cluster_surfels(set)[*m]);
    return STATUS_OK;
}

static float share_of(const shooter *s, uint32_t source, uint32_t receiver)
{
    const cluster_sampling *l = &s->transport->sampling[coarse_cluster_of(&s->transport->view, receiver)];
    return 1 / (l->rays + l->area * shot_density(s, source));
}

typedef struct {
    const shooter *shooter;
    landed_shots *out;
    size_t count;
    ray rays[RAY_STREAM];
    uint32_t sources[RAY_STREAM];
    vec3 albedos[RAY_STREAM];
    path_vertices vertices;
} shot_queue;

static bool land_shots(shot_queue *q)
{
    const radiance_cache *view = &q->shooter->transport->view;
    if (!radiance_cache_trace(view, q->rays, q->count, &q->vertices) ||
        !array_reserve(q->out, q->vertices.count))
        return false;
    for (size_t i = 0; i < q->vertices.count; i++) {
        const path_vertex *v = &q->vertices.items[i];
        if (v->surfel >= SURFEL_SKY) continue;
        uint32_t source = q->sources[v->ray];
        q->out->items[q->out->count++] =
            (landed_shot){view->coarse->clusters.items[coarse_cluster_of(view, v->surfel)].cell,
                          {source, v->surfel, productf(q->albedos[v->ray], v->throughput),
                           share_of(q->shooter, source, v->surfel)}};
    }
    q->count = 0;
    return true;
}

static vec3 albedo_under(const radiance_cache *view, dvec3 place, dvec3 front)
{
    ray down = {place, scale(front, -1), 0, 2 * ray_clearance(view->rays)};
    ray_hit hit;
    return ray_cast(view->rays, &down, RAY_SHADOWLESS, &hit) && hit.front
               ? narrow(material_rough_albedo(view->scene, hit.instance, hit.triangle, hit.at))
               : (vec3){0, 0, 0};
}

static bool shoot_from(shot_queue *q, uint32_t source, int count, sequence *numbers)
{
    const radiance_cache *view = &q->shooter->transport->view;
    const surfel *s = &cluster_surfels(view->coarse)[source];
    dvec3 place = surfel_place(view->coarse->grid->surfels, s);
    affine frame = frame_about(unit(widen(unpack_normal(s->face))));
    vec3 albedo = albedo_under(view, place, frame.z);
    for (int i = 0; i < count && brightnessf(albedo) > 0; i++) {
        dvec3 u = sequence_next(numbers);
        q->rays[q->count] = (ray){place, affine_vector(&frame, dome_point((dvec2){u.x, u.y})), 0, INFINITY};
        q->sources[q->count] = source, q->albedos[q->count++] = albedo;
        if (q->count == RAY_STREAM && !land_shots(q)) return false;
    }
    return true;
}

static status shoot_cell(void *context, size_t number, int worker, error *err)
{
    (void)worker;
    const shooter *s = context;
    const cluster_set *set = s->transport->view.coarse;
    const cell_transport *received = &s->transport->cells[number];
    for (size_t i = 0; i < received->surfaces.count; i++) {
        surface_transfer *x = transfer_at(&s->transport->view, received, i);
        x->share = share_of(s, x->source, x->receiver);
    }
    const grid_cell *cell = &set->grid->cells.items[number];
    shot_queue q = {.shooter = s, .out = &s->landed[number]};
    sequence numbers = sequence_from(cell->seed);
    double due = sequence_next(&numbers).z;
    bool ok = true;
    for (uint32_t i = cell->first; ok && s->wanted[number] > 0 && i < cell->first + cell->count; i++) {
        due += shot_density(s, set->members[i]) * surfel_area(&cluster_surfels(set)[set->members[i]]);
        if (due >= 1) ok = shoot_from(&q, set->members[i], (int)due, &numbers);
        due -= floor(due);
    }
    ok = ok && land_shots(&q);
    array_free(&q.vertices);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static status shoot(shooter *s, pool *threads, error *err)
{
    transport *t = s->transport;
    size_t count = t->view.coarse->grid->cells.count;
    TRY(pool_for(threads, count, find_densities, s, err));
    double wanted = 0, rays = 0;
    for (size_t i = 0; i < count; i++) wanted += s->wanted[i];
    for (size_t i = 0; i < t->view.coarse->clusters.count; i++) rays += t->sampling[i].rays;
    while (s->scale * wanted > MOST_SHOTS * rays) s->scale /= 2;

    TRY(pool_for(threads, count, shoot_cell, s, err));
    for (landed_shots *list = s->landed; list < s->landed + count; list++) {
        for (size_t i = 0; i < list->count; i++)
            if (!array_push(&t->cells[list->items[i].cell].surfaces, list->items[i].transfer))
                return FAIL_MEMORY(err);
        array_free(list);
    }
    return STATUS_OK;
}

status shoot_from_bright_surfels(transport *t, pool *threads, error *err)
{
    size_t cells = t->view.coarse->grid->cells.count, clusters = t->view.coarse->clusters.count;
    shooter s = {t, allocate(float, clusters * t->view.group_count), allocate(double, cells), 1,
                 allocate(landed_shots, cells)};
    status st = s.density && s.wanted && s.landed ? shoot(&s, threads, err) : FAIL_MEMORY(err);
    for (size_t i = 0; s.landed && i < cells; i++) array_free(&s.landed[i]);
    free(s.landed);
    free(s.wanted);
    free(s.density);
    return st;
}

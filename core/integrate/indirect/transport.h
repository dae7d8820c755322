/* The transport: a few rays from each coarse cluster, which are kept. Where they land follows from the
 * geometry alone, so they carry any light through any number of bounces without being cast again. They give
 * all bounces but the last, and tell the last one where to look. */
#pragma once
#include "core/integrate/indirect/radiance_cache.h"
#include "core/integrate/indirect/smooth.h"

/* Light goes from one surfel to the coarse cluster of another. */
typedef struct {
    uint32_t source, receiver;
    vec3 passed; /* the share of the source's lux that it reflects, and that gets through */
    float share; /* of the receiver's directions, by cosine, that this one stands for */
} surface_transfer;

typedef struct {
    uint32_t receiver;
    vec3 direction;
    vec3 lux;
    float share;
    float distance; /* of the opening that it seems to come through, or INFINITY */
} sky_transfer;

/* All that one cell receives. */
typedef struct {
    ARRAY(surface_transfer) surfaces;
    ARRAY(sky_transfer) sky;
    size_t traced; /* of the first: those that follow from the geometry. Shots come after them */
} cell_transport;

/* Of one coarse cluster. */
typedef struct {
    float rays, area;
    float usual_density; /* of rays, for a square metre of its texels. A small cluster has more */
} cluster_sampling;

/* Of one light group on one coarse cluster. */
typedef struct {
    vec3 lux;          /* from the sky and from all bounces */
    float level;       /* the brightness of all its light, where there is least */
    float least_level; /* below which it is too dim to matter, beside its group's light elsewhere */
    float leniency;    /* how many times larger its errors may be, as only a part of the light: 1 or more */
} cluster_light;

/* What its errors are judged by. */
static inline float judged_level(const cluster_light *l)
{
    return l->leniency * maxf(l->level, l->least_level);
}

typedef struct {
    radiance_cache view; /* whose `gathered` is the one below */
    const cluster_graph *links;
    cell_transport *cells;
    cluster_sampling *sampling;
    cluster_light *lights; /* for each group of each coarse cluster, as are the next two */
    vec3 *gathered;
    vec3 *earlier; /* `gathered` as it was a bounce before; NULL if nothing was reflected then */
} transport;

/* One for each group. */
static inline cluster_light *lights_of(const transport *t, uint32_t cluster_number)
{
    return &t->lights[(size_t)cluster_number * t->view.group_count];
}

/* Gives a transport no light but the view's, and undoes all shooting. It borrows the links, and what the view
 * does. The first time, when it is zeroed, its rays are traced; later views must have the same clusters and
 * sky. Whether or not it fails, the caller frees it. */
status transport_begin(transport *t, const radiance_cache *view, const cluster_graph *links,
                       double rays_per_surfel, pool *threads, progress_part part, error *err);

/* Carries the sky and the reflectors' direct light through so many bounces. Afterwards `gathered` lacks only
 * the last of them. */
status transport_solve(transport *t, int bounces, pool *threads, error *err);

void transport_drop_transfers(transport *t); /* keeps the light */
void transport_free(transport *t);

/* Sources are all over the scene, so a walk through transfers asks for their light well ahead. */
static inline surface_transfer *transfer_at(const radiance_cache *view, const cell_transport *all,
                                            size_t number)
{
    enum { AHEAD = 16 };
    if (number + AHEAD < all->surfaces.count)
        prefetch_reflectors(view, all->surfaces.items[number + AHEAD].source);
    return &all->surfaces.items[number];
}

static inline vec3 transfer_lux(const radiance_cache *view, const surface_transfer *x, uint32_t group)
{
    return productf(x->passed, radiance_cache_lux(view, x->source, group));
}

/* The final gather: the sky and the last bounce. A cluster is split where its light may change too fast, and
 * takes rays until its noise is small beside all the light that it has.
 *
 * The same rays serve several quantities, and the one that needs most decides: the light of each group, and
 * then perhaps the share of directions that is occluded, which has no noise in the open. */
#pragma once
#include "core/integrate/indirect/guide.h"
#include "core/integrate/indirect/ray_memo.h"

typedef struct {
    double noise;      /* to aim for before smoothing, as a share of all the light */
    double usual_rays; /* the most for a cluster of 64 surfels in the open, if one ray's noise is all its
                          light */
    double detail;     /* how far from linear the light of such a cluster may be, as a share of it */
    double most_rays;
    double most_surfels; /* of a fine cluster, however smooth its light seems */
} gather_effort;

typedef struct {
    const radiance_cache *view;
    const transport *transport; /* solved */
    gather_effort effort;
    size_t kept_pages;
    bool keeps_rays;
    float ao_distance; /* 0 for no occlusion */
    uint32_t *members; /* gets those of the fine clusters */
    ray_memo *memos;   /* one for each cell, or NULL */
} gather_job;

#define MAX_GATHERED (MAX_LIGHT_GROUPS + 1)

static inline uint32_t gather_quantities(const gather_job *job)
{
    return job->view->group_count + (job->ao_distance > 0);
}

/* That a fine cluster takes, if one ray's noise is this share of all its light. */
double gather_usual_rays(const gather_effort *effort, double surfels, double openness, double noise);

/* One of some rays that are kept, to stand for all of their cluster's. They are many, so it is packed. */
typedef struct {
    uint16_t source[2];
    uint16_t share[3];
} kept_ray;

/* Those of a fine cluster. */
typedef struct {
    uint32_t first, count; /* among its cell's */
    float share_unit;
} kept_span;

/* One quantity of a fine cluster. */
typedef struct {
    estimate all, earlier; /* the second lacks the last bounce */
} gathered_light;

static inline uint32_t kept_ray_source(const kept_ray *r)
{
    return (uint32_t)r->source[0] << 16 | r->source[1];
}

static inline void kept_ray_set_source(kept_ray *r, uint32_t source)
{
    r->source[0] = (uint16_t)(source >> 16), r->source[1] = (uint16_t)source;
}

/* Of that surfel's lux, that the cluster gets. */
static inline vec3 kept_ray_share(const kept_ray *r, const kept_span *l)
{
    return scalef((vec3){r->share[0], r->share[1], r->share[2]}, l->share_unit);
}

typedef struct {
    cluster_list clusters;
    ARRAY(kept_span) spans;       /* one for each */
    ARRAY(gathered_light) lights; /* one for each quantity of each */
    ARRAY(kept_ray) kept;
} gathered_cell;

/* False if memory runs out. Either way the caller frees *out, which starts empty. */
bool gather_cell(const gather_job *job, size_t cell_number, const guide *g, gathered_cell *out);
void gathered_cell_free(gathered_cell *g);

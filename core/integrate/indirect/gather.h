/* The final gather: the sky and the last bounce. A cluster is split where its light may change too fast, and
 * takes rays until its noise is small beside all the light that it has. */
#pragma once
#include "core/base/record.h"
#include "core/integrate/indirect/guide.h"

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
    uint32_t *members; /* gets those of the fine clusters */
} gather_job;

/* That a fine cluster takes, if one ray's noise is this share of all its light. */
double gather_usual_rays(const gather_effort *effort, double surfels, double openness, double noise);

/* One of some rays that are kept, to stand for all of their cluster's. They are many, so it is packed. */
typedef struct {
    uint16_t source[2];
    uint16_t share[3];
} kept_ray;

/* Of a fine cluster. */
typedef struct {
    estimate all, earlier;           /* the second lacks the last bounce */
    uint32_t first_kept, kept_count; /* among its cell's */
    float share_unit;
} gathered_light;

static inline uint32_t kept_ray_source(const kept_ray *r)
{
    return (uint32_t)r->source[0] << 16 | r->source[1];
}

/* Of that surfel's lux, that the cluster gets. */
static inline vec3 kept_ray_share(const kept_ray *r, const gathered_light *l)
{
    return scalef((vec3){r->share[0], r->share[1], r->share[2]}, l->share_unit);
}

typedef struct {
    cluster_list clusters;
    ARRAY(gathered_light) lights; /* one for each */
    ARRAY(kept_ray) kept;
} gathered_cell;

/* False if memory runs out. Either way the caller frees *out, which starts empty. */
bool gather_cell(const gather_job *job, size_t cell_number, const guide *g, gathered_cell *out);
void gathered_cell_record(gathered_cell *g, record *r);
void gathered_cell_free(gathered_cell *g);

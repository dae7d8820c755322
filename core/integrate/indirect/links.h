/* Links: which clusters may share their light. All smoothing is along them, so a wall, a step or a crease
 * that stops them stops it too. */
#pragma once
#include "core/accel/bvh.h"
#include "core/integrate/indirect/clusters.h"

/* Two clusters that touch along a side are 1 apart, and links reach to about the corners of the next. */
#define LINK_REACH 1.75f

typedef ARRAY(uint32_t) number_list;

typedef struct {
    const uint32_t *items;
    uint32_t count;
} number_span;

/* A list of numbers for each cluster. Zeroed, there are none. */
typedef struct {
    size_t cell_count;
    number_list *lists; /* that hold them: one for each cell */
    number_span *of;
} cluster_graph;

void cluster_graph_free(cluster_graph *g);

/* For each coarse cluster, those whose parts may be linked to its own, and itself. Whether or not it fails,
 * the caller frees *out. */
status links_find_nearby(const cluster_set *coarse, pool *threads, cluster_graph *out, error *err);

/* For coarse clusters or fine ones. None is linked to itself. The caller frees *out, as above. */
status links_build(const cluster_set *set, const cluster_set *coarse, const cluster_graph *nearby,
                   pool *threads, cluster_graph *out, error *err);

/* A cluster's extent, widened along its normal, so that a surface may bend. */
static inline vec3 cluster_reach(const cluster *c)
{
    float longest = maxf(maxf(c->extent.x, c->extent.y), c->extent.z);
    return mostf(c->extent, scalef(productf(c->normal, c->normal), longest / 2));
}

static inline float cluster_separation_squared(const cluster *a, const cluster *b)
{
    vec3 offset = subf(b->centre, a->centre), both = addf(cluster_reach(a), cluster_reach(b));
    vec3 apart = {offset.x / both.x, offset.y / both.y, offset.z / both.z};
    return dotf(apart, apart);
}

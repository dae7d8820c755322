/* Clusters: surfels that lie together on one surface with no wall among them, and so can share their rays.
 * They are found in the world, not in the atlas, so they run across seams and from mesh to mesh. Coarse ones
 * follow from the geometry alone. Gathering splits them into fine ones, where the light calls for that. */
#pragma once
#include "core/integrate/indirect/grid.h"

typedef struct {
    uint32_t first, count; /* its surfels, in `members` */
    uint32_t leader;       /* the surfel nearest its centre */
    uint32_t coarse;       /* the coarse cluster that it is, or is a part of */
    uint32_t cell;
    vec3 centre, extent; /* half the sides of a box that has its surfels' spread */
    vec3 normal;         /* their mean, of unit length */
} cluster;

typedef ARRAY(cluster) cluster_list;

typedef struct {
    const cell_grid *grid;
    uint32_t *members;     /* every surfel's number, cell after cell */
    cluster_list clusters; /* in the order of their members */
    uint32_t *first;       /* cell r has first[r] to first[r + 1] - 1 */
} cluster_set;

/* The coarse ones, and their cells. Whether or not it fails, the caller frees both. */
status clusters_build(const surfel_set *surfels, pool *threads, progress_part part, cell_grid *grid,
                      cluster_set *out, error *err);

/* A set with room for its members, and no clusters yet. False if memory runs out; the caller frees *out. */
bool clusters_create(const cell_grid *grid, cluster_set *out);

/* Moves a cell's list into the set, after those of all the cells before it. False if memory runs out. */
bool clusters_append(cluster_set *set, size_t cell_number, cluster_list *list);
void clusters_free(cluster_set *set);

/* Fills in a cluster's leader, centre, extent and normal. */
void cluster_measure(const surfel *surfels, const uint32_t *members, cluster *c);

static inline const surfel *cluster_surfels(const cluster_set *set)
{
    return set->grid->surfels->surfels.items;
}

/* Whether the surface runs on from one surfel to the other, with no step, and no bend beyond an angle. */
static inline bool surfels_are_alike(const surfel *a, const surfel *b, float least_cosine)
{
    if (a->sheltered != b->sheltered ||
        dotf(unpack_normal(a->normal), unpack_normal(b->normal)) < least_cosine)
        return false;
    /* A chord of an even curve is at right angles to the mean of its ends' normals. */
    vec3 chord = subf(b->position, a->position);
    float rise = dotf(chord, addf(unpack_normal(a->face), unpack_normal(b->face))) / 2;
    float size = minf(a->size, b->size);
    return fabsf(rise) < minf(0.15f * sqrtf(dotf(chord, chord)) + 0.3f * size, SURFEL_HEADROOM * size);
}

/* Clusters: a few surfels that lie together on one smooth surface with no wall among them, and so can share
 * their rays. They are found in the world, not in the atlas, so they run across seams and from mesh to mesh.
 * They are large in the open, and small where other surfaces come near. */
#pragma once
#include "core/integrate/indirect/surfels.h"

#define CLUSTER_LINKS 24

typedef struct {
    uint32_t first, count; /* its surfels, in `members`; the first is near the middle and sees the others */
    vec3 centroid;         /* as a surfel's position */
    float size;            /* metres: the side of the cube that it was cut to */
    float fullness;        /* the share of that cube's cross-section that it covers, up to 1 */
    uint32_t seed;         /* of its rays */
    uint32_t link_count;
    uint32_t links[CLUSTER_LINKS]; /* the clusters that its surface runs on to, nearest first */
} cluster;

/* Each octave of surfels has a grid of its own, with cells twice as large as the one before. */
typedef struct {
    int64_t x, y, z, octave;
} grid_address;

/* The clusters of one octave in one cube of space. */
typedef struct {
    grid_address at;
    uint32_t first_member, member_count;
    uint32_t first_cluster, cluster_count;
    ARRAY(cluster) found; /* its clusters, until they join the set's */
} grid_cell;

typedef struct {
    const surfel_set *surfels;
    uint32_t *members; /* every surfel's number, once */
    ARRAY(cluster) clusters;
    uint32_t **entries; /* as the surfels' entries, with the numbers of their clusters */
    ARRAY(grid_cell) grid_cells;
    uint32_t *table; /* of grid cells, by place: one more than their index */
    size_t table_size;
    double largest;   /* of the sizes in the first octave; its grid cells are twice that */
    uint32_t octaves; /* a bit for each that has any surfels */
} cluster_set;

/* A set is built in four steps: begin, divide each grid cell or read its record, join, and link each grid
 * cell or read its links. The largest clusters are `texels` of their octave across. It borrows the surfels.
 * The first two are false if memory runs out. Whatever fails, the caller frees *out. */
bool clusters_begin(const surfel_set *surfels, double texels, cluster_set *out);
bool clusters_divide(cluster_set *set, size_t cell);
void clusters_record_cell(cluster_set *set, size_t cell, record *r);
status clusters_join(cluster_set *set, pool *threads, error *err);
void clusters_link(cluster_set *set, size_t cell);
void clusters_record_links(cluster_set *set, size_t cell, record *r);
void clusters_free(cluster_set *set);

/* The same for all surfels of one grid cell. Of the set it needs only `surfels` and `largest`. */
uint64_t grid_cell_hash(const cluster_set *set, const surfel *s);

/* Links reach this many times the sum of two clusters' sizes. */
#define LINK_REACH 1.15

static inline const surfel *cluster_surfel(const cluster_set *set, const cluster *c, uint32_t member)
{
    return &set->surfels->surfels.items[set->members[c->first + member]];
}

/* For clusters.c and links.c: */

/* Whether the surface runs on from one surfel to the other without a crease or a step; and without a wall. */
bool surfels_are_alike(const surfel_set *set, const surfel *a, const surfel *b);
bool surfels_see_each_other(const surfel_set *set, const surfel *a, const surfel *b);

/* A position in grid cells' sides, and the grid cell at a whole one, or NULL. */
dvec3 grid_cell_coordinates(const cluster_set *set, int octave, dvec3 position);
const grid_cell *grid_cell_at(const cluster_set *set, const grid_address *at);

static inline double grid_cell_side(const cluster_set *set, int octave)
{
    return 2 * set->largest * (1 << octave);
}

/* Clusters: a few spots that lie together on one smooth surface with no wall among them, and so can share
 * their rays. They are found in the world, not in the atlas, so they run across seams and from mesh to mesh.
 * They are large in the open, and small where other surfaces come near. */
#pragma once
#include "core/bounce/spots.h"

#define CLUSTER_LINKS 24

typedef struct {
    uint32_t first, count; /* its spots, in `members`; the first is near the middle and sees the others */
    vec3 centroid;         /* as a spot's position */
    float size;            /* metres: the side of the cube that it was cut to */
    float fullness;        /* the share of that cube's cross-section that it covers, up to 1 */
    uint32_t link_count;
    uint32_t links[CLUSTER_LINKS]; /* the clusters that its surface runs on to, nearest first */
} cluster;

/* The clusters of one cube of space. */
typedef struct {
    int64_t at[3];
    uint32_t first_member, member_count;
    uint32_t first_cluster, cluster_count;
} district;

typedef struct {
    const spot_set *spots;
    uint32_t *members; /* every spot's number, once */
    ARRAY(cluster) clusters;
    uint32_t **entries; /* as the spots' entries, with the numbers of their clusters */
    ARRAY(district) districts;
    uint32_t *table; /* of districts, by place: one more than their index */
    size_t table_size;
    double largest; /* of the sizes; a district is twice that */
} cluster_set;

/* The largest clusters are `texels` across. Borrows the spots. Whether or not it fails, the caller frees
 * *out. */
status clusters_build(const spot_set *spots, double texels, crew *others, pool *threads, cluster_set *out,
                      error *err);
void clusters_free(cluster_set *set);

/* Fills in the links, which reach this many times the sum of two clusters' sizes. */
#define LINK_REACH 1.15
status clusters_link(cluster_set *set, crew *others, pool *threads, error *err);

static inline const spot *cluster_spot(const cluster_set *set, const cluster *c, uint32_t member)
{
    return &set->spots->spots.items[set->members[c->first + member]];
}

/* For clusters.c and links.c: */

#define DISTRICTS_PER_TASK 128

/* Whether the surface runs on from one spot to the other without a crease or a step; and without a wall. */
bool spots_are_alike(const spot_set *set, const spot *a, const spot *b);
bool spots_are_in_sight(const spot_set *set, const spot *a, const spot *b);

/* A position in districts' sides, and the district at a whole one, or NULL. */
dvec3 district_coordinates(const cluster_set *set, dvec3 position);
const district *district_at(const cluster_set *set, const int64_t at[3]);

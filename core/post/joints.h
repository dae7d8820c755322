/* Finds where a smooth surface goes on past a chart's edge, in whatever chart or mesh, and whether a wall
 * stands between the two. */
#pragma once
#include "core/atlas/texel_map.h"

/* A patch's edge, in its page's texels. */
typedef struct {
    const texel_map *map;
    uint32_t instance;
    const placed_patch *on;
    dvec2 from, along, outward;
    dvec3 across, sideways;            /* `outward` and `along` in the world, of unit length */
    double across_size, sideways_size; /* metres to a texel in those directions */
    bool is_solid;                     /* the patch blocks light */
} border_edge;

/* The one that starts at corner k of an instance's patch. Borrows the map and the patch. */
border_edge border_edge_of(const texel_map *s, uint32_t instance, const placed_patch *on, int k);

/* Where the surface goes on past one point of an edge. Lengths are in metres. */
typedef struct {
    dvec3 brink;         /* the point of the edge */
    texel_address own;   /* the same */
    texel_address other; /* the nearest point of the other side */
    dvec2 onward;        /* how `other` moves for each metre further out */
    double width;        /* the other side is surely there this far from the brink */
    double rise;         /* and this much higher */
    double texel_size;   /* the other side's, across the joint */
    ray_hit hit;         /* on the other side, `width` from the brink */
    int step;            /* 1 if that side is a step up, -1 if it is a step down, or else 0 */
} joint;

/* `at` is on the edge. A joint may have a gap, a step or an overlap of up to 5 mm, or a texel if that is
 * less. `last` is one that was found nearby, or NULL. */
bool joint_find(const border_edge *e, dvec2 at, const joint *last, joint *out);

/* How `other` moves for each metre along the edge. Zero if that is not known. */
dvec2 joint_sideways(const border_edge *e, const joint *j);

/* False if nothing opaque stands near the part of the edge from a to b, so that all its joints are open.
 * `texel_size` is the larger of the two sides'. */
bool joints_may_be_walled(const border_edge *e, dvec2 a, dvec2 b, double texel_size);

/* Whether something opaque stands between the two sides, covers one of them, or hovers up to a quarter of a
 * texel over the joint; or stands on the texels that either side has at the joint. */
bool joint_is_walled(const border_edge *e, const joint *j);

/* Whether the joint is a step, with nothing but its own riser standing on the texels around it. */
bool joint_is_bare_step(const border_edge *e, const joint *j);

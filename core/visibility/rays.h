/* Shares that are found by shadow rays. */
#pragma once
#include "core/visibility/bins.h"
#include "core/visibility/receivers.h"

/* The share of each colour of a light that gets to a point, of all that is above both horizons. Each part of
 * the light counts by its cosine with `normal`. `from` is clear of its surface. */
dvec3 rays_share(const ray_tree *rays, const light_source *light, dvec3 from, dvec3 face_normal,
                 dvec3 normal);

/* A point that casts rays to a light with a size. */
typedef struct {
    dvec3 from, face_normal, normal; /* as above */
    dvec3 sides[2]; /* of the parallelogram about it over which the rays start; may be zero */
    int ray_count;
    bool is_jittered; /* it has points of the light of its own, which turns steps between points into noise */
    bool may_be_tinted;
} ray_lookout;

typedef struct {
    double open;  /* the share that nothing opaque hides */
    dvec3 passed; /* what cut-outs and glass leave of that */
} light_sight;

/* Whether two points see the same, and all of the light or none. Then they need no more rays. */
static inline bool sights_are_plain(light_sight a, light_sight b)
{
    dvec3 off = sub(a.passed, b.passed);
    return (a.open == 0 || a.open == 1) && a.open == b.open && dot(off, off) < 1e-8;
}

light_sight rays_look(const ray_tree *rays, const light_source *light, const ray_lookout *at);

/* Whether a transmitter may be between a light and any point within `radius` of one. */
bool may_be_tinted_at(const lighting *l, const light_source *light, dvec3 point, double radius);

/* These multiply the areas that *shares has. */

void rays_to_light(const ray_tree *rays, const light_source *light, const point_block *points,
                   light_shares *shares);

/* For shading points, of which a texel has several. So each takes a few jittered rays, and more
 * unless it agrees with the rest of its pack. */
void rays_to_measured_light(const lighting *l, const light_source *light, const point_block *points,
                            light_shares *shares);

/* To the proxy that a beam starts from, as if transmitters were clear. The proxies that are above a point's
 * horizon stand for equal parts of the light. */
void rays_to_proxy(const ray_tree *rays, const binned_beam *set, const point_block *points,
                   light_shares *shares);

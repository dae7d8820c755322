/* Shares that are found by shadow rays. */
#pragma once
#include "core/visibility/bins.h"
#include "core/visibility/receivers.h"

/* The share of each colour of a light that gets to a point, of all that is above both horizons. Each part of
 * the light counts by its cosine with `normal`. `from` is clear of its surface. */
dvec3 rays_share(const ray_tree *rays, const light_source *light, dvec3 from, dvec3 face_normal,
                 dvec3 normal);

/* Both multiply the areas that *shares has. */

void rays_to_light(const ray_tree *rays, const light_source *light, const point_block *points,
                   light_shares *shares);

/* To the proxy that a beam starts from, as if transmitters were clear. The proxies that are above a point's
 * horizon stand for equal parts of the light. */
void rays_to_proxy(const ray_tree *rays, const binned_beam *set, const point_block *points,
                   light_shares *shares);

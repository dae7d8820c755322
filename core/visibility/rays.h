/* A lamp's light at a single point, by rays. */
#pragma once
#include "core/accel/ray.h"

/* In lux. Shadow rays start at `from`, which is near the position and clear of its surface. */
dvec3 point_lux(const scene *s, const ray_tree *rays, const scene_light *l, dvec3 position, dvec3 normal,
                dvec3 from);

/* The share of light that gets along a ray, through the scene's cut-outs and glass. */
dvec3 point_share(const scene *s, const ray_tree *rays, const ray *r);

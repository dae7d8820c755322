/* Follows a gathering ray through cut-outs and glass, to the first opaque surface or to the sky. */
#pragma once
#include "core/accel/ray.h"
#include "core/lights/sky.h"

/* Pi times the radiance that a surface sends back along the ray. */
typedef dvec3 radiance_shader(const void *context, const ray *r, const ray_hit *hit);

typedef struct {
    const scene *scene;
    const ray_tree *rays;
    const sky *sky;
    unsigned ignored; /* RAY_ bits. A shadowless surface that is not ignored is seen, but dims nothing. */
    radiance_shader *shade;
    const void *context;
} radiance_query;

/* Pi times the radiance that comes back along a ray, so that its mean by cosine is in lux. */
dvec3 radiance_along(const radiance_query *s, dvec3 origin, dvec3 direction);

/* The same, for a ray whose first hit is known. */
dvec3 radiance_from_hit(const radiance_query *s, const ray *r, ray_hit hit);

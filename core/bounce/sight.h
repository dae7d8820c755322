/* Follows a gathering ray through cut-outs and glass, to the first opaque surface or to the sky. */
#pragma once
#include "core/bounce/sky.h"
#include "core/trace/ray.h"

/* Pi times the radiance that a surface sends back along the ray. */
typedef dvec3 sight_shader(const void *context, const ray *r, const ray_hit *hit);

typedef struct {
    const scene *scene;
    const ray_tree *rays;
    const sky *sky;
    unsigned ignored; /* RAY_ bits. A shadowless surface that is not ignored is seen, but dims nothing. */
    sight_shader *shade;
    const void *context;
} sight;

/* Pi times the radiance that comes back along a ray, so that its mean by cosine is in lux. */
dvec3 sight_follow(const sight *s, dvec3 origin, dvec3 direction);

/* The same, for a ray whose first hit is known. */
dvec3 sight_follow_from(const sight *s, const ray *r, ray_hit hit);

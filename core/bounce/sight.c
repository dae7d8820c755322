/* A step past a veil also skips whatever is in contact with it, such as the wall that a decal is stuck to. So
 * the wall is found by a ray that ignores veils, and only then are the veils before it walked. */
#include "core/bounce/sight.h"

#include "core/base/sampling.h"
#include "core/scene/material.h"

/* Adds what the veils along a ray send back, and returns the share that they let pass. */
static dvec3 cross_veils(const sight *s, ray r, dvec3 *sum)
{
    dvec3 share = {1, 1, 1};
    for (ray_hit hit; brightness(share) > 0 && ray_cast(s->rays, &r, s->ignored, &hit);
         r.near = ray_beyond(s->rays, &hit)) {
        if (!hit.kind) continue; /* a back that the wall's front hides */
        *sum = add(*sum, product(share, s->shade(s->context, &r, &hit)));
        if (!(hit.kind & RAY_SHADOWLESS))
            share = product(share, material_transmittance(s->scene, hit.instance, hit.triangle, hit.at));
    }
    return share;
}

dvec3 sight_follow(const sight *s, dvec3 origin, dvec3 direction)
{
    ray r = {origin, direction, 0, INFINITY};
    dvec3 sum = {0, 0, 0}, share = {1, 1, 1};
    ray_hit hit;
    bool stopped = ray_cast(s->rays, &r, s->ignored, &hit);
    if (stopped && hit.kind) {
        stopped = ray_cast(s->rays, &r, RAY_SEE_THROUGH | RAY_SHADOWLESS, &hit);
        share = cross_veils(s, (ray){origin, direction, 0, stopped ? hit.distance : INFINITY}, &sum);
    }
    dvec3 last = stopped ? s->shade(s->context, &r, &hit) : scale(sky_radiance(s->sky, direction), PI);
    return add(sum, product(share, last));
}

#include "core/integrate/indirect/radiance_query.h"

#include "core/base/sampling.h"
#include "core/scene/material.h"

/* Moves a hit on a transmitter to the next one, if there is one. A step past a transmitter would also skip
 * whatever is in contact with it, such as the wall that a decal is stuck to, so a short ray looks for that
 * first. */
static bool step_past(const radiance_query *s, const ray *r, ray_hit *hit)
{
    double clearance = ray_clearance(s->rays), beyond = ray_beyond(s->rays, hit);
    ray contact = {r->origin, r->direction, maxd(hit->distance - clearance, 0), beyond + clearance},
        rest = {r->origin, r->direction, beyond, INFINITY};
    return ray_cast(s->rays, &contact, RAY_NOT_SOLID, hit) || ray_cast(s->rays, &rest, s->ignored, hit);
}

static dvec3 sky_light(const radiance_query *s, dvec3 direction)
{
    return scale(sky_radiance(s->sky, direction), PI);
}

dvec3 radiance_from_hit(const radiance_query *s, const ray *r, ray_hit hit)
{
    dvec3 sum = {0, 0, 0}, share = {1, 1, 1};
    do {
        sum = add(sum, product(share, s->shade(s->context, r, &hit)));
        if (!hit.kind) return sum;
        if (!(hit.kind & RAY_SHADOWLESS))
            share = product(share, material_transmittance(s->scene, hit.instance, hit.triangle, hit.at));
        if (!(brightness(share) > 0)) return sum;
    } while (step_past(s, r, &hit));
    return add(sum, product(share, sky_light(s, r->direction)));
}

dvec3 radiance_along(const radiance_query *s, dvec3 origin, dvec3 direction)
{
    ray r = {origin, direction, 0, INFINITY};
    ray_hit hit;
    return ray_cast(s->rays, &r, s->ignored, &hit) ? radiance_from_hit(s, &r, hit) : sky_light(s, direction);
}

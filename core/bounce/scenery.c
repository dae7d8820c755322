#include "core/bounce/scenery.h"

#include "core/bounce/sampling.h"
#include "core/scene/material.h"

static dvec3 reflected(const scenery *view, const ray *r, const ray_hit *hit)
{
    const spot_set *set = view->spots;
    texel_address address;
    if (!view->lux || !hit->front ||
        !texel_locate(set->atlas, hit->instance, hit->triangle, hit->at, &address))
        return (dvec3){0, 0, 0};
    uint32_t found = spots_find(set, &address, r, hit->distance);
    if (found == SPOT_NONE) return (dvec3){0, 0, 0};
    return tinted(widen(view->lux[found]),
                  material_albedo(view->scene, hit->instance, hit->triangle, hit->at));
}

dvec3 scenery_look(const scenery *view, dvec3 origin, dvec3 direction)
{
    dvec3 sum = {0, 0, 0}, share = {1, 1, 1};
    ray r = {origin, direction, 0, INFINITY};
    for (ray_hit hit; ray_cast(view->spots->rays, &r, RAY_SHADOWLESS, &hit);) {
        sum = add(sum, tinted(share, reflected(view, &r, &hit)));
        if (!(hit.kind & RAY_SEE_THROUGH)) return sum;
        share = tinted(share, material_transmittance(view->scene, hit.instance, hit.triangle, hit.at));
        if (brightness(share) == 0) return sum;
        r.near = ray_beyond(view->spots->rays, &hit);
    }
    return add(sum, scale(tinted(share, sky_radiance(view->sky, direction)), PI));
}

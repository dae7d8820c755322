#include "core/bounce/scenery.h"

#include "core/bounce/sampling.h"
#include "core/bounce/sight.h"
#include "core/scene/material.h"

static dvec3 reflected(const void *context, const ray *r, const ray_hit *hit)
{
    const scenery *view = context;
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
    sight s = {view->scene, view->spots->rays, view->sky, RAY_SHADOWLESS, reflected, view};
    return sight_follow(&s, origin, direction);
}

#include "core/integrate/indirect/radiance_cache.h"

#include "core/integrate/indirect/radiance_query.h"
#include "core/scene/material.h"

/* The entry of the texel that a ray hit. NULL if the surface reflects nothing there. */
static const uint32_t *entry_hit(const radiance_cache *view, const ray_hit *hit, texel_address *address)
{
    if (!view->lux || !hit->front) return NULL;
    const atlas *a = view->clusters->surfels->atlas;
    if (!texel_locate(a, hit->instance, hit->triangle, hit->at, address)) return NULL;
    return atlas_entry(a, view->clusters->entries, address->page, (int)address->at.x, (int)address->at.y);
}

/* NULL if the surface reflects nothing there. */
static const vec3 *lux_hit(const radiance_cache *view, const uint32_t *entry, const texel_address *address,
                           const ray *r, const ray_hit *hit)
{
    if (!entry) return NULL;
    if (!(*entry & SURFEL_DIVIDED)) return &view->lux[*entry];
    const surfel_set *surfels = view->clusters->surfels;
    uint32_t found = surfels_find(surfels, address, r, hit->distance);
    if (found == SURFEL_NONE) return NULL;
    const surfel *s = &surfels->surfels.items[found];
    return &view->lux[*atlas_entry(surfels->atlas, view->clusters->entries, s->page, s->x, s->y) &
                      ~SURFEL_DIVIDED];
}

static dvec3 reflect(const radiance_cache *view, const vec3 *lux, const ray_hit *hit)
{
    if (!lux) return (dvec3){0, 0, 0};
    return product(widen(*lux), material_albedo(view->scene, hit->instance, hit->triangle, hit->at));
}

static dvec3 reflected(const void *view, const ray *r, const ray_hit *hit)
{
    texel_address address;
    return reflect(view, lux_hit(view, entry_hit(view, hit, &address), &address, r, hit), hit);
}

/* The way from a hit to its light has two steps that miss the cache, so all rays take each step together. */
void radiance_cache_look(const radiance_cache *view, const ray *rays, int count, dvec3 *lux)
{
    const radiance_query s = {view->scene, view->rays, view->sky, RAY_SHADOWLESS, reflected, view};
    struct {
        int number;
        ray_hit hit;
        texel_address address;
        const uint32_t *entry;
        const vec3 *lux;
    } opaque[RADIANCE_BATCH], *end = opaque, *o;
    for (int i = 0; i < count; i++) {
        if (!ray_cast(s.rays, &rays[i], s.ignored, &end->hit))
            lux[i] = scale(sky_radiance(s.sky, rays[i].direction), PI);
        else if (end->hit.kind)
            lux[i] = radiance_from_hit(&s, &rays[i], end->hit);
        else
            end++->number = i;
    }
    for (o = opaque; o < end; o++) __builtin_prefetch(o->entry = entry_hit(view, &o->hit, &o->address));
    for (o = opaque; o < end; o++)
        __builtin_prefetch(o->lux = lux_hit(view, o->entry, &o->address, &rays[o->number], &o->hit));
    for (o = opaque; o < end; o++) lux[o->number] = reflect(view, o->lux, &o->hit);
}

#include "core/integrate/indirect/radiance_cache.h"

#include "core/scene/material.h"

/* Past these, a transmitter stops a share of the rays and no longer dims them all. That is noisier, but a
 * stack of panes then costs no more than its first few. */
#define DIMMING_LAYERS 4

/* The rays that are still going. */
typedef struct {
    size_t count;
    ray rays[RAY_STREAM];
    uint32_t numbers[RAY_STREAM];
    vec3 throughputs[RAY_STREAM];
    ray_hit hits[RAY_STREAM];
    bool found[RAY_STREAM];
    vec3 passed[RAY_STREAM]; /* by each hit */
} live_rays;

/* The way from a hit to its light has two steps that miss the cache, so all rays take each step together. */
static void add_vertices(const radiance_cache *view, live_rays *live, path_vertices *out)
{
    struct {
        size_t number;
        path_vertex *vertex;
        texel_address address;
        const uint32_t *entry;
    } located[RAY_STREAM], *end = located, *l;
    const surfel_set *surfels = view->coarse ? view->coarse->grid->surfels : NULL;
    for (size_t i = 0; i < live->count; i++) {
        const ray_hit *hit = &live->hits[i];
        live->passed[i] =
            live->found[i] && hit->kind
                ? narrow(material_transmittance(view->scene, hit->instance, hit->triangle, hit->at))
                : (vec3){0, 0, 0};
        if (brightnessf(live->passed[i]) >= 1) continue;
        path_vertex *v = &out->items[out->count++];
        *v = (path_vertex){live->numbers[i], SURFEL_SKY, INFINITY, live->throughputs[i], {0, 0, 0}};
        if (!live->found[i]) {
            v->albedo = radiance_cache_sky(view, &live->rays[i]);
            continue;
        }
        v->surfel = SURFEL_NONE, v->distance = (float)hit->distance;
        if (!surfels || !hit->front ||
            !texel_locate(surfels->atlas, hit->instance, hit->triangle, hit->at, &end->address))
            continue;
        end->entry = surfel_entry(surfels, end->address.page, (int)end->address.at.x, (int)end->address.at.y);
        __builtin_prefetch(end->entry);
        end->number = i, end->vertex = v;
        end += end->entry != NULL;
    }
    for (l = located; l < end; l++) {
        const ray_hit *hit = &live->hits[l->number];
        uint32_t found = *l->entry;
        if (found != SURFEL_NONE && found & SURFEL_DIVIDED)
            found = surfels_find_beside_wall(surfels, &l->address, &live->rays[l->number], hit->distance);
        if (found == SURFEL_NONE) continue;
        prefetch_reflectors(view, found);
        l->vertex->surfel = found;
        l->vertex->albedo = unpack_albedo(
            pack_albedo(narrow(material_rough_albedo(view->scene, hit->instance, hit->triangle, hit->at))));
    }
}

/* Russian roulette. A ray's direction is as good as any random number. */
static vec3 passed_by_chance(vec3 passed, const ray *r, int layer)
{
    uint64_t bits = (uint64_t)((r->direction.x + 3 * r->direction.y + 7 * r->direction.z + 16) * 0x1p10);
    float chance = brightnessf(passed),
          draw = (float)(scramble(bits << 16 | (uint64_t)layer) >> 40) * 0x1p-24f;
    return scalef(passed, draw < chance ? 1 / chance : 0);
}

/* Keeps the rays that get past their hits, and finds their next ones. A step past a transmitter would also
 * skip whatever is in contact with it, such as the wall that a decal is stuck to, so a short ray looks for
 * that. */
static void step_past(const radiance_cache *view, live_rays *live, int layer)
{
    ray contacts[RAY_STREAM];
    ray_hit touched[RAY_STREAM];
    bool touches[RAY_STREAM];
    double clearance = ray_clearance(view->rays);
    size_t count = 0;
    for (size_t i = 0; i < live->count; i++) {
        vec3 passed = layer < DIMMING_LAYERS ? live->passed[i]
                                             : passed_by_chance(live->passed[i], &live->rays[i], layer),
             throughput = productf(live->throughputs[i], passed);
        if (!(brightnessf(throughput) > 0)) continue;
        ray r = live->rays[i];
        r.near = ray_beyond(view->rays, &live->hits[i]);
        contacts[count] =
            (ray){r.origin, r.direction, maxd(live->hits[i].distance - clearance, 0), r.near + clearance};
        live->rays[count] = r, live->numbers[count] = live->numbers[i],
        live->throughputs[count++] = throughput;
    }
    live->count = count;
    ray_stream_cast(view->rays, contacts, count, RAY_NOT_SOLID, touched, touches);
    ray_stream_cast(view->rays, live->rays, count, RAY_SHADOWLESS, live->hits, live->found);
    for (size_t i = 0; i < count; i++)
        if (touches[i]) live->hits[i] = touched[i], live->found[i] = true;
}

bool radiance_cache_trace(const radiance_cache *view, const ray *rays, size_t count, path_vertices *out)
{
    live_rays live;
    live.count = count, out->count = 0;
    for (uint32_t i = 0; i < count; i++)
        live.rays[i] = rays[i], live.numbers[i] = i, live.throughputs[i] = (vec3){1, 1, 1};
    ray_stream_cast(view->rays, rays, count, RAY_SHADOWLESS, live.hits, live.found);
    for (int layer = 0; live.count > 0; step_past(view, &live, layer++)) {
        if (!array_reserve(out, live.count)) return false;
        add_vertices(view, &live, out);
    }
    return true;
}

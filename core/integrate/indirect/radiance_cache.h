/* What a gathering ray sees: the sky, and the light that surfaces have received so far. A surface's own
 * emission is left out, since it is sampled as a light. */
#pragma once
#include "core/integrate/indirect/clusters.h"
#include "core/lights/sky.h"

/* One for each light group of each surfel. */
typedef struct {
    vec3 direct;      /* lux, from lights and emission */
    uint32_t cluster; /* its coarse one */
} reflector;

typedef struct {
    const scene *scene;
    const ray_tree *rays;
    const sky *sky;
    isa_path isa;
    uint32_t group_count, sky_group; /* these groups are numbered from 0, whatever the scene calls them */

    /* With no `coarse`, nothing reflects. */
    const cluster_set *coarse;
    const reflector *reflectors;
    const vec3
        *gathered; /* for each group of each coarse cluster: the lux of the sky and of earlier bounces */
} radiance_cache;

#define SURFEL_SKY (SURFEL_NONE - 1)

/* Where a ray meets a surface, or leaves the scene. */
typedef struct {
    uint32_t ray;
    uint32_t surfel; /* or SURFEL_SKY; or SURFEL_NONE for a surface that has no light */
    float distance;
    vec3 throughput; /* what glass and cut-outs leave of the ray so far */
    vec3 albedo;     /* or for the sky, pi times its radiance */
} path_vertex;

typedef ARRAY(path_vertex) path_vertices;

/* A surface's albedo is rounded to what 32 bits hold: ten for the root of each channel, which is at most 1.
 */
#define ALBEDO_STEPS 1023

static inline uint32_t pack_albedo(vec3 a)
{
    return (uint32_t)(sqrtf(a.x) * ALBEDO_STEPS + 0.5f) << 20 |
           (uint32_t)(sqrtf(a.y) * ALBEDO_STEPS + 0.5f) << 10 | (uint32_t)(sqrtf(a.z) * ALBEDO_STEPS + 0.5f);
}

static inline vec3 unpack_albedo(uint32_t bits)
{
    vec3 roots = {(float)(bits >> 20), (float)(bits >> 10 & ALBEDO_STEPS), (float)(bits & ALBEDO_STEPS)};
    return scalef(productf(roots, roots), 1.0f / (ALBEDO_STEPS * ALBEDO_STEPS));
}

/* As in path_vertex, for a ray that leaves the scene. */
static inline vec3 radiance_cache_sky(const radiance_cache *view, const ray *r)
{
    return narrow(scale(sky_radiance(view->sky, r->direction), PI));
}

/* Follows up to RAY_STREAM rays with no end, through cut-outs and glass, to an opaque surface or the sky. It
 * replaces what *out held, and gives each ray's vertices from near to far. False if memory runs out. */
bool radiance_cache_trace(const radiance_cache *view, const ray *rays, size_t count, path_vertices *out);

/* One for each group. */
static inline const reflector *reflectors_of(const radiance_cache *view, uint32_t surfel_number)
{
    return &view->reflectors[(size_t)surfel_number * view->group_count];
}

static inline uint32_t coarse_cluster_of(const radiance_cache *view, uint32_t surfel_number)
{
    return reflectors_of(view, surfel_number)->cluster;
}

static inline void prefetch_reflectors(const radiance_cache *view, uint32_t surfel_number)
{
    __builtin_prefetch(reflectors_of(view, surfel_number));
    __builtin_prefetch(&reflectors_of(view, surfel_number)[view->group_count - 1].cluster);
}

static inline vec3 radiance_cache_lux(const radiance_cache *view, uint32_t surfel_number, uint32_t group)
{
    const reflector *r = &reflectors_of(view, surfel_number)[group];
    return addf(r->direct, view->gathered[(size_t)r->cluster * view->group_count + group]);
}

/* Pi times the radiance that a vertex sends back along its ray, so that its mean by cosine is in lux. */
static inline vec3 radiance_cache_light(const radiance_cache *view, const path_vertex *v, uint32_t group)
{
    if (v->surfel == SURFEL_NONE || (v->surfel == SURFEL_SKY && group != view->sky_group))
        return (vec3){0, 0, 0};
    vec3 weight = productf(v->throughput, v->albedo);
    return v->surfel == SURFEL_SKY ? weight : productf(weight, radiance_cache_lux(view, v->surfel, group));
}

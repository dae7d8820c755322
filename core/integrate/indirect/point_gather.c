#include "core/integrate/indirect/point_gather.h"

static bool add_gathered(const radiance_cache *view, const ray_fan *fan, vec3 *lux)
{
    aim_kernel *aim = ISA_CHOOSE(view->isa, aim_kernel);
    path_vertices vertices = {0};
    bool ok = true;
    for (uint32_t first = 0, count; ok && first < fan->ray_count; first += count) {
        ray rays[RAY_STREAM];
        aimed_ray aimed[RAY_STREAM];
        for (count = 0; count < RAY_STREAM && first + count < fan->ray_count; count += LANES)
            aim(fan, first + count, rays + count, aimed + count);
        ok = radiance_cache_trace(view, rays, count, &vertices);
        for (size_t i = 0; i < vertices.count; i++) {
            const path_vertex *v = &vertices.items[i];
            for (uint32_t g = 0; g < view->group_count; g++)
                lux[g] = addf(lux[g], scalef(radiance_cache_light(view, v, g),
                                             aimed[v->ray].weight / (float)fan->ray_count));
        }
    }
    array_free(&vertices);
    return ok;
}

bool gather_at_point(const point_gather *how, const receiver_point *at, const guide *g, uint64_t seed,
                     vec3 *out)
{
    surfel s;
    const surfel_set surfels =
        surfels_of_point(how->view->rays, at->start, at->face, at->normal, how->size, &s);
    const uint32_t member = 0;
    lobe_set lobes = {0};
    if (g) guide_lobes(g, s.position, narrow(at->normal), &lobes);

    for (uint32_t group = 0; group < how->view->group_count; group++) {
        out[group] = (vec3){0, 0, 0};
        emissive_light(&(emissive_job){&how->emitters[group], &surfels, how->emissive, {&out[group], NULL}},
                       &member, 1, 0, seed);
    }
    return add_gathered(how->view, &(ray_fan){&surfels, &member, 1, &lobes, how->rays, seed}, out);
}

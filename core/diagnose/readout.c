#include "core/diagnose/readout.h"

#include "core/atlas/texel.h"
#include "core/base/sampling.h"

enum { MEAN_TEXELS = 4096 }; /* of each page */

bool readout_covers(const readout *b, uint32_t instance)
{
    return !b->scene->instances.items[instance].receives_no_light ||
           vertex_light_of(b->at_vertices, instance);
}

bool readout_at(const readout *b, const ray_hit *on, double *lux)
{
    const vec3 *at_vertices = vertex_light_of(b->at_vertices, on->instance);
    if (at_vertices) {
        const uint32_t *vertex = scene_mesh_of(b->scene, on->instance)->triangles[on->triangle].vertex;
        const double weight[3] = {1 - on->at.x - on->at.y, on->at.x, on->at.y};
        *lux = 0;
        for (int k = 0; k < 3; k++) *lux += weight[k] * brightness(widen(at_vertices[vertex[k]]));
        return true;
    }
    texel_address texel;
    if (!texel_locate(b->atlas, on->instance, on->triangle, on->at, &texel)) return false;
    *lux = brightness(page_nearest(&b->pages[texel.page], texel.at));
    return true;
}

double readout_mean(const readout *b)
{
    double sum = 0;
    sequence run = {0};
    for (size_t number = 0; number < b->atlas->pages.count; number++)
        for (int i = 0; i < MEAN_TEXELS; i++) {
            const page *p = &b->pages[number];
            dvec3 u = sequence_next(&run);
            sum += brightness(page_nearest(p, (dvec2){u.x * p->width, u.y * p->height}));
        }
    return sum / MEAN_TEXELS / maxd((double)b->atlas->pages.count, 1);
}

static bool any_exceeds(const vec3 *lux, size_t count, double level)
{
    for (size_t i = 0; i < count; i++)
        if (brightness(widen(lux[i])) > level) return true;
    return false;
}

bool readout_exceeds(const readout *b, double lux)
{
    for (size_t i = 0; i < b->atlas->pages.count; i++)
        if (any_exceeds(b->pages[i].texels, (size_t)b->pages[i].width * (size_t)b->pages[i].height, lux))
            return true;
    for (uint32_t i = 0; i < b->scene->instances.count; i++) {
        const vec3 *at_vertices = vertex_light_of(b->at_vertices, i);
        if (at_vertices && any_exceeds(at_vertices, scene_mesh_of(b->scene, i)->vertex_count, lux))
            return true;
    }
    return false;
}

#include "core/scene/material.h"

const scene_material *material_of(const scene *s, const scene_primitive *p)
{
    static const scene_material plain = {.color = {1, 1, 1}, .alpha = 1};
    return p->material ? &s->materials.items[p->material - 1] : &plain;
}

static const scene_material *material_at(const scene *s, uint32_t instance, uint32_t triangle)
{
    return material_of(s, scene_primitive_of(&s->meshes.items[s->instances.items[instance].mesh], triangle));
}

static double presence(const scene_material *m)
{
    if (m->alpha_mode == ALPHA_MASK) return m->alpha >= m->alpha_cutoff;
    return m->alpha_mode == ALPHA_BLEND ? m->alpha : 1;
}

dvec3 material_albedo(const scene *s, uint32_t instance, uint32_t triangle, dvec2 at)
{
    (void)at;
    const scene_material *m = material_at(s, instance, triangle);
    return scale(m->color, presence(m) * (1 - m->transmission));
}

dvec3 material_emission(const scene *s, uint32_t instance, uint32_t triangle, dvec2 at)
{
    (void)at;
    const scene_material *m = material_at(s, instance, triangle);
    return scale(m->emission, presence(m));
}

dvec3 material_transmittance(const scene *s, uint32_t instance, uint32_t triangle, dvec2 at)
{
    (void)at;
    const scene_material *m = material_at(s, instance, triangle);
    double absent = 1 - presence(m);
    return add((dvec3){absent, absent, absent}, scale(m->color, presence(m) * m->transmission));
}

/* What a surface does to light, at a point of one of its triangles. Colours are linear RGB.
 *
 * Of the light that meets a surface, the albedo is reflected and the transmittance goes straight on. Alpha
 * says how much of the surface is there at all, so it scales the albedo and the emission. */
#pragma once
#include "core/scene/scene.h"

const scene_material *material_of(const scene *s, const scene_primitive *p);

/* The triangle is numbered within the instance's mesh, and the point is
 * vertex 0 + at.x * (vertex 1 - vertex 0) + at.y * (vertex 2 - vertex 0). Any thread may ask. */
dvec3 material_albedo(const scene *s, uint32_t instance, uint32_t triangle, dvec2 at);
dvec3 material_emission(const scene *s, uint32_t instance, uint32_t triangle, dvec2 at); /* in nits */
dvec3 material_transmittance(const scene *s, uint32_t instance, uint32_t triangle, dvec2 at);

/* If not, its emission is 0 everywhere. It is nowhere more than the material's `emission`. */
static inline bool material_glows(const scene_material *m)
{
    return m->emission.x > 0 || m->emission.y > 0 || m->emission.z > 0;
}

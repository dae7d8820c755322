/* What a surface does to light, at a point of one of its triangles. Colours are linear RGB.
 *
 * Of the light that meets a surface, the albedo is reflected and the transmittance goes straight on. Alpha
 * says how much of the surface is there at all, so it scales the albedo and the emission. */
#pragma once
#include "core/base/error.h"
#include "core/scene/scene.h"

/* Once the images are decoded: marks the primitives that any light passes as see-through. */
status materials_prepare(scene *s, error *err);

const scene_material *material_of(const scene *s, const scene_primitive *p);

/* The triangle is numbered within the instance's mesh, and the point is
 * vertex 0 + at.x * (vertex 1 - vertex 0) + at.y * (vertex 2 - vertex 0). Any thread may ask. */
dvec3 material_albedo(const scene *s, uint32_t instance, uint32_t triangle, dvec2 at);

/* The same from the nearest pixel: quicker, and alike on average. Bounces ask at every hit. */
dvec3 material_rough_albedo(const scene *s, uint32_t instance, uint32_t triangle, dvec2 at);
dvec3 material_emission(const scene *s, uint32_t instance, uint32_t triangle, dvec2 at); /* in nits */
dvec3 material_transmittance(const scene *s, uint32_t instance, uint32_t triangle, dvec2 at);

/* For many questions about one triangle. It borrows from the scene. */
typedef struct {
    const scene_material *material;
    const vertex_paint *corner[3];
    const bitmap *images[MAP_COUNT]; /* each may be NULL */
    bool varies;                     /* if not, every point is alike */
    const overhang_set *overhangs;
    const overhanging_triangle *overhanging; /* or NULL */
    vec3 second;                             /* then the position of its vertex 1 */
} painted_triangle;

painted_triangle material_triangle(const scene *s, uint32_t instance, uint32_t triangle);

/* How many pixels of the triangle's texture a footprint spans. Its sides are steps in `at`. */
double material_breadth(const painted_triangle *t, dvec2 one_side, dvec2 other_side);

/* Over a footprint of that breadth, so that a fine cut-out gives its mean and not one of its pixels. It is
 * for shadows, so it is 1 where the triangle is a decal. */
dvec3 material_mean_transmittance(const painted_triangle *t, dvec2 at, double breadth);

/* If not, its emission is 0 everywhere. It is nowhere more than the material's `emission`. */
static inline bool material_is_emissive(const scene_material *m)
{
    return m->emission.x > 0 || m->emission.y > 0 || m->emission.z > 0;
}

/* Whether any of its primitives is. */
bool mesh_is_emissive(const scene *s, const scene_mesh *mesh);
bool mesh_is_double_sided(const scene *s, const scene_mesh *mesh);

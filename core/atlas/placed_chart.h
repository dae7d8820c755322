/* One chart of one instance, in its surroundings. */
#pragma once
#include "core/accel/ray.h"
#include "core/atlas/chart.h"
#include "core/base/affine2.h"

/* All is borrowed. */
typedef struct {
    const scene *scene;
    const ray_tree *rays;
    uint32_t instance;
    const chart_set *set;
    const chart *chart;
    int coarsest_mip;
} placed_chart;

static inline const uv_triangle *placed_chart_triangles(const placed_chart *c)
{
    return c->set->triangles.items + c->chart->first_triangle;
}

/* A triangle in a frame of its own. It lies at z = 0 with its longest edge along x, and its front is up. */
typedef struct {
    dvec3 origin, axis[3];
    dvec2 corner[3];
    double area;
} triangle_frame;

/* `side` is 1, or -1 to have its back up. The area is 0 if it has none, and the rest is then not set. */
static inline triangle_frame triangle_frame_of(const scene *s, uint32_t instance, uint32_t triangle,
                                               double side)
{
    dvec3 corner[3], longest = {0, 0, 0};
    scene_triangle_corners(s, instance, triangle, corner);
    dvec3 normal = area_normal(corner[0], corner[1], corner[2]);
    triangle_frame f = {.origin = corner[0], .area = length(normal) / 2};
    if (f.area == 0) return f;
    for (int k = 0; k < 3; k++) {
        dvec3 edge = sub(corner[(k + 1) % 3], corner[k]);
        if (dot(edge, edge) > dot(longest, longest)) longest = edge;
    }
    f.axis[0] = unit(longest);
    f.axis[2] = scale(normal, (s->instances.items[instance].mirrored ? -side : side) / (2 * f.area));
    f.axis[1] = cross(f.axis[2], f.axis[0]);
    for (int k = 1; k < 3; k++)
        f.corner[k] =
            (dvec2){dot(f.axis[0], sub(corner[k], f.origin)), dot(f.axis[1], sub(corner[k], f.origin))};
    return f;
}

/* From a mesh's own space. */
static inline affine triangle_frame_from(const triangle_frame *f, const scene_instance *placed)
{
    const affine *m = &placed->world;
    return (affine){in_axes(f->axis, m->x), in_axes(f->axis, m->y), in_axes(f->axis, m->z),
                    in_axes(f->axis, sub(m->origin, f->origin))};
}

/* For slab_search: a rectangle of the frame, from one height to another. */
static inline affine triangle_frame_slab(const triangle_frame *f, box2 b, double bottom, double top)
{
    dvec2 half = scale2(box2_size(b), 0.5);
    affine slab = {{half.x, 0, 0},
                   {0, half.y, 0},
                   {0, 0, (top - bottom) / 2},
                   {b.low.x + half.x, b.low.y + half.y, (top + bottom) / 2}};
    return affine_compose(&(affine){f->axis[0], f->axis[1], f->axis[2], f->origin}, &slab);
}

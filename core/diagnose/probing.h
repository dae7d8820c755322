/* What the searches of this folder have in common. */
#pragma once
#include "core/base/sampling.h"
#include "core/diagnose/explain.h"
#include "core/scene/material.h"

/* The next of a run of directions that spread evenly over a cone. A cosine of -1 makes it the sphere. */
static inline dvec3 direction_within(sequence *s, dvec3 axis, double least_cosine)
{
    dvec3 u = sequence_next(s), on_disc = dome_point((dvec2){u.x, u.y});
    double along = least_cosine + (1 - least_cosine) * on_disc.z * on_disc.z;
    dvec3 aside = scale(unit((dvec3){on_disc.x, on_disc.y, 0}), sqrt(maxd(1 - along * along, 0)));
    affine frame = frame_about(axis);
    return unit(affine_vector(&frame, (dvec3){aside.x, aside.y, along}));
}

static inline dvec3 any_direction(sequence *s) { return direction_within(s, (dvec3){0, 1, 0}, -1); }

/* The next of a run of points that spread over the instances and their triangles, whatever their sizes. */
static inline ray_hit any_point(const scene *s, sequence *run)
{
    dvec3 u = sequence_next(run);
    double along = u.z * (double)s->instances.count;
    uint32_t instance = (uint32_t)along;
    uint32_t triangle = (uint32_t)(scramble(run->z) % scene_mesh_of(s, instance)->triangle_count);
    return (ray_hit){instance, triangle, triangle_point((dvec2){u.x, u.y}), .front = true};
}

/* Whether the bake may light a triangle on either side. */
static inline bool has_two_fronts(const inquiry *q, uint32_t instance, uint32_t triangle)
{
    const scene_primitive *p = scene_primitive_of(scene_mesh_of(q->scene, instance), triangle);
    return q->settings->double_sided == SIDES_BRIGHTER && material_of(q->scene, p)->double_sided;
}

static inline bool is_front(const inquiry *q, const ray_hit *hit)
{
    return hit->front || has_two_fronts(q, hit->instance, hit->triangle);
}

/* The first surface that casts a full shadow, leaving out those that the origin touches. */
static inline bool look(const inquiry *q, dvec3 from, dvec3 direction, double far, ray_hit *hit)
{
    return ray_cast(q->rays, &(ray){from, direction, ray_clearance(q->rays), far}, RAY_NOT_SOLID, hit);
}

/* Whether nothing stands between a light and one side of a surface. */
static inline bool sees_light(const inquiry *q, dvec3 position, dvec3 side, const light_source *l)
{
    double clearance = ray_clearance(q->rays);
    dvec3 from = add(position, scale(side, clearance));
    light_bounds b = light_bound(l);
    ray r = light_shadow_ray(l, from, light_way(&b, from), clearance);
    return r.far <= 0 || !ray_blocked(q->rays, &r, RAY_NOT_SOLID);
}

static inline bool is_distant(const light_source *l) { return light_bound(l).w == 0; }

/* What the searches of this folder have in common. */
#pragma once
#include "core/base/sampling.h"
#include "core/diagnose/explain.h"
#include "core/lights/samples.h"
#include "core/scene/material.h"

#define HEADROOM 2.1    /* metres: what is lower is no room */
#define TALLEST_ROOM 10 /* metres: a shell that is higher may be meant for the sky */

static inline dvec3 any_direction(sequence *s) { return direction_within(s, (dvec3){0, 1, 0}, -1); }

static inline dvec3 upward_direction(sequence *s) { return direction_within(s, (dvec3){0, 1, 0}, 0); }

static inline dvec3 direction_from(sequence *s, dvec3 normal)
{
    affine frame = frame_about(normal);
    return direction_in_dome(s, &frame);
}

/* The next of a run of points that spread over an instance's triangles, whatever their sizes. */
static inline ray_hit point_of(const scene *s, uint32_t instance, sequence *run)
{
    dvec3 u = sequence_next(run);
    uint32_t triangle = (uint32_t)(scramble(run->z) % scene_mesh_of(s, instance)->triangle_count);
    return (ray_hit){instance, triangle, triangle_point((dvec2){u.x, u.y}), .front = true};
}

/* The same, over all the instances. */
static inline ray_hit any_point(const scene *s, sequence *run)
{
    sequence ahead = *run;
    return point_of(s, (uint32_t)(sequence_next(&ahead).z * (double)s->instances.count), run);
}

static inline surface_point place_of(const scene *s, const ray_hit *on)
{
    return surface_point_at(s, on->instance, on->triangle, on->at);
}

static inline const scene_material *material_at(const scene *s, uint32_t instance, uint32_t triangle)
{
    return material_of(s, scene_primitive_of(scene_mesh_of(s, instance), triangle));
}

static inline node_label label_of(const inquiry *q, uint32_t instance)
{
    return warnings_label(q->warnings, q->scene->instances.items[instance].node);
}

/* Whether an engine draws it without regard to its lightmap. */
static inline bool needs_no_light(const scene_material *m) { return m->unlit || material_is_emissive(m); }

static inline bool is_room_sized(const scene_box *b)
{
    dvec3 size = scene_box_size(b);
    return mind(size.x, mind(size.y, size.z)) >= HEADROOM;
}

static inline bool scene_box_holds(const scene_box *outer, const scene_box *inner, double slack)
{
    dvec3 room = leastd(sub(inner->low, outer->low), sub(outer->high, inner->high));
    return mind(room.x, mind(room.y, room.z)) >= -slack;
}

/* The inquiry, as it is for one of its variants. */
static inline status inquiry_for_variant(const inquiry *q, int number, inquiry *out, error *err)
{
    *out = *q;
    return q->variants.find(q->variants.context, number, out, err);
}

/* Whether the bake may light a triangle on either side. */
static inline bool has_two_fronts(const inquiry *q, uint32_t instance, uint32_t triangle)
{
    return q->settings->double_sided == SIDES_BRIGHTER &&
           material_at(q->scene, instance, triangle)->double_sided;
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

/* The same, from one side of a surface. */
static inline bool look_off(const inquiry *q, dvec3 position, dvec3 side, dvec3 direction, ray_hit *hit)
{
    ray r = {add(position, scale(side, ray_clearance(q->rays))), direction, 0, INFINITY};
    return ray_cast(q->rays, &r, RAY_NOT_SOLID, hit);
}

#define PANEL_LOOKS 8

/* Whether nothing stands between one side of a surface and a light's centre, or some part of a panel. */
static inline bool sees_light(const inquiry *q, dvec3 position, dvec3 side, const light_source *l)
{
    double clearance = ray_clearance(q->rays);
    dvec3 from = add(position, scale(side, clearance));
    light_view seen = light_view_from(l, from);
    for (int i = 0; i <= (light_is_panel(l) ? PANEL_LOOKS : 0); i++) {
        dvec3 way =
            i ? light_view_sample(&seen, lattice_point(i - 1, PANEL_LOOKS, LATTICE_CENTRED)).way : seen.way;
        ray r = light_shadow_ray(l, from, way, clearance);
        if (r.far <= 0 || !ray_blocked(q->rays, &r, RAY_NOT_SOLID)) return true;
    }
    return false;
}

static inline bool is_distant(const light_source *l) { return light_bound(l).w == 0; }

/* A back can be seen if it looks into open space, and cannot if it looks into a solid or a crack. A few rays
 * find its longest view. If they all meet something, a few more look about from the middle of that view. From
 * inside a solid those meet backs. From inside a room whose walls face outwards they do too, but a room has a
 * lamp, an opening or furniture in it. */
#include "core/roles/exposure.h"

#include "core/scene/material.h"

enum { BACK_RAYS = 6, AROUND_RAYS = 8, EMITTER_POINTS = 8 };

#define CRACK 0.06   /* metres: a view that is no longer is too narrow to look into */
#define STANDING 0.5 /* metres: a place with less room on any side is no room */
#define UPWARD 0.5   /* a normal's y: the sun casts shadows on such a back, of things that rays would miss */
#define LEVEL 0.9    /* a normal's y: the ground that a solid is sunk into is no furniture */

typedef struct {
    const exposure_view *view;
    unsigned ignored;
} back_probe;

static bool cast(const back_probe *p, dvec3 from, dvec3 direction, double far, ray_hit *hit)
{
    return ray_cast(p->view->rays, &(ray){from, direction, 0, far}, p->ignored, hit);
}

static bool sees_any(const back_probe *p, const point_tree *t, dvec3 from, dvec3 normal, double reach)
{
    nearest_points near = point_tree_nearest(t, from, reach);
    for (int i = 0; i < near.count; i++) {
        dvec3 way = sub(t->points.items[near.number[i]], from);
        ray r = {from, unit(way), 0, length(way) - 2 * ray_clearance(p->view->rays)};
        if (dot(way, normal) >= 0 && !ray_blocked(p->view->rays, &r, p->ignored)) return true;
    }
    return false;
}

typedef enum { SPACE_SHUT, SPACE_OUTER, SPACE_OPEN } space;

static space look_around(const back_probe *p, dvec3 at, sequence *numbers, double *farthest)
{
    const dvec3 u = sequence_next(numbers);
    const affine turn = frame_about(dome_point((dvec2){u.x, u.y}));
    int fronts = 0, escapes = 0, rising = 0;
    double nearest = INFINITY;
    bool is_furnished = false;
    for (int i = 0; i < AROUND_RAYS; i++) {
        dvec3 direction = unit(affine_vector(&turn, (dvec3){i & 1 ? 1 : -1, i & 2 ? 1 : -1, i & 4 ? 1 : -1}));
        ray_hit hit;
        if (!cast(p, at, direction, INFINITY, &hit)) {
            escapes++, rising += direction.y > 0;
            continue;
        }
        nearest = mind(nearest, hit.distance), *farthest = maxd(*farthest, hit.distance);
        fronts += hit.front;
        is_furnished |=
            hit.front && surface_point_at(p->view->scene, hit.instance, hit.triangle, hit.at).face.y < LEVEL;
    }
    if ((4 * fronts >= 3 * AROUND_RAYS && nearest > CRACK / 2) || (is_furnished && nearest > STANDING) ||
        (rising > 0 && fronts > 0))
        return SPACE_OPEN;
    return escapes > 0 ? SPACE_OUTER : SPACE_SHUT;
}

exposure exposure_at(const exposure_view *v, uint32_t instance, uint32_t triangle, sequence *numbers)
{
    if (v->scene->instances.items[instance].decal == DECAL_FRONT) return (exposure){0};
    const scene_mesh *mesh = scene_mesh_of(v->scene, instance);
    const scene_primitive *own = scene_primitive_of(mesh, triangle);
    back_probe p = {v, v->scene->instances.items[instance].casts_no_shadow ? RAY_SEE_THROUGH : RAY_NOT_SOLID};
    dvec3 u = sequence_next(numbers);
    dvec2 at = triangle_point((dvec2){u.x, u.y});
    surface_point on = surface_point_at(v->scene, instance, triangle, at);
    dvec3 back = scale(on.face, -1), from = add(on.position, scale(back, ray_clearance(v->rays))),
          middle = from;
    affine dome = frame_about(back);

    int escapes = 0, rising = 0, fronts = 0, own_backs = 0;
    double longest = 0;
    for (int i = 0; i < BACK_RAYS; i++) {
        dvec3 direction = direction_in_dome(numbers, &dome);
        ray_hit hit;
        if (!cast(&p, from, direction, INFINITY, &hit)) {
            escapes++, rising += direction.y > 0;
            continue;
        }
        fronts += hit.front;
        own_backs += !hit.front && hit.instance == instance && scene_primitive_of(mesh, hit.triangle) == own;
        if (hit.distance > longest) longest = hit.distance, middle = add(from, scale(direction, longest / 2));
    }
    bool may_be_outer = back.y < UPWARD;
    bool is_outer = may_be_outer && escapes > 0 && (fronts == 0 || rising == 0) &&
                    !sees_any(&p, v->lamps, from, back, INFINITY);
    if (escapes > 0) return (exposure){true, is_outer, escapes == BACK_RAYS};

    /* An emissive back lights even a crack. But that it sees itself does not make a room of its inside. */
    bool emits = material_is_emissive(material_of(v->scene, own));
    if (emits && brightness(material_emission(v->scene, instance, triangle, at)) > 0 &&
        2 * own_backs < BACK_RAYS)
        return (exposure){.is_seen = true};
    double farthest = longest;
    space around = longest > CRACK ? look_around(&p, middle, numbers, &farthest) : SPACE_SHUT;
    bool is_lit =
        around != SPACE_OPEN &&
        (sees_any(&p, v->lamps, middle, (dvec3){0, 0, 0}, 2 * farthest) ||
         (!emits && longest > CRACK && sees_any(&p, v->emitters, middle, (dvec3){0, 0, 0}, 2 * farthest)));
    return (exposure){around != SPACE_SHUT || is_lit, may_be_outer && around == SPACE_OUTER && !is_lit,
                      false};
}

bool emitter_points_build(const scene *s, point_tree *out)
{
    *out = (point_tree){0};
    for (uint32_t i = 0; i < s->instances.count; i++) {
        const scene_mesh *mesh = scene_mesh_of(s, i);
        for (const scene_primitive *p = mesh->primitives; p < mesh->primitives + mesh->primitive_count; p++) {
            uint32_t step = (p->triangle_count + EMITTER_POINTS - 1) / EMITTER_POINTS;
            for (uint32_t t = 0; material_is_emissive(material_of(s, p)) && t < p->triangle_count;
                 t += step) {
                dvec2 middle = {1.0 / 3, 1.0 / 3};
                if (brightness(material_emission(s, i, p->first_triangle + t, middle)) > 0 &&
                    !array_push(&out->points, surface_point_at(s, i, p->first_triangle + t, middle).position))
                    return false;
            }
        }
    }
    return point_tree_build(out);
}

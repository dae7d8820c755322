#include "core/lights/far.h"

/* In radii of the scene. A lamp's beams resolve a millionth of its distance, and parallel ones misplace a
 * shadow by radius^2 / distance at most: here the two are equal. Its light then varies by 0.2%. */
#define FAR 1000

static double strength_at(const scene_light *l, dvec3 toward, double distance)
{
    double reach = distance / l->range * (distance / l->range), spot = 1;
    if (l->kind == LIGHT_SPOT)
        spot = clampd((dot(l->direction, toward) - l->cos_outer) / maxd(l->cos_inner - l->cos_outer, 1e-3), 0,
                      1);
    return maxd(1 - reach * reach, 0) * spot * spot / (distance * distance);
}

void scene_replace_far_lamps(scene *s)
{
    scene_box box = scene_bounds(s);
    double radius = length(scene_box_size(&box)) / 2;
    for (scene_light *l = s->lights.items; l < s->lights.items + s->lights.count; l++) {
        dvec3 way = sub(scene_box_centre(&box), l->position);
        double distance = length(way);
        /* A large lamp at a short distance is no disc. */
        if (l->kind == LIGHT_SUN || !(distance > FAR * radius && distance > 10 * l->size)) continue;
        double strength = strength_at(l, unit(way), distance);
        if (strength == 0) continue; /* so that it is still told of as a lamp that reaches nothing */
        l->kind = LIGHT_SUN;
        l->color = scale(l->color, strength);
        l->direction = unit(way);
        l->range = INFINITY;
        l->size = l->size / distance > SCENE_CONTACT / 10 ? l->size / distance : 0;
    }
}

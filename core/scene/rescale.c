#include "core/scene/rescale.h"

static double reach_of(dvec3 p) { return maxd(fabs(p.x), maxd(fabs(p.y), fabs(p.z))); }

status scene_rescale(scene *s, double metres, error *err)
{
    double reach = 0;
    for (scene_light *l = s->lights.items; l < s->lights.items + s->lights.count; l++) {
        l->position = scale(l->position, metres);
        l->range *= metres, l->extent = scale2(l->extent, metres);
        if (l->states_cookie_size) l->cookie_size *= metres;
        reach = maxd(reach, reach_of(l->position));
        double side = 2 * maxd(l->extent.x, l->extent.y);
        if (!(side <= SCENE_MAX_SIDE))
            return FAIL(err, STATUS_LIMIT, "node %u: its light is %g m across, and the limit is %d m",
                        l->node, side, SCENE_MAX_SIDE);
        if (!scene_light_has_radius(l)) continue;
        l->size *= metres;
        if (l->size > SCENE_MAX_RADIUS)
            return FAIL(err, STATUS_BAD_SCENE,
                        "node %u: its light's bake_radius comes to %g m, and must be from 0 to %d m", l->node,
                        l->size, SCENE_MAX_RADIUS);
    }
    for (scene_instance *i = s->instances.items; i < s->instances.items + s->instances.count; i++) {
        const affine *w = &i->world;
        i->world =
            (affine){scale(w->x, metres), scale(w->y, metres), scale(w->z, metres), scale(w->origin, metres)};
    }
    if (metres <= 1) return STATUS_OK;

    scene_box box = scene_bounds(s);
    if (maxd(reach, maxd(reach_of(box.low), reach_of(box.high))) <= SCENE_MAX_DISTANCE) return STATUS_OK;
    return FAIL(err, STATUS_LIMIT, "at a scale of %g the scene reaches more than %g m from the origin",
                metres, SCENE_MAX_DISTANCE);
}

void scene_scale_emission(scene *s, double factor)
{
    for (scene_material *m = s->materials.items; m < s->materials.items + s->materials.count; m++)
        m->emission = scale(m->emission, factor);
}

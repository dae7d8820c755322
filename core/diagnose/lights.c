/* Lights that are wasted. Each looks about itself, along the same few directions. */
#include "core/diagnose/probing.h"
#include "core/lights/emitters.h"

enum {
    GLANCES = 6,       /* a lamp that sees no back in this many directions is in the open */
    LOOKS = 64,        /* one that sees no way out in this many is shut in */
    SPREAD_RAYS = 128, /* from a lamp, to find the large surfaces that it lights */
    SUN_RAYS = 4096,   /* more, since a sun may have to find a window */
    AIMED_RAYS = 256,  /* to find small surfaces */
};

#define PARALLEL 0.999 /* the least cosine, which allows 2.5 degrees */

typedef struct {
    int backs;
    ray_hit nearest_back;
    double farthest_back, farthest_front;
    dvec3 first_front;
    bool fronts_cross; /* not all are parallel */
} surroundings;

static void note_back(surroundings *seen, const ray_hit *hit)
{
    if (seen->backs++ == 0 || hit->distance < seen->nearest_back.distance) seen->nearest_back = *hit;
    seen->farthest_back = maxd(seen->farthest_back, hit->distance);
}

static void note_front(surroundings *seen, const scene *s, const ray_hit *hit)
{
    dvec3 normal = surface_point_at(s, hit->instance, hit->triangle, hit->at).face;
    if (seen->farthest_front == 0) seen->first_front = normal;
    seen->fronts_cross |= fabs(dot(normal, seen->first_front)) < PARALLEL;
    seen->farthest_front = maxd(seen->farthest_front, hit->distance);
}

/* From inside a solid one sees its backs, and perhaps the floor and the ceiling that close it, or the corner
 * of a neighbour. From inside an open lampshade one sees backs too, but fronts that are much farther off. */
static bool is_inside_solid(const inquiry *q, const light_source *l, uint32_t *solid)
{
    surroundings seen = {0};
    sequence run = {0};
    for (int i = 0; i < LOOKS; i++) {
        if (i == GLANCES && seen.backs == 0) return false;
        ray r = {l->position, any_direction(&run), maxd(l->radius, ray_clearance(q->rays)), INFINITY};
        ray_hit hit;
        if (!ray_cast(q->rays, &r, RAY_NOT_SOLID, &hit)) return false;
        if (is_front(q, &hit))
            note_front(&seen, q->scene, &hit);
        else
            note_back(&seen, &hit);
    }
    *solid = seen.nearest_back.instance;
    return seen.backs >= (seen.fronts_cross ? LOOKS * 3 / 4 : LOOKS / 3) &&
           seen.farthest_front <= 2 * seen.farthest_back;
}

/* What a light was found to meet. Each outcome outranks those before it. */
typedef enum { MEETS_NOTHING, MEETS_OUT_OF_RANGE, MEETS_BACK, MEETS_FRONT } outcome;

typedef struct {
    outcome outcome;
    ray_hit nearest; /* of the hits with that outcome */
} finding;

static void follow(const inquiry *q, const light_source *l, dvec3 from, dvec3 direction, finding *f)
{
    ray_hit hit;
    if (!look(q, from, direction, INFINITY, &hit)) return;
    outcome met = hit.distance >= l->range ? MEETS_OUT_OF_RANGE
                  : is_front(q, &hit)      ? MEETS_FRONT
                                           : MEETS_BACK;
    if (met > f->outcome || (met == f->outcome && hit.distance < f->nearest.distance))
        *f = (finding){met, hit};
}

static finding spread_from_lamp(const inquiry *q, const light_source *l)
{
    light_bounds b = light_bound(l);
    finding f = {0};
    sequence run = {0};
    for (int i = 0; i < SPREAD_RAYS && f.outcome != MEETS_FRONT; i++)
        follow(q, l, l->position, direction_within(&run, b.axis, b.cos_spread), &f);
    if (f.outcome != MEETS_OUT_OF_RANGE || b.cos_spread > -1) return f;

    /* The range may just reach the nearest point of the nearest surface. */
    dvec3 normal = surface_point_at(q->scene, f.nearest.instance, f.nearest.triangle, f.nearest.at).face;
    follow(q, l, l->position, scale(normal, f.nearest.front ? -1 : 1), &f);
    return f;
}

static finding spread_from_sun(const inquiry *q, const light_source *l)
{
    double radius = length(scene_box_size(&q->box)) / 2;
    dvec3 axis = light_bound(l).axis;
    affine disc = frame_about(axis);
    disc.origin = sub(scene_box_centre(&q->box), scale(axis, radius + 1));
    finding f = {0};
    sequence run = {0};
    for (int i = 0; i < SUN_RAYS && f.outcome != MEETS_FRONT; i++) {
        dvec3 u = sequence_next(&run), on = dome_point((dvec2){u.x, u.y});
        follow(q, l, affine_point(&disc, (dvec3){on.x * radius, on.y * radius, 0}), axis, &f);
    }
    return f;
}

static bool lights_some_point(const inquiry *q, const light_source *l)
{
    sequence run = {0};
    for (int i = 0; i < AIMED_RAYS; i++) {
        ray_hit on = any_point(q->scene, &run);
        surface_point p = surface_point_at(q->scene, on.instance, on.triangle, on.at);
        for (int back = 0; back <= has_two_fronts(q, on.instance, on.triangle); back++) {
            dvec3 side = scale(p.face, back ? -1 : 1);
            if (light_irradiance(l, p.position, side) > 0 && sees_light(q, p.position, side, l)) return true;
        }
    }
    return false;
}

/* A lamp's spread of rays may miss a scene that is far off. */
static finding aim_from_lamp(const inquiry *q, const light_source *l)
{
    light_bounds b = light_bound(l);
    finding f = {0};
    sequence run = {0};
    for (int i = 0; i < AIMED_RAYS; i++) {
        ray_hit on = any_point(q->scene, &run);
        dvec3 way = sub(surface_point_at(q->scene, on.instance, on.triangle, on.at).position, l->position);
        if (length(way) > 0 && dot(unit(way), b.axis) >= b.cos_spread)
            follow(q, l, l->position, unit(way), &f);
    }
    return f;
}

static node_label label_of(const inquiry *q, uint32_t instance)
{
    return warnings_label(q->warnings, q->scene->instances.items[instance].node);
}

static error cause_of(const inquiry *q, const light_source *l, const finding *f)
{
    light_bounds b = light_bound(l);
    error cause;
    if (f->outcome == MEETS_BACK)
        error_format(&cause,
                     "It meets only the backs of faces, such as those of %s. %s, or flip their normals.",
                     label_of(q, f->nearest.instance).text,
                     !is_distant(l) ? "Move it to their front"
                     : b.axis.y > 0 ? "It shines upwards: raise it above the horizon"
                                    : "If that is a sky dome or a roof, set bake_cast_shadow to false "
                                      "in its extras. If not, turn the sun");
    else if (f->outcome == MEETS_OUT_OF_RANGE)
        error_format(&cause, "Its range is %g m, and %s is about %.3g m away. Raise or remove the range.",
                     l->range, label_of(q, f->nearest.instance).text, f->nearest.distance);
    else if (b.cos_spread == -1)
        error_format(&cause, "No face is turned towards it. Move it in front of one.");
    else
        error_format(&cause,
                     "It shines along (%.2f, %.2f, %.2f), where no face is turned towards it. Aim its "
                     "node's -Z axis at the scene.",
                     b.axis.x + 0.0, b.axis.y + 0.0, b.axis.z + 0.0);
    return cause;
}

static status explain_light(const inquiry *q, const light_source *l, error *err)
{
    bool is_sun = is_distant(l);
    const dvec3 *at = is_sun ? NULL : &l->position;
    const char *noun = is_sun ? "sun" : "light";
    if (brightness(l->color) == 0)
        return warnings_raise(
            q->warnings, WARNING_LIGHT_REACHES_NOTHING, l->node, at, err,
            "This %s gives no light, since its intensity or its colour is 0. Raise that, or "
            "remove it.",
            noun);
    uint32_t solid;
    if (!is_sun && is_inside_solid(q, l, &solid))
        return warnings_raise(q->warnings, WARNING_LIGHT_INSIDE_SOLID, l->node, at, err,
                              "This light is shut inside %s, whose faces point away from it. Move the light "
                              "out; or if that is a room, flip its normals; or if it is a bulb, set "
                              "bake_cast_shadow to false in its extras.",
                              label_of(q, solid).text);

    finding f = is_sun ? spread_from_sun(q, l) : spread_from_lamp(q, l);
    if (f.outcome == MEETS_FRONT || lights_some_point(q, l)) return STATUS_OK;
    if (f.outcome == MEETS_NOTHING && !is_sun) f = aim_from_lamp(q, l);
    return warnings_raise(q->warnings, WARNING_LIGHT_REACHES_NOTHING, l->node, at, err,
                          "This %s reaches nothing. %s", noun, cause_of(q, l, &f).message);
}

status explain_lights(const inquiry *q, error *err)
{
    const scene *s = q->scene;
    if (q->lights->count == 0 && !sky_shines(q->sky) && !scene_has_emissive(s))
        return warnings_raise(
            q->warnings, WARNING_NO_LIGHTS, WARNING_NO_NODE, NULL, err,
            "The scene has no lights, so its lightmaps are black. Blender leaves lights out "
            "of a glTF export unless its \"Punctual Lights\" option is on. Export them, or "
            "add light with --sun, --sky or --lights.");
    for (const light_source *l = q->lights->items; l < q->lights->items + q->lights->count; l++)
        if (l->node != SCENE_NO_NODE) TRY(explain_light(q, l, err));
    return STATUS_OK;
}

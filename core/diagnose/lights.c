/* Lights that are wasted. Each looks about itself, along the same few directions. */
#include "core/diagnose/shell.h"
#include "core/lights/emitters.h"

enum {
    GLANCES = 6,       /* a lamp that sees no back in this many directions is in the open */
    LOOKS = 64,        /* one that sees no way out in this many is shut in */
    SPREAD_RAYS = 128, /* from a lamp, to find the large surfaces that it lights */
    SUN_RAYS = 4096,   /* more, since a sun may have to find a window */
    AIMED_RAYS = 256,  /* to find small surfaces */
    LAYERS = 8,        /* that a ray is followed through */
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
    dvec3 normal = place_of(s, hit).face;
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
        ray r = {light_origin(l), any_direction(&run),
                 maxd(light_is_panel(l) ? 0 : l->radius, ray_clearance(q->rays)), INFINITY};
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
    double headroom; /* the most that there is between a back that a sun meets and the next surface */
} finding;

/* One light in one variant. */
typedef struct {
    const inquiry *inquiry;
    const light_source *light;
    const scene_box *bounds;  /* of the variant; only a sun needs it */
    const outer_shell *shell; /* whose outside does not count, or NULL */
    bool needs_texels;        /* if not, a front that only reflects the light will do */
} light_search;

/* Of the side of a point that the light falls on. */
static bool takes_light(const light_search *s, const ray_hit *on, bool is_behind)
{
    const scene *all = s->inquiry->scene;
    if (s->needs_texels && all->instances.items[on->instance].receives_no_light) return false;
    if (is_behind && !has_two_fronts(s->inquiry, on->instance, on->triangle)) return false;
    if (!s->shell) return true;
    surface_point p = place_of(all, on);
    return !outer_shell_excludes(s->shell, all, on->instance, p.position, scale(p.face, is_behind ? -1 : 1));
}

/* What lets the light pass counts only if it is lit itself. */
static void follow(const light_search *s, dvec3 from, dvec3 direction, finding *f)
{
    const inquiry *q = s->inquiry;
    const light_source *l = s->light;
    ray r = {from, direction, ray_clearance(q->rays), INFINITY};
    ray_hit hit, next;
    for (int i = 0; i < LAYERS && ray_cast(q->rays, &r, 0, &hit); i++, r.near = ray_beyond(q->rays, &hit)) {
        bool is_solid = !(hit.kind & RAY_NOT_SOLID);
        outcome met = hit.distance >= l->range           ? MEETS_OUT_OF_RANGE
                      : takes_light(s, &hit, !hit.front) ? MEETS_FRONT
                      : is_solid                         ? MEETS_BACK
                                                         : MEETS_NOTHING;
        if (met > f->outcome || (met == f->outcome && hit.distance < f->nearest.distance))
            f->outcome = met, f->nearest = hit;
        if (met == MEETS_BACK && is_distant(l) &&
            look(q, add(from, scale(direction, ray_beyond(q->rays, &hit))), direction, INFINITY, &next))
            f->headroom = maxd(f->headroom, next.distance * -direction.y);
        if (met == MEETS_FRONT || met == MEETS_OUT_OF_RANGE || (is_solid && !l->casts_no_shadow)) return;
    }
}

static finding spread_from_lamp(const light_search *s)
{
    const inquiry *q = s->inquiry;
    const light_source *l = s->light;
    light_bounds b = light_bound(l);
    finding f = {0};
    sequence run = {0};
    for (int i = 0; i < SPREAD_RAYS && f.outcome != MEETS_FRONT; i++)
        follow(s, light_origin(l), direction_within(&run, b.axis, b.cos_spread), &f);
    if (f.outcome != MEETS_OUT_OF_RANGE || b.cos_spread > -1) return f;

    /* The range may just reach the nearest point of the nearest surface. */
    dvec3 normal = place_of(q->scene, &f.nearest).face;
    follow(s, light_origin(l), scale(normal, f.nearest.front ? -1 : 1), &f);
    return f;
}

static finding spread_from_sun(const light_search *s)
{
    const light_source *l = s->light;
    double radius = length(scene_box_size(s->bounds)) / 2;
    dvec3 axis = light_bound(l).axis;
    affine disc = frame_about(axis);
    disc.origin = sub(scene_box_centre(s->bounds), scale(axis, radius + 1));
    finding f = {0};
    sequence run = {0};
    for (int i = 0; i < SUN_RAYS && f.outcome != MEETS_FRONT; i++) {
        dvec3 u = sequence_next(&run), on = dome_point((dvec2){u.x, u.y});
        follow(s, affine_point(&disc, (dvec3){on.x * radius, on.y * radius, 0}), axis, &f);
    }
    return f;
}

static bool lights_some_point(const light_search *s)
{
    const inquiry *q = s->inquiry;
    const light_source *l = s->light;
    sequence run = {0};
    for (int i = 0; i < AIMED_RAYS; i++) {
        ray_hit on = any_point(q->scene, &run);
        surface_point p = place_of(q->scene, &on);
        for (int back = 0; back < 2; back++) {
            if (!takes_light(s, &on, back)) continue;
            dvec3 side = scale(p.face, back ? -1 : 1);
            if (light_irradiance(l, p.position, side) > 0 && sees_light(q, p.position, side, l)) return true;
        }
    }
    return false;
}

/* A lamp's spread of rays may miss a scene that is far off. */
static finding aim_from_lamp(const light_search *s)
{
    const inquiry *q = s->inquiry;
    const light_source *l = s->light;
    light_bounds b = light_bound(l);
    finding f = {0};
    sequence run = {0};
    for (int i = 0; i < AIMED_RAYS; i++) {
        ray_hit on = any_point(q->scene, &run);
        dvec3 way = sub(place_of(q->scene, &on).position, l->position);
        if (length(way) > 0 && dot(unit(way), b.axis) >= b.cos_spread)
            follow(s, light_origin(l), unit(way), &f);
    }
    return f;
}

static finding search(const light_search *s)
{
    finding f = is_distant(s->light) ? spread_from_sun(s) : spread_from_lamp(s);
    if (f.outcome != MEETS_FRONT && lights_some_point(s)) f.outcome = MEETS_FRONT;
    return f;
}

/* Whether it lights a moving thing or a coarser level of detail. */
static status search_other_variants(const inquiry *q, const light_source *l, bool *is_used, error *err)
{
    *is_used = false;
    for (int number = 1; number < q->variants.count && !*is_used; number++) {
        inquiry other;
        TRY(inquiry_for_variant(q, number, &other, err));
        scene_box bounds = SCENE_BOX_EMPTY;
        for (size_t i = 0; is_distant(l) && i < other.scene->instances.count; i++)
            if (!other.scene->instances.items[i].receives_no_light)
                bounds = scene_box_union(bounds, scene_instance_bounds(other.scene, i));
        *is_used = search(&(light_search){&other, l, &bounds, NULL, true}).outcome == MEETS_FRONT;
    }
    return STATUS_OK;
}

static error cause_of(const inquiry *q, const light_source *l, const finding *f, const outer_shell *shell)
{
    light_bounds b = light_bound(l);
    error cause;
    if (f->outcome == MEETS_BACK && f->nearest.front)
        error_format(&cause,
                     "It lights only the outside of %s, which is around all the rest. If that is a sky dome, "
                     "set its bake_role to backdrop. If it is a room, make an opening.",
                     warnings_label(q->warnings, shell->node).text);
    else if (f->outcome == MEETS_BACK)
        error_format(
            &cause, "It meets only the backs of faces, such as those of %s. %s, or flip their normals.",
            label_of(q, f->nearest.instance).text,
            !is_distant(l) ? "Move it to their front"
            : b.axis.y > 0 ? "It shines upwards: raise it above the horizon"
                           : "If that is a sky dome, set its bake_role to backdrop. If it is a roof, "
                             "make an opening. If not, turn the sun to their front");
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

/* Of the first variant. */
typedef struct {
    scene_box bounds;
    outer_shell shell; /* found only if there is a sun */
    bool has_indoor_light;
} light_setting;

static status explain_light(const inquiry *q, const light_source *l, const light_setting *setting, error *err)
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
    uint32_t solid = 0;
    bool is_shut_in = !is_sun && !l->casts_no_shadow && is_inside_solid(q, l, &solid), is_used;
    const light_search own = {q, l, &setting->bounds, is_sun && !l->casts_no_shadow ? &setting->shell : NULL,
                              false};
    if (is_shut_in && light_is_panel(l)) is_shut_in = !lights_some_point(&own); /* its rim may be outside */
    finding f = is_shut_in ? (finding){0} : search(&own);
    /* A room that has lamps may well have the sun on its outside. */
    bool is_over_room = f.headroom > 0 && f.headroom < TALLEST_ROOM && setting->has_indoor_light;
    if (f.outcome == MEETS_FRONT || is_over_room) return STATUS_OK;
    TRY(search_other_variants(q, l, &is_used, err));
    if (is_used) return STATUS_OK;

    if (is_shut_in)
        return warnings_raise(
            q->warnings, WARNING_LIGHT_INSIDE_SOLID, l->node, at, err,
            "This light is shut inside %s, whose faces point away from it. Move the light "
            "out; or if that is a room, flip its normals or make its material double-sided; "
            "or if it is a lantern, set its bake_cast_shadow to false.",
            label_of(q, solid).text);
    if (f.outcome == MEETS_NOTHING && !is_sun) f = aim_from_lamp(&own);
    if (f.outcome == MEETS_FRONT) return STATUS_OK;
    return warnings_raise(q->warnings, WARNING_LIGHT_REACHES_NOTHING, l->node, at, err,
                          "This %s reaches nothing. %s", noun, cause_of(q, l, &f, &setting->shell).message);
}

static status explain_lack_of_lights(const inquiry *q, error *err)
{
    for (int number = 0; number < q->variants.count; number++) {
        inquiry each;
        TRY(inquiry_for_variant(q, number, &each, err));
        if (scene_has_emissive(each.scene)) return STATUS_OK;
    }
    return warnings_raise(q->warnings, WARNING_NO_LIGHTS, WARNING_NO_NODE, NULL, err,
                          "The scene has no lights, so its lightmaps are black. Blender leaves lights out "
                          "of a glTF export unless its \"Punctual Lights\" option is on. Export them, with a "
                          "bake_mode other than none, or add light with --sun, --sky or --lights.");
}

status explain_lights(const inquiry *q, error *err)
{
    if (q->lights->count == 0) return sky_shines(q->sky) ? STATUS_OK : explain_lack_of_lights(q, err);
    const light_source *first = q->lights->items, *end = first + q->lights->count;
    light_setting setting = {scene_bounds(q->scene), .has_indoor_light = scene_has_emissive(q->scene)};
    bool has_sun = false;
    for (const light_source *l = first; l < end; l++) {
        setting.has_indoor_light |= !is_distant(l) && brightness(l->color) > 0;
        has_sun |= is_distant(l) && l->node != SCENE_NO_NODE;
    }
    status st = !has_sun || outer_shell_find(q, &setting.shell) ? STATUS_OK : FAIL_MEMORY(err);
    for (const light_source *l = first; st == STATUS_OK && l < end; l++)
        if (l->node != SCENE_NO_NODE) st = explain_light(q, l, &setting, err);
    free(setting.shell.is_outer);
    return st;
}

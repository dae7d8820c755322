#include "core/lights/light_set.h"

#include "core/base/trig.h"
#include "core/lights/panel.h"

/* In radii of the scene. A lamp's beams resolve a millionth of its distance, and parallel ones misplace a
 * shadow by radius^2 / distance at most: here the two are equal. Its light then varies by 0.2%. */
#define FAR 1000

#define LEAST_COOKIE_COSINE 0.1 /* no flat image holds a wider cone than a right angle */

/* A lamp no larger than the contact distance is a point, and so is a sun that looks like one from 10 m. */
static light_source distant_light(uint32_t node, dvec3 toward, double sine_of_radius, dvec3 lux)
{
    return (light_source){.shape_kind = LIGHT_SHAPE_DISTANT,
                          .node = node,
                          .position = toward,
                          .radius = sine_of_radius > SCENE_CONTACT / 10 ? sine_of_radius : 0,
                          .range = INFINITY,
                          .color = lux};
}

static light_source sphere_light(const scene_light *stated, double radius)
{
    return (light_source){.shape_kind = LIGHT_SHAPE_SPHERE,
                          .node = stated->node,
                          .position = stated->position,
                          .radius = radius > SCENE_CONTACT ? radius : 0,
                          .range = stated->range,
                          .color = stated->color};
}

/* One that is narrower than the contact distance is widened to that, and gives the same light. */
static light_source panel_light(const scene_light *stated)
{
    bool is_disc = stated->kind == LIGHT_DISC;
    light_source l = {
        .shape_kind = is_disc ? LIGHT_SHAPE_DISC : LIGHT_SHAPE_RECTANGLE,
        .node = stated->node,
        .position = stated->position,
        .extent = {maxd(stated->extent.x, SCENE_CONTACT), maxd(stated->extent.y, SCENE_CONTACT)},
        .range = stated->range};
    panel_outline outline = panel_outline_of(&l);
    for (const vec2 *c = outline.corner; c < outline.corner + outline.count; c++)
        l.radius = maxd(l.radius, length((dvec3){c->x * l.extent.x, c->y * l.extent.y, PANEL_LIFT}));
    l.color = scale(stated->color, outline.area * stated->extent.x * stated->extent.y);
    return l;
}

static light_cookie cookie_of(const scene_light *stated)
{
    if (!stated->cookie) return (light_cookie){0};
    if (stated->kind == LIGHT_SUN)
        return (light_cookie){stated->cookie, stated->position, stated->cookie_size};
    double cos_outer = maxd(stated->cos_outer, LEAST_COOKIE_COSINE);
    return (light_cookie){stated->cookie,
                          .side = 2 * sqrt(maxd(1 - cos_outer * cos_outer, 1e-12)) / cos_outer};
}

light_source light_source_from(const scene_light *stated, light_sizes otherwise)
{
    light_sizes size = stated->states_size ? (light_sizes){stated->size, stated->size} : otherwise;
    if (stated->casts_no_shadow) size = (light_sizes){0, 0};
    light_source l = sphere_light(stated, size.radius);
    switch (stated->kind) {
    case LIGHT_POINT: break;
    case LIGHT_SPOT:
        l.profile = LIGHT_PROFILE_CONE, l.direction = stated->direction, l.cos_outer = stated->cos_outer;
        /* The least width is that of KHR_lights_punctual. */
        l.cone_scale = 1 / maxd(stated->cos_inner - stated->cos_outer, 1e-3);
        break;
    case LIGHT_SUN:
        l = distant_light(stated->node, scale(stated->direction, -1), sine(size.sun_angle * (PI / 360)),
                          stated->color);
        break;
    case LIGHT_RECT:
    case LIGHT_DISC: l = panel_light(stated); break;
    }
    l.casts_no_shadow = stated->casts_no_shadow, l.mode = (uint8_t)stated->mode,
    l.group = (uint16_t)stated->group;
    l.photometry = stated->photometry, l.cookie = cookie_of(stated);
    if (light_has_up(&l)) l.direction = stated->direction, l.up = stated->up;
    return l;
}

static light_source as_seen_from(const light_source *l, const scene_box *around)
{
    light_bounds b = light_bound(l);
    dvec3 centre = scene_box_centre(around), way = light_way(&b, centre);
    double distance = length(way);
    /* A large lamp at a short distance is no disc. */
    if (b.w == 0 || l->cookie.image ||
        !(distance > FAR * length(scene_box_size(around)) / 2 && distance > 10 * b.radius))
        return *l;
    double strength = light_irradiance(l, centre, unit(way));
    if (strength == 0) return *l; /* so that it is still told of as a lamp that reaches nothing */
    double sine_of_radius = l->casts_no_shadow ? 0 : b.radius / distance;
    light_source far = distant_light(l->node, unit(way), sine_of_radius, scale(l->color, strength));
    far.casts_no_shadow = l->casts_no_shadow, far.mode = l->mode, far.group = l->group;
    return far;
}

bool light_set_build(const scene *s, const sky *above, light_sizes otherwise, light_set *out)
{
    *out = (light_set){0};
    if (!array_reserve(out, s->lights.count + above->suns.count)) return false;
    scene_box around = scene_bounds(s);
    for (size_t i = 0; i < s->lights.count; i++) {
        light_source l = light_source_from(&s->lights.items[i], otherwise);
        if (l.mode != MODE_NONE) out->items[out->count++] = as_seen_from(&l, &around);
    }
    for (size_t i = 0; i < above->suns.count; i++) {
        out->items[out->count] = light_source_from(&above->suns.items[i], otherwise);
        out->items[out->count++].group = (uint16_t)s->sky_group;
    }
    return true;
}

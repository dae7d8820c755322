#include "core/lights/proxies.h"

typedef struct {
    int count;
    dvec3 corner[12]; /* to be made of unit length */
    double radius;    /* as a share of the light's */
    double blur;
} pattern;

/* Across any line a disc's variance is 1/4. That of a regular solid's corners is a third of its radius
 * squared, and the Gaussian makes up the rest. The tetrahedron is turned so that edges along x and along z
 * see four evenly spaced points. */
#define ROOT_5 2.2360679774997897
static const pattern tetrahedron = {
    4, {{-3, ROOT_5, 1}, {-1, -ROOT_5, -3}, {1, -ROOT_5, 3}, {3, ROOT_5, -1}}, 0.75, 0.25};

/* Turned off every axis, for the same reason. */
static const pattern icosahedron = {12,
                                    {{-0.911, -0.385, -0.147},
                                     {-0.424, 0.181, -0.887},
                                     {-0.763, 0.647, -0.007},
                                     {0.610, 0.019, -0.792},
                                     {0.063, 0.772, 0.632},
                                     {-0.178, -0.897, 0.406},
                                     {-0.610, -0.019, 0.792},
                                     {-0.063, -0.772, -0.632},
                                     {0.178, 0.897, -0.406},
                                     {0.911, 0.385, 0.147},
                                     {0.424, -0.181, 0.887},
                                     {0.763, -0.647, 0.007}},
                                    0.82,
                                    0.16};

#define AROUND 1.26 /* the radius of the icosahedron that holds a sphere of radius 1 */

/* Four points' shadows are further apart than the apron can bridge if the radius is more texels than this. */
#define FEW_TEXELS 8

/* The apron suits a blocker that is this many times as far from the receiver as from the lamp, or this
 * many metres from it under a sun. Past that, steps between the points' shadows begin to show. */
#define FAR_RATIO 3
#define FAR_METRES 10

static void add_point(light_points *p, dvec3 at) { p->at[p->count++] = at; }

static void spread_over_disc(const scene_light *sun, const pattern *shape, double radius, light_points *out)
{
    dvec3 up = scale(sun->direction, -1), across = perpendicular(up), along = cross(up, across);
    for (int i = 0; i < shape->count; i++) {
        dvec3 c = scale(unit(shape->corner[i]), radius * sun->size);
        dvec3 aside = add(scale(across, c.x), scale(along, c.z));
        add_point(out, add(aside, scale(up, sqrt(1 - dot(aside, aside)))));
    }
}

/* Light leaves from a sphere's surface, so what is inside it casts no shadow. A point therefore stops short
 * of a wall's front, and passes out through a back, such as that of a bulb's glass. */
static void spread_through_ball(const scene_light *bulb, const ray_tree *rays, const pattern *shape,
                                bool surround, light_points *out)
{
    double reach = bulb->size * (surround ? AROUND : shape->radius);
    for (int i = 0; i < shape->count; i++) {
        ray outward = {bulb->position, unit(shape->corner[i]), 0, maxd(reach, bulb->size)};
        ray_hit hit;
        bool met = ray_cast(rays, &outward, RAY_SEE_THROUGH | RAY_SHADOWLESS, &hit);
        bool inside = met && hit.distance < bulb->size, passes = inside && !hit.front;
        if (passes || (inside && surround))
            add_point(out, add(bulb->position, scale(outward.direction, bulb->size)));
        if (passes) continue;
        double distance = met ? mind(reach, 0.9 * hit.distance) : reach;
        add_point(out, add(bulb->position, scale(outward.direction, distance)));
    }
}

/* A spot's cone and a range are measured from the centre, so a point's beams must not stop at its own. */
static bool aim(const beam_scene *w, light_points *p, dvec3 at, start_beams *beams)
{
    scene_light point = w->scene->lights.items[p->light];
    if (point.kind == LIGHT_SUN) {
        point.direction = scale(at, -1);
    } else {
        point.kind = LIGHT_POINT;
        point.range += length(sub(at, point.position));
        point.position = at;
    }
    size_t first = beams->count;
    if (!start_beams_add(beams, &(scene){.lights = {&point, 1, 1}}, 0, &w->top.bounds)) return false;
    for (size_t i = first; i < beams->count; i++) beams->items[i].light = p->light;
    p->beam_count = beams->count - p->first_beam;
    return true;
}

bool light_points_choose(const scene_patches *r, const ray_tree *rays, shadow_quality quality, uint32_t light,
                         start_beams *beams, light_points *out)
{
    const scene_light *l = &r->geometry->scene->lights.items[light];
    bool is_sun = l->kind == LIGHT_SUN, exact = quality == QUALITY_EXACT;
    double widest = l->size * (is_sun ? FAR_METRES : FAR_RATIO) / r->atlas->texel_size;
    bool many = exact || (quality == QUALITY_STANDARD && widest > FAR_RATIO * FEW_TEXELS);
    const pattern *shape = many ? &icosahedron : &tetrahedron;

    *out = (light_points){.light = light, .first_beam = beams->count, .blur = shape->blur};
    if (exact)
        add_point(out, is_sun ? scale(l->direction, -1) : l->position);
    else
        out->apron = (int)clampd(ceil(2.5 * shape->blur * widest), 2, MAX_APRON);
    if (is_sun)
        spread_over_disc(l, shape, exact ? AROUND : shape->radius, out);
    else
        spread_through_ball(l, rays, shape, exact, out);

    for (int i = 0; i < out->count; i++) {
        if (!aim(r->geometry, out, out->at[i], beams)) return false;
        if (exact && i == 0) out->centre_beams = out->beam_count;
    }
    return true;
}

int light_points_facing(const light_points *p, bool is_sun, dvec3 origin, dvec3 normal)
{
    int count = 0;
    for (int i = 0; i < p->count; i++)
        count += is_sun ? dot(normal, p->at[i]) > 1e-6 : dot(normal, sub(p->at[i], origin)) > SCENE_CONTACT;
    return count;
}

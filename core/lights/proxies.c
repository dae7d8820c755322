#include "core/lights/proxies.h"

#include "core/lights/panel.h"

typedef struct {
    int count;
    dvec3 corner[12]; /* to be made of unit length */
    double radius;    /* as a share of the light's */
    double blur;
} polyhedron;

/* Across any line a disc's variance is 1/4. That of a regular solid's corners is a third of its radius
 * squared, and the Gaussian makes up the rest. The tetrahedron is turned so that edges along x and along z
 * see four evenly spaced points. */
#define ROOT_5 2.2360679774997897
static const polyhedron tetrahedron = {
    4, {{-3, ROOT_5, 1}, {-1, -ROOT_5, -3}, {1, -ROOT_5, 3}, {3, ROOT_5, -1}}, 0.75, 0.25};

/* Turned off every axis, for the same reason. */
static const polyhedron icosahedron = {12,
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

#define AROUND 1.26       /* the radius of the icosahedron that holds a sphere of radius 1 */
#define AROUND_CIRCLE 1.1 /* and of the octagon that holds a disc */
#define EDGES_TOUCH 1.176 /* and of the icosahedron whose edges touch the sphere */

/* A blocker is far if it is this many times as far from the receiver as from the lamp, or this many metres
 * from it under a distant light. */
#define FAR_RATIO 3
#define FAR_METRES 10

static void add_point(light_proxies *p, dvec3 at) { p->at[p->count++] = at; }

static void spread_over_disc(const light_source *l, const polyhedron *solid, double radius,
                             light_proxies *out)
{
    dvec3 up = l->position, across = perpendicular(up), along = cross(up, across);
    for (int i = 0; i < solid->count; i++) {
        dvec3 c = scale(unit(solid->corner[i]), radius * l->radius);
        dvec3 aside = add(scale(across, c.x), scale(along, c.z));
        add_point(out, add(aside, scale(up, sqrt(1 - dot(aside, aside)))));
    }
}

/* Light leaves from a sphere's surface, so what is inside it casts no shadow. A point therefore stops short
 * of a wall's front, and passes out through a back, such as that of a bulb's glass. */
static void spread_through_ball(const light_source *l, const ray_tree *rays, const polyhedron *solid,
                                bool surround, light_proxies *out)
{
    double reach = l->radius * (surround ? AROUND : solid->radius);
    for (int i = 0; i < solid->count; i++) {
        ray outward = {l->position, unit(solid->corner[i]), 0, maxd(reach, l->radius)};
        ray_hit hit;
        bool met = ray_cast(rays, &outward, RAY_NOT_SOLID, &hit);
        bool inside = met && hit.distance < l->radius, passes = inside && !hit.front;
        if (passes || (inside && surround))
            add_point(out, add(l->position, scale(outward.direction, l->radius)));
        if (passes) continue;
        double distance = met ? mind(reach, 0.9 * hit.distance) : reach;
        add_point(out, add(l->position, scale(outward.direction, distance)));
    }
}

/* Where a wall passes through the panel, its front has the last point that shines on that side. */
static void spread_around_panel(const light_source *l, const ray_tree *rays, light_proxies *out)
{
    static const dvec2 rim[] = {{1, 1}, {0, 1}, {-1, 1}, {-1, 0}, {-1, -1}, {0, -1}, {1, -1}, {1, 0}};
    affine frame = panel_frame(l);
    for (const dvec2 *p = rim; p < rim + COUNT_OF(rim); p++) {
        double reach = l->shape_kind == LIGHT_SHAPE_DISC ? AROUND_CIRCLE / length2(*p) : 1;
        dvec3 way = affine_vector(&frame, (dvec3){p->x * reach, p->y * reach, 0});
        ray outward = {light_origin(l), unit(way), 0, length(way) + PANEL_LIFT};
        ray_hit hit;
        bool met = !l->casts_no_shadow && ray_cast(rays, &outward, RAY_NOT_SOLID, &hit);
        if (met)
            add_point(out, add(l->position, scale(outward.direction,
                                                  hit.distance + (hit.front ? -PANEL_LIFT : PANEL_LIFT))));
        if (!met || hit.distance < length(way) - PANEL_LIFT) add_point(out, add(l->position, way));
    }
}

static const polyhedron *solid_of(proxy_pattern pattern)
{
    return pattern == PROXIES_FEW ? &tetrahedron : &icosahedron;
}

double proxy_blur(proxy_pattern pattern) { return solid_of(pattern)->blur; }

void light_choose_proxies(const light_source *l, const ray_tree *rays, proxy_pattern pattern,
                          light_proxies *out)
{
    const polyhedron *solid = solid_of(pattern);
    bool surround = pattern == PROXIES_AROUND;
    *out = (light_proxies){.w = light_bound(l).w, .blur = solid->blur};
    if (surround || l->radius == 0) add_point(out, l->position);
    if (l->radius == 0) return;
    switch (l->shape_kind) {
    case LIGHT_SHAPE_SPHERE: spread_through_ball(l, rays, solid, surround, out); break;
    case LIGHT_SHAPE_DISTANT: spread_over_disc(l, solid, surround ? AROUND : solid->radius, out); break;
    case LIGHT_SHAPE_RECTANGLE:
    case LIGHT_SHAPE_DISC: spread_around_panel(l, rays, out); break;
    }
}

bool light_start_proxy_beams(const light_source *l, const light_proxies *p, const box *bounds,
                             start_beams *out)
{
    for (int i = 0; i < p->count; i++) {
        /* A cone and a range are measured from the centre, so a proxy's beams must not stop at its own. */
        light_source proxy = *l;
        if (l->radius > 0) proxy.profile = LIGHT_PROFILE_UNIFORM;
        proxy.range = light_bound(l).range + length(sub(p->at[i], l->position)), proxy.blend.reach = 0;
        proxy.position = p->at[i];
        size_t first = out->count;
        if (!light_start_beams(&proxy, bounds, out)) return false;
        for (size_t k = first; k < out->count; k++) out->items[k].proxy = (uint32_t)i;
    }
    return true;
}

double light_wide_penumbra(const light_source *l)
{
    return l->radius * (l->shape_kind == LIGHT_SHAPE_DISTANT ? FAR_METRES : FAR_RATIO);
}

bool light_is_sunk(const light_source *l, const ray_tree *rays)
{
    if (l->shape_kind != LIGHT_SHAPE_SPHERE) return false;
    for (int i = 0; i < icosahedron.count; i++)
        for (int k = 0; k < i; k++) {
            dvec3 from = scale(unit(icosahedron.corner[i]), EDGES_TOUCH * l->radius),
                  run = sub(scale(unit(icosahedron.corner[k]), EDGES_TOUCH * l->radius), from);
            ray edge = {add(l->position, from), unit(run), 0, length(run)};
            if (dot(icosahedron.corner[i], icosahedron.corner[k]) > 0 &&
                ray_blocked(rays, &edge, RAY_NOT_SOLID))
                return true;
        }
    return false;
}

int proxies_facing(const light_proxies *p, dvec3 origin, dvec3 normal)
{
    int count = 0;
    for (int i = 0; i < p->count; i++) count += proxy_faces(p, i, origin, normal);
    return count;
}

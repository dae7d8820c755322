/* Rays from a lamp's centre find lit points, and from each of those two more go back to opposite points of
 * its rim. One that is blocked starts in a penumbra, whose width follows from where it ends. */
#include "core/visibility/penumbra/widest.h"

#include "core/base/sampling.h"
#include "core/lights/samples.h"

#define MOST_TRIES 4096
#define LEAST_TRIES 32
#define SHARED_TRIES 32768 /* among all the lamps */

#define STEP_BACK                                                                                            \
    10 /* clearances from a lit point, so that a ray clears a surface that is lit at a slant                 \
        */

/* The longest line through a box. */
static double longest_along(const box *b, dvec3 direction)
{
    dvec3 size = mostd(sub(box_high(b), box_low(b)), (dvec3){0, 0, 0}),
          slope = mostd(magnitudes(direction), (dvec3){BEAM_GRAZING, BEAM_GRAZING, BEAM_GRAZING});
    return mind(size.x / slope.x, mind(size.y / slope.y, size.z / slope.z));
}

static double width_towards(const light_source *l, const ray_tree *rays, dvec3 from, dvec3 way)
{
    ray r = light_shadow_ray(l, from, way, ray_clearance(rays));
    ray_hit hit;
    if (!ray_cast(rays, &r, RAY_NOT_SOLID, &hit)) return 0;
    return l->radius * hit.distance / maxd(length(way) - hit.distance, l->radius);
}

double penumbra_widest(const lighting *l, const light_source *light)
{
    light_bounds b = light_bound(light);
    if (b.w == 0) return b.radius * longest_along(&l->patches->geometry->top.bounds, b.axis);
    const ray_tree *rays = l->rays;
    size_t tries = MOST_TRIES;
    while (tries > LEAST_TRIES && tries * l->lights->count > SHARED_TRIES) tries /= 2;

    double widest = 0, next = 0;
    sequence run = {0};
    for (size_t i = 0; i < tries; i++) {
        ray out = {b.centre, direction_within(&run, b.axis, b.cos_spread), b.radius, b.range};
        ray_hit hit;
        if (!ray_cast(rays, &out, RAY_NOT_SOLID, &hit)) continue;
        dvec3 lit = add(out.origin, scale(out.direction, hit.distance - STEP_BACK * ray_clearance(rays)));
        light_view view = light_view_from(light, lit);
        double turn = run.z * 0x1p-32 - 0.5;
        dvec3 side = add(scale(view.across, turn), scale(view.along, 0.5 - fabs(turn)));
        double width = maxd(width_towards(light, rays, lit, light_view_top(&view, side)),
                            width_towards(light, rays, lit, light_view_top(&view, scale(side, -1))));
        next = maxd(next, mind(width, widest)), widest = maxd(widest, width);
    }
    return next;
}

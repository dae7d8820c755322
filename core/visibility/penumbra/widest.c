/* Rays from the light's centre find lit points, and from each of those two more go back to opposite points of
 * its rim. One that is blocked starts in a penumbra, whose width follows from where it ends. */
#include "core/visibility/penumbra/widest.h"

#include "core/base/sampling.h"
#include "core/lights/samples.h"

#define SUN_TRIES 4096
#define MOST_TRIES 512
#define LEAST_TRIES 32
#define SHARED_TRIES 65536 /* among all the lamps */

#define STEP_BACK                                                                                            \
    10 /* clearances from a lit point, so that a ray clears a surface that is lit at a slant                 \
        */

static ray ray_from_light(const light_bounds *b, const ray_tree *rays, dvec2 square)
{
    affine frame = frame_about(b->axis);
    dvec3 p = dome_point(square);
    if (b->w == 0) {
        frame.origin = ray_centre(rays);
        dvec3 start = scale((dvec3){p.x, p.y, -2}, ray_scene_size(rays) * 0.7);
        return (ray){affine_point(&frame, start), b->axis, 0, INFINITY};
    }
    double fall = 1 - b->cos_spread, along = 1 - (p.x * p.x + p.y * p.y) * fall,
           aside = sqrt(maxd(fall * (1 + along), 0));
    return (ray){b->centre, affine_vector(&frame, (dvec3){p.x * aside, p.y * aside, along}), b->radius,
                 b->range};
}

static double width_towards(const light_source *l, const ray_tree *rays, dvec3 from, dvec3 way)
{
    ray r = light_shadow_ray(l, from, way, ray_clearance(rays));
    ray_hit hit;
    if (!ray_cast(rays, &r, RAY_NOT_SOLID, &hit)) return 0;
    return l->radius * hit.distance / maxd(length(way) - hit.distance * light_bound(l).w, l->radius);
}

double penumbra_widest(const light_source *l, const ray_tree *rays, size_t light_count)
{
    light_bounds b = light_bound(l);
    size_t tries = b.w == 0 ? SUN_TRIES : MOST_TRIES;
    while (b.w > 0 && tries > LEAST_TRIES && tries * light_count > SHARED_TRIES) tries /= 2;

    double widest = 0, next = 0;
    sequence run = {0};
    for (size_t i = 0; i < tries; i++) {
        dvec3 u = sequence_next(&run);
        ray out = ray_from_light(&b, rays, (dvec2){u.x, u.y});
        ray_hit hit;
        if (!ray_cast(rays, &out, RAY_NOT_SOLID, &hit)) continue;
        dvec3 lit = add(out.origin, scale(out.direction, hit.distance - STEP_BACK * ray_clearance(rays)));
        light_view view = light_view_from(l, lit);
        dvec3 side = add(scale(view.across, u.z - 0.5), scale(view.along, 0.5 - fabs(u.z - 0.5)));
        double width = maxd(width_towards(l, rays, lit, light_view_top(&view, side)),
                            width_towards(l, rays, lit, light_view_top(&view, scale(side, -1))));
        next = maxd(next, mind(width, widest)), widest = maxd(widest, width);
    }
    return next;
}

#include "core/visibility/rays.h"

#include "core/base/sampling.h"
#include "core/scene/material.h"

enum { DISC_SIDE = 4 /* squared: rays to a light with a size */ };

static dvec3 pass(const void *s, const ray_hit *hit)
{
    return material_transmittance(s, hit->instance, hit->triangle, hit->at);
}

dvec3 point_share(const scene *s, const ray_tree *rays, const ray *r) { return ray_share(rays, r, pass, s); }

/* How far a ray that is aimed into a sphere goes before it enters. */
static double way_to_sphere(dvec3 to_centre, double radius, dvec3 direction)
{
    dvec3 aside = cross(to_centre, direction);
    return dot(to_centre, direction) - sqrt(maxd(radius * radius - dot(aside, aside), 0));
}

/* The share of a light's disc that can be seen. Rays stop at a lamp's sphere, so its bulb hides nothing.
 * From inside the sphere, only the centre is looked for. */
static dvec3 visible_share(const scene *s, const ray_tree *rays, const scene_light *l, dvec3 from)
{
    bool is_sun = l->kind == LIGHT_SUN;
    dvec3 to_centre = scene_light_way(l, from), sum = {0};
    affine disc = frame_about(unit(to_centre));
    double size = is_sun || length(to_centre) > l->size ? l->size : 0;
    int side = size > 0 ? DISC_SIDE : 1;
    for (int i = 0; i < side * side; i++) {
        dvec3 on = dome_point(stratum(i, side));
        dvec3 way = unit(add(to_centre, scale(affine_vector(&disc, (dvec3){on.x, on.y, 0}), size)));
        ray r = {from, way, 0, is_sun ? INFINITY : way_to_sphere(to_centre, size, way) - ray_clearance(rays)};
        sum = add(sum, point_share(s, rays, &r));
    }
    return scale(sum, 1.0 / (side * side));
}

dvec3 point_lux(const scene *s, const ray_tree *rays, const scene_light *l, dvec3 position, dvec3 normal,
                dvec3 from)
{
    double amount = l->unseen ? 0 : scene_light_share(l, position, normal);
    return amount > 0 ? scale(product(l->color, visible_share(s, rays, l, from)), amount) : (dvec3){0, 0, 0};
}

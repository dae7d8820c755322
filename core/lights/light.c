#include "core/lights/light.h"

#include "core/lights/evaluate.h"

enum { TYPE_POINT, TYPE_SPOT, TYPE_SUN };

const char *const light_type_names[LIGHT_TYPE_COUNT] = {
    [TYPE_POINT] = "point", [TYPE_SPOT] = "spot", [TYPE_SUN] = "sun"};

int light_type_of(const light_source *l)
{
    switch (l->shape_kind) {
    case LIGHT_SHAPE_DISTANT: return TYPE_SUN;
    case LIGHT_SHAPE_SPHERE: break;
    }
    return l->profile == LIGHT_PROFILE_CONE ? TYPE_SPOT : TYPE_POINT;
}

double light_irradiance(const light_source *l, dvec3 position, dvec3 normal)
{
    light_source nearby = light_in_frame(l, position, (dvec3[]){{1, 0, 0}, {0, 1, 0}, {0, 0, 1}});
    light_kernel k = light_kernel_for(&nearby, 0);
    vf3 normals = splat3(narrow(normal));
    return light_evaluate(&k, (vf3){0}, &normals).irradiance[0];
}

bool light_may_reach(const light_source *l, dvec3 point, double radius)
{
    light_bounds b = light_bound(l);
    dvec3 outward = sub(point, b.centre);
    double distance = length(outward);
    if (b.w == 0 || distance <= radius) return true;
    if (distance - radius >= b.range) return false;
    if (b.cos_spread < 0) return true;
    double along = dot(outward, b.axis), aside = length(cross(outward, b.axis));
    return aside * b.cos_spread - along * sqrt(1 - b.cos_spread * b.cos_spread) < radius;
}

/* To a point of the disc that looks just like the light, whose axes `on_disc` counts along. */
static dvec3 way_to_disc(const light_source *l, dvec3 from, dvec3 across, dvec2 on_disc)
{
    light_bounds b = light_bound(l);
    dvec3 way = light_way(&b, from);
    if (b.radius == 0 || light_holds(&b, from)) return way;
    double radius = b.radius / sqrt(1 - mind(b.radius * b.radius / dot(way, way), 0.99));
    dvec3 along = cross(unit(way), across);
    return add(way, scale(add(scale(across, on_disc.x), scale(along, on_disc.y)), radius));
}

dvec3 light_way_to_sample(const light_source *l, dvec3 from, int number)
{
    /* Vogel's spiral: point i is at radius sqrt((i + 1/2) / 16), and a golden angle on from the last. */
    static const dvec2 spiral[LIGHT_SAMPLES] = {
        {0.1768, 0.0000},   {-0.2258, 0.2068}, {0.0346, -0.3938}, {0.2846, 0.3712},
        {-0.5222, -0.0924}, {0.4947, -0.3147}, {-0.1655, 0.6155}, {-0.3156, -0.6076},
        {0.6846, 0.2500},   {-0.7123, 0.2940}, {0.3434, -0.7337}, {0.2537, 0.8089},
        {-0.7647, -0.4432}, {0.8971, -0.1972}, {-0.5475, 0.7788}, {-0.1265, -0.9761}};
    light_bounds b = light_bound(l);
    return way_to_disc(l, from, perpendicular(unit(light_way(&b, from))), spiral[number]);
}

dvec3 light_way_to_top(const light_source *l, dvec3 from, dvec3 up)
{
    light_bounds b = light_bound(l);
    dvec3 toward = unit(light_way(&b, from));
    return way_to_disc(l, from, unit(sub(up, scale(toward, dot(up, toward)))), (dvec2){1, 0});
}

ray light_shadow_ray(const light_source *l, dvec3 from, dvec3 way, double clearance)
{
    ray r = {from, unit(way), 0, INFINITY};
    if (l->casts_no_shadow) return (ray){from, r.direction, 0, 0};
    switch (l->shape_kind) {
    case LIGHT_SHAPE_DISTANT: break;
    case LIGHT_SHAPE_SPHERE: {
        dvec3 to_centre = sub(l->position, from), aside = cross(to_centre, r.direction);
        double entry = dot(to_centre, r.direction) - sqrt(maxd(l->radius * l->radius - dot(aside, aside), 0));
        bool is_inside = length(to_centre) < l->radius; /* then what is in between still blocks */
        r.far = (is_inside ? length(way) : mind(entry, length(way))) - clearance;
        break;
    }
    }
    return r;
}

bool light_start_beams(const light_source *l, const box *bounds, start_beams *out)
{
    light_bounds b = light_bound(l);
    if (bounds->low[0] > bounds->high[0]) return true; /* there is nothing to light */
    return b.w == 0 ? start_beams_parallel(out, b.axis, bounds)
                    : start_beams_from_point(out, b.centre, b.range, b.axis, b.cos_spread);
}

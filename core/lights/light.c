#include "core/lights/light.h"

#include "core/lights/evaluate.h"

enum { TYPE_POINT, TYPE_SPOT, TYPE_SUN, TYPE_RECT, TYPE_DISK };

const char *const light_type_names[LIGHT_TYPE_COUNT] = {[TYPE_POINT] = "point",
                                                        [TYPE_SPOT] = "spot",
                                                        [TYPE_SUN] = "sun",
                                                        [TYPE_RECT] = "rect",
                                                        [TYPE_DISK] = "disk"};

int light_type_of(const light_source *l)
{
    switch (l->shape_kind) {
    case LIGHT_SHAPE_DISTANT: return TYPE_SUN;
    case LIGHT_SHAPE_RECTANGLE: return TYPE_RECT;
    case LIGHT_SHAPE_DISC: return TYPE_DISK;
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

double light_rise(const light_source *l, dvec3 up)
{
    if (!light_is_panel(l)) return l->radius;
    affine frame = panel_frame(l);
    dvec2 slope = {dot(frame.x, up), dot(frame.y, up)};
    return l->shape_kind == LIGHT_SHAPE_DISC ? length2(slope) : fabs(slope.x) + fabs(slope.y);
}

double light_gap(const light_source *l, dvec3 point)
{
    dvec3 offset = sub(point, l->position);
    if (!light_is_panel(l)) return length(offset);
    return length((dvec3){maxd(fabs(dot(offset, cross(l->direction, l->up))) - l->extent.x, 0),
                          maxd(fabs(dot(offset, l->up)) - l->extent.y, 0), dot(offset, l->direction)});
}

ray light_shadow_ray(const light_source *l, dvec3 from, dvec3 way, double clearance)
{
    ray r = {from, unit(way), 0, INFINITY};
    if (l->casts_no_shadow) return (ray){from, r.direction, 0, 0};
    switch (l->shape_kind) {
    case LIGHT_SHAPE_DISTANT: break;
    case LIGHT_SHAPE_RECTANGLE:
    case LIGHT_SHAPE_DISC: {
        double height = panel_height(l, from), fall = -dot(way, l->direction);
        r.far = length(way) * (height > 0 && fall > 0 ? (height - panel_lift(height)) / fall : 1) - clearance;
        break;
    }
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

dvec3 light_origin(const light_source *l)
{
    return light_is_panel(l) ? add(l->position, scale(l->direction, PANEL_LIFT)) : l->position;
}

bool light_start_beams(const light_source *l, const box *bounds, start_beams *out)
{
    light_bounds b = light_bound(l);
    if (bounds->low[0] > bounds->high[0]) return true; /* there is nothing to light */
    return b.w == 0 ? start_beams_parallel(out, b.axis, bounds)
                    : start_beams_from_point(out, light_origin(l), b.range, b.axis, b.cos_spread);
}

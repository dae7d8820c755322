#include "core/lights/samples.h"

#include "core/base/sampling.h"
#include "core/lights/panel.h"

#define WIDEST_SINE 0.995 /* beyond it, the disc that looks like a sphere grows without bound */
#define CROWDING 1.5      /* a panel's points spread over this many times the distance to it */
#define INSIDE_RIM 0.99   /* a panel's rim may lie in a wall */

static light_view view_of_panel(const light_source *l, dvec3 from)
{
    affine frame = panel_frame(l);
    dvec3 offset = sub(from, l->position);
    dvec2 foot = {dot(offset, frame.x) / dot(frame.x, frame.x), dot(offset, frame.y) / dot(frame.y, frame.y)};
    double spread = CROWDING * maxd(light_gap(l, from), SCENE_CONTACT);
    return (light_view){l,
                        sub(scale(l->direction, panel_lift(dot(offset, l->direction))), offset),
                        frame.x,
                        frame.y,
                        .foot = foot,
                        .spread = {spread / l->extent.x, spread / l->extent.y}};
}

light_view light_view_from(const light_source *l, dvec3 from)
{
    if (light_is_panel(l)) return view_of_panel(l, from);
    light_bounds b = light_bound(l);
    light_view v = {l, .way = light_way(&b, from)};
    if (b.radius == 0 || light_holds(&b, from)) return v;
    dvec3 toward = unit(v.way), across = perpendicular(toward);
    v.across = scale(across, b.radius), v.along = scale(cross(toward, across), b.radius);
    v.sine = mind(b.radius / length(v.way), WIDEST_SINE);
    return v;
}

double light_view_width(const light_view *v)
{
    dvec3 toward = unit(v->way);
    double longest = maxd(length(cross(v->across, toward)), length(cross(v->along, toward)));
    return longest > 0 ? 2 * fabs(dot(cross(v->across, v->along), toward)) / longest : 0;
}

/* Takes the unit interval to the one from -half to half, with a density of (1 + x^2)^-1.5 at x spreads from
 * the foot. Returns the place, and the length that it stands for. */
static dvec2 crowd(double t, double half, double foot, double spread)
{
    if (spread > 4) return (dvec2){(2 * t - 1) * half, half}; /* that would be all but even */
    double low = (-half - foot) / spread, high = (half - foot) / spread;
    low /= sqrt(1 + low * low), high /= sqrt(1 + high * high);
    double sine = low + t * (high - low), secant = 1 / sqrt(1 - sine * sine);
    return (dvec2){foot + spread * sine * secant, (high - low) * secant * secant * secant};
}

static dvec3 way_to(const light_view *v, double x, double y)
{
    return add(v->way, add(scale(v->across, x), scale(v->along, y)));
}

/* To a point of a round light's outline, of radius 1, in the plane through its centre. */
static light_sample sample_round(const light_view *v, double x, double y)
{
    double secant = 1 / sqrt(1 - (x * x + y * y) * v->sine * v->sine);
    return (light_sample){way_to(v, x * secant, y * secant), secant};
}

light_sample light_view_sample(const light_view *v, dvec2 square)
{
    if (!light_is_panel(v->light)) {
        dvec3 on_disc = dome_point(square);
        return sample_round(v, on_disc.x, on_disc.y);
    }
    dvec2 x = crowd(square.x, 1, v->foot.x, v->spread.x);
    double half = v->light->shape_kind == LIGHT_SHAPE_DISC ? sqrt(maxd(1 - x.x * x.x, 0)) : 1;
    dvec2 y = crowd(square.y, half, v->foot.y, v->spread.y);
    dvec3 way = way_to(v, x.x, y.x);
    double squared = dot(way, way) + SCENE_CONTACT * SCENE_CONTACT;
    return (light_sample){way, x.y * y.y / (squared * sqrt(squared))};
}

dvec3 light_view_top(const light_view *v, dvec3 up)
{
    dvec2 slope = {dot(v->across, up), dot(v->along, up)};
    if (v->light->shape_kind == LIGHT_SHAPE_RECTANGLE)
        return way_to(v, copysign(INSIDE_RIM, slope.x), copysign(INSIDE_RIM, slope.y));
    if (length2(slope) == 0) return v->way;
    slope = scale2(slope, (light_is_panel(v->light) ? INSIDE_RIM : 1) / length2(slope));
    return sample_round(v, slope.x, slope.y).way;
}

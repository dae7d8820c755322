/* Panels: lights that are flat, uniformly bright and one-sided. Each is a convex polygon. A disc is the
 * regular one of the same area, whose rim is within 1.3% of the circle's. */
#pragma once
#include "core/lights/light.h"
#include "core/lights/sphere.h"

/* Shadows are cast from this far in front of a panel, in metres, so that a ceiling into which it was meant to
 * be flush does not hide it. */
#define PANEL_LIFT 1.5e-3

#define PANEL_MOST_CORNERS 16

/* Anticlockwise, in units of its extent along its right and its up. */
typedef struct {
    const vec2 *corner;
    int count;
    double area;
} panel_outline;

static inline panel_outline panel_outline_of(const light_source *l)
{
    static const vec2 square[] = {{1, 1}, {-1, 1}, {-1, -1}, {1, -1}};
    static const vec2 disc[PANEL_MOST_CORNERS] = {
        {0.993531f, 0.197626f},   {0.842274f, 0.562790f},   {0.562790f, 0.842274f},
        {0.197626f, 0.993531f},   {-0.197626f, 0.993531f},  {-0.562790f, 0.842274f},
        {-0.842274f, 0.562790f},  {-0.993531f, 0.197626f},  {-0.993531f, -0.197626f},
        {-0.842274f, -0.562790f}, {-0.562790f, -0.842274f}, {-0.197626f, -0.993531f},
        {0.197626f, -0.993531f},  {0.562790f, -0.842274f},  {0.842274f, -0.562790f},
        {0.993531f, -0.197626f}};
    return l->shape_kind == LIGHT_SHAPE_DISC ? (panel_outline){disc, PANEL_MOST_CORNERS, PI}
                                             : (panel_outline){square, 4, 4};
}

/* Takes the outline's (x, y, 0) to the panel. Its z is the way that it shines. */
static inline affine panel_frame(const light_source *l)
{
    return (affine){scale(cross(l->direction, l->up), l->extent.x), scale(l->up, l->extent.y), l->direction,
                    l->position};
}

/* How far in front of the panel a point is. */
static inline double panel_height(const light_source *l, dvec3 point)
{
    return dot(sub(point, l->position), l->direction);
}

/* For a point at that height, which must stay in front. */
static inline double panel_lift(double height) { return clampd(height / 2, 0, PANEL_LIFT); }

/* Irradiance ------------------------------------------------------------------------------------------- */

/* A panel in floats, along its right, its up and the way to it from in front. */
typedef struct {
    panel_outline outline;
    vec2 extent;
    float per_area;
} panel_kernel;

/* Lambert's formula: an edge's part of twice the vector irradiance of a polygon of unit radiance. The edge
 * runs from `a` to `a` + `run`, which is given apart since in a small polygon a difference would round. */
INLINE vf3 edge_irradiance(vf3 a, vf3 run)
{
    vf3 normal = cross3(a, run);
    vf size = vf_sqrt(dot3(normal, normal) + 1e-36f);
    return scale3(normal, vf_angle(dot3(a, a) + dot3(a, run), size) / size);
}

/* From its centre. */
INLINE vf3 panel_corner(const panel_kernel *k, int number)
{
    vec2 c = k->outline.corner[number];
    return splat3((vec3){c.x * k->extent.x, c.y * k->extent.y, 0});
}

INLINE vf3 panel_edge(const panel_kernel *k, int number)
{
    vec2 a = k->outline.corner[number], b = k->outline.corner[number + 1 < k->outline.count ? number + 1 : 0];
    return splat3((vec3){(b.x - a.x) * k->extent.x, (b.y - a.y) * k->extent.y, 0});
}

/* The vector irradiance of a panel of one candela. `way` is to its centre. */
static inline vf3 panel_vector(const panel_kernel *k, vf3 way)
{
    vf3 sum = {0};
    for (int i = 0; i < k->outline.count; i++)
        sum = add_scaled(sum, edge_irradiance(add3(way, panel_corner(k, i)), panel_edge(k, i)),
                         vf_splat(k->per_area / 2));
    return sum;
}

/* What its part above the horizon gives: the outline is followed there, and closed along the horizon. */
static inline vf panel_above_horizon(const panel_kernel *k, vf3 way, vf3 normal)
{
    vf3 rises = {0}, sets = {0};
    vf sum = vf_splat(0), height = dot3(way, normal), from = height + dot3(panel_corner(k, 0), normal);
    for (int i = 0; i < k->outline.count; i++) {
        vf3 a = panel_corner(k, i), run = panel_edge(k, i);
        vf to = height + dot3(panel_corner(k, (i + 1) % k->outline.count), normal);
        vi is_rising = (from <= 0) & (to > 0), is_setting = (from > 0) & (to <= 0);
        vf along = vf_where(is_rising | is_setting, from / (from - to));
        vf start = vf_where(from <= 0, along), end = vf_select(to > 0, vf_splat(1), along);
        sum += dot3(edge_irradiance(add3(way, add_scaled(a, run, start)), scale3(run, end - start)), normal);
        vf3 met = add_scaled(a, run, along);
        rises = add_scaled(rises, met, vf_where(is_rising, vf_splat(1)));
        sets = add_scaled(sets, met, vf_where(is_setting, vf_splat(1)));
        from = to;
    }
    return (sum + dot3(edge_irradiance(add3(way, sets), sub3(rises, sets)), normal)) * (k->per_area / 2);
}

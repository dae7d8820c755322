/* Percentage-closer filtering (Reeves, Salesin and Cook 1987) of a depth map. For kernels only.
 *
 * Each pixel is compared with the receiver's own plane at that pixel's centre. So a flat surface never
 * shadows itself, at any slope, and needs no bias that would part a shadow from its caster's foot. A curved
 * surface that is itself in the map should be lifted along its normal by about half a pixel. */
#pragma once
#include "core/base/lanes.h"
#include "core/visibility/maps/depth_map.h"

#define DEPTH_STEEPEST 4 /* pixels of depth */

/* Eight receivers, as the map has them. */
typedef struct {
    vf x, y;             /* in pixels, with their centres at whole numbers */
    vf inverse_depth;    /* with an allowance for rounding */
    vf slope_x, slope_y; /* of their planes' inverse depth, for each pixel */
    vf least_rise;       /* a plane that falls away more steeply than this is taken to level out */
} depth_probe;

/* `at` is along the beam's axes, from its origin. `normal` is the surface's true one, along the same axes
 * and facing the light, of any length. Lanes that are behind a lamp or hold NaN read harmlessly. */
INLINE depth_probe depth_probe_at(const depth_map *m, vf3 at, vf3 normal)
{
    vf x = at.x, y = at.y, inverse_depth, per_away;
    if (m->beam.parallel) {
        inverse_depth = (float)m->beam.range - at.z;
        per_away = 1 / vf_min(normal.z, vf_splat(-1e-20f));
    } else {
        inverse_depth = 1 / at.z;
        x *= inverse_depth, y *= inverse_depth;
        per_away = 1 / vf_min(normal.x * at.x + normal.y * at.y + normal.z * at.z, vf_splat(-1e-20f));
    }
    return (depth_probe){(x - (float)m->corner.x) * (float)m->scale.x - 0.5f,
                         (y - (float)m->corner.y) * (float)m->scale.y - 0.5f,
                         inverse_depth * (1 + 2e-6f), /* about twenty roundings */
                         normal.x * per_away * (float)(1 / m->scale.x),
                         normal.y * per_away * (float)(1 / m->scale.y),
                         (m->beam.parallel ? vf_splat(1) : inverse_depth) *
                             (float)(-DEPTH_STEEPEST / m->scale.x)};
}

/* The pixels that a filter reads along one axis. Past the map's edge, the edge repeats. */
typedef struct {
    vi index[3];
    vf weight[3], rise[3];
} depth_taps;

INLINE depth_taps depth_taps_along(vf at, vf slope, int size, int width)
{
    vf last = vf_splat((float)(size - 1));
    vf start = vf_min(vf_max(at, vf_splat(-1)), last + 1) + (width == 3 ? 1.5f : 2);
    vf whole = __builtin_convertvector(__builtin_convertvector(start, vi), vf), t = start - whole;
    depth_taps taps = {.weight = {1 - t, t}};
    if (width == 3) {
        taps.weight[0] = 0.5f * (1 - t) * (1 - t), taps.weight[2] = 0.5f * t * t;
        taps.weight[1] = 0.5f + t * (1 - t);
    }
#pragma GCC unroll 3
    for (int i = 0; i < width; i++) {
        vf pixel = vf_min(vf_max(whole + (float)(i - 2), vf_splat(0)), last);
        taps.index[i] = __builtin_convertvector(pixel, vi);
        taps.rise[i] = (pixel - at) * slope;
    }
    return taps;
}

/* Shares of the filter's weight. What is left of 1 is hidden by backdrop. */
typedef struct {
    vf lit, hidden;
} depth_shares;

/* Whether the pixels around a probe prove that no caster stands there: none has one, or all show the probe's
 * own plane, or one that is up to `slack` of inverse depth behind it. At the map's edge some are missing. */
INLINE vi depth_shows_clear(const depth_map *m, const depth_probe *p, vf slack)
{
    depth_taps across = depth_taps_along(p->x, p->slope_x, m->width, 3);
    depth_taps down = depth_taps_along(p->y, p->slope_y, m->height, 3);
    vi in_plane = vi_splat(-1), has_caster = vi_splat(0);
    for (int y = 0; y < 3; y++)
        for (int x = 0; x < 3; x++) {
            vf found = vf_gather(m->inverse_depth.items, down.index[y] * m->width + across.index[x]);
            vf plane = p->inverse_depth + across.rise[x] + down.rise[y];
            in_plane &= (vf_abs(found) <= plane) & (vf_abs(found) >= plane - slack);
            has_caster |= depth_has_caster(found);
        }
    return (in_plane | ~has_caster) & (across.index[2] - across.index[0] == 2) &
           (down.index[2] - down.index[0] == 2);
}

/* `width` must be a constant: 2 for bilinear weights, or 3 for a quadratic B-spline, which is within a few
 * percent of a Gaussian whose deviation is half a pixel. */
INLINE depth_shares depth_filter(const depth_map *m, const depth_probe *p, int width)
{
    depth_taps across = depth_taps_along(p->x, p->slope_x, m->width, width);
    depth_taps down = depth_taps_along(p->y, p->slope_y, m->height, width);
    depth_shares sum = {vf_splat(0), vf_splat(0)};
#pragma GCC unroll 3
    for (int y = 0; y < width; y++)
#pragma GCC unroll 3
        for (int x = 0; x < width; x++) {
            vf found = vf_gather(m->inverse_depth.items, down.index[y] * m->width + across.index[x]);
            vf limit = p->inverse_depth + vf_max(across.rise[x] + down.rise[y], p->least_rise);
            vf weight = across.weight[x] * down.weight[y];
            sum.lit += vf_where(vf_abs(found) <= limit, weight);
            sum.hidden += vf_where(found > limit, weight);
        }
    return sum;
}

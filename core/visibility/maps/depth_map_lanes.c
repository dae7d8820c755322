/* The rasteriser. Most triangles of a prop cover no pixel's centre, and cost only their bounds. Narrow ones
 * take one vector a row, and wide ones are filled span by span. */
#include "core/base/lanes.h"
#include "core/visibility/maps/depth_kernel.h"

#include <string.h>

/* Spans grow by this many pixels, more than their corners' rounding, so that neighbours leave no crack. */
#define SEAL 2e-3f

INLINE int first_pixel(float from) { return (int)ceilf(maxf(from, 0)); }
INLINE int last_pixel(float to, int size) { return (int)floorf(minf(maxf(to, -1), (float)(size - 1))); }

INLINE void keep_nearer(float *pixels, vi inside, vf inverse_depth, float sign)
{
    vf old;
    memcpy(&old, pixels, sizeof old);
    vf drawn = sign > 0 ? inverse_depth : depth_as_backdrop(inverse_depth, depth_has_caster(old));
    old = vf_select(inside & (inverse_depth > vf_abs(old)), drawn, old);
    memcpy(pixels, &old, sizeof old);
}

void LANES_NAME(depth_fill)(depth_map *m, const vec2 *corner, int count, dvec3 inverse_depth, float sign)
{
    vec2 low = corner[0], high = low;
    for (int i = 1; i < count; i++) {
        low = (vec2){minf(low.x, corner[i].x), minf(low.y, corner[i].y)};
        high = (vec2){maxf(high.x, corner[i].x), maxf(high.y, corner[i].y)};
    }
    if (high.x < -1 || low.x > (float)m->width || low.y > (float)m->height) return;
    int bottom = last_pixel(high.y + SEAL, m->height);
    for (int top = first_pixel(low.y - SEAL); top <= bottom; top += LANES) {
        vf y = vf_lane_numbers() + (float)top, left = vf_splat(INFINITY), right = -left;
        vec2 p = corner[count - 1];
        for (int i = 0; i < count; p = corner[i++]) {
            vec2 q = corner[i];
            vi crosses = (y >= minf(p.y, q.y) - SEAL) & (y <= maxf(p.y, q.y) + SEAL);
            vf x = p.x + (q.x - p.x) * vf_saturate((y - p.y) / (q.y - p.y));
            left = vf_select(crosses, vf_min(left, x), left);
            right = vf_select(crosses, vf_max(right, x), right);
        }
        for (int row = 0; row < mini(LANES, bottom - top + 1); row++) {
            int from = first_pixel(minf(left[row] - SEAL, (float)m->width));
            int last = last_pixel(right[row] + SEAL, m->width) - from;
            float *pixels = m->inverse_depth.items + (size_t)(top + row) * (size_t)m->width + from;
            float first = (float)(inverse_depth.x * from + inverse_depth.y * (top + row) + inverse_depth.z);
            for (int x = 0; x <= last; x += LANES)
                keep_nearer(pixels + x, LANE_NUMBERS + x <= last,
                            first + (vf_lane_numbers() + (float)x) * (float)inverse_depth.x, sign);
        }
    }
}

/* An edge's function is exactly the negative of its reverse's, so neighbours leave no crack. */
INLINE void draw_narrow(depth_map *m, vec3 a, vec3 b, vec3 c, int left, int right, int top, int bottom)
{
    vf x = vf_lane_numbers() + (float)left, ax = a.x - x, bx = b.x - x, cx = c.x - x;
    vi within = LANE_NUMBERS <= right - left;
    for (int y = top; y <= bottom; y++) {
        float ay = a.y - (float)y, by = b.y - (float)y, cy = c.y - (float)y;
        vf u = bx * cy - cx * by, v = cx * ay - ax * cy, w = ax * by - bx * ay;
        vi inside = (vf_min(u, vf_min(v, w)) >= 0) | (vf_max(u, vf_max(v, w)) <= 0);
        keep_nearer(m->inverse_depth.items + (size_t)y * (size_t)m->width + left, inside & within,
                    a.z + (v * (b.z - a.z) + w * (c.z - a.z)) / (u + v + w), 1);
    }
}

INLINE void draw_projected(depth_map *m, vec3 a, vec3 b, vec3 c)
{
    int left = first_pixel(minf(a.x, minf(b.x, c.x))),
        right = last_pixel(maxf(a.x, maxf(b.x, c.x)), m->width);
    int top = first_pixel(minf(a.y, minf(b.y, c.y))),
        bottom = last_pixel(maxf(a.y, maxf(b.y, c.y)), m->height);
    if ((left > right) | (top > bottom)) return;
    if (right - left < 2 * LANES) {
        for (; left <= right; left += LANES) draw_narrow(m, a, b, c, left, right, top, bottom);
        return;
    }
    dvec3 n = area_normal(widen(a), widen(b), widen(c));
    if (n.z == 0) return;
    dvec3 plane = {-n.x / n.z, -n.y / n.z, dot(n, widen(a)) / n.z};
    LANES_NAME(depth_fill)(m, (vec2[]){{a.x, a.y}, {b.x, b.y}, {c.x, c.y}}, 3, plane, 1);
}

/* What stands for the inverse depth of a vertex that cannot be projected. */
#define BEHIND (-2.0f)
#define OUTSIDE (-1.0f)

INLINE void project(depth_map *m, const depth_mesh *mesh, const affine *to_pixels)
{
    float limit = (float)(DEPTH_GUARD + maxi(m->width, m->height));
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        vec3 p = narrow(affine_point(to_pixels, widen(mesh->positions[i])));
        if (!m->beam.parallel && p.z > DEPTH_NEAREST) {
            float inverse_depth = 1 / p.z;
            p = (vec3){p.x * inverse_depth, p.y * inverse_depth, inverse_depth};
        } else if (!m->beam.parallel) {
            p.z = BEHIND;
        }
        if (p.z != BEHIND && !(p.z > 0 && fabsf(p.x) < limit && fabsf(p.y) < limit)) p.z = OUTSIDE;
        m->projected.items[i] = p;
    }
}

/* Whether three projected corners are all past one side of the map. */
INLINE bool beside(const depth_map *m, vec3 a, vec3 b, vec3 c)
{
    return maxf(a.x, maxf(b.x, c.x)) < -1 || minf(a.x, minf(b.x, c.x)) > (float)m->width ||
           maxf(a.y, maxf(b.y, c.y)) < -1 || minf(a.y, minf(b.y, c.y)) > (float)m->height;
}

#ifdef LANES_AVX2
#define THIS_ISA ISA_AVX2
#else
#define THIS_ISA ISA_PORTABLE
#endif

void LANES_NAME(depth_triangles)(depth_map *m, const depth_mesh *mesh, const affine *to_pixels,
                                 const affine *placed)
{
    project(m, mesh, to_pixels);
    const vec3 *projected = m->projected.items;
    for (const scene_triangle *t = mesh->triangles; t < mesh->triangles + mesh->triangle_count; t++) {
        vec3 a = projected[t->vertex[0]], b = projected[t->vertex[1]], c = projected[t->vertex[2]];
        float least = minf(a.z, minf(b.z, c.z));
        if (least > 0) {
            draw_projected(m, a, b, c);
        } else if (least == BEHIND ? maxf(a.z, maxf(b.z, c.z)) != BEHIND : !beside(m, a, b, c)) {
            dvec3 corner[3];
            for (int k = 0; k < 3; k++)
                corner[k] = affine_point(placed, widen(mesh->positions[t->vertex[k]]));
            depth_map_draw_polygon(m, THIS_ISA, corner, 3);
        }
    }
}

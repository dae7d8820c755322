/* What a transmitter lets through, at eight points at once. The two usual cases, plain glass and an alpha
 * texture, are done in lanes. Any other goes to material_mean_transmittance a lane at a time. */
#pragma once
#include "core/base/lanes.h"
#include "core/scene/material.h"

typedef enum { PAINT_UNIFORM, PAINT_ALPHA_TEXTURE, PAINT_ANY } paint_kind;

typedef struct {
    painted_triangle triangle;
    paint_kind kind;
    vec3 share; /* if it is uniform */
} transmitter_paint;

static inline transmitter_paint transmitter_paint_of(const scene *s, uint32_t instance, uint32_t triangle)
{
    transmitter_paint p = {material_triangle(s, instance, triangle), PAINT_ANY, {0, 0, 0}};
    const painted_triangle *t = &p.triangle;
    const vertex_paint *const *at = t->corner;
    if (t->overhanging || at[1]->alpha != at[0]->alpha || at[2]->alpha != at[0]->alpha) return p;

    bool is_tinted = t->material->transmission > 0;
    if (!is_tinted && t->material->presence && at[0]->alpha == 1) p.kind = PAINT_ALPHA_TEXTURE;
    bool varies = t->images[MAP_COLOR] || t->images[MAP_TRANSMISSION] || t->images[MAP_METAL];
    for (int k = 1; is_tinted && k < 3; k++)
        varies |= length(sub(widen(at[k]->color), widen(at[0]->color))) > 0;
    if (varies) return p;
    p.kind = PAINT_UNIFORM, p.share = narrow(material_mean_transmittance(t, (dvec2){0, 0}, 0));
    return p;
}

/* Whether it treats all colours alike. */
static inline bool paint_is_grey(const transmitter_paint *p)
{
    if (p->kind == PAINT_UNIFORM) return p->share.x == p->share.y && p->share.x == p->share.z;
    return p->triangle.material->transmission == 0;
}

/* Textures ----------------------------------------------------------------------------------------------- */

/* A mip level is read bilinearly, which blurs. So its pixels may be this much smaller than the footprint. */
#define MIP_BIAS 0.7f

/* The two pixels that each coordinate falls between along one axis, and the second's weight. */
typedef struct {
    vi first, second;
    vf weight;
} tap_pairs;

/* From 2^23 on a float has no fraction. */
INLINE vf fraction_of(vf a)
{
    a = vf_min(vf_max(a, vf_splat(-0x1p23f)), vf_splat(0x1p23f));
    vf rest = a - __builtin_convertvector(__builtin_convertvector(a, vi), vf);
    return rest + vf_where(rest < 0, vf_splat(1));
}

INLINE tap_pairs tap_pairs_at(vf coordinate, int size, wrap_mode mode)
{
    vf unit = mode == WRAP_REPEAT  ? fraction_of(coordinate)
              : mode == WRAP_CLAMP ? vf_saturate(coordinate)
                                   : 1 - vf_abs(2 * fraction_of(coordinate * 0.5f) - 1);
    vf at = unit * (float)size + 0.5f;
    vi second = __builtin_convertvector(at, vi);
    int step = mode == WRAP_REPEAT ? size : 1;
    return (tap_pairs){second - 1 + ((second == 0) & step), second - ((second == size) & step),
                       at - __builtin_convertvector(second, vf)};
}

typedef struct {
    vf value[2][2]; /* by row and column, from 0 to 255 */
    vf across, down;
} pixel_quads;

/* The image's values are `stride` bytes apart. */
INLINE pixel_quads pixel_quads_at(const uint8_t *values, size_t stride, int width, int height,
                                  const texture_sampler *how, vf u, vf v)
{
    tap_pairs x = tap_pairs_at(u, width, how->wrap[0]), y = tap_pairs_at(v, height, how->wrap[1]);
    pixel_quads q = {.across = x.weight, .down = y.weight};
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++) {
        vi at = (k / 2 ? y.second : y.first) * width + (k % 2 ? x.second : x.first);
        q.value[k / 2][k % 2] = vf_gather_bytes(values, stride, at);
    }
    return q;
}

INLINE vf lerp_lanes(vf a, vf b, vf weight) { return a + (b - a) * weight; }

INLINE vf pixel_quads_blend(const pixel_quads *q)
{
    return lerp_lanes(lerp_lanes(q->value[0][0], q->value[0][1], q->across),
                      lerp_lanes(q->value[1][0], q->value[1][1], q->across), q->down);
}

/* For a footprint of about a pixel or less. A hard edge is spread over the footprint, so it does not alias.
 */
INLINE vf magnified_presence(const painted_triangle *t, vf u, vf v, float breadth)
{
    const scene_material *m = t->material;
    const bitmap *image = t->images[MAP_COLOR];
    const texture_sampler *how = &m->maps[MAP_COLOR].sampler;
    pixel_quads q =
        pixel_quads_at(&image->pixels->alpha, sizeof(rgba8), image->width, image->height, how, u, v);
    bool is_mask = m->alpha_mode == ALPHA_MASK;
    float alpha = (float)m->alpha, cutoff = (float)(255 * m->alpha_cutoff);
    if (how->nearest) {
        float steepness = 1 / minf(maxf(breadth, 1e-6f), 1);
        q.across = vf_saturate((q.across - 0.5f) * steepness + 0.5f);
        q.down = vf_saturate((q.down - 0.5f) * steepness + 0.5f);
        for (int k = 0; is_mask && k < 4; k++)
            q.value[k / 2][k % 2] = vf_where(q.value[k / 2][k % 2] * alpha >= cutoff, vf_splat(1));
        if (is_mask) return pixel_quads_blend(&q);
    }
    vf blended = pixel_quads_blend(&q) * alpha;
    if (!is_mask) return blended / 255;

    vf per_x = lerp_lanes(q.value[0][1] - q.value[0][0], q.value[1][1] - q.value[1][0], q.down),
       per_y = lerp_lanes(q.value[1][0] - q.value[0][0], q.value[1][1] - q.value[0][1], q.across);
    vf spread = vf_max(vf_abs(per_x), vf_abs(per_y)) * (alpha * minf(breadth, 1)), over = blended - cutoff;
    return vf_select(spread > 0, vf_saturate(over / spread + 0.5f), vf_where(over >= 0, vf_splat(1)));
}

INLINE vf texture_presence(const painted_triangle *t, vf second, vf third, float breadth)
{
    vec2 a = t->corner[0]->uv[MAP_COLOR], b = t->corner[1]->uv[MAP_COLOR], c = t->corner[2]->uv[MAP_COLOR];
    vf u = a.x + (b.x - a.x) * second + (c.x - a.x) * third,
       v = a.y + (b.y - a.y) * second + (c.y - a.y) * third;
    if (!(breadth * MIP_BIAS > 1)) return magnified_presence(t, u, v, breadth);

    const alpha_pyramid *pyramid = t->material->presence;
    int number = 0;
    while (number + 1 < pyramid->count && (float)(2 << number) < breadth * MIP_BIAS) number++;
    const struct pyramid_level *level = &pyramid->levels[number];
    pixel_quads q = pixel_quads_at(level->values, 1, level->width, level->height,
                                   &t->material->maps[MAP_COLOR].sampler, u, v);
    return pixel_quads_blend(&q) / 255;
}

/* Any paint ---------------------------------------------------------------------------------------------- */

/* At the points that have these weights of the second and third corners, or the nearest ones in the triangle.
 * `breadth` is as material_breadth gives it. Lanes that are not wanted hold anything. */
INLINE vf3 paint_transmittance(const transmitter_paint *p, vf second, vf third, float breadth, vi wanted)
{
    if (p->kind == PAINT_UNIFORM) return splat3(p->share);
    second = vf_saturate(second), third = vf_saturate(third);
    vf excess = vf_max(second + third - 1, vf_splat(0)) * 0.5f;
    second -= excess, third -= excess;
    if (p->kind == PAINT_ALPHA_TEXTURE) {
        vf share = 1 - texture_presence(&p->triangle, second, third, breadth);
        return (vf3){share, share, share};
    }
    vf3 share = {0};
    for (unsigned lanes = vi_bits(wanted); lanes; lanes &= lanes - 1) {
        int lane = __builtin_ctz(lanes);
        dvec2 at = {second[lane], third[lane]};
        vf3_set_lane(&share, lane, narrow(material_mean_transmittance(&p->triangle, at, breadth * MIP_BIAS)));
    }
    return share;
}

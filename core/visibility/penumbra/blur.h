/* The filter's Gaussian, and the blocker distances that set its width. For kernels only. */
#pragma once
#include "core/visibility/penumbra/buffer.h"

#define TAIL 0.03f /* taken off the Gaussian, which thus ends at 2.6 deviations, without a step */

/* Widths ----------------------------------------------------------------------------------------------- */

/* The open cell of a square that is the most likely to have some proxies hidden and not all; or -1. */
static inline int deepest_cell(const buffer *b, int left, int top)
{
    vf best = vf_splat(0.25f * SOME_SURFACE), column = vf_splat(-1);
    for (int x = left; x < mini(left + SQUARE, b->window->width); x++) {
        int i = cell_index(x, top);
        vf share = *cells(b->share, i);
        vf depth = share * (1 - share) * (1 - share) * *cells(b->open[0], i) * *cells(b->open[1], i) *
                   vf_saturate(*cells(b->area, i) + *cells(b->beside, i));
        column = vf_select(depth > best, vf_splat((float)(x - left)), column);
        best = vf_max(depth, best);
    }
    int lane = 0;
    for (int k = 1; k < LANES; k++)
        if (best[k] > best[lane]) lane = k;
    return column[lane] < 0 ? -1 : (int)column[lane] * SQUARE + lane;
}

/* If no ray is blocked, the shadow's edge is within the cell, and is sharp. */
static inline float width_at(const buffer *b, int x, int y)
{
    const penumbra_query *v = b->query;
    const surface *s = &v->block->surface;
    const traced_light *light = v->footprint->light;
    dvec3 at = field_at(&s->position, (dvec2){b->window->x + x + 0.5, b->window->y + y + 0.5});
    at.z = ray_clearance(v->lighting->rays);
    affine frame = surface_frame(s);
    dvec3 origin = affine_point(&frame, at);
    for (int i = 0; i < light->proxies.count; i++) {
        dvec3 way = proxy_way(&light->proxies, i, origin);
        if (dot(way, s->axis[2]) <= 0) continue;
        ray r = light_shadow_ray(light->source, origin, way, at.z);
        ray_hit hit;
        if (!ray_cast(v->lighting->rays, &r, RAY_SHADOWLESS, &hit)) continue;
        double ratio = hit.distance / maxd(length(way) - hit.distance * v->light.w, SCENE_CONTACT);
        return (float)(light->proxies.blur * v->light.radius * ratio);
    }
    return 0;
}

/* A square with no penumbra takes the mean of those around it, as far out as the blur can reach. */
static inline void spread_widths(buffer *b, int columns, int rows)
{
    for (int ring = 1; ring <= b->apron / SQUARE + 1; ring++)
        for (int x = 1; x <= columns; x++)
            for (int y = 1; y <= rows; y++) {
                if (b->known[x][y] > 0) continue;
                float sum = 0, count = 0;
                for (int i = x - 1; i <= x + 1; i++)
                    for (int j = y - 1; j <= y + 1; j++)
                        if (b->known[i][j] == (float)ring) sum += b->width[i][j], count++;
                if (count > 0) b->width[x][y] = sum / count, b->known[x][y] = (float)ring + 1;
            }
    for (int x = 1; x <= columns; x++)
        b->width[x][0] = b->width[x][1], b->width[x][rows + 1] = b->width[x][rows];
    for (int y = 0; y <= rows + 1; y++)
        b->width[0][y] = b->width[1][y], b->width[columns + 1][y] = b->width[columns][y];
}

/* False if all are 0. */
static inline bool find_widths(buffer *b)
{
    bool any = false;
    int columns = (b->window->width + SQUARE - 1) / SQUARE, rows = (b->window->height + SQUARE - 1) / SQUARE;
    for (int x = 0; x < columns + 2; x++)
        for (int y = 0; y < rows + 2; y++) b->width[x][y] = b->known[x][y] = 0;
    for (int x = 0; x < columns; x++)
        for (int y = 0; y < rows; y++) {
            int cell = deepest_cell(b, x * SQUARE, y * SQUARE);
            if (cell < 0) continue;
            b->width[x + 1][y + 1] = width_at(b, x * SQUARE + cell / SQUARE, y * SQUARE + cell % SQUARE);
            b->known[x + 1][y + 1] = 1;
            any |= b->width[x + 1][y + 1] > 0;
        }
    if (any) spread_widths(b, columns, rows);
    return any;
}

/* Of the cells from (x, y) down, where y starts a square. */
INLINE vf widths_from(const buffer *b, int x, int y)
{
    int column = (x + SQUARE / 2) / SQUARE, row = y / SQUARE;
    float across = ((float)((x + SQUARE / 2) % SQUARE) + 0.5f) / SQUARE, w[3];
    for (int k = 0; k < 3; k++)
        w[k] =
            b->width[column][row + k] + across * (b->width[column + 1][row + k] - b->width[column][row + k]);
    vf down = (vf_lane_numbers() - (SQUARE - 1) / 2.0f) * (1.0f / SQUARE);
    return w[1] + down * vf_select(down < 0, vf_splat(w[1] - w[0]), vf_splat(w[2] - w[1]));
}

/* The blur --------------------------------------------------------------------------------------------- */

/* From a width to a deviation in cells along one axis, at a square's centre. Light that comes in low along
 * that axis stretches the penumbra. */
static inline float cells_per_width(const buffer *b, int axis, int left, int top)
{
    const light_bounds *l = &b->query->light;
    const field *position = &b->query->block->surface.position;
    dvec3 step = axis ? position->y : position->x;
    dvec2 centre = {b->window->x + left + SQUARE / 2.0, b->window->y + top + SQUARE / 2.0};
    dvec3 to = light_way(l, field_at(position, centre));
    double per_squared = 1 / dot(step, step), slope = dot(to, step) / maxd(to.z, l->radius);
    return (float)sqrt((1 + slope * slope * per_squared) * per_squared);
}

INLINE vf gaussian(layer *from, layer *open, int index, int step, vf sigma, int most)
{
    /* exp(-u), as the 8th power of a series' reciprocal. Each further weight takes two products. */
    vf u = 1 / vf_max(16 * sigma * sigma, vf_splat(0.25f)), ratio = 1 / (1 + u * (1 + u * 0.5f));
    ratio *= ratio, ratio *= ratio, ratio *= ratio;
    ratio = vf_where(ratio > TAIL, ratio);

    vf squared = ratio * ratio, height = ratio, before = *cells(open, index), after = before;
    vf sum = *cells(from, index) * (1 - TAIL), total = vf_splat(1 - TAIL);
    for (int k = 1; k <= most; k++) {
        vf weight = vf_max(height - TAIL, vf_splat(0));
        int back = index - k * step, on = index + k * step;
        unsigned going_back = vi_bits(before * weight > 0), going_on = vi_bits(after * weight > 0);
        if (!(going_back | going_on)) break;
        if (going_back) {
            before *= *cells(open, back);
            sum += before * weight * *cells(from, back), total += before * weight;
        }
        if (going_on) {
            after *= *cells(open, on);
            sum += after * weight * *cells(from, on), total += after * weight;
        }
        ratio *= squared;
        height = vf_where(height > TAIL, height) * ratio;
        ratio = vf_where(height > TAIL, ratio);
    }
    return sum / total;
}

/* Whether the cells that a square's taps can reach along the axis all have one value, or are closed. */
static inline bool is_even(const buffer *b, int axis, layer *from, int left, int right, int top, int reach)
{
    int step = axis ? 1 : LAYER_STRIDE, last = axis ? mini(top + reach, b->window->height) : top;
    int first = axis ? maxi(top - reach, 0) : top, end = axis ? right : mini(right + reach, b->window->width);
    vi differs = vi_splat(0);
    for (int x = axis ? left : maxi(left - reach, 0); x < end; x++)
        for (int y = first; y < last + LANES && (axis || y == top); y += LANES) {
            int i = cell_index(x, y);
            vf open = vf_where(LANE_NUMBERS < b->window->height - y, /* past that, the layers hold anything */
                               *cells(b->open[axis], i) * *cells(b->open[axis], i + step));
            differs |= vf_abs(*cells(from, i) - *cells(from, i + step)) * open > UNSEEN / 4;
        }
    return vi_bits(differs) == 0;
}

static inline void blur_square(const buffer *b, int axis, layer *from, layer *to, int left, int top)
{
    int column = left / SQUARE + 1, row = top / SQUARE + 1;
    float widest = 0, most = (float)b->apron / APRON_DEVIATIONS;
    for (int i = column - 1; i <= column + 1; i++)
        for (int j = row - 1; j <= row + 1; j++) widest = maxf(widest, b->width[i][j]);
    float stretch_by = widest > 0 ? cells_per_width(b, axis, left, top) : 0;
    int reach = mini((int)(2.65f * minf(widest * stretch_by, most)), b->apron);

    int first = maxi(left, b->apron), end = mini(left + SQUARE, b->window->width - b->apron);
    bool unchanged = reach == 0 || is_even(b, axis, from, first, end, top, reach);
    for (int x = first; x < end; x++) {
        int i = cell_index(x, top);
        *cells(to, i) = unchanged
                            ? *cells(from, i)
                            : gaussian(from, b->open[axis], i, axis ? 1 : LAYER_STRIDE,
                                       vf_min(widths_from(b, x, top) * stretch_by, vf_splat(most)), reach);
    }
}

/* The first pass does the apron's rows too, for the second to read. */
static inline void blur(const buffer *b, int axis, layer *from, layer *to)
{
    int top = axis ? b->apron / SQUARE * SQUARE : 0, bottom = b->window->height - (axis ? b->apron : 0);
    for (int x = b->apron / SQUARE * SQUARE; x < b->window->width - b->apron; x += SQUARE)
        for (int y = top; y < bottom; y += SQUARE) blur_square(b, axis, from, to, x, y);
}

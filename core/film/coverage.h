/* Exact area coverage, as font rasterisers find it.
 *
 * Each edge of a polygon adds to each texel the signed area between itself and that texel's right side,
 * within the texel's row. Around a closed polygon these add up to the area inside. What is stored is each
 * column's difference from the one before, so an edge touches only the columns that it crosses, and a
 * running sum along the band gives the areas. Eight rows are done at once. */
#pragma once
#include "core/film/tiles.h"

/* For eight texels: the area that a patch covers, and that part's centroid in the surface's frame. */
typedef struct {
    vf area, x, y;
} sample;

/* Columns `from` to `to` - 1 of one band. */
typedef struct {
    int from, to;
} column_span;

/* All zero between uses: whoever takes the running sum clears it. */
typedef struct {
    vf area[TILE_BANDS][TILE_SIZE + 1];
    vf moment_x[TILE_BANDS][TILE_SIZE + 1],
        moment_y[TILE_BANDS][TILE_SIZE + 1]; /* about the texel's corner */
} differences;

#define NO_AREA 2e-6f /* less of a texel than this is the rounding of a running sum */

INLINE vf take_difference(vf *difference)
{
    vf value = *difference;
    *difference = vf_splat(0);
    return value;
}

typedef struct {
    differences *sums;
    float top, bottom;        /* the rows to draw in, and */
    const column_span *limit; /* the columns, for each band */
    column_span touched[TILE_BANDS];
    float sign; /* -1 if the polygons wind clockwise */
} raster;

INLINE void raster_begin(raster *r, differences *sums, int top, int bottom, const column_span *limit,
                         float sign)
{
    r->sums = sums, r->top = (float)top, r->bottom = (float)bottom, r->limit = limit, r->sign = sign;
    for (int band = 0; band < TILE_BANDS; band++) r->touched[band] = (column_span){TILE_SIZE, 0};
}

/* The part of an edge that is in each row of a band, from its left end to its right. */
typedef struct {
    vf left, width;
    vf weight;     /* its height, signed */
    vf start, run; /* its y within the row at the left end, and the change to the right end */
} slices;

INLINE void draw_slices(differences *sums, int band, column_span columns, const slices *e, bool moments)
{
    vf per_width = 1 / vf_max(e->width, vf_splat(1e-12f));
    vf gap = (float)columns.from - e->left; /* from the left end to the column's left side, then its right */
    vf passed = vf_saturate(gap * per_width);
    vf area = vf_splat(0), moment_x = area, moment_y = area;

    for (int x = columns.from; x < columns.to; x++) {
        gap += 1;
        vf reached = vf_saturate(gap * per_width);
        vf within = reached - passed, middle = (passed + reached) * 0.5f;
        vf beyond = gap - e->width * middle; /* the mean width of the texel to the edge's right */
        vf next = e->weight * (passed + within * beyond);
        sums->area[band][x] += next - area;
        area = next;
        if (moments) {
            vf dx = e->width * within, dy = e->run * within;
            next = e->weight * 0.5f * (passed + within * (beyond * (2 - beyond) - dx * dx * (1.0f / 12)));
            sums->moment_x[band][x] += next - moment_x;
            moment_x = next;
            next = e->weight * (passed * (e->start + e->run * passed * 0.5f) +
                                within * (beyond * (e->start + e->run * middle) - dx * dy * (1.0f / 12)));
            sums->moment_y[band][x] += next - moment_y;
            moment_y = next;
        }
        passed = reached;
    }
    sums->area[band][columns.to] += e->weight - area;
    if (moments) {
        sums->moment_x[band][columns.to] += e->weight * 0.5f - moment_x;
        sums->moment_y[band][columns.to] += e->weight * (e->start + e->run * 0.5f) - moment_y;
    }
}

/* An edge flatter than this, in texels, is drawn upright at its middle. That moves less area than the
 * shader can tell from none, and spares a walk along every edge that is level but for rounding. */
#define LEVEL 5e-4f

/* The ends are in the tile's texels, and may be far outside it. */
INLINE void draw_edge(raster *r, vec2 p, vec2 q, bool moments)
{
    bool descends = p.y < q.y;
    float top = minf(p.y, q.y), bottom = maxf(p.y, q.y), sign = descends ? -r->sign : r->sign;
    float from_y = maxf(top, r->top), to_y = minf(bottom, r->bottom);
    if (!(from_y < to_y)) return;

    float x_at_top = descends ? p.x : q.x, slope = (q.x - p.x) / (q.y - p.y);
    if (bottom - top < (moments ? 1e-9f : LEVEL)) x_at_top = (p.x + q.x) * 0.5f, slope = 0;

    for (int band = (int)from_y / LANES; (float)(band * LANES) < to_y; band++) {
        if (r->limit[band].to == 0) continue;
        float band_top = (float)(band * LANES);
        float first_y = maxf(from_y, band_top), last_y = minf(to_y, band_top + LANES);
        float first_x = x_at_top + (first_y - top) * slope, last_x = x_at_top + (last_y - top) * slope;
        float least = (float)r->limit[band].from, most = (float)r->limit[band].to;
        column_span columns = {(int)minf(maxf(minf(first_x, last_x), least), most),
                               (int)minf(maxf(maxf(first_x, last_x) + 1, least), most)};
        r->touched[band] =
            (column_span){mini(r->touched[band].from, columns.from), maxi(r->touched[band].to, columns.to)};

        vf row = vf_lane_numbers() + band_top;
        vf y0 = vf_min(vf_max(row, vf_splat(first_y)), vf_splat(last_y));
        vf y1 = vf_min(vf_max(row + 1, vf_splat(first_y)), vf_splat(last_y));
        vf x0 = x_at_top + (y0 - top) * slope, x1 = x_at_top + (y1 - top) * slope;
        slices e = {vf_min(x0, x1), vf_abs(x1 - x0), (y1 - y0) * sign, (slope < 0 ? y1 : y0) - row,
                    slope < 0 ? y0 - y1 : y1 - y0};
        draw_slices(r->sums, band, columns, &e, moments);
    }
}

/* `shift` takes the corners to the tile's texels. */
INLINE void draw_polygon(raster *r, const vec2 *corner, const vec2 *end, vec2 shift, bool moments)
{
    vec2 p = {end[-1].x + shift.x, end[-1].y + shift.y};
    for (; corner < end; corner++) {
        vec2 q = {corner->x + shift.x, corner->y + shift.y};
        draw_edge(r, p, q, moments);
        p = q;
    }
}

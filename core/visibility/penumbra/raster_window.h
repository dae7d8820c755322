/* A window is a rectangle of a patch's texels, which may reach beyond the patch, and layers are buffers over
 * it. Polygons are drawn into them by exact area. For kernels only. */
#pragma once
#include "core/film/coverage.h"
#include "core/visibility/penumbra/footprint.h"

#define WINDOW_SIZE (TILE_SIZE + 2 * MAX_APRON)
#define WINDOW_TILES (WINDOW_SIZE / TILE_SIZE) /* along each side: the rasteriser draws a tile at a time */

/* Column after column, with room all round for vectors that overhang. */
#define LAYER_MARGIN (2 * LANES)
#define LAYER_STRIDE (WINDOW_SIZE + 2 * LAYER_MARGIN)

typedef struct {
    float cell[(WINDOW_SIZE + 2) * LAYER_STRIDE];
} layer;

INLINE int cell_index(int x, int y) { return (x + 1) * LAYER_STRIDE + LAYER_MARGIN + y; }
INLINE vf *cells(layer *l, int index) { return (vf *)&l->cell[index]; }

typedef struct {
    differences sums[WINDOW_TILES][WINDOW_TILES]; /* first, to be aligned */
    int x, y, width, height;                      /* in the patch's texels */
    raster rasters[WINDOW_TILES][WINDOW_TILES];
    column_span limits[WINDOW_TILES][TILE_BANDS];
} raster_window;

INLINE box2f window_area(const raster_window *p)
{
    return (box2f){{(float)p->x, (float)p->y}, {(float)(p->x + p->width), (float)(p->y + p->height)}};
}

static inline void window_begin(raster_window *p, int x, int y, int width, int height)
{
    p->x = x, p->y = y, p->width = width, p->height = height;
    for (int i = 0; i * TILE_SIZE < width; i++) {
        for (int band = 0; band < TILE_BANDS; band++)
            p->limits[i][band] = (column_span){0, mini(width - i * TILE_SIZE, TILE_SIZE)};
        for (int j = 0; j * TILE_SIZE < height; j++)
            raster_begin(&p->rasters[i][j], &p->sums[i][j], 0, mini(height - j * TILE_SIZE, TILE_SIZE),
                         p->limits[i], 1);
    }
}

/* `map` takes the corners to the patch's texels, and `weight` is negative if they then wind clockwise. */
static inline void window_draw(raster_window *p, const vec2 *corner, int count, const affine2 *map,
                               float weight)
{
    vec2 mapped[POLYGON_CORNERS], low = {INFINITY, INFINITY}, high = {-INFINITY, -INFINITY};
    for (int k = 0; k < count; k++) {
        dvec2 q = affine2_point(map, widen2(corner[k]));
        mapped[k] = (vec2){(float)(q.x - p->x), (float)(q.y - p->y)};
        low = (vec2){minf(low.x, mapped[k].x), minf(low.y, mapped[k].y)};
        high = (vec2){maxf(high.x, mapped[k].x), maxf(high.y, mapped[k].y)};
    }
    for (int x = 0; x < p->width && (float)x < high.x; x += TILE_SIZE)
        for (int y = 0; y < p->height && (float)y < high.y; y += TILE_SIZE) {
            if (low.x >= (float)mini(x + TILE_SIZE, p->width) ||
                low.y >= (float)mini(y + TILE_SIZE, p->height))
                continue;
            raster *r = &p->rasters[x / TILE_SIZE][y / TILE_SIZE];
            r->sign = weight;
            float right = (float)mini(p->width - x, TILE_SIZE);
            vec2 from = {mapped[count - 1].x - (float)x, mapped[count - 1].y - (float)y};
            for (int k = 0; k < count; k++) {
                vec2 to = {mapped[k].x - (float)x, mapped[k].y - (float)y};
                if (minf(from.x, to.x) < right) draw_edge(r, from, to, false); /* the rest add to no cell */
                from = to;
            }
        }
}

/* The sign of the weight with which to draw a patch's polygons. */
INLINE float window_winding(const patch *p, const affine2 *map)
{
    return cross2(p->from_face.x, p->from_face.y) * cross2(map->x, map->y) < 0 ? -1 : 1;
}

static inline void window_draw_run(raster_window *p, const light_footprint *s, const polygon_run *d,
                                   const affine2 *map, float weight)
{
    const polygon_list *list = &s->sets[d->beam].polygons;
    for (uint32_t i = d->first; i < d->first + d->count; i++) {
        uint32_t start = polygon_list_start(list, i);
        window_draw(p, list->corners.items + start, (int)(list->ends.items[i] - start), map, weight);
    }
}

/* Moves what has been drawn into a layer, which leaves the window blank. Adds `base` unless that is NULL. */
static inline void window_resolve(raster_window *p, layer *out, layer *base)
{
    for (int left = 0; left < p->width; left += TILE_SIZE)
        for (int y = 0; y < p->height; y += LANES) {
            vf *difference = p->sums[left / TILE_SIZE][y / TILE_SIZE].area[y % TILE_SIZE / LANES];
            vf area = vf_splat(0);
            int width = mini(p->width - left, TILE_SIZE);
            for (int x = 0; x < width; x++) {
                int i = cell_index(left + x, y);
                area += difference[x];
                *cells(out, i) = base ? area + *cells(base, i) : area;
                difference[x] = vf_splat(0);
            }
            difference[width] = vf_splat(0);
        }
}

/* Lit area over whole area, with what rounding leaves near 0 and near 1 taken off. */
INLINE vf lit_share(vf lit, vf whole)
{
    vf share = vf_where(lit > 1e-5f, lit) / vf_max(whole, vf_splat(1e-6f));
    return vf_saturate((share - 0.5f) * 1.002f + 0.5f);
}

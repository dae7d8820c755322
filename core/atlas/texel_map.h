/* Which chart each texel belongs to, how much of it is covered, and where each patch is in the world and in
 * its page. */
#pragma once
#include "core/atlas/texel.h"
#include "core/base/box2.h"

/* Marks on a texel. */
enum {
    TEXEL_CUT = 1,        /* a wall crosses its square */
    TEXEL_WALLED = 2,     /* a renderer reads it at the foot of a wall */
    TEXEL_SET = 4,        /* a repair chose its value, so it stays even if it is padding */
    TEXEL_TRIED = 8,      /* it is not whole, and the light at its centre has been looked for */
    TEXEL_CENTRED = 16,   /* and found */
    TEXEL_HAS_UNCUT = 32, /* it is the first of a chart in which some texel is not TEXEL_CUT */
    TEXEL_REPAIRS = TEXEL_SET | TEXEL_TRIED | TEXEL_CENTRED, /* the marks that depend on the light */
};

#define ALL_BUT_ROUNDING 0.999f /* of a texel */
#define WHOLE_TEXEL (1u << 22)  /* areas are whole numbers, so that threads may add them in any order */

typedef struct {
    int width, height;
    uint32_t *covered; /* the area that surfaces cover, of WHOLE_TEXEL */
    uint32_t *chart;   /* for covered texels that are connected, 1 + the index of their first; 0 in padding */
    uint8_t *marks;
} page_map;

typedef struct {
    const scene_patches *patches;
    const ray_tree *rays;
    page_map *maps; /* one for each of the atlas's pages */

} texel_map;

/* Borrows the patches and the rays. Whether or not it fails, the caller frees *out. */
status texel_map_build(const scene_patches *r, const ray_tree *rays, pool *threads, texel_map *out,
                       error *err);
void texel_map_free(texel_map *s);

static inline bool map_holds(const page_map *m, int x, int y)
{
    return x >= 0 && y >= 0 && x < m->width && y < m->height;
}

static inline uint32_t map_index(const page_map *m, int x, int y) { return (uint32_t)(y * m->width + x); }

/* 0 in padding, and off the page. */
static inline uint32_t map_chart_at(const page_map *m, dvec2 at)
{
    bool on_page = at.x >= 0 && at.y >= 0 && at.x < m->width && at.y < m->height;
    return on_page ? m->chart[map_index(m, (int)at.x, (int)at.y)] : 0;
}

static inline float map_covered(const page_map *m, uint32_t i) { return (float)m->covered[i] / WHOLE_TEXEL; }

static inline bool map_is_whole(const page_map *m, int x, int y)
{
    return map_holds(m, x, y) && map_covered(m, map_index(m, x, y)) > ALL_BUT_ROUNDING;
}

/* Whether three texels in a line from (x, y) are whole and uncut, so that they give the light's slope. */
static inline bool map_has_slope(const page_map *m, int x, int y, int dx, int dy)
{
    for (int k = 0; k < 3; k++, x += dx, y += dy)
        if (!map_is_whole(m, x, y) || m->marks[map_index(m, x, y)] & TEXEL_CUT) return false;
    return true;
}

/* An instance's patch. Positions in it are in its page's texels. */
typedef struct {
    const patch *patch;
    uint32_t page;
    surface surface;
    dvec2 corner;     /* of the patch's own texels */
    affine2 to_plane; /* from the page to the surface's x and y */
    polygon outline;
    double winding; /* 1 if the outline is anticlockwise, or else -1 */
    uint32_t chart;
} placed_patch;

/* False if the patch has no area in the world. */
bool placed_patch_of(const texel_map *s, uint32_t instance, uint32_t patch_number, placed_patch *out);

/* The point of the world that is `height` metres in front of a position. */
dvec3 placed_patch_point(const placed_patch *s, dvec2 at, double height);

/* Of unit length in the page, and at right angles to the edge that starts at corner k. */
dvec2 placed_patch_inward(const placed_patch *s, int k);

/* Bilinear filtering blends the same four texels throughout a cell: the square between their centres. Of the
 * line from + t * along, this is the next t after `t` at which it enters another cell. */
double next_cell(dvec2 from, dvec2 along, double t);

static inline dvec2 along_line(dvec2 from, dvec2 along, double t) { return add2(from, scale2(along, t)); }

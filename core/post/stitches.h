/* Finds the seams: wherever a smooth surface goes on in another chart or mesh. */
#pragma once
#include "core/atlas/texel_map.h"

/* Whether the two sides' texels lie on one grid, and then how a step in the first becomes one in the second:
 * its x and y are swapped first. */
enum { GRID_SHARED = 1, GRID_SWAPS = 2, GRID_FLIPS_X = 4, GRID_FLIPS_Y = 8 };

/* A point of a seam, at which a renderer should see one value from both sides. */
typedef struct {
    uint32_t page[2];
    vec2 at[2];
    vec2 onward;    /* in the second side, for one texel out of the first */
    uint32_t chart; /* the first side's */
    uint8_t inward; /* the step from the seam into the first side */
    int8_t step;    /* 1 if the second side is a step up, -1 if it is a step down, or else 0 */
    uint8_t grid;   /* GRID_ bits */
    bool is_walled; /* a wall hides the second side, so both are the first, which is only to be centred */

} stitch;

typedef ARRAY(stitch) stitch_list;

/* Leaves out those that read a texel that is TEXEL_WALLED. Whether or not it fails, the caller frees *out. */
status stitches_find(const texel_map *s, pool *threads, progress *batches, stitch_list *out, error *err);

static inline dvec2 grid_step(unsigned grid, dvec2 step)
{
    if (grid & GRID_SWAPS) step = (dvec2){step.y, step.x};
    return (dvec2){grid & GRID_FLIPS_X ? -step.x : step.x, grid & GRID_FLIPS_Y ? -step.y : step.y};
}

/* The four texels that a renderer blends at a position. */
typedef struct {
    uint32_t texel[4];
    float weight[4];
} bilinear_taps;

static inline bilinear_taps bilinear_taps_at(const page_map *m, vec2 at)
{
    int left = (int)(at.x + 0.5f) - 1, top = (int)(at.y + 0.5f) - 1;
    float right = at.x - 0.5f - (float)left, below = at.y - 0.5f - (float)top;
    uint32_t x[2] = {(uint32_t)maxi(left, 0), (uint32_t)mini(left + 1, m->width - 1)},
             row[2] = {map_index(m, 0, maxi(top, 0)), map_index(m, 0, mini(top + 1, m->height - 1))};
    return (bilinear_taps){
        {row[0] + x[0], row[0] + x[1], row[1] + x[0], row[1] + x[1]},
        {(1 - right) * (1 - below), right * (1 - below), (1 - right) * below, right * below}};
}

/* The walls that divide a chart's texels, among all that stand on its patches. */
#pragma once
#include "core/atlas/adjacency.h"
#include "core/atlas/texel_map.h"

typedef struct {
    wall line;     /* cut to its patch, and in the page's texels */
    bool has_back; /* the patch goes on behind it */
} dividing_wall;

typedef ARRAY(dividing_wall) dividing_walls;

/* Appends those of one batch that have some of their patch's chart close behind them, in the order of the
 * patches. The others, which are most, only bound a chart. Sets TEXEL_CUT and TEXEL_WALLED, on any number of
 * threads at once. False if memory runs out. */
bool walls_choose(const texel_map *s, const adjacency *a, size_t batch, dividing_walls *out);

/* Of unit length in the page, at right angles to the wall, towards its front. */
dvec2 wall_forward(const wall *w, const placed_patch *on);

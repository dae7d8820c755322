/* Walls: whatever stands on a surface or passes through it, and so divides its texels. */
#pragma once
#include "core/atlas/texel_map.h"

/* Only what stops all light is a wall. */
#define NOT_WALLS (RAY_SEE_THROUGH | RAY_SHADOWLESS)

/* The line in which one triangle meets one patch. */
typedef struct {
    uint32_t patch; /* of the instance */
    uint32_t page;
    dvec2 from, along; /* in the page; it ends at from + along */
    dvec3 normal;      /* the triangle's, in the patch's frame */
    double height;     /* of the line above the patch, in metres: 0 unless the wall hovers */
    bool has_back;     /* the patch goes on behind it */
} wall;

typedef ARRAY(wall) wall_list;

/* Appends the walls that have some of their patch's chart close behind them, in the order of the patches.
 * The others, which are most, only bound a chart. Sets TEXEL_CUT and TEXEL_WALLED, on any number of threads
 * at once. False if memory runs out. */
bool walls_find(const texel_map *s, const patch_batch *b, wall_list *out);

/* Of unit length in the page, at right angles to the wall, towards its front. */
dvec2 wall_forward(const wall *w, const placed_patch *on);

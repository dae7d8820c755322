/* Depth bounds say, coarsely, how far a start beam got in each direction. Whatever is wholly beyond them can
 * come, go or move without changing a bit of that beam's trace. */
#pragma once
#include "core/visibility/maps/shadow_map.h"

#define DEPTH_BOUNDS_CELLS 32 /* along each side of the window's bounds */

/* Zeroed, the beam got nowhere. */
typedef struct {
    /* In metres: the upper half of a float, rounded up. */
    uint16_t reach[DEPTH_BOUNDS_CELLS][DEPTH_BOUNDS_CELLS];
    uint16_t by_depth; /* along the beam's axis, and not from its origin */
} depth_bounds;

/* Each widens the bounds to take in what a trace past detail, or a preview, has found. Use one kind only. */
void depth_bounds_add_trace(depth_bounds *h, const start_beam *beam, const lit_set *lit);
void depth_bounds_add_preview(depth_bounds *h, const shadow_map *m);

/* Whether any of a box of the world may be within them. If not, neither is any box inside that one. */
bool depth_bounds_admits(const depth_bounds *h, const start_beam *beam, const box *b);

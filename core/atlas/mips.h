/* Mip levels. Level 0 is the page, and a texel of level n is the mean of a square of 2^n texels a side. A
 * renderer that filters a level bilinearly reads each square that is within half its side of the point. */
#pragma once

static inline int mip_side(int level) { return 1 << level; }

/* Two points that are this many texels apart along an axis read no square in common, nor do the other points
 * of their texels. */
static inline int mip_reach(int level) { return 2 * mip_side(level) + 1; }

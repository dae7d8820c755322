/* The foot of a triangle that stands on a plane. */
#pragma once
#include "core/base/vec.h"

#include <stdbool.h>

#define WALL_STEEP 0.3   /* a normal's z below this is a steep wall's: no chart crosses so sharp a fold */
#define LEAST_SLOPE 0.02 /* of a wall */
#define WRINKLE 1.0      /* texels high: less, on its own rounded mesh, is a groove or piping and no wall */

/* In metres: a gap under a steep wall that is less than this lets no light to speak of through. */
static inline double sealing_gap(double texel_size) { return maxd(0.1 * texel_size, 0.005); }

/* The plane is z = 0, and a corner that is at most `gap` above it counts as on it. False if the triangle does
 * not rise from the plane. */
static inline bool foot_of(const dvec3 corner[3], double gap, dvec2 end[2])
{
    int count = 0;
    for (int k = 0; k < 3; k++) {
        dvec3 low = corner[k], high = corner[(k + 1) % 3];
        if ((low.z > gap) == (high.z > gap)) continue;
        if (low.z > gap) low = high, high = corner[k];
        dvec3 at = add(low, scale(sub(high, low), maxd(-low.z / (high.z - low.z), 0)));
        end[count++] = (dvec2){at.x, at.y};
    }
    return count == 2;
}

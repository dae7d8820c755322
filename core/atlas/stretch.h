/* How far a chart may distort a face. */
#pragma once
#include "core/base/vec.h"

#include <stdbool.h>

typedef struct {
    double shortest, longest, least_area;
} stretch_limit;

#define USUAL_STRETCH ((stretch_limit){1 / 1.25, 1.3, 1 / 1.25})
#define SUBTEXEL_STRETCH ((stretch_limit){1 / 2.0, 2.0, 1 / 2.0}) /* for the odd face of under a texel */

/* For the linear map that takes the axes to x and y. One that flips is never within a limit. */
static inline bool stretch_within(dvec2 x, dvec2 y, stretch_limit limit)
{
    double area = cross2(x, y), squares = dot2(x, x) + dot2(y, y);
    if (!(area >= limit.least_area)) return false;
    /* Of the two singular values. */
    double sum = sqrt(squares + 2 * area), difference = sqrt(maxd(squares - 2 * area, 0));
    return sum + difference <= 2 * limit.longest && sum - difference >= 2 * limit.shortest;
}

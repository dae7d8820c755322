/* Continues light from three texels in a line to one that has none of its own. */
#pragma once
#include "core/base/vec.h"

/* The eight steps to a texel's neighbours, each an eighth of a turn from the last. */
static const int step_x[8] = {1, 1, 0, -1, -1, -1, 0, 1}, step_y[8] = {0, 1, 1, 1, 0, -1, -1, -1};

static inline int step_most_like(dvec2 direction)
{
    int heading = 0;
    double best = 0;
    for (int k = 0; k < 8; k++) {
        double likeness = dot2((dvec2){step_x[k], step_y[k]}, direction) * (k % 2 ? M_SQRT1_2 : 1);
        if (likeness > best) best = likeness, heading = k;
    }
    return heading;
}

/* Follows the parabola through c, b and a. Its slope is held to twice the gentler of theirs, and to 0 if they
 * disagree, so that a shadow's edge among them is not taken for a slope. */
static inline float channel_continued(float a, float b, float c, int steps)
{
    float near = a - b, far = b - c, slope = near + (near - far) * (float)(steps + 1) / 2;
    slope = minf(maxf(slope, 2 * minf(maxf(near, far), 0)), 2 * maxf(minf(near, far), 0));
    return minf(maxf(a + slope * (float)steps, a / 2), a * 1.5f);
}

/* The light `steps` before the first of three texels that are `stride` apart. */
static inline vec3 light_continued(const vec3 *first, int stride, int steps)
{
    const vec3 *second = first + stride, *third = second + stride;
    return (vec3){channel_continued(first->x, second->x, third->x, steps),
                  channel_continued(first->y, second->y, third->y, steps),
                  channel_continued(first->z, second->z, third->z, steps)};
}

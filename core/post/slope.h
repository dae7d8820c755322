/* Continues light from three texels in a line to one that has none of its own. */
#pragma once
#include "core/base/sampling.h"
#include "core/film/film.h"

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
static inline float level_continued(float a, float b, float c, int steps)
{
    float near = a - b, far = b - c, slope = near + (near - far) * (float)(steps + 1) / 2;
    slope = minf(maxf(slope, 2 * minf(maxf(near, far), 0)), 2 * maxf(minf(near, far), 0));
    return minf(maxf(a + slope * (float)steps, a / 2), a * 1.5f);
}

/* The brightness that a repair chooses its weights by. */
static inline float level_at(const film_page *p, size_t texel)
{
    return (float)brightness(widen(film_irradiance(p, texel)));
}

/* The brightness `steps` before the first of three texels that are `stride` apart. */
static inline float level_before(const film_page *p, uint32_t first, int stride, int steps)
{
    return level_continued(level_at(p, first), level_at(p, first + stride), level_at(p, first + 2 * stride),
                           steps);
}

/* The same, as a multiple of the first. */
static inline float slope_gain(const film_page *p, uint32_t first, int stride, int steps)
{
    float level = level_at(p, first);
    return level > 0 ? level_before(p, first, stride, steps) / level : 1;
}

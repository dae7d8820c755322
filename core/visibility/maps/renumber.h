/* Numbers a mesh's points in the order of their first use, with meshoptimizer. That throws when memory runs
 * out, where these return false. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Points are three floats each, and triangles three indices. */

/* Gives equal points one number, counting from 0. `count` is a multiple of three. */
bool renumber_equal_points(const float *points, uint32_t count, uint32_t *numbers, uint32_t *distinct);

/* Copies the points that the triangles use, in that order, and renumbers the triangles to match. */
bool renumber_used_points(const float *points, uint32_t point_count, uint32_t *triangles,
                          uint32_t triangle_count, float *kept, uint32_t *kept_count);

#ifdef __cplusplus
}
#endif

/* The calls into meshoptimizer that allocate. It throws when memory runs out, where these return false. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Points are three floats each, and triangles three indices. */

/* Gives equal points one number, counting from 0. `count` is a multiple of three. */
bool simplify_number_points(const float *points, uint32_t count, uint32_t *numbers, uint32_t *distinct);

/* Copies the points that the triangles use, in that order, and renumbers the triangles to match. */
bool simplify_keep_points(const float *points, uint32_t point_count, uint32_t *triangles,
                          uint32_t triangle_count, float *kept, uint32_t *kept_count);

/* As few triangles as stay within `leeway` of the given ones, in the points' units. Borders do not move. */
bool simplify_triangles(const float *points, uint32_t point_count, const uint32_t *triangles,
                        uint32_t triangle_count, double leeway, uint32_t *fewer, uint32_t *fewer_count);

#ifdef __cplusplus
}
#endif

/* What a probe knows of the surfaces around it: two planes for each texel of an octahedral map of directions.
 * A flat wall is then exact at any angle, and so is a corner, which in a map of depths this small they are
 * not. Lengths count from the probe, in sides of its cell. */
#pragma once
#include "core/base/vec.h"

#include <stdint.h>

#define WALL_MAP_SIDE 8
#define WALL_REACH 3 /* further than a probe ever counts */

/* Zeroed, there is none. */
typedef struct {
    int8_t normal[3]; /* towards the probe, times 127 */
    uint8_t distance; /* in 255ths of the reach */
} wall_plane;

typedef struct {
    wall_plane planes[WALL_MAP_SIDE * WALL_MAP_SIDE][2];
} wall_map;

/* What one ray met. */
typedef struct {
    vec3 at, normal; /* the second is zero if it met nothing */
} wall_hit;

/* The rays that a map is made from. */
#define WALL_TEXEL_RAYS 4
#define WALL_RAYS (WALL_TEXEL_RAYS * WALL_MAP_SIDE * WALL_MAP_SIDE)
dvec3 wall_ray_direction(int number);
void wall_map_fit(const wall_hit hits[WALL_RAYS], wall_map *out);

/* How surely the probe sees a point: 1 in plain sight, and next to nothing behind a wall. It is never 0, so
 * that a point that no probe sees goes by the least hidden ones. */
double wall_map_weight(const wall_map *map, dvec3 point);

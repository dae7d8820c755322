/* Start beams: a light's output, divided into convex beams that are traced one by one. */
#pragma once
#include "core/accel/bvh.h"
#include "core/scene/scene.h"

#define START_CORNERS 6

/* A beam is a polygon in a window. From a lamp, the window's point (x, y) is the ray from the origin
 * along x * axis[0] + y * axis[1] + axis[2]. From a sun, it is the ray along axis[2] from the point
 * origin + x * axis[0] + y * axis[1]. */
typedef struct {
    uint32_t light;
    bool parallel; /* a sun's */
    dvec3 origin;
    dvec3 axis[3]; /* orthonormal and right-handed */
    double range;  /* nothing further from the origin matters; finite for a sun */
    double extent; /* about the largest coordinate in the window, which sets its rounding */
    int corner_count;
    dvec2 corner[START_CORNERS]; /* anticlockwise */
} start_beam;

typedef ARRAY(start_beam) start_beams;

/* Appends the beams of one of the scene's lights. Only a sun's depend on `bounds`, the scene's.
 * False if memory runs out. */
bool start_beams_add(start_beams *beams, const scene *s, uint32_t light, const box *bounds);

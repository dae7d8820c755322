/* Start beams: a light's output, divided into convex beams that are traced one by one. */
#pragma once
#include "core/accel/bvh.h"
#include "core/scene/scene.h"

#define START_CORNERS 6

/* A parallel beam that is this near to a face's plane, in radians, neither lights it nor is blocked by it. */
#define BEAM_GRAZING 1e-6

/* A lamp's lit polygons end this many times its range deep, where its light is surely over. */
#define BEAM_RANGE_MARGIN 1.05

/* A beam is a polygon in a window. From a lamp, the window's point (x, y) is the ray from the origin
 * along x * axis[0] + y * axis[1] + axis[2]. From a sun, it is the ray along axis[2] from the point
 * origin + x * axis[0] + y * axis[1]. */
typedef struct {
    uint32_t light, proxy; /* which of the lights, and from which of the points that stand for it */
    bool parallel;         /* a sun's */
    bool is_scout;         /* it only finds what the light may reach, so it passes all detail by */
    dvec3 origin;
    dvec3 axis[3]; /* orthonormal and right-handed */
    double range;  /* nothing further from the origin matters; finite for a sun */
    double extent; /* about the largest coordinate in the window, which sets its rounding */
    int corner_count;
    dvec2 corner[START_CORNERS]; /* anticlockwise */
} start_beam;

typedef ARRAY(start_beam) start_beams;

/* Both append beams for light 0, and return false if memory runs out. */

/* From a point, over the directions whose cosine with `forward` is at least the given one. */
bool start_beams_from_point(start_beams *beams, dvec3 origin, double range, dvec3 forward, double cos_widest);

/* Along `forward`, through all of a box. */
bool start_beams_parallel(start_beams *beams, dvec3 forward, const box *bounds);

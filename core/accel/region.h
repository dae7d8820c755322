/* Finds the faces that may lie in a convex region of the world. */
#pragma once
#include "core/accel/beam_scene.h"

#define REGION_SIDES 6

/* The points p for which dot(normal[i], p - origin) + offset[i] >= 0 on every side. */
typedef struct {
    dvec3 origin;
    int side_count;
    dvec3 normal[REGION_SIDES];
    double offset[REGION_SIDES];
} region;

typedef struct {
    uint32_t instance, face;
    bool blocks; /* it is opaque, and casts a shadow */
    int corner_count;
    dvec3 corner[FACE_CORNERS]; /* from the region's origin, along the world's axes */
} placed_face;

typedef ARRAY(placed_face) placed_faces;

/* Replaces *out with the faces that no one side shuts out, in no particular order. False if memory runs
 * out. */
bool faces_in_region(const beam_scene *w, const region *r, placed_faces *out);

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
    double reach; /* from the origin, beyond which it ends too */
} region;

typedef struct {
    uint32_t instance, face;
    bool see_through;
    int corner_count;
    dvec3 corner[FACE_CORNERS]; /* from the region's origin, along the world's axes */
} placed_face;

typedef ARRAY(placed_face) placed_faces;

/* Whether any of a face may be within a distance of a point. */
bool face_is_within(const placed_face *f, dvec3 point, double distance);

/* Replaces *out with the faces that cast shadows and that no one side shuts out, in no particular order. It
 * stops once it has more than `most`. False if memory runs out. */
bool faces_in_region(const beam_scene *w, const region *r, size_t most, placed_faces *out);

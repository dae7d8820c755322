/* Shadow volumes by brute force: every lit polygon is clipped by every occluder's volume, in doubles.
 * It shares no code with the beam tracer, which is why tests can hold one against the other. */
#pragma once
#include "core/scene/scene.h"

typedef struct {
    dvec3 corner[3]; /* anticlockwise from the front */
} world_triangle;

/* The area, in square metres, of triangles[receiver] that a point light or a sun reaches. */
double volumes_lit_area(const world_triangle *triangles, size_t count, size_t receiver,
                        const scene_light *light);

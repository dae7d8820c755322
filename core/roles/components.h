/* What hangs together in a mesh. Each function gives every triangle the lowest number among its own. The
 * caller frees the result, which is NULL if memory runs out. */
#pragma once
#include "core/scene/scene.h"

/* Triangles that are joined by their corners, within one primitive or across them all. */
uint32_t *mesh_components(const scene_mesh *mesh, bool by_primitive);

/* Triangles of one primitive that are joined by their edges, with no crease between. */
uint32_t *mesh_surfaces(const scene_mesh *mesh);

/* That a triangle covers, seen from the origin. It is positive if that sees its back. */
double solid_angle(dvec3 a, dvec3 b, dvec3 c);

/* What depth_map.c and its kernel share. Positions are in pixels, with pixel centres at whole numbers. */
#pragma once
#include "core/visibility/maps/depth_map.h"

/* Nothing nearer than this to a lamp's plane is drawn, in metres. */
#define DEPTH_NEAREST (SCENE_CONTACT / 4)

/* Corners further than this outside the map are too coarse as floats, so their polygons are clipped. */
#define DEPTH_GUARD 2048

/* `to_pixels` takes the mesh through the projection, and `placed` to the beam's axes.
 * There must be room in m->projected. */
void depth_triangles_portable(depth_map *m, const depth_mesh *mesh, const affine *to_pixels,
                              const affine *placed);
void depth_triangles_avx2(depth_map *m, const depth_mesh *mesh, const affine *to_pixels,
                          const affine *placed);

/* Fills a convex polygon. `sign` is -1 for backdrop. */
void depth_fill_portable(depth_map *m, const vec2 *corner, int count, dvec3 inverse_depth, float sign);
void depth_fill_avx2(depth_map *m, const vec2 *corner, int count, dvec3 inverse_depth, float sign);

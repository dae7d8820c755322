/* Simplifies a mesh by collapsing its edges. */
#pragma once
#include "core/scene/scene.h"

/* Rewrites the triangles as fewer, over the same points, that stay within about `leeway` of the given ones,
 * in the points' units. No two points may be equal. Borders do not move. False if memory runs out. */
bool collapse_edges(const vec3 *points, uint32_t point_count, double leeway, scene_triangle *triangles,
                    uint32_t *triangle_count);

/* The islands of a mesh's own lightmap coordinates: triangles joined by corners that agree both in the mesh
 * and in the coordinates. Both functions are false if memory runs out. */
#pragma once
#include "core/atlas/chart.h"

/* Numbers the islands from 0, for each triangle, and sorts the set's triangles by them. The caller frees
 * *island_of even on failure. */
bool islands_find(const scene_mesh *mesh, chart_set *set, uint32_t **island_of);

/* Whether at least `padding` texels lie between those of any two. The triangles lie within `size`. */
bool islands_are_apart(const chart_set *set, const uint32_t *island_of, atlas_size size, int padding,
                       bool *apart);

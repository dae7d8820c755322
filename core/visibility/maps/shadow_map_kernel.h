/* Reading shadow maps, eight points at a time. */
#pragma once
#include "core/visibility/maps/obstacles.h"
#include "core/visibility/maps/shadow_map.h"

/* Whether a surface of this inverse depth would show in any of the pixels. */
typedef bool shadow_map_shows(const shadow_map *m, pixel_rect r, float inverse_depth);
shadow_map_shows shadow_map_shows_portable, shadow_map_shows_avx2;

/* Fills in `front` and `back`. */
typedef void shadow_map_find_blocks(shadow_map *m);
shadow_map_find_blocks shadow_map_find_blocks_portable, shadow_map_find_blocks_avx2;

/* Multiplies each of `shares` by how much light gets past the map's casters to a sample of the block's plane.
 * A pack's samples are one column of texels. */
typedef void shadow_map_dim(const map_reader *r, const sample *at, int count, vf *shares);
shadow_map_dim shadow_map_dim_portable, shadow_map_dim_avx2;

/* Clears the shares of the points that face away, are deep in shadow, or are outside the beam. */
typedef void shadow_map_cull(const shadow_map *m, const point_block *points, vf *shares);
shadow_map_cull shadow_map_cull_portable, shadow_map_cull_avx2;

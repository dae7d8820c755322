/* Lays a mesh out by the lightmap coordinates that it came with, changing only their scale and offset. */
#pragma once
#include "core/atlas/chart.h"

static inline bool given_is_wanted(const scene_mesh *mesh, uv_mode uv)
{
    return mesh->given_uv && (uv == UV_KEEP || (uv == UV_AUTO && !mesh->given_uv_is_textured));
}

/* Checks the coordinates of the mesh, as `to_texels` scales it. If the options let it keep them, it fills an
 * empty set with one chart, no larger than a page, and *island_of with a number for each triangle. The caller
 * frees both. False if memory runs out. */
bool given_lay_out(const scene_mesh *mesh, const affine *to_texels, const atlas_options *options,
                   atlas_given *result, chart_set *set, uint32_t **island_of);

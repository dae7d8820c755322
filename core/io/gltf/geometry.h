/* Writes a split primitive's accessors. */
#pragma once
#include "core/io/gltf/output.h"
#include "core/io/gltf/split.h"

/* Points `copy`, a deep copy of the primitive's JSON, at new attributes, targets and indices. The lightmap
 * coordinates, from 0 to 1 across the block, become set number `texcoord`, unless that is GLTF_NONE. */
status geometry_write(output *out, const primitive *p, const split *s, atlas_size block, uint32_t texcoord,
                      json_t *copy, error *err);

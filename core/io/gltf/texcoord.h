/* Chooses the set of texture coordinates that the lightmap may have. */
#pragma once
#include "core/io/gltf/primitive.h"

typedef uint32_t texcoord_mask; /* bit n stands for TEXCOORD_n */

typedef struct {
    char text[24];
} texcoord_key;

texcoord_key texcoord_key_of(uint32_t set);

/* For each material, the sets that it reads, in any extension too. The caller frees them. NULL on failure. */
texcoord_mask *texcoord_read_by_each(const gltf *doc);

bool texcoord_is_morphed(const primitive *p, uint32_t set);

/* 1, unless one of the primitive's materials reads that or a target morphs it: then the next that is
 * neither read nor there. `read_by` has a mask for each of the document's materials. */
uint32_t texcoord_choose(const gltf *doc, const primitive *p, const texcoord_mask *read_by);

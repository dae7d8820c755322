/* Chooses the set of texture coordinates that the lightmap may have. */
#pragma once
#include "core/gltf/primitive.h"

typedef uint32_t texcoord_mask; /* bit n stands for TEXCOORD_n */

typedef struct {
    char text[24];
} texcoord_key;

texcoord_key texcoord_key_of(uint32_t set);

/* The sets that a material reads, in any extension too. */
texcoord_mask texcoord_read_by(json_t *material);

/* 1, unless one of the primitive's materials reads that or a target morphs it: then the next that is
 * neither read nor there. `read_by` has a mask for each of the document's materials. */
uint32_t texcoord_choose(const gltf *doc, const primitive *p, const texcoord_mask *read_by);

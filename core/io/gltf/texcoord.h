/* Chooses the set of texture coordinates that the lightmap may have. */
#pragma once
#include "core/io/gltf/primitive.h"

#define TEXCOORD_SETS 32 /* no renderer has as many */

typedef uint32_t texcoord_mask; /* bit n stands for TEXCOORD_n */

typedef struct {
    char text[24];
} texcoord_key;

texcoord_key texcoord_key_of(uint32_t set);

/* In any extension too. */
texcoord_mask texcoord_read_by(json_t *material);

/* Makes a material read another set wherever it reads `from`, which is not 0. False if memory runs out. */
bool texcoord_repoint(json_t *material, uint32_t from, uint32_t to);

/* For each of the document's materials. The caller frees them. NULL on failure. */
texcoord_mask *texcoord_read_by_each(const gltf *doc);

bool texcoord_is_morphed(const primitive *p, uint32_t set);

/* 1, unless one of the primitive's materials reads that or a target morphs it: then 2 or 3 if one is
 * not there, or else the first of 2, 3, 0, 4 and so on that is neither read nor morphed. It is at most
 * TEXCOORD_SETS. `read_by` has a mask for each of the document's materials. */
uint32_t texcoord_choose(const gltf *doc, const primitive *p, const texcoord_mask *read_by);

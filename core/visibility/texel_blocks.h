/* Makes the texel blocks of one tile, and keeps them for all the lights that fall on it. */
#pragma once
#include "core/base/isa.h"
#include "core/visibility/bins.h"
#include "core/visibility/receivers.h"

#define BLOCK_SLOTS 4096

/* One thread's scratch memory. Zeroed, it is empty. */
typedef struct {
    differences sums;            /* first, to be aligned */
    uint16_t slots[BLOCK_SLOTS]; /* a hash table of the blocks: one more than their index */
    ARRAY(texel_block) blocks;
    ARRAY(sample) samples;
    ARRAY(vf3) normals;
    cell_set wanted;
} block_cache;

void block_cache_free(block_cache *c);

/* Forgets the last tile's blocks. The next ones leave out the bands that have no wanted cell. */
void block_cache_begin_tile(block_cache *c, cell_set wanted);

/* The block of a bin's patch in its tile, which lasts until the next call; NULL if memory runs out. */
texel_block *block_cache_get(block_cache *c, const scene_patches *r, const film_tiles *tiles, const bin *k,
                             isa_path isa);

/* Narrows a block's columns to those that its patch touches, and appends their samples, for which there must
 * be room. */
void block_sample_texels_portable(block_cache *c, texel_block *b);
void block_sample_texels_avx2(block_cache *c, texel_block *b);

#include "core/visibility/texel_blocks.h"

#include <string.h>

/* A tile's blocks are forgotten at this size, to be made again as needed. */
#define MAX_BLOCKS (BLOCK_SLOTS / 2)
#define MAX_SAMPLES (1 << 15)

void block_cache_free(block_cache *c)
{
    array_free(&c->blocks);
    array_free(&c->samples);
    array_free(&c->normals);
}

void block_cache_begin_tile(block_cache *c, cell_set wanted)
{
    memset(c->slots, 0, sizeof c->slots);
    c->blocks.count = c->samples.count = c->normals.count = 0;
    c->wanted = wanted;
}

static bool add_block(block_cache *c, const scene_patches *r, const film_tiles *tiles, const bin *k,
                      isa_path isa)
{
    if (!array_reserve(&c->blocks, 1) || !array_reserve(&c->samples, TILE_BANDS * TILE_SIZE) ||
        !array_reserve(&c->normals, TILE_BANDS * TILE_SIZE))
        return false;
    const patch *p = patch_at(r, k->instance, k->part);
    tile_offset at = bin_offset(r, tiles, k);
    texel_block *b = &c->blocks.items[c->blocks.count++];
    *b = (texel_block){k->instance,
                       k->part,
                       p,
                       patch_surface(r, k->instance, p),
                       {(float)at.x, (float)at.y},
                       .left = TILE_SIZE,
                       .top = maxi(at.y, 0),
                       .bottom = mini(at.y + p->height, TILE_SIZE)};
    cell_set wanted = c->wanted & cells_of_extent(patch_extent(r, tiles, k));
    for (int band = 0; band < TILE_BANDS; band++, wanted >>= CELLS)
        if (wanted & 0xFF) b->columns[band] = (column_span){maxi(at.x, 0), mini(at.x + p->width, TILE_SIZE)};
    ISA_CHOOSE(isa, block_sample_texels)(c, b);
    for (const column_span *s = b->columns; s < b->columns + TILE_BANDS; s++)
        if (s->from < s->to) b->left = mini(b->left, s->from), b->right = maxi(b->right, s->to);
    return true;
}

texel_block *block_cache_get(block_cache *c, const scene_patches *r, const film_tiles *tiles, const bin *k,
                             isa_path isa)
{
    if (c->blocks.count == MAX_BLOCKS || c->samples.count > MAX_SAMPLES) block_cache_begin_tile(c, c->wanted);
    for (uint32_t slot = (k->instance * 0x85EBCA6Bu + k->part) * 0x9E3779B1u >> 16;; slot++) {
        uint16_t *entry = &c->slots[slot % BLOCK_SLOTS];
        if (*entry == 0) {
            if (!add_block(c, r, tiles, k, isa)) return NULL;
            *entry = (uint16_t)c->blocks.count;
        }
        texel_block *b = &c->blocks.items[*entry - 1];
        if (b->instance != k->instance || b->number != k->part) continue;
        b->samples = c->samples.items; /* the arrays may have moved */
        b->normals = b->surface.smooth ? c->normals.items : NULL;
        return b;
    }
}

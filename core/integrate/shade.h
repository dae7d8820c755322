/* Shading: bins become light in a tile. */
#pragma once
#include "core/visibility/bins.h"

typedef struct {
    const binned_beam *set;
    const bin *bin;
} bin_ref;

/* And their light too. */
static inline bool refs_share_patch(const bin_ref *a, const bin_ref *b)
{
    return a->set == b->set && a->bin->patch == b->bin->patch && a->bin->instance == b->bin->instance;
}

/* One thread's scratch memory. */
typedef struct shader shader;

shader *shader_create(isa_path isa); /* NULL if memory runs out. */
void shader_free(shader *s);         /* Accepts NULL. */

/* Adds bins to the tile that they all name. Every texel's sum is taken in their order, so it does not
 * matter how a tile's bins are divided among calls, as long as no bin set is. Only the `wanted` cells
 * are sure to get all their light. False if memory runs out. */
bool shader_draw(shader *s, const scene_patches *r, film_tiles *c, const bin_ref *refs, size_t count,
                 cell_set wanted);

/* Spares a rebake the shading of whatever has not changed.
 *
 * Floats cannot take one light back out of a sum, so a texel that a changed light touches is summed again,
 * and the others are kept. To tell them apart, a first pass gives each cell of 8 by 8 texels a hash of what
 * would be drawn on it, in order. A tile's entry holds the sums that it last had, and those hashes. Where
 * they agree the sums are right, whatever scene they came from.
 *
 *     tile_cache_create;  tile_cache_hash all bins;  tile_cache_recall;  tile_cache_shade them;
 * tile_cache_keep
 *
 * Threads may hash or shade at the same time, but not the same tile. */
#pragma once
#include "core/exec/cache.h"
#include "core/integrate/direct.h"

typedef struct tile_cache tile_cache;

/* Borrows the cache and the pass, whose tiles are blank, and which has that number in its bake. NULL if
 * memory runs out. */
tile_cache *tile_cache_create(cache *c, direct_pass *d, uint32_t number);
void tile_cache_free(tile_cache *c); /* Accepts NULL. */

/* Takes some of a tile's bins. `hashes` has one for each of the pass's sources. */
void tile_cache_hash(tile_cache *c, bin_run bins, const uint64_t *hashes);

/* Gives the pass the cells that have not changed. */
status tile_cache_recall(tile_cache *c, error *err);
bool tile_cache_lacks_any(const tile_cache *c);

/* As shade_bins, for the other cells alone. It reorders the refs. */
bool tile_cache_shade(tile_cache *c, bin_ref *refs, size_t count, int worker);

/* Puts the tiles that have been drawn on in the cache. */
status tile_cache_keep(tile_cache *c, error *err);

/* Spares a rebake the shading of whatever has not changed.
 *
 * Floats cannot take one light back out of a sum, so a texel that a changed light touches is summed again,
 * and the others are kept. To tell them apart, the drawing is first rehearsed: each cell of 8 by 8 texels
 * gets a hash of what would be drawn on it, in order. A tile's entry holds the sums that it last had, and
 * those hashes. Where they agree the sums are right, whatever scene they came from.
 *
 *     tile_cache_create;  offer everything;  tile_cache_recall;  offer it again, and draw what is wanted;
 * tile_cache_keep
 *
 * Threads may offer at the same time, but not to the same tile. */
#pragma once
#include "core/exec/cache.h"
#include "core/integrate/shade.h"

typedef struct tile_cache tile_cache;

/* Borrows the cache and the film, which is blank. `ground` names the atlas. NULL if memory runs out. */
tile_cache *tile_cache_create(cache *c, cache_key ground, film_tiles *on);
void tile_cache_free(tile_cache *re); /* Accepts NULL. */

bool tile_cache_is_hashing(const tile_cache *re); /* Accepts NULL, which does not. */

/* Offers a tile's bins, which are made from sets that have their `print`. Moves those that are to be drawn
 * to the front, and counts them. */
size_t tile_cache_offer_bins(tile_cache *re, bin_ref *refs, size_t count);

/* The same for one bin that may touch all of its patch. `print` names all that decides what it adds. */
bool tile_cache_offer_visit(tile_cache *re, const scene_patches *r, const bin_ref *m, uint64_t print);

/* Ends the rehearsal, and puts the tiles that have not changed on the film. */
status tile_cache_recall(tile_cache *re, pool *threads, error *err);
bool tile_cache_wants_any(const tile_cache *re);

/* What is drawn spills over a tile's stale cells, so the others are set aside before, and put back after. The
 * first returns the stale ones. Both accept a NULL tile cache, to which all are stale. */
cell_set tile_cache_shield(const tile_cache *re, uint32_t tile_number, tile *spare);
void tile_cache_unshield(const tile_cache *re, uint32_t tile_number, tile *spare);

/* Puts the tiles that have been drawn on in the cache. */
status tile_cache_keep(tile_cache *re, pool *threads, error *err);

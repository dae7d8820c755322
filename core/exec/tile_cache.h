/* Spares a rebake the shading of whatever has not changed.
 *
 * Floats cannot take one light back out of a sum, so a texel that a changed light touches is summed again,
 * and the others are kept. To tell them apart, the marks give each cell of 8 by 8 texels a hash of what would
 * be drawn on it, in order. A tile's entry holds the sums that it last had, and those hashes. Where they
 * agree the sums are right, whatever scene they came from.
 *
 *     tile_cache_create;  tile_cache_recall;  tile_cache_shade the chosen sources' bins;  tile_cache_keep
 *
 * Threads may shade at the same time, but not the same tile. */
#pragma once
#include "core/exec/marks.h"

typedef struct tile_cache tile_cache;

/* Borrows the marks, whose pass has blank tiles. NULL if memory runs out. */
tile_cache *tile_cache_create(const mark_table *marks);
void tile_cache_free(tile_cache *c); /* Accepts NULL. */

/* Gives the pass the cells that have not changed, once all its sources are marked. */
status tile_cache_recall(tile_cache *c, error *err);

const cell_set *tile_cache_stale(const tile_cache *c); /* the other cells, of each tile */

/* Sets a flag for each source, to whether those need it. */
void tile_cache_choose_sources(const tile_cache *c, bool *is_needed);

/* As shade_bins, for the other cells alone. It reorders the refs. */
bool tile_cache_shade(tile_cache *c, bin_ref *refs, size_t count, int worker);

/* Puts the tiles that have been drawn on in the cache. */
status tile_cache_keep(tile_cache *c, error *err);

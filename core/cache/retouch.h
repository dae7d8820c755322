/* Spares a rebake the shading of whatever has not changed.
 *
 * Floats cannot take one light back out of a sum, so a texel that a changed light touches is summed again,
 * and the others are kept. To tell them apart, the drawing is first rehearsed: each cell of 8 by 8 texels
 * gets a hash of what would be drawn on it, in order. A tile's entry holds the sums that it last had, and
 * those hashes. Where they agree the sums are right, whatever scene they came from.
 *
 *     retouch_create;  offer everything;  retouch_recall;  offer it again, and draw what is wanted;
 * retouch_keep
 *
 * Threads may offer at the same time, but not to the same tile. */
#pragma once
#include "core/cache/cache.h"
#include "core/shade/shade.h"

typedef struct retoucher retoucher;

/* Borrows the cache and the canvas, which is blank. `ground` names the atlas. NULL if memory runs out. */
retoucher *retouch_create(cache *c, cache_key ground, canvas *on);
void retouch_free(retoucher *re); /* Accepts NULL. */

bool retouch_rehearses(const retoucher *re); /* Accepts NULL, which does not. */

/* Offers a tile's marks, which are made from sets that have their `print`. Moves those that are to be drawn
 * to the front, and counts them. */
size_t retouch_offer_marks(retoucher *re, mark *marks, size_t count);

/* The same for one stroke that may touch all of its patch. `print` names all that decides what it adds. */
bool retouch_offer_visit(retoucher *re, const receivers *r, const mark *m, uint64_t print);

/* Ends the rehearsal, and puts the tiles that have not changed on the canvas. */
status retouch_recall(retoucher *re, pool *threads, error *err);
bool retouch_wants_any(const retoucher *re);

/* What is drawn spills over a tile's stale cells, so the others are set aside before, and put back after. The
 * first returns the stale ones. Both accept a NULL retoucher, to which all are stale. */
cell_set retouch_shield(const retoucher *re, uint32_t tile_number, tile *spare);
void retouch_unshield(const retoucher *re, uint32_t tile_number, tile *spare);

/* Puts the tiles that have been drawn on in the cache. */
status retouch_keep(retoucher *re, pool *threads, error *err);

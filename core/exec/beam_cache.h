/* What each start beam sees, kept in a cache: one entry for each beam, of its bins and its depth bounds.
 *
 * The key names the atlas and the beam, but no object. The entry names the objects that were within its
 * depth bounds, and holds for as long as just those are, unchanged. So nobody has to say what has moved. */
#pragma once
#include "core/exec/cache.h"
#include "core/visibility/trace.h"

#include <stdatomic.h>

typedef struct {
    cache *cache;
    casting *casting;
    cache_key ground;            /* the build, the quality and the atlas */
    cache_key *objects;          /* one for each instance, */
    bvh boxes;                   /* of which these are the bounds */
    cache_key all, transmitters; /* of all the objects, and of those that are see-through */
    cache_key *forms;            /* one for each light, as is the next */
    atomic_bool *traced;         /* whether any of its beams has had to be */
} beam_cache;

/* Borrows both. False if memory runs out. Either way the caller frees *out. */
bool beam_cache_open(cache *c, casting *k, beam_cache *out);
void beam_cache_free(beam_cache *v); /* Accepts a zeroed one. */

cache_key beam_cache_key(const beam_cache *v, const start_beam *beam);
bool beam_cache_has(const beam_cache *v, const start_beam *beam); /* in an entry that still holds */

/* As casting_bins, which it calls unless the cache has them; it also gives the set its `print`. `context`
 * is a store. */
bool beam_cache_bins(void *context, const start_beam *start, int worker, binned_beam *out);

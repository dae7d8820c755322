/* What each start beam sees, kept in a cache: one entry for each beam, of its strokes and its horizon.
 *
 * The key names the atlas and the beam, but no object. The entry names the objects that were within its
 * horizon, and holds for as long as just those are, unchanged. So nobody has to say what has moved. */
#pragma once
#include "core/cache/cache.h"
#include "core/shade/cast.h"

#include <stdatomic.h>

typedef struct {
    cache *cache;
    casting *casting;
    cache_key ground;     /* the build, the quality and the atlas */
    cache_key *objects;   /* one for each instance, */
    tree boxes;           /* of which these are the bounds */
    cache_key all, veils; /* of all the objects, and of those that are see-through */
    cache_key *forms;     /* one for each light, as is the next */
    atomic_bool *traced;  /* whether any of its beams has had to be */
} visibility_store;

/* Borrows both. False if memory runs out. Either way the caller frees *out. */
bool visibility_open(cache *c, casting *k, visibility_store *out);
void visibility_free(visibility_store *v); /* Accepts a zeroed one. */

cache_key visibility_key(const visibility_store *v, const start_beam *beam);
bool visibility_is_kept(const visibility_store *v, const start_beam *beam); /* in an entry that still holds */

/* As casting_strokes, which it calls unless the cache has them; it also gives the set its `print`. `context`
 * is a store. */
bool visibility_strokes(void *context, const start_beam *start, int worker, stroke_set *out);

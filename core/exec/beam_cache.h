/* What each start beam sees, kept in a cache: one entry for each beam, in its faces' own coordinates. So an
 * entry outlasts any change to the atlas that keeps the size of a texel.
 *
 * The key names the beam, but no object. The entry names the objects that were within the beam's depth
 * bounds, and holds for as long as just those are, unchanged. So nobody has to say what has moved. */
#pragma once
#include "core/exec/object_keys.h"
#include "core/integrate/direct.h"

#include <stdatomic.h>

typedef struct beam_cache_scratch beam_cache_scratch;

typedef struct {
    cache *cache;
    direct_pass *pass;
    cache_key base; /* the build and the quality */
    object_keys objects;
    cache_key *forms;            /* one for each light, as is the next */
    atomic_bool *traced;         /* whether any of its beams has had to be traced */
    beam_cache_scratch *scratch; /* one for each worker */
} beam_cache;

/* Borrows both. False if memory runs out. Either way the caller frees *out. */
bool beam_cache_open(cache *c, direct_pass *d, beam_cache *out);
void beam_cache_free(beam_cache *v); /* Accepts a zeroed one. */

/* Of all that decides what a beam adds to the film, but for the objects and the atlas. */
cache_key beam_cache_name(const beam_cache *v, size_t number);
void key_add_rounding(cache_key *key, const ray_tree *rays); /* what decides how its rays round */

/* As trace_beam, which it calls unless the cache has the trace. Also gives a hash of all that decides, beside
 * the atlas, what the beam adds to the film. */
bool beam_cache_trace(const beam_cache *v, size_t beam, int worker, beam_trace *out, uint64_t *hash);

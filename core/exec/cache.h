/* Where a bake keeps what a later one may use again. The core opens no file, so its caller lends it this.
 *
 * An entry is plain bytes with no pointers, which any process of the same build can use. One that is missing
 * or malformed costs time and nothing else. docs/how-it-works.md lists the kinds. */
#pragma once
#include "core/base/record.h"

/* A hash of all that an entry was made from (XXH3, 128 bits). It guards against accident, not forgery. */
typedef struct {
    uint64_t low, high;
} cache_key;

/* Both may be called from any of the pool's workers, at the same time. */
typedef struct cache cache;
struct cache {
    /* Fills *out, which is empty, with just what was put under the key, or returns false. Either way the
     * caller frees it. */
    bool (*get)(cache *c, cache_key key, bytes *out);
    /* Replaces what the key had, if it can. Borrows the content. */
    void (*put)(cache *c, cache_key key, span content);
};

/* A record to read an entry from. It has failed if there is no such entry. */
record record_get(cache *c, cache_key key);
void record_put(record *r, cache *c, cache_key key); /* Frees the content. */

cache_key key_of(span content);

/* Starts the key of one kind of entry, which no other build shares. */
cache_key key_begin(const char *kind);

/* The order counts. What is added must have no padding. */
void key_add(cache_key *key, const void *data, size_t size);
#define KEY_ADD(key, value) key_add(key, &(value), sizeof(value))
#define KEY_ADD_ITEMS(key, items, count) key_add(key, items, (count) * sizeof *(items))

static inline bool key_equals(cache_key a, cache_key b) { return a.low == b.low && a.high == b.high; }

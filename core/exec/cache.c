#include "core/exec/cache.h"

#include "core/build_id.h"

#include <string.h>
#include <xxhash.h>

record record_get(cache *c, cache_key key)
{
    record r = {.reading = true};
    r.failed = !c->get(c, key, &r.content);
    return r;
}

void record_put(record *r, cache *c, cache_key key)
{
    if (!r->failed) c->put(c, key, span_of(&r->content));
    array_free(&r->content);
}

cache_key key_of(span content)
{
    XXH128_hash_t hash = XXH3_128bits(content.data, content.size);
    return (cache_key){hash.low64, hash.high64};
}

cache_key key_begin(const char *kind)
{
    cache_key key = {0};
    key_add(&key, bake_build_id(), strlen(bake_build_id()));
    key_add(&key, kind, strlen(kind));
    return key;
}

void key_add(cache_key *key, const void *data, size_t size)
{
    const cache_key both[2] = {*key, key_of((span){data, size})};
    *key = key_of((span){(const uint8_t *)both, sizeof both});
}

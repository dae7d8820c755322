#include "tests/support/memory_cache.h"

static memory_entry *find(const memory_cache *c, cache_key key)
{
    for (size_t i = 0; i < c->entries.count; i++)
        if (key_equals(c->entries.items[i].key, key)) return &c->entries.items[i];
    return NULL;
}

static bool get(cache *base, cache_key key, bytes *out)
{
    memory_cache *c = (memory_cache *)base;
    pthread_mutex_lock(&c->lock);
    const memory_entry *entry = find(c, key);
    bool found = entry && bytes_append(out, entry->content.items, entry->content.count);
    pthread_mutex_unlock(&c->lock);
    return found;
}

static void put(cache *base, cache_key key, span content)
{
    memory_cache *c = (memory_cache *)base;
    pthread_mutex_lock(&c->lock);
    memory_entry *entry = find(c, key);
    if (!entry && !array_push(&c->entries, (memory_entry){.key = key})) abort();
    if (!entry) entry = &c->entries.items[c->entries.count - 1];
    entry->content.count = 0;
    if (!bytes_append(&entry->content, content.data, content.size)) abort();
    c->puts++;
    pthread_mutex_unlock(&c->lock);
}

memory_cache *memory_cache_new(void)
{
    memory_cache *c = allocate(memory_cache, 1);
    if (!c) abort();
    *c = (memory_cache){.cache = {get, put}, .lock = PTHREAD_MUTEX_INITIALIZER};
    return c;
}

void memory_cache_free(memory_cache *c)
{
    for (size_t i = 0; i < c->entries.count; i++) array_free(&c->entries.items[i].content);
    array_free(&c->entries);
    free(c);
}

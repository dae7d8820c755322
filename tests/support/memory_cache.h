/* The core's cache in memory, where a test can count its entries and spoil them. */
#pragma once
#include "core/exec/cache.h"

#include <pthread.h>

typedef struct {
    cache_key key;
    bytes content;
} memory_entry;

typedef struct {
    cache cache;
    pthread_mutex_t lock;
    ARRAY(memory_entry) entries;
    size_t puts;
} memory_cache;

memory_cache *memory_cache_new(void);
void memory_cache_free(memory_cache *c);

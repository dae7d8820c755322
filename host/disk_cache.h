/* The core's cache, as a folder with a file for each entry. Any number of processes may share one. It touches
 * no file that is not its own, so the folder may hold others. */
#pragma once
#include "core/base/error.h"
#include "core/exec/cache.h"

#define DISK_CACHE_DEFAULT_MIB 4096

typedef struct {
    const char *folder; /* NULL for no cache */
    /* If this is not NULL, the folder is only read, and new entries go here until disk_cache_adopt. */
    const char *inbox;
    uint64_t limit_bytes;
} disk_cache_place;

/* Borrows the place, which has a folder. It has no entries but while it is open, which is for one bake at a
 * time. NULL if memory runs out; release with free. */
cache *disk_cache_create(const disk_cache_place *place);

/* Makes the folder that it is to write in, if need be. Whether or not it fails, the caller closes it. */
status disk_cache_open(cache *base, error *err);

/* Without an inbox, this brings the folder back within its limit, least recently used first. */
void disk_cache_close(cache *base);

/* Moves the inbox's entries into the folder, which is on the same file system, and does likewise. */
status disk_cache_adopt(const disk_cache_place *place, error *err);

/* The room on a file system. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t free_bytes, all_bytes; /* both 0 if it has no size, or cannot be asked */
} disk_space;

disk_space disk_measure(const char *path); /* of the file system that holds it */

enum { DISK_LEAST_BYTES = 1 << 20 }; /* less room than this is of no use */

static inline bool disk_is_full(disk_space d) { return d.all_bytes > 0 && d.free_bytes < DISK_LEAST_BYTES; }

/* A bake that found no room on such a disk is too large for it, and waiting will not help. */
static inline bool disk_is_mostly_free(disk_space d) { return d.free_bytes >= d.all_bytes / 2; }

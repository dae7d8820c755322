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

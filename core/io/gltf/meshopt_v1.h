/* What KHR_meshopt_compression adds to the EXT form, and Debian's meshoptimizer lacks. Both functions have
 * the shape of that library's own. */
#pragma once
#include <stddef.h>

#define MESHOPT_V1_HEADER 0xA1 /* the first byte of a stream of attributes */

/* Returns 0, or -1 for a damaged stream. `stride` is a multiple of 4, up to 256. */
int meshopt_v1_decode(void *out, size_t count, size_t stride, const unsigned char *stream, size_t size);

/* From YCoCg to RGB, in place. `stride` is 4 or 8. */
void meshopt_v1_filter_color(void *data, size_t count, size_t stride);

/* The filters of EXT_meshopt_compression that round. The library's own use approximate square roots and fused
 * multiply-adds, so their bits differ from one CPU to another. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* These two decode in place. `stride` is 4 or 8 for the first, and 8 for the second. */
void meshopt_filter_octahedral(void *data, size_t count, size_t stride);
void meshopt_filter_quaternion(void *data, size_t count, size_t stride);

/* A direction and a fourth number from -1 to 1, as the first of those takes them with a stride of 4. */
void meshopt_pack_direction(const float direction[4], int8_t out[4]);

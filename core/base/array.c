#include "core/base/array.h"

#include <stdint.h>
#include <string.h>

#define CACHE_LINE 64

void *allocate_aligned(size_t size)
{
    void *block = aligned_alloc(CACHE_LINE, (size / CACHE_LINE + 1) * CACHE_LINE);
    return block ? memset(block, 0, size) : NULL;
}

bool array_grow(void *items, size_t *capacity, size_t count, size_t more, size_t item_size)
{
    size_t most = SIZE_MAX / 2 / item_size;
    if (count > most || more > most - count) return false;
    size_t wanted = count + more + count / 2 + 8;

    void *block;
    memcpy(&block, items, sizeof block);
    block = realloc(block, wanted * item_size);
    if (!block) return false;
    memcpy(items, &block, sizeof block);
    *capacity = wanted;
    return true;
}

bool array_shrink(void *items, size_t *capacity, size_t count, size_t item_size)
{
    if (count == *capacity) return true;
    void *block;
    memcpy(&block, items, sizeof block);
    block = realloc(block, count * item_size + 1);
    if (!block) return false;
    memcpy(items, &block, sizeof block);
    *capacity = count;
    return true;
}

int compare_numbers(const void *left, const void *right)
{
    const uint32_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

/* Items that are numbered in one run, owner after owner. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* The last of `count` owners whose first item is not after `item`. */
static inline uint32_t owner_of(const size_t *first, size_t count, size_t item)
{
    size_t low = 0, high = count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(first[middle] <= item ? &low : &high) = middle;
    }
    return (uint32_t)low;
}

/* The finaliser of SplitMix64 (Steele, Lea and Flood 2014): each bit in changes half of the bits out. */
#pragma once
#include <stdint.h>

static inline uint64_t scramble(uint64_t x)
{
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9u;
    x = (x ^ x >> 27) * 0x94D049BB133111EBu;
    return x ^ x >> 31;
}

/* Rows of bits, one for each texel. A range runs from `start` to `end` - 1, and is never empty. */
#pragma once
#include <stdint.h>

static inline int bits_words(int count) { return (count + 63) / 64; }
static inline uint64_t bits_from(int start) { return ~(uint64_t)0 << (start & 63); }
static inline uint64_t bits_before(int end) { return ~(uint64_t)0 >> (-end & 63); }

static inline void bits_set(uint64_t *row, int start, int end)
{
    int word = start >> 6, last = (end - 1) >> 6;
    uint64_t mask = bits_from(start);
    for (; word < last; word++, mask = ~(uint64_t)0) row[word] |= mask;
    row[last] |= mask & bits_before(end);
}

/* The last set bit in the range, or -1. */
static inline int bits_last_set(const uint64_t *row, int start, int end)
{
    int word = (end - 1) >> 6, first = start >> 6;
    uint64_t found = row[word] & bits_before(end);
    while (!found && word > first) found = row[--word];
    if (word == first) found &= bits_from(start);
    return found ? word * 64 + 63 - __builtin_clzll(found) : -1;
}

/* Of the 64 bits from `start` on, those that begin a run of `length` clear ones within the 64. Bits past the
 * row's last word count as clear. */
static inline uint64_t bits_clear_runs(const uint64_t *row, int words, int start, int length)
{
    int word = start >> 6, shift = start & 63;
    uint64_t next = word + 1 < words ? row[word + 1] : 0;
    uint64_t clear = ~(row[word] >> shift | next << 1 << (63 - shift));
    int known = 1;
    for (; 2 * known < length; known *= 2) clear &= clear >> known;
    return clear & clear >> (length - known);
}

/* The first bit from `start` on that is `value`, or `end`. This range may be empty. */
static inline int bits_next(const uint64_t *row, int start, int end, int value)
{
    if (start >= end) return end;
    int word = start >> 6, last = (end - 1) >> 6;
    uint64_t flip = value ? 0 : ~(uint64_t)0, found = (row[word] ^ flip) & bits_from(start);
    while (!found && word < last) found = row[++word] ^ flip;
    int bit = found ? word * 64 + __builtin_ctzll(found) : end;
    return bit < end ? bit : end;
}

/* Fills padding from the texels beside it, ring after ring. */
#pragma once
#include "core/base/pool.h"
#include "core/film/film.h"

/* A bit for each texel of a page, in words of 64 along a row, with a border of empty words all round. */
typedef struct {
    int columns; /* of words, without the border */
    uint64_t *words;
} texel_bits;

/* All clear. Its words are NULL if memory runs out, and the caller frees them. */
texel_bits texel_bits_for(const film_page *p);

static inline uint64_t *texel_bits_word(const texel_bits *bits, int column, int y)
{
    return &bits->words[(size_t)(y + 1) * (size_t)(bits->columns + 2) + (size_t)(column + 1)];
}

/* Gives each texel that touches `known` ones their mean, in all the channels that the page has, and goes on
 * from those. The `late` ones have a value too, but give it to others only after the first ring; if they
 * `may_change`, those in that ring take the mean. Adds all these to `known`. */
status film_dilate(const film_page *p, texel_bits known, texel_bits late, bool may_change, int rings,
                   pool *threads, error *err);

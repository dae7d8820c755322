/* Fills the squares of the coarsest mip round each chart, from that chart alone. */
#pragma once
#include "core/film/dilate.h"

/* For a page whose charts were packed for that level, which is over 0. The `covered` texels and the first
 * ring round them keep their values. Uses `covered` up. */
status film_fill_mips(const film_page *p, texel_bits covered, int coarsest_mip, pool *threads, error *err);

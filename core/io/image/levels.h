/* How bright a page is, from which each format chooses its scale. */
#pragma once
#include "core/base/pool.h"
#include "core/io/image/page.h"

/* The power of two to divide a page by, for a format whose exponents are those of half floats and whose
 * largest value is `most`. It is 1 unless the page is too bright for that, or so dim that it would lose
 * precision. A page that is not finite is refused. */
status page_choose_intensity(const page *p, float most, pool *threads, double *intensity, error *err);

/* The brightest channel of the texel that `share` of those that are not black exceed; 1 if all are black. */
double page_level(const page *p, double share);

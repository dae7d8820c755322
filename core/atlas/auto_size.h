/* The automatic texel size, which aims at one page. It is one of 0.01 * 2^(k/2) metres. */
#pragma once
#include "core/atlas/atlas.h"

typedef struct {
    double finest; /* metres */
    int doublings; /* from there to the coarsest */
} texel_sizes;

/* The finest at which the scene's area fits its share of a page. They are graded only if that halves the
 * finest, and no texel is then more than twice as wide as it would have been. */
status auto_size_choose(const scene *s, const atlas_options *options, pool *threads, texel_sizes *out,
                        error *err);

/* About how many texels the scene takes at those sizes. It stops counting past the options' `max_texels`. */
status graded_texels_estimate(const scene *s, const atlas_options *options, texel_sizes sizes, pool *threads,
                              double *out, error *err);

/* For sizes that gave an atlas of several pages: makes them coarser. A uniform size goes a step or two,
 * and only if one page should then do. False if it leaves them as they are. */
bool auto_size_revise(const atlas *a, size_t instance_count, int page_size, texel_sizes *sizes);

/* Where a seam runs through one grid of texels, each side has its own copy of the texels along it, with a
 * part of their light or none. Merging gives every copy the whole, as if there were no seam. */
#pragma once
#include "core/film/film.h"
#include "core/post/stitches.h"

typedef struct {
    uint32_t page, texel;
} page_texel;

/* For one seam at a time. Start with all but `slots` zeroed. */
typedef struct {
    uint32_t **slots; /* borrowed scratch: a number for each texel of each page, of any value */
    ARRAY(page_texel) copies;
    ARRAY(uint32_t) parent; /* a forest of those that are the same texel */
} texel_merger;

/* Notes the texels that a stitch has on both sides. False if memory runs out. */
bool merger_add(texel_merger *m, const texel_map *s, const stitch *st);

/* Merges them, marks them with all of TEXEL_REPAIRS, and forgets them. False if memory runs out. */
bool merger_finish(texel_merger *m, const texel_map *s, const film *f);

void merger_free(texel_merger *m);

/* Makes the two sides of each seam agree, wherever a smooth surface goes on in another chart or mesh. */
#pragma once
#include "core/post/stitches.h"

/* Borrows the stitches, and uses them up. Marks what it changes as TEXEL_SET and TEXEL_CHANGED. */
status seams_match(const texel_map *s, stitch_list stitches, pool *threads, page *pages, error *err);

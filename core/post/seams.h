/* Makes the two sides of each seam agree, wherever a smooth surface goes on in another chart or mesh. */
#pragma once
#include "core/film/film.h"
#include "core/post/stitches.h"

/* Marks what it changes as TEXEL_SET. */
status seams_match(const texel_map *s, stitch_list stitches, pool *threads, film *f, error *err);

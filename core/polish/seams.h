/* Makes the two sides of each seam agree, wherever a smooth surface goes on in another chart or mesh. */
#pragma once
#include "core/polish/groundwork.h"

/* Leaves alone what is TEXEL_WALLED, and marks what it changes as TEXEL_SET and TEXEL_CHANGED. */
status seams_match(const groundwork *s, pool *threads, page *pages, error *err);

/* Keeps padding in step with the texels that the finish changes. */
#pragma once
#include "core/atlas/texel_map.h"

/* Fills anew the padding within `rings` texels of those marked TEXEL_CHANGED, and takes that mark off.
 * False if memory runs out. */
bool padding_refill(const page_map *m, int rings, page *p);

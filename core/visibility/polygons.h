/* The share of a light with no size: the exact area of each texel that its beams' polygons cover. */
#pragma once
#include "core/visibility/bins.h"
#include "core/visibility/receivers.h"

/* The bins are of one beam, on the block's patch. `sums` is scratch. */
typedef void polygons_cover(differences *sums, const texel_block *b, bin_run bins, light_shares *out);
polygons_cover polygons_cover_portable, polygons_cover_avx2;

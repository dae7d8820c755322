/* The bins of one start beam, with its shadow map and its splats, as part of an entry. */
#pragma once
#include "core/exec/record.h"
#include "core/visibility/bins.h"

/* Reading fills a zeroed set, which the caller frees even after a failure. */
void record_bins(record *r, const start_beam *beam, binned_beam *set);

/* Whether a set that was read names only what there is, so that it is safe to shade. */
bool bins_are_sound(const scene_patches *r, const film_tiles *c, const binned_beam *set);

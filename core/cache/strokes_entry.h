/* The strokes of one start beam, with its mask and its dabs, as part of an entry. */
#pragma once
#include "core/cache/record.h"
#include "core/shade/stroke.h"

/* Reading fills a zeroed set, which the caller frees even after a failure. */
void record_strokes(record *r, const start_beam *beam, stroke_set *set);

/* Whether a set that was read names only what there is, so that it is safe to shade. */
bool strokes_are_sound(const receivers *r, const canvas *c, const stroke_set *set);

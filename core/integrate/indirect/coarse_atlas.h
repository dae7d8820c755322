/* Objects with no texels still reflect. They get temporary coarse texels, on pages that follow the real ones
 * and are never written, so that gathering need not know the difference. */
#pragma once
#include "core/atlas/patch.h"

typedef struct {
    atlas own;             /* of those objects alone */
    atlas joined;          /* the real one, and then that; it borrows their layouts */
    scene_patches patches; /* of the joined one */
} coarse_atlas;

bool coarse_atlas_is_needed(const scene *s);

/* Whether or not it fails, the caller frees *out. */
status coarse_atlas_build(const scene_patches *real, pool *threads, coarse_atlas *out, error *err);
void coarse_atlas_free(coarse_atlas *s); /* Accepts a zeroed one. */

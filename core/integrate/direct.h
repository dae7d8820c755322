/* Direct light: from the scene's lights to finished texels. */
#pragma once
#include "core/atlas/patch.h"
#include "core/base/isa.h"
#include "core/base/progress.h"
#include "core/exec/work_share.h"
#include "core/io/image/page.h"
#include "core/settings.h"

typedef struct {
    size_t traced, reused, skipped; /* lights; a skipped one could have lit nothing */
} direct_counts;

/* Fills `pages`, a zeroed struct for each of the atlas's pages, padding included, and takes all the steps
 * of the stage that `p` is in. The caller frees the pages, even on failure. `earlier` may be NULL, and so may
 * `others`, which is used only with a cache. */
status direct_light(const scene_patches *r, const settings *s, cache *earlier, work_share *others,
                    isa_path isa, pool *threads, progress *p, page *pages, direct_counts *counts, error *err);

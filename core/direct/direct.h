/* Direct light: from the scene's lights to finished texels. */
#pragma once
#include "core/base/isa.h"
#include "core/base/progress.h"
#include "core/crew/crew.h"
#include "core/image/page.h"
#include "core/light/patch.h"
#include "core/settings.h"

typedef struct {
    size_t traced, reused, skipped; /* lights; a skipped one could have lit nothing */
} direct_counts;

/* Fills `pages`, a zeroed struct for each of the atlas's pages, padding included, and takes all the steps
 * of the stage that `p` is in. The caller frees the pages, even on failure. `earlier` may be NULL, and so may
 * `others`, which is used only with a cache. */
status direct_light(const receivers *r, const settings *s, cache *earlier, crew *others, isa_path isa,
                    pool *threads, progress *p, page *pages, direct_counts *counts, error *err);

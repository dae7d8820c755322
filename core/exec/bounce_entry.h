/* Pages with their indirect light, in a cache. Any change may reach any texel, so an entry serves only a bake
 * in which nothing that light depends on has changed. */
#pragma once
#include "core/atlas/patch.h"
#include "core/exec/cache.h"
#include "core/io/image/page.h"
#include "core/settings.h"

/* `pages` hold the direct light. False if memory runs out. */
bool bounce_key(const scene_patches *r, const page *pages, const settings *chosen, span sky_image,
                cache_key *out);

/* Replaces all the pages' texels, or none. */
bool bounce_recall(cache *c, cache_key key, page *pages, size_t count);
void bounce_keep(cache *c, cache_key key, const page *pages, size_t count);

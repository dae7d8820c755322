/* What polish finds out from geometry alone, in a cache. That is most of its work, and holds however the
 * lights change. */
#pragma once
#include "core/exec/cache.h"
#include "core/post/polish.h"

/* False if memory runs out. */
bool polish_key(const scene_patches *r, cache_key *out);

/* Does what polisher_plan would, or else nothing. */
bool polish_recall(cache *c, cache_key key, polisher *p);
void polish_keep(cache *c, cache_key key, polisher *p);

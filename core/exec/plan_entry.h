/* What the finish finds out from geometry alone, in a cache. It is most of the finish, and holds however the
 * lights change. */
#pragma once
#include "core/exec/cache.h"
#include "core/post/polish.h"

/* As polisher_plan, which it calls unless the cache has the result. */
status polisher_recall_plan(polisher *p, cache *c, pool *threads, error *err);

/* What the finish finds out from geometry alone, in a cache. It is most of the finish, and holds however the
 * lights change. */
#pragma once
#include "core/cache/cache.h"
#include "core/polish/polish.h"

/* As polisher_plan, which it calls unless the cache has the result. */
status polisher_recall_plan(polisher *p, cache *c, pool *threads, error *err);

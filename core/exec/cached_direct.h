/* Direct light with a cache: only the beams that have changed are traced, and only the cells that they touch
 * are shaded. */
#pragma once
#include "core/exec/cache.h"
#include "core/integrate/direct.h"

/* As direct_draw, for a pass that has this number in its bake. Counts the stated lights that had to be
 * traced.
 */
status direct_draw_cached(direct_pass *d, uint32_t number, cache *c, progress *p, size_t *traced, error *err);

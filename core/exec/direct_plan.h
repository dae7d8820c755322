/* Draws direct light with a cache, as a plan: beams that the cache lacks are traced, and cells whose light
 * has changed are shaded. Both are tasks for helpers, if there is enough of them. */
#pragma once
#include "core/base/plan.h"
#include "core/exec/cache.h"
#include "core/integrate/direct.h"

typedef struct cached_drawing cached_drawing;

#define IDS_PER_PASS 3 /* of steps. A bake's passes are numbered from 0 */

/* Appends steps that do what direct_draw does, and that take all the steps of the stage that `p` is in. They
 * work on what is returned, which borrows all three. NULL if memory runs out. */
cached_drawing *direct_plan(direct_pass *d, uint32_t number, cache *c, bool has_helpers, progress *p,
                            work_plan *steps);
void cached_drawing_free(cached_drawing *w); /* Accepts NULL. */

/* The lights that have had any beam traced, here or by a helper. */
size_t cached_drawing_traced(const cached_drawing *w);

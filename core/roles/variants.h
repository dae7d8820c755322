/* Variants: the scene as it is for the objects that cannot all be lit together.
 *
 * The first has what is static. A moving thing is lit in one where it stands among the static things, and a
 * coarser level of detail in one where it replaces its finest. There the static things only block and
 * reflect. Things that are far apart share a variant, as do all those of one level. */
#pragma once
#include "core/scene/scene.h"

#define MOVING_VARIANTS 4
#define LEVEL_VARIANTS 7
#define MAX_VARIANTS (1 + MOVING_VARIANTS + LEVEL_VARIANTS)

typedef struct {
    uint8_t *lit_in; /* for each instance: a variant, or MAX_VARIANTS if it takes no part in the bake */
    int count;
    uint8_t used[MAX_VARIANTS]; /* those that light something, or else just the first */
} variant_plan;

/* It first finds the siblings of each level of detail that has none by name. False if memory runs out. Either
 * way the caller frees `lit_in`. If it `keeps_nodes_whole`, all parts of a node are lit in the first variant
 * that any of them asks for. */
bool variants_plan(scene *s, bool keeps_nodes_whole, variant_plan *out);

/* Derives the scene of one of those that are used. False if memory runs out. */
bool variant_derive(const scene *s, const variant_plan *plan, int number, scene *out);

/* Repairs the texels that a renderer reads at the foot of a wall, so that neither light nor darkness gets
 * under it. Planning looks at geometry alone, so one plan serves for any light. */
#pragma once
#include "core/film/film.h"
#include "core/post/walls.h"

typedef struct {
    uint32_t page, target, source;
    int stride;       /* from the source to the next texel away from the target */
    int steps;        /* how far to continue the slope that the source and the next two have; may be 0 */
    bool is_enclosed; /* its side may be the inside of a solid, and is taken for that if it has no light */

} claim;

/* One side of a wall, as far as it reads the same four squares of the coarsest mip. */
typedef struct {
    uint32_t page, foot; /* a texel of the chart at the wall */
    vec2 forward;        /* in the page, away from the wall */
} mip_claim;

typedef struct {
    dividing_walls walls; /* while the plan is made */
    ARRAY(claim) claims;
    ARRAY(mip_claim) mip_claims;
} claim_list;

typedef struct {
    claim_list *lists; /* one for each batch of patches */
    size_t count;
} leak_plan;

/* One with no claims. False if memory runs out. Either way the caller frees *out. */
bool leak_plan_create(const texel_map *s, leak_plan *out);

/* Marks the texel map's texels too. Whether or not it fails, the caller frees *out. */
status leaks_plan(const texel_map *s, const adjacency *a, pool *threads, progress *batches, leak_plan *out,
                  error *err);
void leak_plan_free(leak_plan *planned);

/* While more light is to come, it is not known which side of a wall is the darker. A repair then keeps to
 * the texels that a wall cuts, and leaves all sources true for the last one. */
typedef enum { REPAIR_CUT_TEXELS, REPAIR_ALL } repair_scope;

/* Marks what it changes as TEXEL_SET. Light in any of `lit` shows that a side is no solid's inside. False if
 * memory runs out. */
bool leaks_repair(const leak_plan *planned, const texel_map *s, repair_scope scope, film_span lit, film *f);

/* Afterwards, once the mips' padding is filled: dims what they would blend in from behind each wall. False if
 * memory runs out. */
bool leaks_repair_mips(const leak_plan *planned, const texel_map *s, film *f);

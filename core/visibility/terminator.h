/* The share of a light on a patch that none of its beams can reach, since they all start behind it.
 *
 * On a smooth-shaded mesh such a face's normals may still turn towards the light, and it gets what the
 * rounded surface would have had. And a light with a size may show a part of itself that none of its proxies
 * is in. */
#pragma once
#include "core/visibility/lighting.h"
#include "core/visibility/receivers.h"

/* Whether a patch is too narrow to show as a facet. */
bool patch_is_narrow(const patch *p);

/* Whether it is a facet of something round. */
bool patch_is_round(const patch *p, const surface *s);

/* One thread's scratch memory: how high the rays of the last block start. Zeroed, it is empty. */
typedef struct {
    const patch *patch;
    uint32_t instance;
    vec2 shift;
    uint64_t is_known[TILE_SIZE]; /* a word for each column, and a bit for each row */
    float height[TILE_SIZE][TILE_SIZE];
} terminator_scratch;

/* `wanted` is laid out as `is_known` is. The other texels get no light. */
void terminator_shares(terminator_scratch *s, const lighting *l, const light_source *light,
                       const texel_block *b, const uint64_t *wanted, light_shares *out);

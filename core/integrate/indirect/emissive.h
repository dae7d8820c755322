/* Direct light from emissive surfaces, found for each surfel on its own and never filtered. */
#pragma once
#include "core/integrate/indirect/clusters.h"
#include "core/lights/emitters.h"

#define EMISSIVE_MAX_CUT 512
#define EMISSIVE_DETAIL 2 /* texels: how finely an emissive texture is followed */

typedef struct {
    int lamps; /* the most nodes of the tree that stand for the emitters in view, at one cluster */
    int rays;  /* for each surfel in a penumbra */
} emissive_effort;

typedef struct {
    const emitter_tree *tree; /* whose origin is the surfels' centre */
    const surfel_set *surfels;
    emissive_effort effort;
    surfel_light out;
} emissive_job;

/* Sets the lux of a cluster's surfels, which are in Morton order. The more `other_light` they are known to
 * have, the less effort it takes. */
void emissive_light(const emissive_job *job, const uint32_t *members, uint32_t count, double other_light,
                    uint64_t seed);

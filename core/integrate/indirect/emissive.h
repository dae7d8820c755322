/* Direct light from emissive surfaces, found for each surfel on its own and never filtered. */
#pragma once
#include "core/integrate/indirect/clusters.h"
#include "core/lights/emitters.h"

#define EMISSIVE_MAX_CUT 256
#define EMISSIVE_DETAIL 2 /* texels: how finely an emissive texture is followed */

typedef struct {
    int lamps; /* the most nodes of the tree that stand for all emitters, at one cluster */
    int rays;  /* for each surfel in a penumbra */
} emissive_effort;

/* Sets the entries of `lux` for a cluster's surfels. The tree's origin is the surfels' centre. */
void emissive_cluster(const emitter_tree *t, const cluster_set *set, const cluster *c,
                      const emissive_effort *effort, vec3 *lux);

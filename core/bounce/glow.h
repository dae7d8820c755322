/* Direct light from glowing surfaces, found for each spot on its own and never filtered. */
#pragma once
#include "core/bounce/clusters.h"
#include "core/bounce/emitters.h"

#define GLOW_MAX_LAMPS 256

typedef struct {
    int lamps; /* the most nodes of the tree that stand for all emitters, at one cluster */
    int rays;  /* for each spot in a penumbra */
} glow_effort;

/* Sets the entries of `lux` for a cluster's spots. The tree's origin is the spots' centre. */
void glow_cluster(const scene *s, const emitter_tree *t, const cluster_set *set, const cluster *c,
                  const glow_effort *effort, vec3 *lux);

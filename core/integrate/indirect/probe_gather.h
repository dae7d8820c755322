/* Indirect light at a probe: from the sky, from bounces and from emissive surfaces. */
#pragma once
#include "core/integrate/indirect/radiance_cache.h"
#include "core/lights/emitters.h"
#include "core/probes/harmonics.h"

typedef struct {
    const radiance_cache *view;
    const emitter_tree *emitters; /* one for each of the view's groups, about the ray tree's centre */
    bool gathers;                 /* or else it takes emission alone */
    double noise;                 /* to aim for, as a share of all its light */
} probe_gather;

/* Adds to the light that it has in each of the view's groups. False if memory runs out. */
bool gather_at_probe(const probe_gather *how, dvec3 position, uint64_t seed, harmonics *const *light);

/* What a gathering ray sees: the sky, and the light that surfaces have received so far.
 *
 * It sees the mean light of the cluster that it hits. Clusters are small wherever another surface is near
 * enough to tell the difference, and the mean dilutes the bright surfel behind a lamp, which a ray would
 * seldom hit and which would then be a firefly. */
#pragma once
#include "core/integrate/indirect/clusters.h"
#include "core/lights/sky.h"

typedef struct {
    const scene *scene;
    const ray_tree *rays;
    const sky *sky;
    const cluster_set *clusters;
    const vec3 *lux; /* for each of those; NULL for none to reflect anything */
} radiance_cache;

#define RADIANCE_BATCH 32

/* For up to RADIANCE_BATCH rays with no end: pi times the radiance that comes back along each, so that its
 * mean by cosine is in lux. A surface's own emission is left out, since it is sampled as a light. */
void radiance_cache_look(const radiance_cache *view, const ray *rays, int count, dvec3 *lux);

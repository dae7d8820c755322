/* From clusters' noisy estimates to smooth light at every surfel. */
#pragma once
#include "core/integrate/indirect/links.h"

/* What a cluster's rays found. The last three are of its brightness, in lux. */
typedef struct {
    vec3 lux;
    float rays;
    vec3 turn; /* its gradient as the normal turns, which points towards the light, less that of even light */
    float deviation; /* of a single ray */
    float roughness; /* how far it may be from linear, across the cluster */
} estimate;

/* Light that is linear along the surface and in the normal, about a cluster's own. */
typedef struct {
    vec3 lux;
    vec3 slope[3]; /* of red, green and blue, per metre */
    vec3 turn;     /* as a share of the light */
} trend;

/* Fits the estimates about a cluster. The noisier they are, the more its neighbours count. */
trend smooth_fit(const cluster_set *set, const cluster_graph *links, const estimate *estimates,
                 uint32_t number);

/* The part of a turn that tells how the light changes as the surface itself bends, and its horizon with it.
 */
static inline vec3 turn_along_surface(vec3 turn, vec3 normal)
{
    return subf(turn, scalef(normal, dotf(turn, normal)));
}

/* Blends the trends about a cluster, with positive weights, and adds that to its surfels' light. */
typedef void spread_kernel(const cluster_set *set, const cluster_graph *links, const trend *trends,
                           uint32_t number, surfel_light to);
spread_kernel spread_kernel_portable, spread_kernel_avx2;

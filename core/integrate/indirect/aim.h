/* Aims the rays that a cluster gathers with. Some go by the cosine, and the others at lobes: boxes in the
 * world, about what is known to be bright. A ray's weight allows for all the ways in which it could have been
 * chosen (the balance heuristic of Veach and Guibas, 1995), so lobes change the noise and never the mean. */
#pragma once
#include "core/base/lanes.h"
#include "core/integrate/indirect/surfels.h"

#define MOST_LOBES 16
#define LEAST_BY_COSINE 0.25f /* of the rays */

typedef struct {
    vec3 low, size; /* as a surfel's position */
    float share;    /* of the rays */
} lobe;

typedef struct {
    int count;
    float by_lobes; /* their shares in all */
    lobe items[MOST_LOBES];
} lobe_set;

/* Rays that are spread evenly over some surfels and their directions, as a lattice. */
typedef struct {
    const surfel_set *surfels;
    const uint32_t *members;
    uint32_t member_count;
    const lobe_set *lobes;
    uint32_t ray_count; /* a multiple of LANES */
    uint64_t seed;
} ray_fan;

typedef struct {
    uint32_t surfel;
    float weight; /* 0 for a ray that goes below the surface */
    vec3 turn; /* how the light that it finds grows as the normal turns, over that light, less what even light
                  does */
} aimed_ray;

/* Gives LANES of the rays, from the `first` on. */
typedef void aim_kernel(const ray_fan *fan, uint32_t first, ray *rays, aimed_ray *aimed);
aim_kernel aim_kernel_portable, aim_kernel_avx2;

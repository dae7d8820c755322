/* Indirect light at a receiver that is no texel. It is gathered as a cluster of one surfel. */
#pragma once
#include "core/integrate/indirect/emissive.h"
#include "core/integrate/indirect/guide.h"
#include "core/visibility/receivers.h"

typedef struct {
    const radiance_cache *view;
    const emitter_tree *emitters; /* one for each of the view's groups, about the ray tree's centre */
    emissive_effort emissive;
    uint32_t rays; /* a multiple of LANES; 0 to take emission alone */
    double size;   /* of the surface that a point stands for, in metres across */
} point_gather;

/* In lux, for each group. The guide may be NULL. False if memory runs out. */
bool gather_at_point(const point_gather *how, const receiver_point *at, const guide *g, uint64_t seed,
                     vec3 *out);

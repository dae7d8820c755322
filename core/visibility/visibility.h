/* Visibility: the share of a light that reaches a set of receivers.
 *
 * Each back end serves one case, and none adds light: they only fill in shares.
 *
 *     receivers  beams                    back end
 *     texels     of a light with no size  polygons.h, and maps/ for the shadows that the polygons do not hold
 *     texels     of a light with a size   penumbra/
 *     texels     none can reach them      terminator.h
 *     points     with a shadow map        maps/ to cull, and then rays.h
 *     points     any other, or none       rays.h
 *
 * Cut-outs and glass tint the shares through transmitters/, or along the rays where there are no beams or
 * the light's penumbrae are measured. */
#pragma once
#include "core/visibility/bins.h"
#include "core/visibility/receivers.h"

/* One thread's scratch memory. */
typedef struct visibility visibility;

visibility *visibility_create(const lighting *l); /* Borrows it. NULL if memory runs out. */
void visibility_free(visibility *v);              /* Accepts NULL. */

typedef struct {
    const light_source *light;
    light_source local; /* the same, in the receivers' frame */
    bin_run bins;       /* what its beams left on these receivers; empty if there are none */
    /* For texels without bins, which cost rays: a word for each column, with a bit for each row to trace. */
    const uint64_t *wanted;
} light_query;

static inline light_query light_query_for(const light_source *light, receiver_set r, bin_run bins)
{
    static const dvec3 world_axes[3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    light_query q = {light, *light, bins, NULL};
    if (r.texels) q.local = light_in_frame(light, r.texels->surface.origin, r.texels->surface.axis);
    if (r.points) q.local = light_in_frame(light, r.points->origin, world_axes);
    return q;
}

/* The result lasts until the next call. NULL if memory runs out. */
const light_shares *visibility_find(visibility *v, const light_query *q, receiver_set r);

/* From the final gather's findings to light at every surfel. */
#pragma once
#include "core/integrate/indirect/gather.h"

typedef struct {
    const transport *transport;
    const cluster_graph *nearby;
    gathered_cell *cells; /* which it uses up */
    bool has_kept_rays;
    cluster_set *fine; /* has its members, and gets its clusters */
    uint32_t quantities;
    const surfel_light *lights; /* one for each of those, which is added to */
    pool *threads;
} resolve_job;

status resolve_gathered(const resolve_job *job, error *err);

/* The direct light of probes, which shadow rays find. */
#pragma once
#include "core/base/progress.h"
#include "core/probes/probes.h"

typedef struct {
    const light_set *lights;
    const ray_tree *rays;
    probe_set *probes;
    uint32_t group;   /* that gets their light, */
    int mask_channel; /* unless this is to get their visibility; or NO_CHANNEL */
} probe_shading;

status probes_light_directly(const probe_shading *job, pool *threads, progress_part part, error *err);

/* How much work each `indirect_quality` asks for. */
#pragma once
#include "core/integrate/indirect/emissive.h"
#include "core/integrate/indirect/gather.h"
#include "core/settings.h"

typedef struct {
    double transport_rays; /* for each surfel */
    gather_effort gather;
    emissive_effort emissive;
    uint32_t point_rays;
    double probe_noise;
} indirect_effort;

/* For a scene with so many coarse clusters, and so many points that gather for themselves. */
indirect_effort indirect_effort_for(effort_level level, double clusters, double points);

/* What the rest of a bake would cost, from short trials on this machine. */
#pragma once
#include "core/stages/stages.h"

typedef struct {
    double cpu_seconds[STAGE_COUNT];
    double peak_bytes;
    double probes; /* about how many there will be */
} bake_cost;

/* Once there is an atlas, for its pages' texels and the scene's triangles. What the process has used so far
 * counts as the bake's. */
status bake_estimate(bake *k, double texels, double triangles, bake_cost *out, error *err);

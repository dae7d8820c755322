/* A cell's guide: boxes about the places that its brightest transfers come from, whether a sunlit patch, a
 * window or a part of the sky. Its clusters aim their rays at those. */
#pragma once
#include "core/integrate/indirect/aim.h"
#include "core/integrate/indirect/transport.h"

#define GUIDE_BOXES 32

typedef struct {
    vec3 centre, extent;
    float intensity; /* the share of its light that a surface gets from it, head on, times their distance
                        squared */
} guide_box;

typedef struct {
    int count;
    guide_box boxes[GUIDE_BOXES]; /* the most useful first */
} guide;

/* One for each cell, from a solved transport. Unless surfaces reflect, only the sky counts. The caller
 * frees *out, which is NULL on failure. */
status guides_learn(const transport *t, bool reflects, pool *threads, guide **out, error *err);

/* For a receiver in or near the guide's cell. */
void guide_lobes(const guide *g, vec3 position, vec3 normal, lobe_set *out);

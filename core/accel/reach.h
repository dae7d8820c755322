/* Which of the clusters that beams came near they really reached. */
#pragma once
#include "core/accel/beam.h"

/* Keeps those whose boxes some beam passes through before it ends, and sorts them. What culling lets through
 * depends on the shape of the trees, and so on everything in the scene; what is kept does not. */
void clusters_keep_reached(placed_clusters *clusters, const beam_scene *w, const start_beam *start,
                           const lit_set *lit);

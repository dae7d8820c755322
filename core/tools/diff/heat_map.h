/* A plan of the scene, with what differs in colour. */
#pragma once
#include "core/tools/diff/readings.h"

/* Fills in the result's picture. Each reading's `difference` is by now its place's. `level` is the lux that
 * is drawn as mid-grey. */
status heat_map_draw(const reading_set *set, double level, double threshold, int side, diff_result *out,
                     error *err);

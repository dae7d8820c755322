/* Chooses the cells that probes stand in. */
#pragma once
#include "core/probes/probes.h"
#include "core/probes/seeds.h"

#define MAX_PROBE_CELLS 500000

typedef ARRAY(probe_cell) probe_cells;

/* `spacing` is in metres, and gives cells of that size throughout. Without one, they are small near surfaces
 * that have small texels, and grow with the distance from them. Whether or not it fails, the caller frees
 * *out, which starts empty, and is in order. */
status octree_choose_cells(const probe_scene *world, double spacing, probe_grid *grid, probe_cells *out,
                           error *err);

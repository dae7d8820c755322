/* Puts probes in the air of their cells, and maps the walls around them. */
#pragma once
#include "core/base/progress.h"
#include "core/probes/octree.h"

typedef struct {
    probe_scene world;
    double spacing; /* as for octree_choose_cells */
    uint32_t group_count;
    pool *threads;
    progress_part progress;
} probe_request;

/* They have no light yet. Whether or not it fails, the caller frees *out. */
status probes_place(const probe_request *asked, probe_set *out, error *err);

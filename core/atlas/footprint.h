/* The texels that some triangles touch, as runs along rows. */
#pragma once
#include "core/atlas/chart.h"

typedef struct {
    int y, start, end; /* texels start to end - 1 of row y */
} texel_run;

typedef struct {
    int width, height;
    int64_t texel_count;
    ARRAY(texel_run) runs;
    size_t longest_run; /* its index */
    int mip;            /* the level whose texels these are */
} footprint;

/* Traces triangles that lie within `size`, with x and y swapped if `transposed`. False if memory runs out.
 * Either way the caller frees *out. */
bool footprint_trace(const uv_triangle *triangles, size_t count, atlas_size size, bool transposed,
                     footprint *out);

/* Makes it the texels of a coarser level that a renderer reads for it, once it has been moved by half of one
 * along each axis. False if memory runs out. */
bool footprint_coarsen(footprint *f, int mip);

bool footprint_add_run(footprint *f, texel_run r); /* False if memory runs out. */

static inline void footprint_free(footprint *f) { array_free(&f->runs); }

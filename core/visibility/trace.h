/* Casting: from a start beam to bins, by beams, shadow maps or a shadow map, as the quality has it. */
#pragma once
#include "core/settings.h"
#include "core/visibility/mapper.h"

typedef struct {
    tracer *tracer;
    mapper *mapper;
} casting_scratch;

typedef struct {
    const scene_patches *patches;
    const film_tiles *film_tiles;
    shadow_quality quality;
    detail_set detail;
    casting_scratch *scratches; /* one for each worker */
    int workers;
} casting;

/* Borrows the receivers and the film. Whether or not it fails, the caller frees *out. */
status casting_prepare(const scene_patches *r, const film_tiles *c, shadow_quality quality, isa_path isa,
                       pool *threads, casting *out, error *err);
void casting_free(casting *k); /* Accepts a zeroed one. */

/* Fills *out, which starts zeroed. `context` is a casting. False if memory runs out. */
bool casting_bins(void *context, const start_beam *start, int worker, binned_beam *out);

/* The same bins, and also the beam's depth bounds, which starts zeroed too. */
bool casting_light_footprint(const casting *k, const start_beam *start, int worker, depth_bounds *seen,
                             binned_beam *out);

/* Casting: from a start beam to strokes, by beams, masks or a shadow map, as the quality has it. */
#pragma once
#include "core/settings.h"
#include "core/shade/masker.h"

typedef struct {
    tracer *tracer;
    masker *masker;
} casting_bench;

typedef struct {
    const receivers *receivers;
    const canvas *canvas;
    shadow_quality quality;
    detail_set detail;
    casting_bench *benches; /* one for each worker */
    int workers;
} casting;

/* Borrows the receivers and the canvas. Whether or not it fails, the caller frees *out. */
status casting_prepare(const receivers *r, const canvas *c, shadow_quality quality, isa_path isa,
                       pool *threads, casting *out, error *err);
void casting_free(casting *k); /* Accepts a zeroed one. */

/* Fills *out, which starts zeroed. `context` is a casting. False if memory runs out. */
bool casting_strokes(void *context, const start_beam *start, int worker, stroke_set *out);

/* The same strokes, and also the beam's horizon, which starts zeroed too. */
bool casting_survey(const casting *k, const start_beam *start, int worker, horizon *seen, stroke_set *out);

/* Direct light from the lights that have a size. */
#pragma once
#include "core/base/progress.h"
#include "core/exec/tile_cache.h"
#include "core/settings.h"

typedef struct soft soft;

/* Makes the bins of one start beam, as it would for a light with no size. False if memory runs out. */
typedef bool soft_trace_fn(void *context, const start_beam *start, int worker, binned_beam *out);

typedef struct {
    const scene_patches *patches;
    const uint32_t *lights; /* which of the scene's; each has a size */
    size_t light_count;
    shadow_quality quality;
    isa_path isa;
    soft_trace_fn *trace;
    void *context;
    size_t batch_bytes; /* of bins, that may be held at once */
    bool draws_often;   /* on the same film, so a batch that has every light is worth keeping */
} soft_job;

/* Borrows what the job points to. Whether or not it fails, the caller frees *out. */
status soft_plan(const soft_job *job, pool *threads, soft **out, error *err);
void soft_free(soft *s); /* Accepts NULL. */

const start_beams *soft_beams(const soft *s);
size_t soft_steps(const soft *s); /* of progress, that soft_draw takes */

/* Adds the lights to the film. Each texel sums them in the job's order. With a tile cache, all is offered to
 * it, and the two calls that it needs share the steps. */
status soft_draw(soft *s, film_tiles *c, tile_cache *re, pool *threads, progress *p, error *err);

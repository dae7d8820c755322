/* Direct light: from the lights to a channel of the film.
 *
 *     direct_open;  direct_draw;  direct_add_terminators;  direct_resolve;  direct_close
 *
 * Drawing is made of two kinds of task, each of which depends on its arguments alone: tracing a beam, and
 * shading a tile. A caller that has their results from elsewhere can stand in for either. */
#pragma once
#include "core/base/progress.h"
#include "core/integrate/shade.h"
#include "core/visibility/penumbra/footprint.h"

typedef struct {
    const lighting *lighting; /* the caller's, but that its lights may be merged: see light_merge.h */
    pool *threads;
    shading_kind kind;
    traced_light *lights; /* one for each of the lighting's */
    start_beams beams;    /* light after light */
    film_tiles tiles;
    const light_set *stated; /* the caller's lights, which the lighting's start with */
    struct merged_lighting *merged;

    trace_scratch **tracers; /* one for each worker, as is the next */
    shader **shaders;
    /* Bins come from sources: first each instance, and then each beam. */
    size_t source_count, batch_start, batch_end;
    binned_beam *sets;           /* one for each source, empty outside the batch */
    light_footprint *footprints; /* one for each light, likewise */
    bins_by_tile sorted;         /* the batch's */
} direct_pass;

/* Borrows the lighting and the pool. Whether or not it fails, the caller closes *out. */
status direct_open(const lighting *l, shading_kind kind, pool *threads, direct_pass *out, error *err);
void direct_close(direct_pass *d); /* Accepts a zeroed one. */

static inline size_t direct_beam_source(const direct_pass *d, size_t beam)
{
    return d->source_count - d->beams.count + beam;
}

/* The number of the source that a bin is from. A light's footprint counts as from its first beam. */
static inline size_t direct_source_of(const direct_pass *d, const bin_ref *ref)
{
    return ref->set->beam ? direct_beam_source(d, (size_t)(ref->set->beam - d->beams.items))
                          : ref->bin->instance;
}

/* A light with a size is drawn whole or not at all. Given a flag for each source, this sets all of such a
 * light's if any is set. */
void direct_complete_lights(const direct_pass *d, bool *is_drawn);

/* Progress steps for each beam. */
#define DIRECT_TRACE_STEPS 3
#define DIRECT_SHADE_STEPS 2

typedef struct {
    /* Unless they are NULL, these take the place of the tasks. They return false if memory runs out. The
     * first may borrow for *out until its next call with that worker, and the second may reorder the refs. */
    void *context;
    bool (*trace)(void *context, size_t beam, int worker, beam_trace *out);
    bool (*shade)(void *context, bin_ref *refs, size_t count, int worker);

    const bool *is_drawn;   /* for each source; NULL for all */
    const cell_set *wanted; /* for each tile: bins that touch none of these may be left out; NULL for all */
    size_t batch_bytes;     /* of bins, that may be held at once; 0 for DIRECT_BATCH_BYTES */
    bool keeps_batch;       /* if one batch holds all the bins, the next drawing uses it and traces nothing */
    progress *tracing, *shading; /* each may be NULL */
} direct_drawing;

#define DIRECT_BATCH_BYTES ((size_t)64 << 20)

/* Adds the lights to the tiles. Each texel sums them in their order, however they fall into threads and
 * batches. */
status direct_draw(direct_pass *d, const direct_drawing *how, error *err);

/* Adds the light that no beam can bring: see visibility/terminator.h. */
status direct_add_terminators(direct_pass *d, error *err);

/* Into a channel of the film's pages, from `first_page` on. */
status direct_resolve(direct_pass *d, film *f, int channel, size_t first_page, error *err);

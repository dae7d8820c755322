/* From a start beam to strokes, where masks cast some or all of the shadows. */
#pragma once
#include "core/mask/horizon.h"
#include "core/shade/stroke.h"

/* One thread's scratch memory. */
typedef struct masker masker;

masker *masker_create(isa_path isa); /* NULL if memory runs out. */
void masker_free(masker *k);         /* Accepts NULL. */

/* Both add to *out the strokes of large surfaces, the mask that is to dim them, and the dabs of the pieces.
 * They widen `seen`, unless it is NULL. False if memory runs out. */
bool masker_trace(masker *k, tracer *t, const detail_set *d, const canvas *c, const start_beam *beam,
                  horizon *seen, stroke_set *out);
bool masker_preview(masker *k, const detail_set *d, const canvas *c, const start_beam *beam, horizon *seen,
                    stroke_set *out);

/* Tracing, shared among a crew: whoever traces a beam sends its entry, which the others put in their caches.
 */
#pragma once
#include "core/cache/visibility.h"
#include "core/crew/crew.h"

/* Has those of the beams traced that the leader's cache lacks, unless they are few. It takes half of what is
 * left of the stage's progress. *is_fresh says whether that was all of them. */
status crew_trace_beams(crew *c, visibility_store *v, const start_beams *hard, const start_beams *soft,
                        pool *threads, progress *p, bool *is_fresh, error *err);

/* Tracing, shared among a farm: whoever traces a beam sends its entry, which the others put in their caches.
 */
#pragma once
#include "core/exec/beam_cache.h"
#include "core/exec/work_share.h"

/* Has those of the beams traced that the leader's cache lacks, unless they are few. It takes half of what is
 * left of the stage's progress. *is_fresh says whether that was all of them. */
status work_share_trace_beams(work_share *c, beam_cache *v, const start_beams *hard, const start_beams *soft,
                              pool *threads, progress *p, bool *is_fresh, error *err);

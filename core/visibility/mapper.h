/* From a start beam to bins, where shadow maps cast some or all of the shadows. */
#pragma once
#include "core/visibility/bins.h"
#include "core/visibility/depth_bounds.h"

/* One thread's scratch memory. */
typedef struct mapper mapper;

mapper *mapper_create(isa_path isa); /* NULL if memory runs out. */
void mapper_free(mapper *k);         /* Accepts NULL. */

/* Both add to *out the bins of large surfaces, the shadow map that is to dim them, and the splats of the
 * clusters. They widen `seen`, unless it is NULL. False if memory runs out. */
bool mapper_trace(mapper *k, tracer *t, const detail_set *d, const film_tiles *c, const start_beam *beam,
                  depth_bounds *seen, binned_beam *out);
bool mapper_preview(mapper *k, const detail_set *d, const film_tiles *c, const start_beam *beam,
                    depth_bounds *seen, binned_beam *out);

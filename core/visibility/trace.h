/* Tracing: what one start beam sees, by beams, shadow maps or both, as the quality has it. That depends on
 * the size of a texel, but not on where charts are cut or placed. */
#pragma once
#include "core/visibility/depth_bounds.h"
#include "core/visibility/lighting.h"

typedef struct {
    /* Borrowed. The polygons are in their faces' own coordinates. */
    const lit_face *faces;
    size_t face_count;
    const polygon_list *polygons;
    const placed_cluster *clusters; /* the fine detail that light reached, which has no polygons */
    size_t cluster_count;

    bool has_transmitters; /* some of the light has passed see-through faces */
    shadow_map *map;       /* owned: the shadows that the polygons do not hold; or NULL */
} beam_trace;

/* One thread's scratch memory. */
typedef struct trace_scratch trace_scratch;

trace_scratch *trace_scratch_create(isa_path isa); /* NULL if memory runs out. */
void trace_scratch_free(trace_scratch *s);         /* Accepts NULL. */

/* What *out borrows lasts until the next trace. Widens `bounds`, unless that is NULL. False if memory runs
 * out; either way the caller frees out->map. */
bool trace_beam(trace_scratch *s, const lighting *l, const start_beam *beam, depth_bounds *bounds,
                beam_trace *out);

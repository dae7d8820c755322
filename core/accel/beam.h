/* The beam tracer: which parts of which faces a start beam lights, as exact polygons. */
#pragma once
#include "core/accel/beam_scene.h"
#include "core/accel/start_beam.h"
#include "core/base/box2.h"
#include "core/base/isa.h"
#include "core/base/polygon.h"

typedef struct {
    uint32_t instance, face;
    uint32_t first_polygon, polygon_count;
} lit_face;

/* Where a beam ended, on the front or the back of a face: a convex polygon in the window. */
typedef struct {
    float x[FACE_CORNERS + 1], y[FACE_CORNERS + 1];
    int count;
    float turn;          /* the face's key, */
    dvec3 inverse_depth; /* and its inverse depth, as in its projected_face */
} beam_end;

static inline box2 beam_end_bounds(const beam_end *e)
{
    box2 b = {{e->x[0], e->y[0]}, {e->x[0], e->y[0]}};
    for (int k = 1; k < e->count; k++) b = box2_with(b, (dvec2){e->x[k], e->y[k]});
    return b;
}

typedef ARRAY(beam_end) beam_ends;

typedef struct {
    ARRAY(lit_face) faces;
    polygon_list polygons;    /* in their face's coordinates: convex, anticlockwise and disjoint */
    bool passed_transmitters; /* light passed see-through faces, from either side, as if they were clear */

    /* Only from tracer_trace_past_detail: the clusters whose boxes light reached, and where beams ended. */
    const placed_cluster *clusters;
    size_t cluster_count;
    beam_ends ends;
    beam_ends escapes; /* the cross-sections of those that met nothing */
} lit_set;

/* One thread's scratch memory. */
typedef struct tracer tracer;

tracer *tracer_create(isa_path isa); /* NULL if memory runs out. */
void tracer_free(tracer *t);         /* Accepts NULL. */

/* The result is the tracer's, and lasts until its next trace; NULL if memory runs out. To the bit, it
 * depends only on the start beam and on the faces that its light comes near. */
const lit_set *tracer_trace(tracer *t, const beam_scene *w, const start_beam *start);

/* The same, as if the clusters that are detail to this light were not there. */
const lit_set *tracer_trace_past_detail(tracer *t, const beam_scene *w, const start_beam *start);

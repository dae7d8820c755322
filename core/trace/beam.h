/* The beam tracer: which parts of which faces a start beam lights, as exact polygons. */
#pragma once
#include "core/base/isa.h"
#include "core/base/polygon.h"
#include "core/trace/start.h"
#include "core/trace/world.h"

typedef struct {
    uint32_t instance, face;
    uint32_t first_polygon, polygon_count;
} lit_face;

typedef struct {
    uint32_t instance, face;
} veil;

typedef struct {
    ARRAY(lit_face) faces;
    polygon_list polygons; /* in their face's coordinates: convex, anticlockwise and disjoint */
    ARRAY(veil) veils; /* the see-through faces that light passed, from either side, as if they were clear */
} lit_set;

/* One thread's scratch memory. */
typedef struct tracer tracer;

tracer *tracer_create(isa_path isa); /* NULL if memory runs out. */
void tracer_free(tracer *t);         /* Accepts NULL. */

/* The result is the tracer's, and lasts until its next trace; NULL if memory runs out. To the bit, it
 * depends only on the start beam and on the faces that its light comes near. */
const lit_set *tracer_trace(tracer *t, const world *w, const start_beam *start);

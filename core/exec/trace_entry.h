/* A beam's trace, as bytes. */
#pragma once
#include "core/base/record.h"
#include "core/visibility/trace.h"

/* A beam_trace that owns all that it has. Zeroed, it is empty. */
typedef struct {
    ARRAY(lit_face) faces;
    polygon_list polygons;
    placed_clusters clusters;
    bool has_transmitters;
    shadow_map *map;
} stored_trace;

/* For writing only. It borrows all that the trace has, and is not freed. */
stored_trace stored_trace_view(const beam_trace *trace);
void stored_trace_free(stored_trace *t);

void record_trace(record *r, const start_beam *beam, stored_trace *t);

/* Whether all its numbers are those of things in the scene. */
bool stored_trace_is_sound(const stored_trace *t, const beam_scene *w);

/* Hands over its map, and lends the rest. */
beam_trace stored_trace_lend(stored_trace *t);

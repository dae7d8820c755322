/* Which of the pieces that beams came near they really reached. */
#pragma once
#include "core/trace/beam.h"

/* Keeps those whose boxes some beam passes through before it ends, and sorts them. What culling lets through
 * depends on the shape of the trees, and so on everything in the scene; what is kept does not. */
void pieces_keep_reached(piece_list *pieces, const world *w, const start_beam *start, const lit_set *lit);

/* Cuts a mesh's charts along contact lines and between zones. A vertex that a cut puts on an edge is in all
 * the triangles that have that edge, so the mesh has no crack. */
#pragma once
#include "core/atlas/zones.h"

/* What an instance's surroundings ask of its charts. Zeroed, it asks for nothing. */
typedef struct {
    cut_lines contacts; /* in the order of the set's triangles */
    graded_cells cells;
} cut_plan;

static inline bool cut_plan_is_empty(const cut_plan *p) { return !p->contacts.count && !p->cells.count; }

static inline void cut_plan_free(cut_plan *p)
{
    array_free(&p->contacts);
    array_free(&p->cells);
}

/* Fills an empty set with charts that fit a page. The cuts of one triangle follow each
 * other, near ones together. The result is the same on any pool. False if memory runs out. */
bool charts_cut(const chart_set *whole, const scene_mesh *mesh, const cut_plan *plan,
                const atlas_options *options, pool *threads, chart_set *out);

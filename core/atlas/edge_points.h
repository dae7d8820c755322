/* The points at which cuts end on a mesh's edges, which all the triangles at an edge must share. */
#pragma once
#include "core/atlas/chart.h"
#include "core/atlas/triangulation.h"
#include "core/atlas/weld.h"

typedef struct {
    uint32_t low, high; /* the edge's two welded points */
    int64_t along;      /* from the first, of GRID_SIDE */
    int64_t slack;      /* a point that is less than this past another is the same */
} edge_point;

/* Starts zeroed, but for its mesh. Points are noted, then settled, and then read. */
typedef struct {
    const welded_mesh *mesh;
    ARRAY(edge_point) points;
} edge_points;

/* Notes the end of a line in a triangle, if it is on an edge. False if memory runs out. */
bool edge_points_note(edge_points *e, const uv_triangle *t, dvec2 uv);
void edge_points_settle(edge_points *e);

/* Where an end that was noted is in its triangle. */
grid_point edge_points_place(const edge_points *e, const uv_triangle *t, dvec2 uv);

/* Adds those on a triangle's edges to its triangulation. False if memory runs out. */
bool edge_points_insert(const edge_points *e, uint32_t triangle, triangulation *into);

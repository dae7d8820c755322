/* A constrained Delaunay triangulation of one triangle, which divides it along lines.
 *
 * Points are in the triangle's own coordinates, on a grid of whole numbers. So which side of a line a point
 * is on is decided exactly, and a point can lie exactly on any of the triangle's edges. */
#pragma once
#include "core/base/affine2.h"
#include "core/base/array.h"

#include <stdint.h>

/* The corners are (0, 0), (GRID_SIDE, 0) and (0, GRID_SIDE). */
#define GRID_SIDE ((int64_t)1 << 40)

typedef struct {
    int64_t x, y;
} grid_point;

static inline dvec2 grid_point_share(grid_point p)
{
    return (dvec2){(double)p.x / GRID_SIDE, (double)p.y / GRID_SIDE};
}

/* Its twin is the one whose number differs in the lowest bit. */
typedef struct {
    uint32_t from, next, previous;
    bool is_outside; /* it has no triangle */
    bool is_fixed;   /* it is part of a line, */
    bool is_wall;    /* and that is a contact line */
} triangulation_edge;

typedef struct {
    grid_point at;
    dvec2 uv;         /* in texels, which lengths and angles are measured in */
    uint32_t leaving; /* one of its edges */
} triangulation_vertex;

/* Starts zeroed, and serves one triangle after another. */
typedef struct {
    ARRAY(triangulation_vertex) vertices;
    ARRAY(triangulation_edge) edges;
    affine2 to_texels;
    double tolerance;  /* in texels: a point this near to another, or to a line, is on it */
    uint32_t recent;   /* the edge from which the next search starts */
    uint64_t searches; /* steps so far, which vary a search so that it cannot go round for ever */
    ARRAY(uint32_t) unchecked, crossed, goals;
} triangulation;

/* In the order in which they are called. Each is false if memory runs out. */

bool triangulation_begin(triangulation *t, affine2 to_texels, double tolerance);

/* The point is in the triangle. One on its edge always becomes a vertex; another may get one that is near. */
bool triangulation_add_point(triangulation *t, grid_point p, uint32_t *vertex);

/* Where it crosses an earlier line, both get a vertex. The triangle's edges get no new ones. */
bool triangulation_add_line(triangulation *t, uint32_t from, uint32_t to, bool is_wall);

void triangulation_free(triangulation *t);

/* True for one edge of each triangle, which then has that edge, the next and the previous. */
static inline bool triangulation_leads(const triangulation *t, uint32_t edge)
{
    const triangulation_edge *e = &t->edges.items[edge];
    return !e->is_outside && edge < e->next && edge < e->previous;
}

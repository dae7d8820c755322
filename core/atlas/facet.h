/* Divides a mesh into facets: faces of one plane that touch, and do not overlap. No chart splits one.
 *
 * Faces lie in slots, facet after facet. Corner k of a slot, and the edge that starts there, is 3 * slot + k.
 */
#pragma once
#include "core/atlas/net.h"

/* Thinner than this, in texels, a shape could vanish when its coordinates in a page become floats. */
#define HAIRLINE 1e-3

typedef struct {
    uint32_t first, count; /* slots */
    double area;
    dvec3 centre, normal;
    bool is_rigid; /* it must keep one affine map, which lets it be shaded as one polygon */
} facet;

typedef struct {
    const welded_mesh *mesh;
    ARRAY(facet) facets;
    uint32_t slot_count;
    flat_face *faces;  /* for each slot, at true size in its facet's plane */
    uint32_t *slot_of; /* for each face; WELD_NONE if it has no area */
    uint32_t *leads;   /* for each corner, its facet's first corner at the same point */
    uint32_t *hinges;  /* for each edge, its reverse if a chart may hold both; otherwise WELD_NONE */
} facet_set;

/* Borrows the mesh. False if memory runs out. Either way the caller frees *out. */
bool facets_find(const welded_mesh *mesh, pool *threads, facet_set *out);
void facets_free(facet_set *set);

static inline uint32_t facet_first_edge(const facet *p) { return 3 * p->first; }
static inline uint32_t facet_end_edge(const facet *p) { return 3 * (p->first + p->count); }

/* The corner at which an edge ends. */
static inline uint32_t edge_end(uint32_t edge) { return edge % 3 == 2 ? edge - 2 : edge + 1; }

static inline dvec2 corner_uv(const flat_face *faces, uint32_t corner)
{
    return faces[corner / 3].uv[corner % 3];
}

static inline dvec2 edge_run(const flat_face *faces, uint32_t edge)
{
    return sub2(corner_uv(faces, edge_end(edge)), corner_uv(faces, edge));
}

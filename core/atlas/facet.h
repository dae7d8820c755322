/* Divides a mesh into facets: faces of one plane that touch, and do not overlap. No chart splits one. */
#pragma once
#include "core/atlas/net.h"

/* Thinner than this, in texels, a shape could vanish when its coordinates in a page become floats. */
#define HAIRLINE 1e-3

typedef struct {
    uint32_t first, count; /* of the set's faces */
    double area;
    bool hairline; /* a lone face too thin to be part of a chart */
} facet;

typedef struct {
    ARRAY(facet) facets; /* largest first */
    flat_face *faces;    /* facet after facet, each at true size in its own plane */
    uint32_t *slot_of;   /* each face's index in `faces`; none for those with no area */
    uint32_t *facet_of;  /* each face's facet, or WELD_NONE */
} facet_set;

/* False if memory runs out. Either way the caller frees *out. */
bool facets_find(const welded_mesh *mesh, facet_set *out);
void facets_free(facet_set *set);

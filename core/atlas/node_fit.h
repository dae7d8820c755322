/* Gives coarser texels to the nodes that are too large for one page. */
#pragma once
#include "core/atlas/atlas.h"

typedef struct {
    double texels; /* when it last overflowed */
    double step;   /* by which its texel scale was last multiplied */
    int stalls;    /* how often that did little good */
} node_history;

typedef struct {
    scene scene; /* derived, with smaller texel scales for those nodes */
    size_t node_count;
    double *overflow; /* for each node: the texels that it takes, if they were not in one block; or else 0 */
    node_history *history;
} node_fit;

/* False if memory runs out. Either way the caller frees *out. */
bool node_fit_create(const scene *s, node_fit *out);
void node_fit_free(node_fit *f);

/* Deals with the nodes whose area alone is too much, if all texels are of one size. */
void node_fit_by_area(node_fit *f, const atlas_options *options, double texel_size);

/* Deals with those that have overflowed, and clears `overflow`. Fails if coarser texels no longer help. */
status node_fit_by_overflow(node_fit *f, const atlas_options *options, error *err);

/* What gathering needs that follows from the geometry and the sky alone, and so serves for any lights. */
#pragma once
#include "core/integrate/indirect/ray_memo.h"
#include "core/integrate/indirect/transport.h"

/* Zeroed, there is none. It must not move. */
typedef struct {
    surfel_set surfels;
    cell_grid grid;
    cluster_set coarse;
    cluster_graph nearby,
        links; /* of the coarse clusters. These and the rest are only for jobs that gather */
    transport transport;
    ray_memo *memos; /* one for each cell, unless the basis is for one job */
    bool is_whole;   /* it has all that its last job needed */
} indirect_basis;

void basis_drop_clusters(indirect_basis *b); /* and all that is built on them */
void basis_free(indirect_basis *b);          /* Leaves it zeroed. */

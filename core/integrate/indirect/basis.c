#include "core/integrate/indirect/basis.h"

void basis_drop_clusters(indirect_basis *b)
{
    transport_free(&b->transport);
    cluster_graph_free(&b->nearby);
    cluster_graph_free(&b->links);
    clusters_free(&b->coarse);
}

void basis_free(indirect_basis *b)
{
    basis_drop_clusters(b);
    for (size_t i = 0; b->memos && i < b->grid.cells.count; i++) array_free(&b->memos[i]);
    free(b->memos);
    cell_grid_free(&b->grid);
    if (b->surfels.atlas) surfels_free(&b->surfels);
    *b = (indirect_basis){0};
}

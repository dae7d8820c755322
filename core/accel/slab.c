#include "core/accel/ray_tree.h"

bool slab_search(const ray_tree *t, const affine *slab, double least, unsigned ignored, slab_visitor *visit,
                 void *context)
{
    return t->search_slab(t, slab, least, ignored, visit, context);
}

#include "core/visibility/penumbra/scratch.h"

penumbra_scratch *penumbra_scratch_create(void) { return allocate_aligned(sizeof(penumbra_scratch)); }

void penumbra_scratch_free(penumbra_scratch *e)
{
    if (!e) return;
    array_free(&e->contributors);
    array_free(&e->found);
    array_free(&e->ranks);
    array_free(&e->blockers);
    array_free(&e->shortlists);
    array_free(&e->suspects);
    array_free(&e->pieces);
    free(e);
}

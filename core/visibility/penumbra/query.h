/* The share of a light with a size that each texel of a block sees. */
#pragma once
#include "core/visibility/penumbra/footprint.h"
#include "core/visibility/receivers.h"

typedef struct {
    const lighting *lighting;
    const light_footprint *footprint;
    texel_block *block;
    light_bounds light;   /* in the block's frame */
    light_shares *shares; /* which start as the texels' whole areas */
    bool is_round;        /* then light that is below the face, but above its normals, is not lost */
} penumbra_query;

/* One thread's scratch memory. */
typedef struct penumbra_scratch penumbra_scratch;

penumbra_scratch *penumbra_scratch_create(void); /* NULL if memory runs out. */
void penumbra_scratch_free(penumbra_scratch *e); /* Accepts NULL. */

/* Each multiplies the shares, and returns false if memory runs out. */
typedef bool penumbra_kernel(penumbra_scratch *e, const penumbra_query *v);
penumbra_kernel penumbra_filter_portable, penumbra_filter_avx2, penumbra_exact_portable, penumbra_exact_avx2;

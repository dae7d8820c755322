/* The share of a light with a size that each texel of a block sees. It is either filtered from the hard
 * shadows of a few proxies, which is quick, or measured from the texels, which suits any shape and width. */
#pragma once
#include "core/visibility/penumbra/footprint.h"
#include "core/visibility/receivers.h"

typedef struct {
    const lighting *lighting;
    const light_footprint *footprint;
    texel_block *block;
    const light_source *local; /* in the block's frame, as is the next */
    light_bounds light;
    light_shares *shares; /* which start as the texels' whole areas */
    bool is_round;        /* then light that is below the face, but above its normals, is not lost */
    bool wants_tints;     /* measuring is to find them too, with rays */
} penumbra_query;

/* One thread's scratch memory. */
typedef struct penumbra_scratch penumbra_scratch;

penumbra_scratch *penumbra_scratch_create(void); /* NULL if memory runs out. */
void penumbra_scratch_free(penumbra_scratch *e); /* Accepts NULL. */

/* Each multiplies the shares, and returns false if memory runs out. */
typedef bool penumbra_kernel(penumbra_scratch *e, const penumbra_query *v);
penumbra_kernel penumbra_filter_portable, penumbra_filter_avx2, penumbra_measure_portable,
    penumbra_measure_avx2;

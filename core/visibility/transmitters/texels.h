/* The share of a light that cut-outs and glass let through to each texel of a block. */
#pragma once
#include "core/visibility/visibility.h"

/* One thread's scratch memory. */
typedef struct transmitter_scratch transmitter_scratch;

transmitter_scratch *transmitter_scratch_create(void); /* NULL if memory runs out. */
void transmitter_scratch_free(transmitter_scratch *v); /* Accepts NULL. */

/* Dims or tints the shares that opaque things have left. */
void transmitters_tint_texels(transmitter_scratch *v, const lighting *l, const light_query *q,
                              const texel_block *b, light_shares *shares);

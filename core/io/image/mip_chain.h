/* A page and its smaller levels, each texel of which is the mean of four of the level before. */
#pragma once
#include "core/io/image/page.h"

#define MAX_MIPS 15 /* from the largest page down to one texel */

typedef struct {
    page levels[MAX_MIPS]; /* the first is borrowed */
    int count;
} mip_chain;

/* Makes fewer than `count` if it comes to one texel sooner. False if memory runs out. Either way the caller
 * frees *out. */
bool mip_chain_make(const page *p, int count, mip_chain *out);
void mip_chain_free(mip_chain *c);

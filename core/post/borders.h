/* Finds the edges of patches that may be on a chart's border, once for all the instances of a layout. */
#pragma once
#include "core/atlas/patch.h"

/* For each patch, a bit for each edge that no other patch has: bit k for the one that starts at corner k. An
 * edge at a T-junction is among them. NULL if memory runs out; the caller frees it. */
uint32_t *borders_find(const patch_set *set);

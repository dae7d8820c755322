/* Disjoint sets. `parent` has an entry for each member, which at first is the member's own index. */
#pragma once
#include <stdint.h>

static inline uint32_t forest_root(uint32_t *parent, uint32_t i)
{
    while (parent[i] != i) i = parent[i] = parent[parent[i]];
    return i;
}

/* A set's root is its lowest member, whatever the order of the joins. */
static inline void forest_join(uint32_t *parent, uint32_t a, uint32_t b)
{
    a = forest_root(parent, a), b = forest_root(parent, b);
    parent[a > b ? a : b] = a > b ? b : a;
}

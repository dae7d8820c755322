#include "core/base/box_tree.h"

#define BRANCH_BITS 3

bool box_tree_add(box_tree *t, box2 b)
{
    size_t node = box_tree_count(t);
    for (int level = 0; level < BOX_TREE_LEVELS; level++, node >>= BRANCH_BITS) {
        if (node < t->levels[level].count)
            t->levels[level].items[node] = box2_union(t->levels[level].items[node], b);
        else if (!array_push(&t->levels[level], b))
            return false;
    }
    return true;
}

/* Boxes that lose only some of their rectangles stay as large as they were, which does no harm. */
void box_tree_keep_first(box_tree *t, size_t count)
{
    for (int level = 0; level < BOX_TREE_LEVELS; level++) {
        t->levels[level].count = count;
        count = (count + (1 << BRANCH_BITS) - 1) >> BRANCH_BITS;
    }
}

void box_tree_free(box_tree *t)
{
    for (int level = 0; level < BOX_TREE_LEVELS; level++) array_free(&t->levels[level]);
}

/* Each step tries the boxes that start at `first`, from the largest down, and skips the first that misses. */
size_t box_tree_next(const box_tree *t, box2 b, size_t first, size_t end)
{
    while (first < end) {
        int level = __builtin_ctzll(first | (size_t)1 << BRANCH_BITS * (BOX_TREE_LEVELS - 1)) / BRANCH_BITS;
        while (level >= 0 && box2_meet(t->levels[level].items[first >> BRANCH_BITS * level], b)) level--;
        if (level < 0) return first;
        first += (size_t)1 << BRANCH_BITS * level;
    }
    return end;
}

/* The 16 bits of a share from 0 to 1, with a zero after each. */
static uint32_t spread_bits(double share)
{
    uint32_t x = (uint32_t)clampd(share * 0x10000, 0, 0xFFFF);
    x = (x | x << 8) & 0x00FF00FF;
    x = (x | x << 4) & 0x0F0F0F0F;
    x = (x | x << 2) & 0x33333333;
    return (x | x << 1) & 0x55555555;
}

uint32_t morton_code(box2 bounds, dvec2 p)
{
    p = scale2(sub2(p, bounds.low), 1 / box2_longer_side(bounds));
    return spread_bits(p.x) | spread_bits(p.y) << 1;
}

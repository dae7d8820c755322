#include "core/post/borders.h"

#include "core/base/scramble.h"

/* Steps to a texel. Two floats for one corner seldom fall on different steps, and all that follows if they do
 * is that an inner edge is tested for a seam. */
#define STEPS 1024

typedef struct {
    uint64_t key; /* 0 in an empty slot */
    uint32_t patch, edge;
} slot;

static uint64_t corner_key(const patch *p, int k)
{
    vec2 at = p->corner[k % p->corner_count];
    uint64_t x = (uint64_t)((p->x + 1.0 + at.x) * STEPS + 0.5),
             y = (uint64_t)((p->y + 1.0 + at.y) * STEPS + 0.5);
    return scramble(scramble(x << 32 | y) + p->block);
}

uint32_t *borders_find(const patch_set *set)
{
    size_t edges = 0, size = 1;
    for (size_t i = 0; i < set->patches.count; i++) edges += (size_t)set->patches.items[i].corner_count;
    while (size <= edges + edges / 4) size *= 2;
    slot *table = allocate(slot, size);
    uint32_t *borders = table ? allocate(uint32_t, set->patches.count) : NULL;
    for (uint32_t i = 0; borders && i < set->patches.count; i++) {
        const patch *p = &set->patches.items[i];
        for (int k = 0; k < p->corner_count; k++) {
            uint64_t key = (corner_key(p, k) + corner_key(p, k + 1)) | 1;
            size_t at = (key >> 1) & (size - 1);
            while (table[at].key && table[at].key != key) at = (at + 1) & (size - 1);
            if (table[at].key) {
                borders[table[at].patch] &= ~table[at].edge;
            } else {
                table[at] = (slot){key, i, 1u << k};
                borders[i] |= 1u << k;
            }
        }
    }
    free(table);
    return borders;
}

#include "core/post/borders.h"

#include "core/base/scramble.h"

/* Steps to a texel. Two floats for one corner seldom fall on different steps, and all that follows if they do
 * is that an inner edge is tested for a seam. */
#define STEPS 1024

#define QUEUE 16 /* edges */

typedef struct {
    uint64_t key; /* 0 in an empty slot */
    uint32_t patch, edge;
} slot;

static uint64_t corner_key(const patch *p, int k)
{
    vec2 at = p->corner[k];
    uint64_t x = (uint64_t)((p->x + 1.0 + at.x) * STEPS + 0.5),
             y = (uint64_t)((p->y + 1.0 + at.y) * STEPS + 0.5);
    return scramble(scramble(x << 32 | y) + p->block);
}

typedef struct {
    slot *table;
    size_t mask; /* its size less 1 */
    uint32_t *borders;
} edge_matcher;

/* An edge that comes twice is no border. */
static void match_edge(const edge_matcher *m, slot edge)
{
    size_t at = (edge.key >> 1) & m->mask;
    while (m->table[at].key && m->table[at].key != edge.key) at = (at + 1) & m->mask;
    if (m->table[at].key) {
        m->borders[m->table[at].patch] &= ~m->table[at].edge;
    } else {
        m->table[at] = edge;
        m->borders[edge.patch] |= edge.edge;
    }
}

/* A large table misses the cache, so each edge waits in a queue while its slot is fetched. */
static void match_edges(const edge_matcher *m, const patch_set *set)
{
    slot waiting[QUEUE];
    size_t count = 0;
    for (uint32_t i = 0; i < set->patches.count; i++) {
        const patch *p = &set->patches.items[i];
        uint64_t first = corner_key(p, 0), from = first;
        for (int k = 0; k < p->corner_count; k++, count++) {
            uint64_t to = k + 1 < p->corner_count ? corner_key(p, k + 1) : first, key = (from + to) | 1;
            __builtin_prefetch(&m->table[(key >> 1) & m->mask], 1);
            if (count >= QUEUE) match_edge(m, waiting[count % QUEUE]);
            waiting[count % QUEUE] = (slot){key, i, 1u << k}, from = to;
        }
    }
    for (size_t i = count > QUEUE ? count - QUEUE : 0; i < count; i++) match_edge(m, waiting[i % QUEUE]);
}

uint32_t *borders_find(const patch_set *set)
{
    size_t edges = 0, size = 1;
    for (size_t i = 0; i < set->patches.count; i++) edges += (size_t)set->patches.items[i].corner_count;
    while (size <= edges + edges / 4) size *= 2;
    edge_matcher m = {allocate(slot, size), size - 1, NULL};
    if (m.table && (m.borders = allocate(uint32_t, set->patches.count))) match_edges(&m, set);
    free(m.table);
    return m.borders;
}

/* Top-down, by the binned surface area heuristic (Wald 2007): a node's leaves are split in two, and then
 * the largest part again, until there are eight parts. */
#include "core/accel/bvh.h"

#define BINS 16
#define WAVE 4096 /* parts */

typedef struct {
    bvh_item *leaves;
    size_t count;
    box bounds;
} leaf_run;

static float half_area(const box *b)
{
    float x = b->high[0] - b->low[0], y = b->high[1] - b->low[1], z = b->high[2] - b->low[2];
    return x * y + y * z + z * x;
}

static leaf_run run_of(bvh_item *leaves, size_t count)
{
    leaf_run p = {leaves, count, BOX_EMPTY};
    for (size_t i = 0; i < count; i++) box_include(&p.bounds, &leaves[i].bounds);
    return p;
}

typedef struct {
    int axis, bin; /* leaves in lower bins go left */
    float start, bins_per_unit;
    float cost;
} split_plane;

static float centre(const bvh_item *leaf, int axis)
{
    return leaf->bounds.low[axis] + leaf->bounds.high[axis];
}

static int bin_of(const split_plane *p, const bvh_item *leaf)
{
    return (int)minf((centre(leaf, p->axis) - p->start) * p->bins_per_unit, BINS - 1);
}

/* Its cost is infinite if the leaves cannot be told apart along this axis. */
static split_plane best_plane(const leaf_run *whole, int axis)
{
    float low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < whole->count; i++) {
        low = minf(low, centre(&whole->leaves[i], axis));
        high = maxf(high, centre(&whole->leaves[i], axis));
    }
    split_plane best = {axis, 0, low, BINS / (high - low), INFINITY};
    if (!(high > low)) return best;

    box bounds[BINS], side = BOX_EMPTY;
    size_t counts[BINS] = {0}, count = 0;
    for (int b = 0; b < BINS; b++) bounds[b] = BOX_EMPTY;
    for (size_t i = 0; i < whole->count; i++) {
        int b = bin_of(&best, &whole->leaves[i]);
        box_include(&bounds[b], &whole->leaves[i].bounds);
        counts[b]++;
    }
    float right_cost[BINS];
    for (int b = BINS - 1; b > 0; b--) {
        box_include(&side, &bounds[b]);
        count += counts[b];
        right_cost[b] = half_area(&side) * (float)count;
    }
    side = BOX_EMPTY, count = 0;
    for (int b = 1; b < BINS; b++) {
        box_include(&side, &bounds[b - 1]);
        count += counts[b - 1];
        float cost = half_area(&side) * (float)count + right_cost[b];
        if (count > 0 && count < whole->count && cost < best.cost) best.cost = cost, best.bin = b;
    }
    return best;
}

/* Leaves the left half in *whole, and returns the right. */
static leaf_run split(leaf_run *whole)
{
    split_plane best = best_plane(whole, 0);
    for (int axis = 1; axis < 3; axis++) {
        split_plane other = best_plane(whole, axis);
        if (other.cost < best.cost) best = other;
    }
    size_t left = whole->count / 2;
    if (best.cost < INFINITY) {
        left = 0;
        for (size_t i = 0; i < whole->count; i++) {
            bvh_item leaf = whole->leaves[i];
            if (bin_of(&best, &leaf) >= best.bin) continue;
            whole->leaves[i] = whole->leaves[left];
            whole->leaves[left++] = leaf;
        }
    }
    leaf_run right = run_of(whole->leaves + left, whole->count - left);
    *whole = run_of(whole->leaves, left);
    return right;
}

/* A part that would fill no more than one node is not split. */
static int divide(leaf_run whole, leaf_run runs[BVH_WIDTH])
{
    int count = 0;
    if (whole.count <= BVH_WIDTH) {
        for (; (size_t)count < whole.count; count++) runs[count] = run_of(whole.leaves + count, 1);
        return count;
    }
    runs[count++] = whole;
    while (count < BVH_WIDTH) {
        leaf_run *largest = NULL;
        for (leaf_run *p = runs; p < runs + count; p++)
            if (p->count > BVH_WIDTH && (!largest || half_area(&p->bounds) > half_area(&largest->bounds)))
                largest = p;
        if (!largest) break;
        runs[count++] = split(largest);
    }
    return count;
}

typedef struct {
    leaf_run runs[BVH_WIDTH];
    int width;
} node_split;

/* Part i becomes node i. Those that wait are divided side by side, a wave at a time. */
typedef struct {
    ARRAY(leaf_run) queue;
    size_t first; /* of the wave */
    ARRAY(node_split) wave;
} bvh_builder;

static status divide_part(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    bvh_builder *g = context;
    g->wave.items[index].width = divide(g->queue.items[g->first + index], g->wave.items[index].runs);
    return STATUS_OK;
}

static bool add_node(bvh_builder *g, const node_split *d, bvh *out)
{
    bool ok =
        array_push(&out->nodes, (bvh_node){.first = (uint32_t)out->items.count, .count = (uint32_t)d->width});
    for (const leaf_run *p = d->runs; ok && p < d->runs + d->width; p++) {
        bvh_item inner = {p->bounds, 0, (unsigned)g->queue.count, ITEM_NODE};
        ok = p->count == 1 ? array_push(&out->items, p->leaves[0])
                           : array_push(&out->items, inner) && array_push(&g->queue, *p);
    }
    return ok;
}

bool bvh_build_on(pool *threads, bvh_item *leaves, size_t count, bvh *out)
{
    bvh_builder g = {0};
    leaf_run root = run_of(leaves, count);
    out->bounds = root.bounds;
    bool ok = array_push(&g.queue, root);
    for (size_t size; ok && g.first < g.queue.count; g.first += size) {
        size = g.queue.count - g.first < WAVE ? g.queue.count - g.first : WAVE;
        error unused;
        ok = array_reserve(&g.wave, size) && pool_for(threads, size, divide_part, &g, &unused) == STATUS_OK;
        for (size_t i = 0; ok && i < size; i++) ok = add_node(&g, &g.wave.items[i], out);
    }
    array_free(&g.queue);
    array_free(&g.wave);
    return ok;
}

bool bvh_build(bvh_item *leaves, size_t count, bvh *out)
{
    return bvh_build_on(&(pool){.threads = 1}, leaves, count, out);
}

bool bvh_graft(bvh *t, size_t item, const bvh *branch)
{
    if (!array_reserve(&t->nodes, branch->nodes.count) || !array_reserve(&t->items, branch->items.count))
        return false;
    uint32_t root = (uint32_t)t->nodes.count, first = (uint32_t)t->items.count;
    for (const bvh_node *n = branch->nodes.items; n < branch->nodes.items + branch->nodes.count; n++)
        t->nodes.items[t->nodes.count++] = (bvh_node){.first = first + n->first, .count = n->count};
    for (size_t i = 0; i < branch->items.count; i++) {
        bvh_item *copy = &t->items.items[t->items.count++];
        *copy = branch->items.items[i];
        if (copy->kind == ITEM_NODE) copy->index += root;
    }
    bvh_item *leaf = &t->items.items[item];
    t->nodes.items[root].cluster = leaf->index + 1u;
    t->nodes.items[root].instance = leaf->instance;
    leaf->index = root, leaf->kind = ITEM_NODE;
    return true;
}

void bvh_free(bvh *t)
{
    array_free(&t->nodes);
    array_free(&t->items);
}

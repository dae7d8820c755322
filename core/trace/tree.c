/* Top-down, by the binned surface area heuristic (Wald 2007): a node's leaves are split in two, and then
 * the largest part again, until there are eight parts. */
#include "core/trace/tree.h"

#define BINS 16
#define WAVE 4096 /* parts */

typedef struct {
    tree_item *leaves;
    size_t count;
    box bounds;
} part;

static float half_area(const box *b)
{
    float x = b->high[0] - b->low[0], y = b->high[1] - b->low[1], z = b->high[2] - b->low[2];
    return x * y + y * z + z * x;
}

static part part_of(tree_item *leaves, size_t count)
{
    part p = {leaves, count, BOX_EMPTY};
    for (size_t i = 0; i < count; i++) box_include(&p.bounds, &leaves[i].bounds);
    return p;
}

typedef struct {
    int axis, bin; /* leaves in lower bins go left */
    float start, bins_per_unit;
    float cost;
} plane;

static float centre(const tree_item *leaf, int axis)
{
    return leaf->bounds.low[axis] + leaf->bounds.high[axis];
}

static int bin_of(const plane *p, const tree_item *leaf)
{
    return (int)minf((centre(leaf, p->axis) - p->start) * p->bins_per_unit, BINS - 1);
}

/* Its cost is infinite if the leaves cannot be told apart along this axis. */
static plane best_plane(const part *whole, int axis)
{
    float low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < whole->count; i++) {
        low = minf(low, centre(&whole->leaves[i], axis));
        high = maxf(high, centre(&whole->leaves[i], axis));
    }
    plane best = {axis, 0, low, BINS / (high - low), INFINITY};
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
static part split(part *whole)
{
    plane best = best_plane(whole, 0);
    for (int axis = 1; axis < 3; axis++) {
        plane other = best_plane(whole, axis);
        if (other.cost < best.cost) best = other;
    }
    size_t left = whole->count / 2;
    if (best.cost < INFINITY) {
        left = 0;
        for (size_t i = 0; i < whole->count; i++) {
            tree_item leaf = whole->leaves[i];
            if (bin_of(&best, &leaf) >= best.bin) continue;
            whole->leaves[i] = whole->leaves[left];
            whole->leaves[left++] = leaf;
        }
    }
    part right = part_of(whole->leaves + left, whole->count - left);
    *whole = part_of(whole->leaves, left);
    return right;
}

/* A part that would fill no more than one node is not split. */
static int divide(part whole, part parts[TREE_WIDTH])
{
    int count = 0;
    if (whole.count <= TREE_WIDTH) {
        for (; (size_t)count < whole.count; count++) parts[count] = part_of(whole.leaves + count, 1);
        return count;
    }
    parts[count++] = whole;
    while (count < TREE_WIDTH) {
        part *largest = NULL;
        for (part *p = parts; p < parts + count; p++)
            if (p->count > TREE_WIDTH && (!largest || half_area(&p->bounds) > half_area(&largest->bounds)))
                largest = p;
        if (!largest) break;
        parts[count++] = split(largest);
    }
    return count;
}

typedef struct {
    part parts[TREE_WIDTH];
    int width;
} division;

/* Part i becomes node i. Those that wait are divided side by side, a wave at a time. */
typedef struct {
    ARRAY(part) queue;
    size_t first; /* of the wave */
    ARRAY(division) wave;
} growth;

static status divide_part(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    growth *g = context;
    g->wave.items[index].width = divide(g->queue.items[g->first + index], g->wave.items[index].parts);
    return STATUS_OK;
}

static bool add_node(growth *g, const division *d, tree *out)
{
    bool ok = array_push(&out->nodes,
                         (tree_node){.first = (uint32_t)out->items.count, .count = (uint32_t)d->width});
    for (const part *p = d->parts; ok && p < d->parts + d->width; p++) {
        tree_item inner = {p->bounds, 0, (unsigned)g->queue.count, ITEM_NODE};
        ok = p->count == 1 ? array_push(&out->items, p->leaves[0])
                           : array_push(&out->items, inner) && array_push(&g->queue, *p);
    }
    return ok;
}

bool tree_build_on(pool *threads, tree_item *leaves, size_t count, tree *out)
{
    growth g = {0};
    part root = part_of(leaves, count);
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

bool tree_build(tree_item *leaves, size_t count, tree *out)
{
    return tree_build_on(&(pool){.threads = 1}, leaves, count, out);
}

bool tree_graft(tree *t, size_t item, const tree *branch)
{
    if (!array_reserve(&t->nodes, branch->nodes.count) || !array_reserve(&t->items, branch->items.count))
        return false;
    uint32_t root = (uint32_t)t->nodes.count, first = (uint32_t)t->items.count;
    for (const tree_node *n = branch->nodes.items; n < branch->nodes.items + branch->nodes.count; n++)
        t->nodes.items[t->nodes.count++] = (tree_node){.first = first + n->first, .count = n->count};
    for (size_t i = 0; i < branch->items.count; i++) {
        tree_item *copy = &t->items.items[t->items.count++];
        *copy = branch->items.items[i];
        if (copy->kind == ITEM_NODE) copy->index += root;
    }
    tree_item *stock = &t->items.items[item];
    t->nodes.items[root].piece = stock->index + 1u;
    t->nodes.items[root].instance = stock->instance;
    stock->index = root, stock->kind = ITEM_NODE;
    return true;
}

void tree_free(tree *t)
{
    array_free(&t->nodes);
    array_free(&t->items);
}

#include "core/roles/point_tree.h"

bool point_tree_build(point_tree *t)
{
    bvh_item *leaves = allocate(bvh_item, t->points.count);
    for (uint32_t i = 0; leaves && i < t->points.count; i++)
        leaves[i] = (bvh_item){box_around(t->points.items[i], t->points.items[i]), i, 0, ITEM_INSTANCE};
    bool ok = leaves && bvh_build(leaves, t->points.count, &t->boxes);
    free(leaves);
    return ok;
}

void point_tree_free(point_tree *t)
{
    array_free(&t->points);
    bvh_free(&t->boxes);
}

typedef struct {
    const point_tree *tree;
    dvec3 place;
    double reach; /* it shrinks once the list is full */
    nearest_points found;
    double distance[NEAREST_POINTS];
} point_search;

static void offer(point_search *s, uint32_t number)
{
    double distance = length(sub(s->tree->points.items[number], s->place));
    if (!(distance < s->reach)) return;
    int at = mini(s->found.count, NEAREST_POINTS - 1);
    s->found.count = at + 1;
    for (; at > 0 && s->distance[at - 1] > distance; at--)
        s->distance[at] = s->distance[at - 1], s->found.number[at] = s->found.number[at - 1];
    s->distance[at] = distance, s->found.number[at] = number;
    if (s->found.count == NEAREST_POINTS) s->reach = s->distance[NEAREST_POINTS - 1];
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree */
static void search_node(point_search *s, uint32_t node)
{
    bvh_node children = s->tree->boxes.nodes.items[node];
    const bvh_item *items = s->tree->boxes.items.items + children.first;
    double gaps[BVH_WIDTH];
    for (uint32_t i = 0; i < children.count; i++) {
        const box *b = &items[i].bounds;
        gaps[i] =
            length(mostd(mostd(sub(box_low(b), s->place), sub(s->place, box_high(b))), (dvec3){0, 0, 0}));
    }
    for (uint32_t left = children.count; left > 0; left--) {
        uint32_t next = 0;
        for (uint32_t i = 1; i < children.count; i++) next = gaps[i] < gaps[next] ? i : next;
        if (!(gaps[next] < s->reach)) return;
        gaps[next] = INFINITY;
        if (items[next].kind == ITEM_NODE)
            search_node(s, items[next].index);
        else
            offer(s, items[next].instance);
    }
}

nearest_points point_tree_nearest(const point_tree *t, dvec3 place, double reach)
{
    point_search s = {t, place, .reach = reach};
    if (t->points.count > 0) search_node(&s, 0);
    return s.found;
}

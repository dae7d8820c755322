#include "core/accel/transmitter_bvh.h"

static bool list_primitive(const scene *s, uint32_t instance, const scene_primitive *p, bvh_leaves *out)
{
    if (!array_reserve(out, p->triangle_count)) return false;
    for (uint32_t t = p->first_triangle; t < p->first_triangle + p->triangle_count; t++) {
        bvh_item *leaf = &out->items[out->count++];
        *leaf = (bvh_item){BOX_EMPTY, instance, t, ITEM_FACE};
        dvec3 corner[3];
        scene_triangle_corners(s, instance, t, corner);
        for (int k = 0; k < 3; k++) {
            box point = box_around(corner[k], corner[k]);
            box_include(&leaf->bounds, &point);
        }
    }
    return true;
}

bool transmitter_bvh_build(const scene *s, bvh *out)
{
    bvh_leaves leaves = {0};
    bool ok = true;
    for (uint32_t i = 0; i < s->instances.count; i++) {
        const scene_mesh *mesh = &s->meshes.items[s->instances.items[i].mesh];
        if (s->instances.items[i].casts_no_shadow) continue;
        for (uint32_t k = 0; ok && k < mesh->primitive_count; k++)
            if (mesh->primitives[k].see_through) ok = list_primitive(s, i, &mesh->primitives[k], &leaves);
    }
    ok = ok && (leaves.count == 0 || bvh_build(leaves.items, leaves.count, out));
    array_free(&leaves);
    return ok;
}

/* Narrows the times to those at which start + t * speed >= 0. */
static void keep_ahead(double start, double speed, dvec2 *times)
{
    if (speed > 0) times->x = maxd(times->x, -start / speed);
    if (speed < 0) times->y = mind(times->y, -start / speed);
    if (speed == 0 && start < 0) times->y = -1;
}

static bool cube_meets_box(const swept_cube *c, const box *b)
{
    const double from[3] = {c->from.x, c->from.y, c->from.z}, way[3] = {c->way.x, c->way.y, c->way.z};
    dvec2 times = {0, c->until};
    for (int k = 0; k < 3 && times.x <= times.y; k++) {
        keep_ahead(from[k] + c->half_side - b->low[k], c->growth + way[k], &times);
        keep_ahead(b->high[k] - from[k] + c->half_side, c->growth - way[k], &times);
    }
    return times.x <= times.y;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the BVH */
static bool cube_meets_node(const bvh *t, uint32_t node, const swept_cube *c)
{
    const bvh_item *first = t->items.items + t->nodes.items[node].first;
    for (const bvh_item *item = first; item < first + t->nodes.items[node].count; item++)
        if (cube_meets_box(c, &item->bounds) &&
            (item->kind != ITEM_NODE || cube_meets_node(t, item->index, c)))
            return true;
    return false;
}

bool transmitter_bvh_meets(const bvh *t, const swept_cube *c)
{
    return t->nodes.count > 0 && cube_meets_node(t, 0, c);
}

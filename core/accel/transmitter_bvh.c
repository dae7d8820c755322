#include "core/accel/transmitter_bvh.h"

static bool list_primitive(const scene *s, uint32_t instance, const scene_primitive *p, bvh_leaves *out)
{
    const scene_instance *placed = &s->instances.items[instance];
    const scene_mesh *mesh = &s->meshes.items[placed->mesh];
    if (!array_reserve(out, p->triangle_count)) return false;
    for (uint32_t t = p->first_triangle; t < p->first_triangle + p->triangle_count; t++) {
        bvh_item *leaf = &out->items[out->count++];
        *leaf = (bvh_item){BOX_EMPTY, instance, t, ITEM_FACE};
        for (int k = 0; k < 3; k++) {
            dvec3 corner = affine_point(&placed->world, widen(mesh->positions[mesh->triangles[t].vertex[k]]));
            box point = box_around(corner, corner);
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

static bool may_reach(const transmitter_shaft *shaft, const box *b)
{
    dvec3 low = sub((dvec3){b->low[0], b->low[1], b->low[2]}, shaft->origin),
          high = sub((dvec3){b->high[0], b->high[1], b->high[2]}, shaft->origin);
    dvec3 farthest = {maxd(-low.x, high.x), maxd(-low.y, high.y), maxd(-low.z, high.z)};
    double margin = shaft->margin + shaft->margin_per_metre * (farthest.x + farthest.y + farthest.z);
    for (size_t i = 0; i < COUNT_OF(shaft->planes); i++) {
        dvec3 n = shaft->planes[i].inward;
        dvec3 deepest = {n.x > 0 ? high.x : low.x, n.y > 0 ? high.y : low.y, n.z > 0 ? high.z : low.z};
        if (dot(n, deepest) + margin < shaft->planes[i].offset) return false;
    }
    return true;
}

static bool search(const bvh *t, const bvh_node *node, const transmitter_shaft *shaft, transmitter_list *out)
{
    const bvh_item *first = t->items.items + node->first;
    for (const bvh_item *item = first; item < first + node->count; item++) {
        if (!may_reach(shaft, &item->bounds)) continue;
        if (!(item->kind == ITEM_NODE ? search(t, &t->nodes.items[item->index], shaft, out)
                                      : array_push(out, item)))
            return false;
    }
    return true;
}

bool transmitter_bvh_search(const bvh *t, const transmitter_shaft *shaft, transmitter_list *out)
{
    return t->nodes.count == 0 || search(t, t->nodes.items, shaft, out);
}

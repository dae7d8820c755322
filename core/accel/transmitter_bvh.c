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

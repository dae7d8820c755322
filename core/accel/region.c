#include "core/accel/region.h"

static bool admits_box(const region *r, const box *b, const affine *place)
{
    dvec3 low = box_low(b), high = box_high(b);
    if (place) box_place(b, place, &low, &high);
    low = sub(low, r->origin), high = sub(high, r->origin);
    for (int i = 0; i < r->side_count; i++) {
        dvec3 n = r->normal[i];
        double most = maxd(n.x * low.x, n.x * high.x) + maxd(n.y * low.y, n.y * high.y) +
                      maxd(n.z * low.z, n.z * high.z);
        if (most + r->offset[i] < 0) return false;
    }
    dvec3 gap = mostd(mostd(low, scale(high, -1)), (dvec3){0, 0, 0});
    return dot(gap, gap) <= r->reach * r->reach;
}

bool face_is_within(const placed_face *f, dvec3 point, double distance)
{
    dvec3 normal = unit(area_normal(f->corner[0], f->corner[1], f->corner[f->corner_count - 1]));
    double height = dot(normal, sub(point, f->corner[0])), squared = distance * distance - height * height;
    for (int k = 0, before = f->corner_count - 1; squared >= 0 && k < f->corner_count; before = k++) {
        dvec3 outward = cross(sub(f->corner[k], f->corner[before]), normal);
        double outside = dot(outward, sub(point, f->corner[k]));
        if (outside > 0 && outside * outside > squared * dot(outward, outward)) return false;
    }
    return squared >= 0;
}

static bool gather_face(const beam_scene *w, const region *r, uint32_t instance, uint32_t number,
                        placed_faces *out)
{
    const scene_instance *placed = &w->scene->instances.items[instance];
    const face_set *set = &beam_mesh_of(w, instance)->faces;
    const face *f = &set->faces.items[number];
    affine place = placed->world;
    place.origin = sub(place.origin, r->origin);

    placed_face found = {instance, number, f->see_through, .corner_count = f->corner_count};
    for (int k = 0; k < f->corner_count; k++)
        found.corner[k] = affine_point(&place, widen(set->corners.items[f->first_corner + k]));
    for (int i = 0; i < r->side_count; i++) {
        double most = -INFINITY;
        for (int k = 0; k < f->corner_count; k++) most = maxd(most, dot(r->normal[i], found.corner[k]));
        if (most + r->offset[i] < 0) return true;
    }
    return (r->reach < INFINITY && !face_is_within(&found, (dvec3){0, 0, 0}, r->reach)) ||
           array_push(out, found);
}

#define ON_TOP UINT32_MAX

/* `within` is the instance whose own BVH the node is in, or ON_TOP. */
static bool gather_node(const beam_scene *w, const region *r, uint32_t within, uint32_t node, size_t most,
                        placed_faces *out)
{
    const bvh *t = within == ON_TOP ? &w->top : &beam_mesh_of(w, within)->own;
    const affine *place = within == ON_TOP ? NULL : &w->scene->instances.items[within].world;
    bvh_node children = t->nodes.items[node];
    for (uint32_t i = 0; i < children.count && out->count <= most; i++) {
        const bvh_item *item = &t->items.items[children.first + i];
        uint32_t instance = within == ON_TOP && item->kind != ITEM_NODE ? item->instance : within;
        if (!admits_box(r, &item->bounds, place) ||
            (instance != ON_TOP && w->scene->instances.items[instance].casts_no_shadow))
            continue;
        if (!(item->kind == ITEM_FACE ? gather_face(w, r, instance, item->index, out)
                                      : gather_node(w, r, instance, item->index, most, out)))
            return false;
    }
    return true;
}

bool faces_in_region(const beam_scene *w, const region *r, size_t most, placed_faces *out)
{
    out->count = 0;
    return gather_node(w, r, ON_TOP, 0, most, out);
}

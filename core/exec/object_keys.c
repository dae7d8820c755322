#include "core/exec/object_keys.h"

#include "core/exec/scene_keys.h"

/* How a mesh is traced depends on its other instances too. */
static void add_division(cache_key *key, const beam_mesh *mesh)
{
    const double how[] = {mesh->instance_count > 1, mesh->clusters.texel};
    KEY_ADD(key, how);
    for (size_t i = 0; i < mesh->clusters.clusters.count; i++) {
        const detail_cluster *p = &mesh->clusters.clusters.items[i];
        const double facts[] = {p->face_count, p->too_near, p->seen_large, p->on_request};
        KEY_ADD(key, facts);
    }
}

static bool is_see_through(const scene_mesh *mesh)
{
    bool any = false;
    for (uint32_t i = 0; i < mesh->primitive_count; i++) any |= mesh->primitives[i].see_through;
    return any;
}

static bool key_objects(object_keys *v, const beam_scene *w)
{
    const scene *s = w->scene;
    cache_key *meshes = v->meshes = mesh_keys(s, false);
    if (!meshes) return false;
    for (size_t i = 0; i < s->meshes.count; i++) add_division(&meshes[i], &w->meshes[i]);
    for (uint32_t i = 0; i < s->instances.count; i++) {
        v->objects[i] = instance_key(s, i, meshes);
        KEY_ADD(&v->all, v->objects[i]);
        if (is_see_through(&s->meshes.items[s->instances.items[i].mesh]))
            KEY_ADD(&v->transmitters, v->objects[i]);
    }
    return true;
}

static bool box_objects(object_keys *v, const beam_scene *w)
{
    const scene *s = w->scene;
    box *meshes = allocate(box, s->meshes.count);
    bvh_item *leaves = allocate(bvh_item, s->instances.count);
    bool ok = meshes && leaves;
    for (size_t i = 0; ok && i < s->meshes.count; i++) {
        const face_set *set = &w->meshes[i].faces;
        meshes[i] = BOX_EMPTY;
        for (size_t k = 0; k < set->corners.count; k++) box_include_point(&meshes[i], set->corners.items[k]);
    }
    size_t count = 0;
    for (uint32_t i = 0; ok && i < s->instances.count; i++) {
        if (beam_mesh_of(w, i)->faces.faces.count == 0) continue;
        dvec3 low, high;
        box_place(&meshes[s->instances.items[i].mesh], &s->instances.items[i].world, &low, &high);
        leaves[count++] = (bvh_item){box_around(low, high), i, 0, ITEM_INSTANCE};
    }
    ok = ok && bvh_build(leaves, count, &v->boxes);
    free(meshes);
    free(leaves);
    return ok;
}

bool object_keys_build(const beam_scene *w, object_keys *out)
{
    *out = (object_keys){.objects = allocate(cache_key, w->scene->instances.count)};
    return out->objects && key_objects(out, w) && box_objects(out, w);
}

void object_keys_free(object_keys *k)
{
    free(k->meshes);
    free(k->objects);
    bvh_free(&k->boxes);
    *k = (object_keys){0};
}

typedef struct {
    const bvh *boxes;
    const start_beam *beam;
    const depth_bounds *reached;
    float margin;
    instance_list *found;
} object_search;

static bool search_node(const object_search *s, uint32_t node)
{
    bvh_node children = s->boxes->nodes.items[node];
    for (uint32_t i = 0; i < children.count; i++) {
        const bvh_item *item = &s->boxes->items.items[children.first + i];
        box grown = item->bounds;
        for (int k = 0; k < 3; k++) grown.low[k] -= s->margin, grown.high[k] += s->margin;
        if (!depth_bounds_admits(s->reached, s->beam, &grown)) continue;
        if (!(item->kind == ITEM_NODE ? search_node(s, item->index) : array_push(s->found, item->instance)))
            return false;
    }
    return true;
}

bool objects_within(const object_keys *k, const start_beam *beam, const depth_bounds *reached, float margin,
                    instance_list *list, cache_key *key)
{
    list->count = 0;
    if (!search_node(&(object_search){&k->boxes, beam, reached, margin, list}, 0)) return false;
    if (list->count > 1) qsort(list->items, list->count, sizeof *list->items, compare_numbers);
    *key = (cache_key){0};
    for (size_t i = 0; i < list->count; i++) KEY_ADD(key, k->objects[list->items[i]]);
    return true;
}

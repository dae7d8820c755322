#include "core/exec/beam_cache.h"

#include "core/exec/atlas_entry.h"
#include "core/exec/bins_entry.h"
#include "core/exec/scene_keys.h"

/* Objects ---------------------------------------------------------------------------------------------- */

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

static bool key_objects(beam_cache *v, const beam_scene *w)
{
    const scene *s = w->scene;
    cache_key *meshes = mesh_keys(s, false);
    if (!meshes) return false;
    for (size_t i = 0; i < s->meshes.count; i++) add_division(&meshes[i], &w->meshes[i]);
    for (uint32_t i = 0; i < s->instances.count; i++) {
        v->objects[i] = instance_key(s, i, meshes);
        KEY_ADD(&v->all, v->objects[i]);
        if (is_see_through(&s->meshes.items[s->instances.items[i].mesh]))
            KEY_ADD(&v->transmitters, v->objects[i]);
    }
    free(meshes);
    return true;
}

static bool box_objects(beam_cache *v, const beam_scene *w)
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

static int by_form(const void *left, const void *right)
{
    const cache_key *const *a = left, *const *b = right;
    return (*a)->low != (*b)->low ? ((*a)->low > (*b)->low) - ((*a)->low < (*b)->low) : (*a > *b) - (*a < *b);
}

/* Levels have twin lights. Each gets entries of its own, or what a bake counts as reused would depend on
 * which thread came first. */
static bool key_lights(beam_cache *v, const scene *s)
{
    cache_key **sorted = allocate(cache_key *, s->lights.count);
    if (!sorted) return false;
    for (size_t i = 0; i < s->lights.count; i++)
        *(sorted[i] = &v->forms[i]) = light_form_key(&s->lights.items[i]);
    qsort(sorted, s->lights.count, sizeof(cache_key *), by_form);
    for (size_t i = 1; i < s->lights.count; i++)
        if (sorted[i]->low == sorted[i - 1]->low) sorted[i]->high = sorted[i - 1]->high + 1;
    free(sorted);
    return true;
}

bool beam_cache_open(cache *c, casting *k, beam_cache *out)
{
    const beam_scene *w = k->patches->geometry;
    *out = (beam_cache){c,
                        k,
                        key_begin("direct"),
                        allocate(cache_key, w->scene->instances.count),
                        .forms = allocate(cache_key, w->scene->lights.count),
                        .traced = allocate(atomic_bool, w->scene->lights.count)};
    KEY_ADD(&out->ground, k->quality);
    return out->objects && out->forms && out->traced &&
           key_add_atlas(&out->ground, w->scene, k->patches->atlas) && key_lights(out, w->scene) &&
           key_objects(out, w) && box_objects(out, w);
}

void beam_cache_free(beam_cache *v)
{
    free(v->objects);
    free(v->forms);
    free(v->traced);
    bvh_free(&v->boxes);
    *v = (beam_cache){0};
}

/* Entries ---------------------------------------------------------------------------------------------- */

/* What a beam's bins were made from. */
typedef struct {
    depth_bounds depth_bounds;
    cache_key within; /* the objects that it admits */
    cache_key all;    /* while this stays the same, they need not be looked for */
} witness;

/* A sum, since the order in which they are found is the tree's. */
static void add_objects(const beam_cache *v, uint32_t node, const start_beam *beam, const depth_bounds *h,
                        cache_key *sum)
{
    bvh_node children = v->boxes.nodes.items[node];
    for (uint32_t i = 0; i < children.count; i++) {
        const bvh_item *item = &v->boxes.items.items[children.first + i];
        if (!depth_bounds_admits(h, beam, &item->bounds)) continue;
        if (item->kind == ITEM_NODE)
            add_objects(v, item->index, beam, h, sum);
        else
            sum->low += v->objects[item->instance].low, sum->high += v->objects[item->instance].high;
    }
}

static cache_key objects_within(const beam_cache *v, const start_beam *beam, const depth_bounds *h)
{
    cache_key sum = {0};
    add_objects(v, 0, beam, h, &sum);
    return sum;
}

static void record_witness(record *r, witness *w)
{
    record_value(r, w->depth_bounds);
    record_value(r, w->within);
    record_value(r, w->all);
}

cache_key beam_cache_key(const beam_cache *v, const start_beam *beam)
{
    cache_key key = v->ground;
    const double reach[] = {beam->range, beam->extent};
    KEY_ADD(&key, v->forms[beam->light]);
    KEY_ADD(&key, reach);
    KEY_ADD(&key, beam->origin);
    KEY_ADD(&key, beam->axis);
    KEY_ADD_ITEMS(&key, beam->corner, (size_t)beam->corner_count);
    return key;
}

static bool recall(const beam_cache *v, cache_key key, const start_beam *beam, witness *w, binned_beam *out)
{
    record r = record_get(v->cache, key);
    record_witness(&r, w);
    r.failed = r.failed || !(key_equals(w->all, v->all) ||
                             key_equals(w->within, objects_within(v, beam, &w->depth_bounds)));
    record_bins(&r, beam, out);
    if (record_end(&r) && bins_are_sound(v->casting->patches, v->casting->film_tiles, out)) return true;
    binned_beam_free(out);
    return false;
}

bool beam_cache_has(const beam_cache *v, const start_beam *beam)
{
    witness w = {0};
    binned_beam set = {0};
    bool is_kept = recall(v, beam_cache_key(v, beam), beam, &w, &set);
    binned_beam_free(&set);
    return is_kept;
}

static bool trace(const beam_cache *v, cache_key key, const start_beam *beam, int worker, witness *w,
                  binned_beam *out)
{
    *w = (witness){.all = v->all};
    if (!casting_light_footprint(v->casting, beam, worker, &w->depth_bounds, out)) return false;
    w->within = objects_within(v, beam, &w->depth_bounds);
    atomic_store(&v->traced[beam->light], true);

    record r = {0};
    record_witness(&r, w);
    record_bins(&r, beam, out);
    record_put(&r, v->cache, key);
    return true;
}

bool beam_cache_bins(void *context, const start_beam *start, int worker, binned_beam *out)
{
    const beam_cache *v = context;
    const scene_light *light = &v->casting->patches->geometry->scene->lights.items[start->light];
    cache_key key = beam_cache_key(v, start);
    witness w = {0};
    if (!recall(v, key, start, &w, out) && !trace(v, key, start, worker, &w, out)) return false;

    /* Shading looks past the depth bounds: for the transmitters in a shaft, and with rays at a light that has
     * a size. */
    const cache_key sources[] = {w.within, light->size > 0         ? v->all
                                           : out->has_transmitters ? v->transmitters
                                                                   : w.within};
    KEY_ADD(&key, sources);
    KEY_ADD(&key, light->color);
    out->print = key.low;
    return true;
}

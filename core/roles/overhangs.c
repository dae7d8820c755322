#include "core/roles/overhangs.h"

#include "core/roles/backing.h"

typedef struct {
    backing_search *searches; /* one for each thread */
    overhang_table *out;
} overhang_search;

static unsigned judge_other(const void *context, uint32_t instance, uint32_t triangle, unsigned kind)
{
    (void)context, (void)instance, (void)triangle, (void)kind;
    return BACKING_SUPPORTS;
}

/* The outer side of the first of its triangles whose middle lies on something. */
static decal_side likely_side(const backing_search *b, uint32_t instance, const scene_primitive *p)
{
    decal_side outer = DECAL_NONE;
    for (uint32_t t = p->first_triangle; !outer && t < p->first_triangle + p->triangle_count; t++)
        outer = backing_outer_side(b, instance, t, RAY_NOT_SOLID);
    return outer;
}

static bool add_triangle(backing_search *b, uint32_t instance, uint32_t triangle, decal_side outer,
                         overhang_set *out)
{
    const scene_mesh *mesh = scene_mesh_of(b->scene, instance);
    overhanging_triangle t = {triangle, outer, (uint32_t)out->polygons.ends.count,
                              .second = mesh->positions[mesh->triangles[triangle].vertex[1]]};
    bool is_backed;
    if (!backing_list_overhangs(b, instance, triangle, t.outer, &out->polygons, &is_backed)) return false;
    if (!is_backed) {
        t.outer = outer == DECAL_FRONT ? DECAL_BACK : DECAL_FRONT;
        if (!backing_list_overhangs(b, instance, triangle, t.outer, &out->polygons, &is_backed)) return false;
    }
    t.end = (uint32_t)out->polygons.ends.count;
    return !is_backed || array_push(&out->triangles, t);
}

static status search_instance(void *context, size_t index, int worker, error *err)
{
    const overhang_search *o = context;
    backing_search *b = &o->searches[worker];
    const scene_instance *placed = &b->scene->instances.items[index];
    const scene_mesh *mesh = scene_mesh_of(b->scene, index);
    if (placed->casts_no_shadow || placed->role.casts_shadow == CHOICE_YES) return STATUS_OK;
    for (const scene_primitive *p = mesh->primitives; p < mesh->primitives + mesh->primitive_count; p++) {
        decal_side outer = p->see_through ? likely_side(b, (uint32_t)index, p) : DECAL_NONE;
        for (uint32_t t = p->first_triangle; outer && t < p->first_triangle + p->triangle_count; t++)
            if (!add_triangle(b, (uint32_t)index, t, outer, &o->out->items[index])) return FAIL_MEMORY(err);
    }
    return STATUS_OK;
}

status overhangs_find(scene *s, const ray_tree *rays, pool *threads, overhang_table *out, bool *any,
                      error *err)
{
    overhang_set *sets = allocate(overhang_set, s->instances.count);
    *out = (overhang_table){sets, sets ? s->instances.count : 0, 0};
    overhang_search o = {allocate(backing_search, threads->threads), out};
    for (int i = 0; o.searches && i < threads->threads; i++) {
        o.searches[i] = backing_search_for(s, rays, judge_other);
        o.searches[i].ignored = RAY_NOT_SOLID;
    }
    status st =
        sets && o.searches ? pool_for(threads, out->count, search_instance, &o, err) : FAIL_MEMORY(err);
    for (int i = 0; o.searches && i < threads->threads; i++) array_free(&o.searches[i].supports);
    free(o.searches);

    *any = false;
    for (size_t i = 0; st == STATUS_OK && i < out->count; i++)
        if (sets[i].triangles.count) s->instances.items[i].overhangs = &sets[i], *any = true;
    return st;
}

void overhang_table_free(overhang_table *table)
{
    for (size_t i = 0; i < table->count; i++) overhang_set_free(&table->items[i]);
    array_free(table);
}

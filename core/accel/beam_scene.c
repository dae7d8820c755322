#include "core/accel/beam_scene.h"

#include "core/accel/transmitter_bvh.h"

static bvh_item face_leaf(const face_set *set, uint32_t number, const affine *place, uint32_t instance)
{
    const face *f = &set->faces.items[number];
    bvh_item leaf = {BOX_EMPTY, instance, number, ITEM_FACE};
    for (int k = 0; k < f->corner_count; k++) {
        dvec3 corner = affine_point(place, widen(set->corners.items[f->first_corner + k]));
        box point = box_around(corner, corner);
        box_include(&leaf.bounds, &point);
    }
    return leaf;
}

/* Appends a leaf for each cluster, and for each face that is in none. */
static bool list_faces(const beam_mesh *mesh, const affine *place, uint32_t instance, bvh_leaves *out)
{
    const detail_clusters *set = &mesh->clusters;
    bool *taken = allocate(bool, mesh->faces.faces.count);
    bool ok = taken && array_reserve(out, mesh->faces.faces.count - set->faces.count + set->clusters.count);
    for (size_t i = 0; ok && i < set->faces.count; i++) taken[set->faces.items[i]] = true;
    for (uint32_t i = 0; ok && i < mesh->faces.faces.count; i++)
        if (!taken[i]) out->items[out->count++] = face_leaf(&mesh->faces, i, place, instance);
    for (uint32_t i = 0; ok && i < set->clusters.count; i++) {
        dvec3 low, high;
        box_place(&set->clusters.items[i].bounds, place, &low, &high);
        out->items[out->count++] = (bvh_item){box_around(low, high), instance, i, ITEM_CLUSTER};
    }
    free(taken);
    return ok;
}

static bool graft_cluster(bvh *t, size_t item, const beam_mesh *mesh, const affine *place)
{
    const detail_cluster *p = &mesh->clusters.clusters.items[t->items.items[item].index];
    bvh_item *leaves = allocate(bvh_item, p->face_count);
    for (uint32_t i = 0; leaves && i < p->face_count; i++)
        leaves[i] = face_leaf(&mesh->faces, mesh->clusters.faces.items[p->first_face + i], place,
                              t->items.items[item].instance);
    bvh branch = {0};
    bool ok = leaves && bvh_build(leaves, p->face_count, &branch) && bvh_graft(t, item, &branch);
    bvh_free(&branch);
    free(leaves);
    return ok;
}

static status build_faces(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    beam_scene *w = context;
    return face_set_build(&w->scene->meshes.items[index], &w->meshes[index].faces) ? STATUS_OK
                                                                                   : FAIL_MEMORY(err);
}

static status build_own(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    beam_mesh *mesh = &((beam_scene *)context)->meshes[index];
    if (mesh->instance_count == 1) return STATUS_OK;

    bvh_leaves leaves = {0};
    bool ok =
        list_faces(mesh, &AFFINE_IDENTITY, 0, &leaves) && bvh_build(leaves.items, leaves.count, &mesh->own);
    array_free(&leaves);
    for (size_t i = 0; ok && i < mesh->own.items.count; i++)
        if (mesh->own.items.items[i].kind == ITEM_CLUSTER)
            ok = graft_cluster(&mesh->own, i, mesh, &AFFINE_IDENTITY);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static bool build_top(beam_scene *w, pool *threads)
{
    const scene_instance *instances = w->scene->instances.items;
    bvh_leaves leaves = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < w->scene->instances.count; i++) {
        const beam_mesh *mesh = beam_mesh_of(w, i);
        if (mesh->faces.faces.count == 0) continue;
        if (mesh->instance_count > 1) {
            dvec3 low, high;
            box_place(&mesh->own.bounds, &instances[i].world, &low, &high);
            ok = array_push(&leaves, (bvh_item){box_around(low, high), i, 0, ITEM_INSTANCE});
        } else {
            ok = list_faces(mesh, &instances[i].world, i, &leaves);
        }
    }
    ok = ok && bvh_build_on(threads, leaves.items, leaves.count, &w->top);
    array_free(&leaves);
    for (size_t i = 0; ok && i < w->top.items.count; i++) {
        bvh_item item = w->top.items.items[i];
        if (item.kind == ITEM_CLUSTER)
            ok = graft_cluster(&w->top, i, beam_mesh_of(w, item.instance), &instances[item.instance].world);
    }
    return ok;
}

status beam_scene_build_faces(const scene *s, pool *threads, beam_scene *out, error *err)
{
    *out = (beam_scene){.scene = s, .meshes = allocate(beam_mesh, s->meshes.count)};
    if (!out->meshes) return FAIL_MEMORY(err);
    for (size_t i = 0; i < s->instances.count; i++) out->meshes[s->instances.items[i].mesh].instance_count++;
    return pool_for(threads, s->meshes.count, build_faces, out, err);
}

status beam_scene_build_bvhs(beam_scene *w, pool *threads, error *err)
{
    TRY(pool_for(threads, w->scene->meshes.count, build_own, w, err));
    return build_top(w, threads) && transmitter_bvh_build(w->scene, &w->transmitters) ? STATUS_OK
                                                                                      : FAIL_MEMORY(err);
}

status beam_scene_build(const scene *s, pool *threads, beam_scene *out, error *err)
{
    TRY(beam_scene_build_faces(s, threads, out, err));
    return beam_scene_build_bvhs(out, threads, err);
}

void beam_scene_free(beam_scene *w)
{
    for (size_t i = 0; w->meshes && i < w->scene->meshes.count; i++) {
        face_set_free(&w->meshes[i].faces);
        array_free(&w->meshes[i].clusters.clusters);
        array_free(&w->meshes[i].clusters.faces);
        bvh_free(&w->meshes[i].own);
    }
    free(w->meshes);
    bvh_free(&w->top);
    bvh_free(&w->transmitters);
    *w = (beam_scene){0};
}

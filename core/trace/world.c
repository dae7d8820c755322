#include "core/trace/world.h"

#include "core/trace/veil_tree.h"

typedef ARRAY(tree_item) leaf_list;

static tree_item face_leaf(const face_set *set, uint32_t number, const affine *place, uint32_t instance)
{
    const face *f = &set->faces.items[number];
    tree_item leaf = {BOX_EMPTY, instance, number, ITEM_FACE};
    for (int k = 0; k < f->corner_count; k++) {
        dvec3 corner = affine_point(place, widen(set->corners.items[f->first_corner + k]));
        box point = box_around(corner, corner);
        box_include(&leaf.bounds, &point);
    }
    return leaf;
}

/* Appends a leaf for each piece, and for each face that is in none. */
static bool list_faces(const world_mesh *mesh, const affine *place, uint32_t instance, leaf_list *out)
{
    const piece_set *set = &mesh->pieces;
    bool *taken = allocate(bool, mesh->faces.faces.count);
    bool ok = taken && array_reserve(out, mesh->faces.faces.count - set->faces.count + set->pieces.count);
    for (size_t i = 0; ok && i < set->faces.count; i++) taken[set->faces.items[i]] = true;
    for (uint32_t i = 0; ok && i < mesh->faces.faces.count; i++)
        if (!taken[i]) out->items[out->count++] = face_leaf(&mesh->faces, i, place, instance);
    for (uint32_t i = 0; ok && i < set->pieces.count; i++) {
        dvec3 low, high;
        box_place(&set->pieces.items[i].bounds, place, &low, &high);
        out->items[out->count++] = (tree_item){box_around(low, high), instance, i, ITEM_PIECE};
    }
    free(taken);
    return ok;
}

static bool graft_piece(tree *t, size_t item, const world_mesh *mesh, const affine *place)
{
    const fine_piece *p = &mesh->pieces.pieces.items[t->items.items[item].index];
    tree_item *leaves = allocate(tree_item, p->face_count);
    for (uint32_t i = 0; leaves && i < p->face_count; i++)
        leaves[i] = face_leaf(&mesh->faces, mesh->pieces.faces.items[p->first_face + i], place,
                              t->items.items[item].instance);
    tree branch = {0};
    bool ok = leaves && tree_build(leaves, p->face_count, &branch) && tree_graft(t, item, &branch);
    tree_free(&branch);
    free(leaves);
    return ok;
}

static status build_faces(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    world *w = context;
    return face_set_build(&w->scene->meshes.items[index], &w->meshes[index].faces) ? STATUS_OK
                                                                                   : FAIL_MEMORY(err);
}

static status build_own(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    world_mesh *mesh = &((world *)context)->meshes[index];
    if (mesh->instance_count == 1) return STATUS_OK;

    leaf_list leaves = {0};
    bool ok =
        list_faces(mesh, &AFFINE_IDENTITY, 0, &leaves) && tree_build(leaves.items, leaves.count, &mesh->own);
    array_free(&leaves);
    for (size_t i = 0; ok && i < mesh->own.items.count; i++)
        if (mesh->own.items.items[i].kind == ITEM_PIECE)
            ok = graft_piece(&mesh->own, i, mesh, &AFFINE_IDENTITY);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static bool build_top(world *w, pool *threads)
{
    const scene_instance *instances = w->scene->instances.items;
    leaf_list leaves = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < w->scene->instances.count; i++) {
        const world_mesh *mesh = world_mesh_of(w, i);
        if (mesh->faces.faces.count == 0) continue;
        if (mesh->instance_count > 1) {
            dvec3 low, high;
            box_place(&mesh->own.bounds, &instances[i].world, &low, &high);
            ok = array_push(&leaves, (tree_item){box_around(low, high), i, 0, ITEM_INSTANCE});
        } else {
            ok = list_faces(mesh, &instances[i].world, i, &leaves);
        }
    }
    ok = ok && tree_build_on(threads, leaves.items, leaves.count, &w->top);
    array_free(&leaves);
    for (size_t i = 0; ok && i < w->top.items.count; i++) {
        tree_item item = w->top.items.items[i];
        if (item.kind == ITEM_PIECE)
            ok = graft_piece(&w->top, i, world_mesh_of(w, item.instance), &instances[item.instance].world);
    }
    return ok;
}

status world_build_faces(const scene *s, pool *threads, world *out, error *err)
{
    *out = (world){.scene = s, .meshes = allocate(world_mesh, s->meshes.count)};
    if (!out->meshes) return FAIL_MEMORY(err);
    for (size_t i = 0; i < s->instances.count; i++) out->meshes[s->instances.items[i].mesh].instance_count++;
    return pool_for(threads, s->meshes.count, build_faces, out, err);
}

status world_build_trees(world *w, pool *threads, error *err)
{
    TRY(pool_for(threads, w->scene->meshes.count, build_own, w, err));
    return build_top(w, threads) && veil_tree_build(w->scene, &w->veils) ? STATUS_OK : FAIL_MEMORY(err);
}

status world_build(const scene *s, pool *threads, world *out, error *err)
{
    TRY(world_build_faces(s, threads, out, err));
    return world_build_trees(out, threads, err);
}

void world_free(world *w)
{
    for (size_t i = 0; w->meshes && i < w->scene->meshes.count; i++) {
        face_set_free(&w->meshes[i].faces);
        array_free(&w->meshes[i].pieces.pieces);
        array_free(&w->meshes[i].pieces.faces);
        tree_free(&w->meshes[i].own);
    }
    free(w->meshes);
    tree_free(&w->top);
    tree_free(&w->veils);
    *w = (world){0};
}

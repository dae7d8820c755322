#include "core/trace/world.h"

static float round_down(double x) { return (float)x <= x ? (float)x : nextafterf((float)x, -INFINITY); }
static float round_up(double x) { return -round_down(-x); }

static box box_around(dvec3 low, dvec3 high)
{
    return (box){{round_down(low.x), round_down(low.y), round_down(low.z)},
                 {round_up(high.x), round_up(high.y), round_up(high.z)}};
}

/* Writes one leaf for each face. */
static void list_faces(const face_set *set, const affine *place, uint32_t instance, tree_item *leaves)
{
    for (size_t i = 0; i < set->faces.count; i++) {
        const face *f = &set->faces.items[i];
        leaves[i] = (tree_item){BOX_EMPTY, instance, (unsigned)i, ITEM_FACE};
        for (int k = 0; k < f->corner_count; k++) {
            dvec3 corner = affine_point(place, widen(set->corners.items[f->first_corner + k]));
            box point = box_around(corner, corner);
            box_include(&leaves[i].bounds, &point);
        }
    }
}

static status prepare_mesh(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    world *w = context;
    world_mesh *mesh = &w->meshes[index];
    if (!face_set_build(&w->scene->meshes.items[index], &mesh->faces)) return FAIL_MEMORY(err);
    if (mesh->instance_count == 1) return STATUS_OK;

    tree_item *leaves = allocate(tree_item, mesh->faces.faces.count);
    if (leaves) list_faces(&mesh->faces, &AFFINE_IDENTITY, 0, leaves);
    bool ok = leaves && tree_build(leaves, mesh->faces.faces.count, &mesh->own);
    free(leaves);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static bool build_top(world *w)
{
    ARRAY(tree_item) leaves = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < w->scene->instances.count; i++) {
        const affine *place = &w->scene->instances.items[i].world;
        const world_mesh *mesh = world_mesh_of(w, i);
        size_t face_count = mesh->faces.faces.count;
        if (face_count == 0) continue;
        if (mesh->instance_count > 1) {
            dvec3 low, high;
            box_place(&mesh->own.bounds, place, &low, &high);
            ok = array_push(&leaves, (tree_item){box_around(low, high), i, 0, ITEM_INSTANCE});
        } else if ((ok = array_reserve(&leaves, face_count))) {
            list_faces(&mesh->faces, place, i, leaves.items + leaves.count);
            leaves.count += face_count;
        }
    }
    ok = ok && tree_build(leaves.items, leaves.count, &w->top);
    array_free(&leaves);
    return ok;
}

status world_build(const scene *s, pool *threads, world *out, error *err)
{
    *out = (world){.scene = s, .meshes = allocate(world_mesh, s->meshes.count)};
    if (!out->meshes) return FAIL_MEMORY(err);
    for (size_t i = 0; i < s->instances.count; i++) out->meshes[s->instances.items[i].mesh].instance_count++;
    TRY(pool_for(threads, s->meshes.count, prepare_mesh, out, err));
    return build_top(out) ? STATUS_OK : FAIL_MEMORY(err);
}

void world_free(world *w)
{
    for (size_t i = 0; w->meshes && i < w->scene->meshes.count; i++) {
        face_set_free(&w->meshes[i].faces);
        tree_free(&w->meshes[i].own);
    }
    free(w->meshes);
    tree_free(&w->top);
    *w = (world){0};
}

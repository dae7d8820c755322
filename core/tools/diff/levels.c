#include "core/tools/diff/levels.h"

#include "core/scene/parts.h"

/* DIFF_LEVELS for none. A level that only its place gives is taken for the first coarser one. */
static int level_of(const object_role *role)
{
    if (role->kind == ROLE_HIDDEN || role->kind == ROLE_BACKDROP) return DIFF_LEVELS;
    return role->kind == ROLE_LOD ? (int)clampd(role->level, 1, DIFF_LEVELS - 1) : 0;
}

static bool gather_level(const scene *s, int number, diff_level *out)
{
    bool *keep = allocate(bool, s->instances.count), ok = keep != NULL;
    for (uint32_t i = 0; ok && i < s->instances.count; i++) {
        keep[i] = level_of(&s->instances.items[i].role) == number;
        ok = !keep[i] || array_push(&out->instances, i);
    }
    ok = ok && (out->instances.count == 0 || (scene_derive(s, &out->scene) && scene_keep(&out->scene, keep)));
    free(keep);
    return ok;
}

status levels_build(const scene *s, isa_path isa, pool *threads, diff_level levels[DIFF_LEVELS], error *err)
{
    for (int i = 0; i < DIFF_LEVELS; i++) {
        if (!gather_level(s, i, &levels[i])) return FAIL_MEMORY(err);
        if (levels[i].instances.count)
            TRY(ray_tree_build(&levels[i].scene, isa, threads, &levels[i].rays, err));
    }
    return STATUS_OK;
}

void levels_free(diff_level levels[DIFF_LEVELS])
{
    for (diff_level *l = levels; l < levels + DIFF_LEVELS; l++) {
        ray_tree_free(l->rays);
        array_free(&l->instances);
        scene_derived_free(&l->scene);
    }
}

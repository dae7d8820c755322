/* Finds the accessors and views that new geometry makes useless. They are not removed, which would
 * renumber the rest, but overwritten. None is left over: every accessor of a primitive that is rewritten
 * gets a successor. A view may be, and then it simply keeps its bytes. */
#include "core/io/gltf/extension.h"
#include "core/io/gltf/instancing.h"
#include "core/io/gltf/output.h"

enum { REPLACED = 1, KEPT = 2 }; /* one kind of user, or both */

typedef struct {
    uint8_t *users;
    size_t count;
} usage_marks;

/* Nothing has checked references from outside the scene, so one may point nowhere. */
static void mark(usage_marks *marks, const json_t *index, uint8_t user)
{
    double number = json_is_number(index) ? json_number_value(index) : -1;
    if (number >= 0 && number < marks->count) marks->users[(size_t)number] |= user;
}

static void mark_values(usage_marks *marks, json_t *object, uint8_t user)
{
    const char *key;
    json_t *index;
    json_object_foreach (object, key, index) mark(marks, index, user);
}

static void mark_members(usage_marks *marks, const json_t *list, const char *key)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        mark(marks, json_object_get(json_array_get(list, i), key), KEPT);
}

/* `baked` is NULL for a mesh that stays as it is. */
static void mark_mesh(usage_marks *marks, const json_t *mesh, const scene_mesh *baked)
{
    const json_t *primitives = json_object_get(mesh, "primitives");
    for (size_t i = 0, next = 0; i < json_array_size(primitives); i++) {
        bool is_baked = baked && next < baked->primitive_count && baked->primitives[next].number == i;
        uint8_t user = is_baked ? REPLACED : KEPT;
        next += is_baked;

        const json_t *source = json_array_get(primitives, i), *targets = json_object_get(source, "targets");
        mark(marks, json_object_get(source, "indices"), user);
        mark_values(marks, json_object_get(source, "attributes"), user);
        for (size_t t = 0; t < json_array_size(targets); t++)
            mark_values(marks, json_array_get(targets, t), user);
    }
}

/* A mesh stays as it was for an instance that receives no light, or keeps its coordinates. False if memory
 * runs out. */
static bool mark_untouched(usage_marks *marks, const gltf *doc, const scene *s, const atlas *a)
{
    bool *is_marked = allocate(bool, s->meshes.count);
    if (!is_marked) return false;
    for (const scene_instance *i = s->instances.items; i < s->instances.items + s->instances.count; i++) {
        bool keeps = a->layouts.items[a->instances[i - s->instances.items].layout].given.kept;
        if (!(keeps || i->receives_no_light) || is_marked[i->mesh]) continue;
        mark_mesh(marks, json_array_get(doc->meshes, s->meshes.items[i->mesh].number), NULL);
        is_marked[i->mesh] = true;
    }
    free(is_marked);
    return true;
}

static void mark_accessors(usage_marks *marks, const gltf *doc, const scene *s)
{
    for (size_t m = 0, next = 0; m < json_array_size(doc->meshes); m++) {
        while (next < s->meshes.count && s->meshes.items[next].number < m) next++;
        bool is_baked = next < s->meshes.count && s->meshes.items[next].number == m;
        mark_mesh(marks, json_array_get(doc->meshes, m), is_baked ? &s->meshes.items[next] : NULL);
    }
    for (size_t i = 0; i < json_array_size(doc->nodes); i++) {
        const json_t *extensions = json_object_get(json_array_get(doc->nodes, i), "extensions");
        mark_values(marks, json_object_get(json_object_get(extensions, INSTANCING_EXTENSION), "attributes"),
                    KEPT);
    }
    mark_members(marks, doc->skins, "inverseBindMatrices");
    const json_t *animations = json_object_get(doc->root, "animations");
    for (size_t i = 0; i < json_array_size(animations); i++) {
        const json_t *samplers = json_object_get(json_array_get(animations, i), "samplers");
        mark_members(marks, samplers, "input");
        mark_members(marks, samplers, "output");
    }
}

static void mark_views(usage_marks *marks, const gltf *doc, const usage_marks *accessors)
{
    for (size_t i = 0; i < accessors->count; i++) {
        const accessor *a = &doc->accessors.items[i];
        for (size_t k = 0; k < COUNT_OF(a->views); k++)
            if (a->views[k] != GLTF_NONE)
                marks->users[a->views[k]] |= accessors->users[i] ? accessors->users[i] : KEPT;
    }
    mark_members(marks, json_object_get(doc->root, "images"), "bufferView");
}

static bool list_spare(const usage_marks *marks, slot_stack *spare)
{
    for (size_t i = marks->count; i-- > 0;)
        if (marks->users[i] == REPLACED && !array_push(spare, (uint32_t)i)) return false;
    return true;
}

status output_reclaim(output *out, const scene *s, const atlas *a, error *err)
{
    const gltf *doc = out->doc;
    if (!extensions_are_understood(doc)) return STATUS_OK; /* anything might refer to anything */

    usage_marks accessors = {allocate(uint8_t, doc->accessors.count), doc->accessors.count};
    usage_marks views = {allocate(uint8_t, doc->views.count), doc->views.count};
    bool ok = accessors.users && views.users && mark_untouched(&accessors, doc, s, a);
    if (ok) {
        mark_accessors(&accessors, doc, s);
        mark_views(&views, doc, &accessors);
        ok = list_spare(&accessors, &out->spare_accessors) && list_spare(&views, &out->spare_views);
    }
    free(accessors.users);
    free(views.users);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

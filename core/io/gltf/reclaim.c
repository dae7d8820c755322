/* Finds the accessors and views that new geometry makes useless. They are not removed, which would
 * renumber the rest, but overwritten. None is left over: every accessor of a primitive that is rewritten
 * gets a successor. A view may be, and then it simply keeps its bytes. */
#include "core/io/gltf/extension.h"
#include "core/io/gltf/instancing.h"
#include "core/io/gltf/light.h"
#include "core/io/gltf/output.h"

enum { REPLACED = 1, KEPT = 2 }; /* one kind of user, or both */

typedef struct {
    uint8_t *users;
    size_t count;
} usage_marks;

/* Nothing has checked references from outside the scene, so one may point nowhere. */
static void mark(usage_marks *marks, const json_t *index, uint8_t user)
{
    uint32_t number = gltf_index(index, marks->count);
    if (number != GLTF_NONE) marks->users[number] |= user;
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

static void mark_primitive(usage_marks *marks, const json_t *source, uint8_t user)
{
    const json_t *targets = json_object_get(source, "targets");
    mark(marks, json_object_get(source, "indices"), user);
    mark_values(marks, json_object_get(source, "attributes"), user);
    for (size_t t = 0; t < json_array_size(targets); t++)
        mark_values(marks, json_array_get(targets, t), user);
}

/* False if memory runs out. */
static bool mark_meshes(usage_marks *marks, const gltf *doc, const primitive_fates *fates)
{
    bool *is_listed = allocate(bool, json_array_size(doc->meshes));
    if (!is_listed) return false;
    for (size_t i = 0; i < fates->count; i++) {
        const primitive_fate *f = &fates->items[i];
        mark_primitive(marks, json_array_get(gltf_primitives_of(doc, f->mesh), f->primitive),
                       f->is_replaced ? REPLACED : KEPT);
        is_listed[f->mesh] = true;
    }
    for (size_t m = 0; m < json_array_size(doc->meshes); m++)
        for (size_t i = 0; !is_listed[m] && i < json_array_size(gltf_primitives_of(doc, m)); i++)
            mark_primitive(marks, json_array_get(gltf_primitives_of(doc, m), i), KEPT);
    free(is_listed);
    return true;
}

static void mark_other_accessors(usage_marks *marks, const gltf *doc)
{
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
    mark_members(marks, light_definitions(doc, LIGHTS_IES), "bufferView");
}

static bool list_spare(const usage_marks *marks, slot_stack *spare)
{
    for (size_t i = marks->count; i-- > 0;)
        if (marks->users[i] == REPLACED && !array_push(spare, (uint32_t)i)) return false;
    return true;
}

status output_reclaim(output *out, const primitive_fates *fates, error *err)
{
    const gltf *doc = out->doc;
    if (!extensions_are_understood(doc)) return STATUS_OK; /* anything might refer to anything */

    usage_marks accessors = {allocate(uint8_t, doc->accessors.count), doc->accessors.count};
    usage_marks views = {allocate(uint8_t, doc->views.count), doc->views.count};
    bool ok = accessors.users && views.users && mark_meshes(&accessors, doc, fates);
    if (ok) {
        mark_other_accessors(&accessors, doc);
        mark_views(&views, doc, &accessors);
        ok = list_spare(&accessors, &out->spare_accessors) && list_spare(&views, &out->spare_views);
    }
    free(accessors.users);
    free(views.users);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

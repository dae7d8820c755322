#include "core/io/gltf/extension.h"

#include "core/base/text.h"
#include "core/io/gltf/draco.h"
#include "core/io/gltf/instancing.h"
#include "core/io/gltf/meshopt.h"

#include <string.h>

static const char *const codecs[] = {DRACO_EXTENSION, MESHOPT_EXTENSION, MESHOPT_KHR_EXTENSION};

static bool is_codec(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(codecs); i++)
        if (strcmp(name, codecs[i]) == 0) return true;
    return false;
}

static bool starts_with_any(const char *name, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_starts_with(name, prefixes[i])) return true;
    return false;
}

/* Either we implement it, or it is about appearance and can be carried through unread. */
static bool is_understood(const char *name)
{
    static const char *const prefixes[] = {
        "KHR_lights_punctual", "KHR_mesh_quantization", "KHR_animation_pointer",  "KHR_xmp",
        "KHR_node_visibility", "KHR_node_hoverability", "KHR_node_selectability", INSTANCING_EXTENSION,
        "KHR_materials_",      "EXT_materials_",        "ADOBE_materials_",       "KHR_texture_",
        "EXT_texture_",        "MSFT_texture_",         "MSFT_packing_",          "MSFT_lod",
        "EXT_lights_area",     "EXT_lights_ies",
    };
    return is_codec(name) || starts_with_any(name, prefixes, COUNT_OF(prefixes));
}

/* Sound, physics, behaviour, metadata and shaders. They leave light alone, but may own buffer views. */
static bool is_irrelevant(const char *name)
{
    static const char *const prefixes[] = {
        "KHR_audio",         "MSFT_audio_",
        "OMI_audio_",        "KHR_physics_",
        "OMI_physics_",      "OMI_collider",
        "KHR_implicit_",     "KHR_collision_",
        "KHR_interactivity", "EXT_structural_meta",
        "EXT_mesh_features", "EXT_instance_features",
        "KHR_technique",     "AGI_",
    };
    return starts_with_any(name, prefixes, COUNT_OF(prefixes));
}

static const char *name_at(const json_t *names, size_t i)
{
    const char *name = json_string_value(json_array_get(names, i));
    return name ? name : "with no name";
}

status extensions_check(const item *root, error *err)
{
    json_t *used, *required;
    TRY(item_array(root, "extensionsUsed", &used, err));
    TRY(item_array(root, "extensionsRequired", &required, err));
    for (size_t i = 0; i < json_array_size(required); i++) {
        const char *name = name_at(required, i);
        if (is_understood(name) || is_irrelevant(name)) continue;
        if (strcmp(name, LIGHTING_EXTENSION) == 0)
            return FAIL(err, STATUS_BAD_SCENE,
                        "this is a lit.glb, which has lost its baked lights: use its source, or the "
                        "scene.glb beside it");
        return FAIL(err, STATUS_BAD_SCENE,
                    "the scene requires the extension %.100s, which is not supported: export it without that",
                    name);
    }
    return STATUS_OK;
}

bool extensions_are_understood(const gltf *doc)
{
    const json_t *used = json_object_get(doc->root, "extensionsUsed");
    for (size_t i = 0; i < json_array_size(used); i++)
        if (!is_understood(name_at(used, i))) return false;
    return true;
}

static const char *const name_lists[] = {"extensionsUsed", "extensionsRequired"};

static bool is_listed(const json_t *names, const char *name)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (strcmp(name_at(names, i), name) == 0) return true;
    return false;
}

bool extension_is_used(const gltf *doc, const char *name)
{
    return is_listed(json_object_get(doc->root, "extensionsUsed"), name);
}

bool extension_put(json_t *owner, const char *name, json_t *value)
{
    return json_object_set_new(gltf_member_object(owner, "extensions"), name, value) == 0;
}

void extension_remove(json_t *owner, const char *name)
{
    json_t *extensions = json_object_get(owner, "extensions");
    if (json_object_del(extensions, name) == 0 && json_object_size(extensions) == 0)
        json_object_del(owner, "extensions");
}

bool extension_require(json_t *root, const char *name)
{
    for (size_t k = 0; k < COUNT_OF(name_lists); k++)
        if (!is_listed(json_object_get(root, name_lists[k]), name) &&
            !gltf_append(root, name_lists[k], json_string(name)))
            return false;
    return true;
}

void extension_withdraw(json_t *root, const char *name)
{
    extension_remove(root, name);
    for (size_t k = 0; k < COUNT_OF(name_lists); k++) {
        json_t *names = json_object_get(root, name_lists[k]);
        for (size_t i = json_array_size(names); i-- > 0;)
            if (strcmp(name_at(names, i), name) == 0) json_array_remove(names, i);
        if (json_array_size(names) == 0) json_object_del(root, name_lists[k]);
    }
}

static void drop_from_each(const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        for (size_t k = 0; k < COUNT_OF(codecs); k++) extension_remove(json_array_get(list, i), codecs[k]);
}

void extensions_drop_compression(gltf *doc)
{
    for (size_t m = 0; m < json_array_size(doc->meshes); m++)
        drop_from_each(json_object_get(json_array_get(doc->meshes, m), "primitives"));
    drop_from_each(json_object_get(doc->root, "buffers"));
    drop_from_each(json_object_get(doc->root, "bufferViews"));
    for (size_t k = 0; k < COUNT_OF(codecs); k++) extension_withdraw(doc->root, codecs[k]);
}

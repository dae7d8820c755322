#include "core/gltf/extension.h"

#include "core/gltf/document.h"

#include <string.h>

static const char *const codecs[] = {"KHR_draco_mesh_compression", "EXT_meshopt_compression",
                                     "KHR_meshopt_compression"};

static bool is_codec(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(codecs); i++)
        if (strcmp(name, codecs[i]) == 0) return true;
    return false;
}

/* Either we implement it, or it is about appearance and can be carried through unread. */
static bool is_understood(const char *name)
{
    static const char *const prefixes[] = {
        "KHR_lights_punctual", "KHR_mesh_quantization", "KHR_animation_pointer", "KHR_xmp",
        "KHR_materials_",      "EXT_materials_",        "ADOBE_materials_",      "KHR_texture_",
        "EXT_texture_",        "MSFT_texture_",         "MSFT_packing_",
    };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0) return true;
    return false;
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
        if (is_understood(name)) continue;
        return FAIL(err, STATUS_BAD_SCENE,
                    "the scene requires the extension %.100s, which is not supported%s", name,
                    is_codec(name) ? ": export it without compression" : "");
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

const char *extensions_find_compression(const json_t *object)
{
    for (size_t i = 0; i < COUNT_OF(codecs); i++)
        if (json_object_get(json_object_get(object, "extensions"), codecs[i])) return codecs[i];
    return NULL;
}

static void drop_from_each(const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *object = json_array_get(list, i), *extensions = json_object_get(object, "extensions");
        for (const char *codec; (codec = extensions_find_compression(object));) {
            json_object_del(extensions, codec);
            if (json_object_size(extensions) == 0) json_object_del(object, "extensions");
        }
    }
}

static status check_plain_copy(const gltf *doc, const item *mesh, const json_t *source, error *err)
{
    const char *codec = extensions_find_compression(source);
    if (!codec) return STATUS_OK;
    const json_t *position = json_object_get(json_object_get(source, "attributes"), "POSITION");
    uint32_t number;
    TRY(item_as_index(mesh, "POSITION", position, doc->accessors.count, &number, err));
    if (doc->accessors.items[number].data) return STATUS_OK;
    return REFUSE(mesh, err, "it is compressed with %s, which is not supported", codec);
}

status extensions_drop_compression(gltf *doc, error *err)
{
    for (size_t m = 0; m < json_array_size(doc->meshes); m++) {
        item mesh = item_at(doc->meshes, "mesh", m);
        const json_t *primitives = item_get(&mesh, "primitives");
        for (size_t p = 0; p < json_array_size(primitives); p++)
            TRY(check_plain_copy(doc, &mesh, json_array_get(primitives, p), err));
        drop_from_each(primitives);
    }
    drop_from_each(json_object_get(doc->root, "buffers"));
    drop_from_each(json_object_get(doc->root, "bufferViews"));

    json_t *used = json_object_get(doc->root, "extensionsUsed");
    for (size_t i = json_array_size(used); i-- > 0;)
        if (is_codec(name_at(used, i))) json_array_remove(used, i);
    if (json_array_size(used) == 0) json_object_del(doc->root, "extensionsUsed");
    return STATUS_OK;
}

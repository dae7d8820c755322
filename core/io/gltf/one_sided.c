#include "core/io/gltf/one_sided.h"

#include <stdio.h>
#include <string.h>

static json_t *pointer_of(const json_t *channel)
{
    const json_t *extensions = json_object_get(json_object_get(channel, "target"), "extensions");
    return json_object_get(extensions, "KHR_animation_pointer");
}

/* What KHR_animation_pointer does to a material, it does to the copy. */
static bool animate_alike(json_t *root, size_t original, size_t copy)
{
    char prefix[48];
    size_t size = (size_t)snprintf(prefix, sizeof prefix, "/materials/%zu/", original);
    const json_t *animations = json_object_get(root, "animations");
    for (size_t i = 0; i < json_array_size(animations); i++) {
        json_t *channels = json_object_get(json_array_get(animations, i), "channels");
        for (size_t k = 0, count = json_array_size(channels); k < count; k++) {
            const char *pointer =
                json_string_value(json_object_get(pointer_of(json_array_get(channels, k)), "pointer"));
            if (!pointer || strncmp(pointer, prefix, size) != 0) continue;
            json_t *twin = json_deep_copy(json_array_get(channels, k));
            if (json_array_append_new(channels, twin) != 0 ||
                json_object_set_new(pointer_of(twin), "pointer",
                                    json_sprintf("/materials/%zu/%s", copy, pointer + size)) != 0)
                return false;
        }
    }
    return true;
}

static bool add_copy(output *out, size_t original, bool turns_normal_map, uint32_t *known)
{
    json_t *copy = json_deep_copy(json_array_get(out->doc->materials, original));
    if (!gltf_append(out->root, "materials", copy)) return false;
    *known = (uint32_t)json_array_size(json_object_get(out->root, "materials"));
    json_object_del(copy, "doubleSided");
    json_t *map = json_object_get(copy, "normalTexture"), *size = json_object_get(map, "scale");
    if (turns_normal_map &&
        json_object_set_new(map, "scale", json_real(size ? -json_number_value(size) : -1)) != 0)
        return false;
    return animate_alike(out->root, original, *known - 1);
}

/* `owner` is a primitive or one of its mappings. */
static bool replace_material(one_sided_materials *m, json_t *owner, bool lacks_turned_tangents)
{
    const json_t *index = json_object_get(owner, "material");
    double number = json_is_number(index) ? json_number_value(index) : -1;
    if (!(number >= 0 && number < (double)json_array_size(m->out->doc->materials))) return true;
    const json_t *original = json_array_get(m->out->doc->materials, (size_t)number);
    bool turns = lacks_turned_tangents && json_is_object(json_object_get(original, "normalTexture"));
    uint32_t *known = &m->copies[2 * (size_t)number + turns];
    return (*known || add_copy(m->out, (size_t)number, turns, known)) &&
           gltf_set_whole(owner, "material", *known - 1);
}

/* Seen from behind, all of a tangent frame is turned round. Where an engine derives the tangents, only the
 * normal map's scale can say so. */
bool primitive_make_one_sided(one_sided_materials *m, json_t *primitive, bool is_back)
{
    if (!m->copies && !(m->copies = allocate(uint32_t, 2 * json_array_size(m->out->doc->materials))))
        return false;
    bool lacks = is_back && !json_object_get(json_object_get(primitive, "attributes"), "TANGENT");
    const json_t *variants =
        json_object_get(json_object_get(primitive, "extensions"), "KHR_materials_variants");
    const json_t *mappings = json_object_get(variants, "mappings");
    bool ok = replace_material(m, primitive, lacks);
    for (size_t i = 0; ok && i < json_array_size(mappings); i++)
        ok = replace_material(m, json_array_get(mappings, i), lacks);
    return ok;
}

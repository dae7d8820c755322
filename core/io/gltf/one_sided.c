/* Seen from behind, all of a tangent frame is turned round. Where an engine derives the tangents, only the
 * scale of each normal map can say so, and a copy that has those negated is called turned. */
#include "core/io/gltf/one_sided.h"

#include "core/io/gltf/extension.h"

#include <stdio.h>
#include <string.h>

enum { NORMAL_MAPS = 2 };

/* As KHR_animation_pointer names them, within a material. */
static const char *const map_scales[NORMAL_MAPS] = {
    "normalTexture/scale", "extensions/KHR_materials_clearcoat/clearcoatNormalTexture/scale"};

/* In the order of map_scales. NULL if it has none. */
static json_t *normal_map(const json_t *material, int which)
{
    json_t *map = which == 0 ? json_object_get(material, "normalTexture")
                             : json_object_get(extension_in(material, "KHR_materials_clearcoat"),
                                               "clearcoatNormalTexture");
    return json_is_object(map) ? map : NULL;
}

/* Animations --------------------------------------------------------------------------------------------- */

static json_t *pointer_of(const json_t *channel)
{
    return extension_in(json_object_get(channel, "target"), "KHR_animation_pointer");
}

static bool is_map_scale(const char *property)
{
    return strcmp(property, map_scales[0]) == 0 || strcmp(property, map_scales[1]) == 0;
}

/* Gives a channel a sampler of its own, with the negatives of its values. */
static status negate_channel(output *out, json_t *samplers, json_t *channel, error *err)
{
    const json_t *sampler =
        json_array_get(samplers, gltf_index_at(channel, "sampler", json_array_size(samplers)));
    uint32_t number = gltf_index_at(sampler, "output", out->doc->accessors.count);
    if (number == GLTF_NONE || out->doc->accessors.items[number].width != 1) return STATUS_OK;

    const accessor *values = &out->doc->accessors.items[number];
    new_accessor added;
    TRY(output_add_accessor(out, json_pack("{ss si}", "type", "SCALAR", "componentType", COMPONENT_FLOAT),
                            values->count, sizeof(float), false, &added, err));
    for (uint32_t i = 0; i < values->count; i++) {
        double value;
        accessor_read(values, i, &value);
        memcpy(added.data + (size_t)i * added.stride, &(float){(float)-value}, sizeof(float));
    }
    /* These are only for vertices. */
    json_t *views = json_object_get(out->root, "bufferViews");
    json_t *view = json_array_get(views, gltf_index_at(added.json, "bufferView", json_array_size(views)));
    json_object_del(view, "target"), json_object_del(view, "byteStride");

    json_t *own = json_deep_copy(sampler);
    bool ok = json_array_append_new(samplers, own) == 0 && gltf_set_whole(own, "output", added.number) &&
              gltf_set_whole(channel, "sampler", json_array_size(samplers) - 1);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

/* What KHR_animation_pointer does to a material, it does to the copy. */
static status animate_alike(output *out, size_t original, size_t copy, bool is_turned, error *err)
{
    char prefix[48];
    size_t size = (size_t)snprintf(prefix, sizeof prefix, "/materials/%zu/", original);
    const json_t *animations = json_object_get(out->root, "animations");
    for (size_t i = 0; i < json_array_size(animations); i++) {
        json_t *channels = json_object_get(json_array_get(animations, i), "channels");
        json_t *samplers = json_object_get(json_array_get(animations, i), "samplers");
        for (size_t k = 0, count = json_array_size(channels); k < count; k++) {
            const char *pointer =
                json_string_value(json_object_get(pointer_of(json_array_get(channels, k)), "pointer"));
            if (!pointer || strncmp(pointer, prefix, size) != 0) continue;
            json_t *twin = json_deep_copy(json_array_get(channels, k));
            if (json_array_append_new(channels, twin) != 0 ||
                json_object_set_new(pointer_of(twin), "pointer",
                                    json_sprintf("/materials/%zu/%s", copy, pointer + size)) != 0)
                return FAIL_MEMORY(err);
            if (is_turned && is_map_scale(pointer + size)) TRY(negate_channel(out, samplers, twin, err));
        }
    }
    return STATUS_OK;
}

/* Materials ---------------------------------------------------------------------------------------------- */

/* Takes the material, even if NULL. *known becomes 1 + its number. */
static status add_material(output *out, json_t *material, uint32_t *known, error *err)
{
    if (!gltf_append(out->root, "materials", material)) return FAIL_MEMORY(err);
    *known = (uint32_t)json_array_size(json_object_get(out->root, "materials"));
    return STATUS_OK;
}

status material_duplicate(output *out, size_t original, uint32_t *known, error *err)
{
    const json_t *source = json_array_get(json_object_get(out->root, "materials"), original);
    TRY(add_material(out, json_deep_copy(source), known, err));
    return animate_alike(out, original, *known - 1, false, err);
}

static status add_copy(output *out, size_t original, bool is_turned, uint32_t *known, error *err)
{
    json_t *copy = json_deep_copy(json_array_get(out->doc->materials, original));
    TRY(add_material(out, copy, known, err));
    json_object_del(copy, "doubleSided");
    for (int i = 0; is_turned && i < NORMAL_MAPS; i++) {
        json_t *map = normal_map(copy, i), *size = json_object_get(map, "scale");
        if (map && json_object_set_new(map, "scale", json_real(size ? -json_number_value(size) : -1)) != 0)
            return FAIL_MEMORY(err);
    }
    return animate_alike(out, original, *known - 1, is_turned, err);
}

static json_t *describe_invisible(void)
{
    return json_pack("{ss ss s{s[iiii]}}", "name", "Invisible back", "alphaMode", "MASK",
                     "pbrMetallicRoughness", "baseColorFactor", 0, 0, 0, 0);
}

/* `owner` is a primitive or one of its mappings. */
static status replace_material(one_sided_materials *m, json_t *owner, bool is_back, bool has_tangents,
                               error *err)
{
    uint32_t number = gltf_index_at(owner, "material", json_array_size(m->out->doc->materials)), *known;
    if (number == GLTF_NONE) return STATUS_OK;
    const json_t *original = json_array_get(m->out->doc->materials, number);
    if (json_is_true(json_object_get(original, "doubleSided"))) {
        bool is_turned = is_back && !has_tangents && (normal_map(original, 0) || normal_map(original, 1));
        known = &m->copies[2 * (size_t)number + is_turned];
        if (!*known) TRY(add_copy(m->out, number, is_turned, known, err));
    } else {
        if (!is_back) return STATUS_OK;
        known = &m->invisible;
        if (!*known) TRY(add_material(m->out, describe_invisible(), known, err));
    }
    return gltf_set_whole(owner, "material", *known - 1) ? STATUS_OK : FAIL_MEMORY(err);
}

status primitive_make_one_sided(one_sided_materials *m, json_t *primitive, bool is_back, error *err)
{
    if (!m->copies && !(m->copies = allocate(uint32_t, 2 * json_array_size(m->out->doc->materials))))
        return FAIL_MEMORY(err);
    /* glTF ignores tangents that come without normals. */
    const json_t *attributes = json_object_get(primitive, "attributes");
    bool has_tangents = json_object_get(attributes, "TANGENT") && json_object_get(attributes, "NORMAL");
    const json_t *mappings = extension_variant_mappings(primitive);
    TRY(replace_material(m, primitive, is_back, has_tangents, err));
    for (size_t i = 0; i < json_array_size(mappings); i++)
        TRY(replace_material(m, json_array_get(mappings, i), is_back, has_tangents, err));
    return STATUS_OK;
}

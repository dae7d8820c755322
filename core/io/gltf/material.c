#include "core/io/gltf/material.h"

#include "core/io/gltf/map.h"

#include <string.h>

/* In nits. Far beyond the sun, and leaves a float room for adding surfaces up. */
#define MAX_EMISSION 1e18

/* Exporters overshoot, and no surface gives back more than it gets. */
static double saturate(double x) { return clampd(x, 0, 1); }

static status read_color(const gltf *doc, const item *material, scene_material *out, error *err)
{
    item pbr;
    double color[4] = {1, 1, 1, 1};
    TRY(item_extension(material, "KHR_materials_pbrSpecularGlossiness", &pbr, err));
    bool is_older_model = pbr.json != NULL;
    if (!is_older_model) TRY(item_object(material, "pbrMetallicRoughness", &pbr, err));
    TRY(item_numbers(&pbr, is_older_model ? "diffuseFactor" : "baseColorFactor", 4, color, err));
    out->color = (dvec3){saturate(color[0]), saturate(color[1]), saturate(color[2])};
    out->alpha = saturate(color[3]);
    return map_read(doc, &pbr, is_older_model ? "diffuseTexture" : "baseColorTexture", &out->maps[MAP_COLOR],
                    err);
}

static status read_alpha_mode(const item *material, scene_material *out, error *err)
{
    static const char *const names[] = {
        [ALPHA_OPAQUE] = "OPAQUE", [ALPHA_MASK] = "MASK", [ALPHA_BLEND] = "BLEND"};
    const char *name = names[ALPHA_OPAQUE];
    out->alpha_cutoff = 0.5;
    TRY(item_number(material, "alphaCutoff", &out->alpha_cutoff, err));
    TRY(item_text(material, "alphaMode", &name, err));
    for (out->alpha_mode = 0; out->alpha_mode < COUNT_OF(names); out->alpha_mode++)
        if (strcmp(name, names[out->alpha_mode]) == 0) return STATUS_OK;
    return REFUSE(material, err, "its alphaMode is \"%.20s\", not OPAQUE, MASK or BLEND", name);
}

static status read_emission(const gltf *doc, const item *material, scene_material *out, error *err)
{
    item extension;
    double color[3] = {0, 0, 0}, strength = 1;
    TRY(item_numbers(material, "emissiveFactor", 3, color, err));
    TRY(item_extension(material, "KHR_materials_emissive_strength", &extension, err));
    TRY(item_number(&extension, "emissiveStrength", &strength, err));
    if (strength < 0 || color[0] < 0 || color[1] < 0 || color[2] < 0)
        return REFUSE(material, err, "its emissiveFactor and emissiveStrength must not be negative");
    out->emission = scale((dvec3){color[0], color[1], color[2]}, strength);
    if (maxd(out->emission.x, maxd(out->emission.y, out->emission.z)) > MAX_EMISSION)
        return REFUSE_LIMIT(material, err, "its emission is over %g", MAX_EMISSION);
    return map_read(doc, material, "emissiveTexture", &out->maps[MAP_EMISSION], err);
}

static status read_transmission(const gltf *doc, const item *material, scene_material *out, error *err)
{
    item extension;
    TRY(item_extension(material, "KHR_materials_transmission", &extension, err));
    TRY(item_number(&extension, "transmissionFactor", &out->transmission, err));
    out->transmission = saturate(out->transmission);
    return map_read(doc, &extension, "transmissionTexture", &out->maps[MAP_TRANSMISSION], err);
}

/* Only the part that is not metal lets light through. */
static status read_metal(const gltf *doc, const item *material, scene_material *out, error *err)
{
    item pbr;
    double metallic = 1;
    TRY(item_extension(material, "KHR_materials_pbrSpecularGlossiness", &pbr, err));
    if (pbr.json || out->transmission == 0) return STATUS_OK;
    TRY(item_object(material, "pbrMetallicRoughness", &pbr, err));
    TRY(item_number(&pbr, "metallicFactor", &metallic, err));
    if (metallic <= 0) return STATUS_OK;
    TRY(map_read(doc, &pbr, "metallicRoughnessTexture", &out->maps[MAP_METAL], err));
    if (out->maps[MAP_METAL].image)
        out->metallic = saturate(metallic);
    else
        out->transmission *= 1 - saturate(metallic);
    return STATUS_OK;
}

/* All that an unlit material states but its colour and alpha is for viewers that lack the extension. */
static status read_material(const gltf *doc, const item *material, scene_material *out, error *err)
{
    item unlit;
    TRY(item_extension(material, "KHR_materials_unlit", &unlit, err));
    *out = (scene_material){.double_sided = json_is_true(item_get(material, "doubleSided")),
                            .unlit = unlit.json != NULL};
    TRY(read_color(doc, material, out, err));
    TRY(read_alpha_mode(material, out, err));
    if (out->unlit) return STATUS_OK;
    TRY(read_emission(doc, material, out, err));
    TRY(read_transmission(doc, material, out, err));
    return read_metal(doc, material, out, err);
}

status materials_read(const gltf *doc, scene *out, error *err)
{
    for (size_t i = 0; i < json_array_size(json_object_get(doc->root, "images")); i++)
        if (!array_push(&out->images, (scene_image){0})) return FAIL_MEMORY(err);
    for (size_t i = 0; i < json_array_size(doc->materials); i++) {
        item material = item_at(doc->materials, "material", i);
        scene_material m;
        TRY(read_material(doc, &material, &m, err));
        if (!array_push(&out->materials, m)) return FAIL_MEMORY(err);
    }
    return STATUS_OK;
}

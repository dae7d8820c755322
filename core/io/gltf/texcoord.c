#include "core/io/gltf/texcoord.h"

#include <stdio.h>
#include <string.h>

#define MASK_BITS 32 /* no renderer has as many sets */

texcoord_key texcoord_key_of(uint32_t set)
{
    texcoord_key key;
    snprintf(key.text, sizeof key.text, "TEXCOORD_%u", set);
    return key;
}

/* Any `texCoord` outside `extras` counts. The parser's limit on depth bounds the recursion. */
static texcoord_mask sets_named_in(json_t *material)
{
    texcoord_mask mask = 0;
    const char *key;
    json_t *value;
    for (size_t i = 0; i < json_array_size(material); i++) mask |= sets_named_in(json_array_get(material, i));
    json_object_foreach (material, key, value) {
        double set = json_number_value(value);
        if (strcmp(key, "texCoord") == 0 && set >= 0 && set < MASK_BITS) mask |= 1u << (int)set;
        if (strcmp(key, "extras") != 0) mask |= sets_named_in(value);
    }
    return mask;
}

texcoord_mask *texcoord_read_by_each(const gltf *doc)
{
    texcoord_mask *masks = allocate(texcoord_mask, json_array_size(doc->materials));
    for (size_t i = 0; masks && i < json_array_size(doc->materials); i++)
        masks[i] = sets_named_in(json_array_get(doc->materials, i));
    return masks;
}

static texcoord_mask read_by_variants(const gltf *doc, const primitive *p, const texcoord_mask *read_by)
{
    const json_t *variants = json_object_get(item_get(&p->self, "extensions"), "KHR_materials_variants");
    const json_t *mappings = json_object_get(variants, "mappings");
    texcoord_mask mask = 0;
    for (size_t i = 0; i < json_array_size(mappings); i++) {
        double material = json_number_value(json_object_get(json_array_get(mappings, i), "material"));
        if (material >= 0 && material < json_array_size(doc->materials)) mask |= read_by[(size_t)material];
    }
    return mask;
}

static bool is_read(texcoord_mask mask, uint32_t set) { return set < MASK_BITS && (mask >> set & 1); }

bool texcoord_is_morphed(const primitive *p, uint32_t set)
{
    texcoord_key key = texcoord_key_of(set);
    for (size_t i = 0; i < json_array_size(p->targets); i++)
        if (json_object_get(json_array_get(p->targets, i), key.text)) return true;
    return false;
}

uint32_t texcoord_choose(const gltf *doc, const primitive *p, const texcoord_mask *read_by)
{
    texcoord_mask read = read_by_variants(doc, p, read_by);
    if (p->material != GLTF_NONE) read |= read_by[p->material];
    if (!is_read(read, 1) && !texcoord_is_morphed(p, 1)) return 1;

    for (uint32_t set = 2;; set++) {
        texcoord_key key = texcoord_key_of(set);
        if (!is_read(read, set) && !item_get(&p->attributes, key.text)) return set;
    }
}

#include "core/io/gltf/texcoord.h"

#include "core/io/gltf/extension.h"

#include <stdio.h>
#include <string.h>

#define LOADED_SETS 4 /* three.js has no more */

texcoord_key texcoord_key_of(uint32_t set)
{
    texcoord_key key;
    snprintf(key.text, sizeof key.text, "TEXCOORD_%u", set);
    return key;
}

/* By glTF's convention, which its extensions follow. */
static bool is_texture_reference(const char *key, const json_t *value)
{
    size_t size = strlen(key), ending = strlen("Texture");
    return size >= ending && strcmp(key + size - ending, "Texture") == 0 && json_is_object(value);
}

/* Any `texCoord` outside `extras` counts, and a texture that has none reads set 0. The parser's limit on
 * depth bounds the recursion. */
texcoord_mask texcoord_read_by(json_t *material)
{
    texcoord_mask mask = 0;
    const char *key;
    json_t *value;
    for (size_t i = 0; i < json_array_size(material); i++)
        mask |= texcoord_read_by(json_array_get(material, i));
    json_object_foreach (material, key, value) {
        double set = json_number_value(value);
        if (strcmp(key, "texCoord") == 0 && set >= 0 && set < TEXCOORD_SETS) mask |= 1u << (int)set;
        if (is_texture_reference(key, value) && !json_object_get(value, "texCoord")) mask |= 1;
        if (strcmp(key, "extras") != 0) mask |= texcoord_read_by(value);
    }
    return mask;
}

bool texcoord_repoint(json_t *material, uint32_t from, uint32_t to)
{
    const char *key;
    json_t *value;
    bool ok = true;
    for (size_t i = 0; i < json_array_size(material); i++)
        ok = ok && texcoord_repoint(json_array_get(material, i), from, to);
    json_object_foreach (material, key, value) {
        if (strcmp(key, "texCoord") == 0 && json_number_value(value) == from)
            ok = ok && json_object_set_new(material, key, json_integer(to)) == 0;
        else if (strcmp(key, "extras") != 0)
            ok = ok && texcoord_repoint(value, from, to);
    }
    return ok;
}

texcoord_mask *texcoord_read_by_each(const gltf *doc)
{
    texcoord_mask *masks = allocate(texcoord_mask, json_array_size(doc->materials));
    for (size_t i = 0; masks && i < json_array_size(doc->materials); i++)
        masks[i] = texcoord_read_by(json_array_get(doc->materials, i));
    return masks;
}

static texcoord_mask read_by_variants(const gltf *doc, const primitive *p, const texcoord_mask *read_by)
{
    const json_t *mappings = extension_variant_mappings(p->self.json);
    texcoord_mask mask = 0;
    for (size_t i = 0; i < json_array_size(mappings); i++) {
        uint32_t material =
            gltf_index_at(json_array_get(mappings, i), "material", json_array_size(doc->materials));
        if (material != GLTF_NONE) mask |= read_by[material];
    }
    return mask;
}

static bool is_read(texcoord_mask mask, uint32_t set) { return set < TEXCOORD_SETS && (mask >> set & 1); }

bool texcoord_is_morphed(const primitive *p, uint32_t set)
{
    texcoord_key key = texcoord_key_of(set);
    for (size_t i = 0; i < json_array_size(p->targets); i++)
        if (json_object_get(json_array_get(p->targets, i), key.text)) return true;
    return false;
}

uint32_t texcoord_choose(const gltf *doc, const primitive *p, const texcoord_mask *read_by)
{
    texcoord_mask taken = read_by_variants(doc, p, read_by);
    if (p->material != GLTF_NONE) taken |= read_by[p->material];
    if (!is_read(taken, 1) && !texcoord_is_morphed(p, 1)) return 1;

    for (uint32_t set = 0; set < TEXCOORD_SETS; set++)
        taken |= (texcoord_mask)texcoord_is_morphed(p, set) << set;
    for (uint32_t set = 2; set < LOADED_SETS; set++)
        if (!is_read(taken, set) && !item_get(&p->attributes, texcoord_key_of(set).text)) return set;
    for (uint32_t set = 2; set < LOADED_SETS; set++)
        if (!is_read(taken, set)) return set;
    uint32_t set = 0;
    while (is_read(taken, set)) set++;
    return set;
}

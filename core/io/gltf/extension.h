/* What to do about the extensions that a document declares. */
#pragma once
#include "core/io/gltf/gltf.h"
#include "core/io/gltf/item.h"

#define LIGHTING_EXTENSION "BEAMBAKE_lighting" /* ours, which lit.glb requires */

/* Refuses a document that requires an extension which might change its geometry or its light. */
status extensions_check(const item *root, error *err);

/* Whether all that the document uses are known, and so too the accessors and views that they refer to. */
bool extensions_are_understood(const gltf *doc);

bool extension_is_used(const gltf *doc, const char *name);

/* Removes every mention of compression, once all data is plain. */
void extensions_drop_compression(gltf *doc);

/* NULL if the object has none of that name. */
static inline json_t *extension_in(const json_t *owner, const char *name)
{
    return json_object_get(json_object_get(owner, "extensions"), name);
}

/* The list of a primitive's other materials, or NULL. */
static inline json_t *extension_variant_mappings(const json_t *owner)
{
    return json_object_get(extension_in(owner, "KHR_materials_variants"), "mappings");
}

/* Takes the value, even if NULL. False if memory runs out. */
bool extension_put(json_t *owner, const char *name, json_t *value);
void extension_remove(json_t *owner, const char *name);

/* Lists it as used and as required. False if memory runs out. */
bool extension_require(json_t *root, const char *name);
void extension_withdraw(json_t *root, const char *name); /* from the root and from both lists */

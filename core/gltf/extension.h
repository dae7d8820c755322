/* What to do about the extensions that a document declares. */
#pragma once
#include "core/gltf/gltf.h"
#include "core/gltf/item.h"

/* Refuses a document that requires an extension which might change its geometry or its light. */
status extensions_check(const item *root, error *err);

/* Whether all that the document uses are known to refer to no accessor and no buffer view. */
bool extensions_are_understood(const gltf *doc);

/* The name of the compression extension on this object, or NULL. */
const char *extensions_find_compression(const json_t *object);

/* Compression that is not required comes with a plain copy of the data. Keeps only that. */
status extensions_drop_compression(gltf *doc, error *err);

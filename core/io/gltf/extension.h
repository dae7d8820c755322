/* What to do about the extensions that a document declares. */
#pragma once
#include "core/io/gltf/gltf.h"
#include "core/io/gltf/item.h"

/* Refuses a document that requires an extension which might change its geometry or its light. */
status extensions_check(const item *root, error *err);

/* Whether all that the document uses are known, and so too the accessors and views that they refer to. */
bool extensions_are_understood(const gltf *doc);

bool extension_is_used(const gltf *doc, const char *name);

/* Removes every mention of compression, once all data is plain. */
void extensions_drop_compression(gltf *doc);

/* Follows a material's reference to a texture, on to its sampler and its image. */
#pragma once
#include "core/io/gltf/document.h"

/* Reads `owner`'s member `key`. If it is absent, or leads to no image, the map has none. */
status map_read(const gltf *doc, const item *owner, const char *key, material_map *out, error *err);

/* Follows a material's reference to a texture, on to its sampler and its image. */
#pragma once
#include "core/io/gltf/document.h"

/* Reads `owner`'s member `key`. If it is absent, or leads to no image, the map has none. */
status map_read(const gltf *doc, const item *owner, const char *key, material_map *out, error *err);

/* 1 + the number of a texture's image, or 0 for none. */
status map_read_image(const gltf *doc, const item *texture, uint32_t *out, error *err);

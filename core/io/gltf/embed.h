/* Puts the files of added and edited lights into the document. Files with the same content go in once. */
#pragma once
#include "core/io/gltf/document.h"

/* Takes `ies` and `cookie` out of a light's entry, and leaves what glTF has for them: a buffer view, and
 * bake_cookie. Each is the name or the SHA-256 of one of the document's `light_files`. */
status embed_files(gltf *doc, const item *entry, error *err);

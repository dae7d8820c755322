/* Puts the files of added lights into the document. Files with the same content go in once. */
#pragma once
#include "core/base/named_files.h"
#include "core/io/gltf/document.h"

typedef struct {
    gltf *doc;
    const named_files *files; /* the document borrows their content */
    json_t *views, *textures; /* of those that are in, by hash. Both start as NULL */
} embedder;

void embedder_free(embedder *e);

/* Each takes its member out of an entry of the `lights` setting, if it is there, and leaves what glTF has
 * for it: a buffer view for `ies`, and bake_cookie for `cookie`. */
status embed_profile(embedder *e, const item *entry, error *err);
status embed_cookie(embedder *e, const item *entry, error *err);

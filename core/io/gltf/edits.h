/* A job's edits to the scene that it names. They are made in the document before it is read, so the result is
 * that of a file saved with them. docs/http-api.md has the form. */
#pragma once
#include "core/io/gltf/gltf.h"

/* Checks all that can be without a scene. From both functions, what is wrong with an edit is STATUS_USAGE. */
status edits_check(const json_t *edits, error *err);

/* Makes them in their order. NULL is no edits. Only the first `own_nodes` go by name, so that a light which a
 * setting has added cannot make a name ambiguous. */
status gltf_edit(gltf *doc, size_t own_nodes, const json_t *edits, error *err);

/* A job's edits to the scene that it names. They are made in the document before it is read, so the result is
 * that of a file saved with them. docs/edits.md has the form. */
#pragma once
#include "core/io/gltf/gltf.h"

/* Checks all that can be without a scene. From both functions, what is wrong with an edit is STATUS_USAGE. */
status edits_check(const json_t *edits, error *err);

/* Makes checked edits in their order. NULL is no edits. The first `own_nodes` have the first claim to their
 * names, so that a light which a setting has added cannot make one ambiguous. The files that lights may name
 * are those that gltf_add_lights was given. */
status gltf_edit(gltf *doc, size_t own_nodes, const json_t *edits, error *err);

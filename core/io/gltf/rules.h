/* The `objects` setting: rules that give extras to the nodes and materials whose names they match.
 * docs/roles.md has the form. Each function takes a checked list, or NULL for none. */
#pragma once
#include "core/base/warnings.h"
#include "core/io/gltf/gltf.h"

/* What is wrong with one is STATUS_USAGE. */
status rules_check(const json_t *rules, error *err);

/* Before the scene is read: those that name no material go into the extras of their nodes. */
status rules_apply_to_nodes(gltf *doc, const json_t *rules, error *err);

/* After it: the primitives that the others match become objects of their own. */
status rules_apply_to_materials(const gltf *doc, const json_t *rules, scene *s, error *err);

/* Warns of each that matches nothing. */
status rules_remark(const gltf *doc, const json_t *rules, warnings *w, error *err);

/* A light as users state it: an entry of the `lights` setting or of an edit's `add`, and a change to one.
 * An entry is a definition of one of the light extensions, with a place. docs/settings.md has its form. */
#pragma once
#include "core/base/text.h"
#include "core/io/gltf/light.h"

/* The one of an entry's extras that is read only from the light's node. */
#define LIGHT_SHADOW_KEY "bake_cast_shadow"

status light_entry_check(const item *entry, error *err);

light_extension light_entry_extension(const item *entry);

/* Its position, its direction, and an `up` that need not be square to that. */
status light_entry_place(const item *entry, scene_light *out, error *err);

/* Whether a change may have the typed member. If not, all that it may have been offered to the guess. */
bool light_entry_has_property(text_guess *key);

/* Checks all that can be without the light. */
status light_entry_check_change(const item *change, error *err);

/* Merges a checked change into an entry of the extension *e, which a new type may change. What the new type
 * lacks is dropped, from the extras of the light's node too. */
status light_entry_change(json_t *entry, json_t *node, light_extension *e, const item *change, error *err);

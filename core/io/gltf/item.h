/* Checked access to the members of a glTF object, with messages that say which object is at fault. */
#pragma once
#include "core/base/error.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define GLTF_NONE UINT32_MAX /* an index that is absent */

/* An object, and what to call it: `mesh 3 "Door", primitive 1`. */
typedef struct {
    json_t *json;     /* borrowed; if NULL, every member is absent */
    const char *kind; /* NULL for the document itself */
    const char *name; /* may be NULL */
    uint32_t number;
    uint32_t primitive; /* or GLTF_NONE */
} item;

item item_root(json_t *root);
item item_at(const json_t *list, const char *kind, size_t number);

static inline json_t *item_get(const item *it, const char *key) { return json_object_get(it->json, key); }

void item_blame(const item *it, error *err, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* Like FAIL, with the item named first. */
#define REFUSE(it, err, ...) (item_blame(it, err, __VA_ARGS__), STATUS_BAD_SCENE)
#define REFUSE_LIMIT(it, err, ...) (item_blame(it, err, __VA_ARGS__), STATUS_LIMIT)

status item_require(const item *it, const char *key, error *err);

/* An absent member leaves *out as it was, so the caller sets the default first. */
status item_whole(const item *it, const char *key, uint32_t *out, error *err); /* `1.0` counts as 1 */
status item_number(const item *it, const char *key, double *out, error *err);
status item_numbers(const item *it, const char *key, size_t count, double *out, error *err);
status item_text(const item *it, const char *key, const char **out, error *err);

/* An absent member gives NULL, which jansson treats as empty. */
status item_array(const item *it, const char *key, json_t **out, error *err);
status item_list(const item *it, const char *key, json_t **out, error *err); /* of objects */
status item_object(const item *it, const char *key, item *out, error *err);  /* called as `it` is */
status item_extension(const item *it, const char *name, item *out, error *err);

/* Indices into a list of `count` things. An absent one is GLTF_NONE, unless it is a link, which must be
 * there. The last form is for a value that was found some other way. */
status item_index(const item *it, const char *key, size_t count, uint32_t *out, error *err);
status item_link(const item *it, const char *key, size_t count, uint32_t *out, error *err);
status item_as_index(const item *it, const char *what, const json_t *value, size_t count, uint32_t *out,
                     error *err);

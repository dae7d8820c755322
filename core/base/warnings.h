/* What a bake has to say about a scene that it can bake, but perhaps not as its author meant.
 * docs/warnings.md lists them. They go into the manifest, so raise them on the bake's own thread, in an
 * order that depends on the scene and the settings alone. */
#pragma once
#include "core/base/error.h"
#include "core/base/vec.h"

#include <jansson.h>
#include <stdint.h>

typedef enum {
    WARNING_NO_LIGHTS,
    WARNING_LIGHT_INSIDE_SOLID,
    WARNING_LIGHT_REACHES_NOTHING,
    WARNING_LIT_FROM_BEHIND,
    WARNING_UNUSABLE_UV,
    WARNING_SCENE_SCALE,
    WARNING_IGNORED_FEATURE,
    WARNING_UNREADABLE_IMAGE,
    WARNING_ALL_BLACK,
    WARNING_UNMATCHED_RULE,
    WARNING_MESH_INSIDE_SOLID,
    WARNING_SKY_REACHES_NOTHING,
    WARNING_SHADOWMASK_FULL,
    WARNING_PNG_RANGE,
    WARNING_KINDS,
} warning_kind;

/* How many of one kind are told one by one. The rest are summed up. */
#define WARNINGS_TOLD 8

/* Set the first four fields, of which any may be zero, and zero the rest. */
typedef struct {
    void (*tell)(void *context, const json_t *warning);
    void *context;
    const json_t *nodes; /* the glTF document's, for their names; borrowed */
    double unit;         /* of that document, in metres: positions are told in its units */

    json_t *told; /* an array, or NULL while there is none */
    size_t raised[WARNING_KINDS];
    json_t *untold_nodes[WARNING_KINDS];
} warnings;

#define WARNING_NO_NODE UINT32_MAX

/* The message opens with the node's number and name, and the position, given in metres, unless that is NULL.
 * The formatted text should say what is wrong and then the cure. Users' text may go into it. */
status warnings_raise(warnings *w, warning_kind kind, uint32_t node, const dvec3 *position, error *err,
                      const char *format, ...) __attribute__((format(printf, 6, 7)));

/* Call once, after the last warning. Tells one more of each kind that had too many to tell. Afterwards
 * `told` is not NULL. */
status warnings_sum_up(warnings *w, error *err);

/* STATUS_STRICT, with a message that lists their codes, if any have been raised. */
status warnings_refuse(const warnings *w, error *err);

void warnings_free(warnings *w);

/* For messages: `node 3 "Lamp"`, or `node 3` if it has no name. */
typedef struct {
    char text[96];
} node_label;

node_label warnings_label(const warnings *w, uint32_t node);

/* The same for an item of another of the document's lists: `material 2 "Oak"`. */
node_label warnings_label_in(const json_t *list, const char *noun, uint32_t number);

/* The extensions that state lights. Each has a list of definitions in the root, which nodes link to. */
#pragma once
#include "core/io/gltf/hierarchy.h"

/* The sine of an angle between two axes, under which rounding decides what is square to them. */
#define LIGHT_LEAST_SINE 1e-6

/* A node has one light. If it links to several, the others stand in for the first in this order, for readers
 * that lack its extension. */
typedef enum { LIGHTS_AREA, LIGHTS_PUNCTUAL, LIGHTS_NONE } light_extension;

extern const char *const light_extension_names[LIGHTS_NONE];

light_extension light_extension_of(const json_t *node);

/* A node's link or the root's object. Unchecked, and NULL if absent. */
static inline json_t *light_member(const json_t *owner, light_extension e)
{
    return json_object_get(json_object_get(owner, "extensions"), light_extension_names[e]);
}

static inline json_t *light_definitions(const gltf *doc, light_extension e)
{
    return json_object_get(light_member(doc->root, e), "lights");
}

/* Fills in all that a light is, apart from its node. */
status light_read_definition(const item *light, light_extension e, scene_light *out, error *err);

/* Gives it the position and the axes of a node. False, with the axes left, if that has no direction. */
bool light_place(scene_light *l, const affine *world);

/* Adds the node's light to the scene, if it has one. */
status light_read(const gltf *doc, const item *node, const placement *placed, scene *out, error *err);

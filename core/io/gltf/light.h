/* The extensions that state lights. Each has a list of definitions in the root, which nodes link to. */
#pragma once
#include "core/io/gltf/hierarchy.h"

/* The sine of an angle between two axes, under which rounding decides what is square to them. */
#define LIGHT_LEAST_SINE 1e-6

#define IES_MEDIA_TYPE "application/x-ies-lm-63"

/* A node has one light. If it links to several, the others stand in for the first in this order, for readers
 * that lack its extension. */
typedef enum { LIGHTS_IES, LIGHTS_AREA, LIGHTS_PUNCTUAL, LIGHTS_NONE } light_extension;

extern const char *const light_extension_names[LIGHTS_NONE];

enum { LIGHT_TYPES = LIGHT_DISC + 1 };
extern const char *const gltf_light_types[LIGHT_TYPES]; /* by light_kind */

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

static inline const char *light_intensity_key(light_extension e)
{
    return e == LIGHTS_IES ? "multiplier" : "intensity";
}

/* Keeps the definitions that nodes link to, in the order of the first link to each. If an animation may name
 * them by number, all stay. `root` is the document's, or a copy of it. False if memory runs out. */
bool light_drop_unlinked(const gltf *doc, json_t *root, light_extension e);

item light_definition_at(const gltf *doc, light_extension e, size_t number);

/* Of a node that has such a light. */
status light_follow_link(const gltf *doc, const item *node, light_extension e, item *link, item *definition,
                         error *err);

status light_check_intensity(const item *light, const scene_light *l, error *err);

/* Fills in all that a light is, apart from its node and its images. */
status light_read_definition(const item *light, light_extension e, scene_light *out, error *err);

/* Gives it the position and the axes of a node. False, with the axes left, if that has no direction. */
bool light_place(scene_light *l, const affine *world);

/* Adds the node's light to the scene, if it has one. */
status light_read(const gltf *doc, const item *node, const placement *placed, scene *out, error *err);

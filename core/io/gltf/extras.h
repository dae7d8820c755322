/* What a node's `extras` ask of the bake: Blender's custom properties. Children inherit each. */
#pragma once
#include "core/io/gltf/item.h"
#include "core/scene/scene.h"

typedef struct {
    object_role role;
    double texel_scale;
    user_choice detail;
    light_mode mode;
    const char *group; /* borrowed from the document; NULL for the unnamed one */
} node_extras;

#define EXTRAS_DEFAULT ((node_extras){.texel_scale = 1})

/* All the keys that a node's extras may have. A light's own may have the first LIGHT_EXTRAS, of which the
 * first NUMBER_EXTRAS are numbers that children do not inherit. */
enum { NUMBER_EXTRAS = 4, LIGHT_EXTRAS = 6, NODE_EXTRAS = 11 };
extern const char *const extras_keys[NODE_EXTRAS];

/* Overrides *extras with the members of `stated`. */
status extras_read(const item *stated, node_extras *extras, error *err);

/* The same for those that a light's own extras may have too. */
status extras_read_lighting(const item *stated, node_extras *extras, error *err);

/* True or false, which 1 and 0 count as. An absent member leaves *out as it was. */
status extras_read_choice(const item *extras, const char *key, user_choice *out, error *err);

/* glTF allows any value there, and only an object has members. */
static inline item extras_of(const item *owner)
{
    item stated = *owner;
    stated.json = item_get(owner, "extras");
    return stated;
}

/* The owner's extras as an object, made if absent. Extras that are no object become a member of one.
 * NULL if memory runs out. */
json_t *extras_to_change(json_t *owner);

/* To an instance of the scene. */
status extras_apply(const node_extras *extras, scene *s, scene_instance *placed, error *err);

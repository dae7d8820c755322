/* What a node's `extras` ask of the bake: Blender's custom properties. Children inherit each. */
#pragma once
#include "core/io/gltf/item.h"
#include "core/scene/scene.h"

typedef struct {
    object_role role;
    double texel_scale;
    user_choice detail;
} node_extras;

#define EXTRAS_DEFAULT ((node_extras){.texel_scale = 1})

/* All the keys that a node's extras may have. A light's own may have the first LIGHT_EXTRAS. */
enum { LIGHT_EXTRAS = 2, NODE_EXTRAS = 7 };
extern const char *const extras_keys[NODE_EXTRAS];

/* Overrides *extras with the members of `stated`. */
status extras_read(const item *stated, node_extras *extras, error *err);

/* glTF allows any value there, and only an object has members. */
static inline item extras_of(const item *owner)
{
    item stated = *owner;
    stated.json = item_get(owner, "extras");
    return stated;
}

static inline void extras_apply(const node_extras *extras, scene_instance *placed)
{
    placed->texel_scale = extras->texel_scale, placed->detail = extras->detail;
    instance_set_role(placed, extras->role);
}

/* What a node's `extras` ask of the bake: Blender's custom properties. Children inherit each. */
#pragma once
#include "core/io/gltf/item.h"
#include "core/scene/scene.h"

typedef struct {
    bool cast_shadow, receive_light;
    double texel_scale;
    detail_choice detail;
} node_extras;

#define EXTRAS_DEFAULT ((node_extras){.cast_shadow = true, .receive_light = true, .texel_scale = 1})

/* Overrides what the node inherits, in *extras, with what it states. */
status extras_read(const item *node, node_extras *extras, error *err);

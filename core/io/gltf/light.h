/* KHR_lights_punctual. */
#pragma once
#include "core/io/gltf/hierarchy.h"

#define LIGHT_EXTENSION "KHR_lights_punctual"

/* Fills in all that a light is, apart from its node. */
status light_read_definition(const item *light, scene_light *out, error *err);

/* Adds the node's light to the scene, if it has one. */
status light_read(const gltf *doc, const item *node, const placement *placed, scene *out, error *err);

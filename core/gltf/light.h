/* KHR_lights_punctual. */
#pragma once
#include "core/gltf/document.h"

/* Adds the node's light to the scene, if it has one. */
status light_read(const gltf *doc, const item *node, const affine *world, scene *out, error *err);

/* KHR_draco_mesh_compression. */
#pragma once
#include "core/io/gltf/document.h"

#define DRACO_EXTENSION "KHR_draco_mesh_compression"

/* Gives each compressed primitive accessors with its stream's data, in plain buffer views.
 * Call it once the views are loaded, and before the accessors are. */
status draco_expand(gltf *doc, error *err);

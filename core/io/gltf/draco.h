/* KHR_draco_mesh_compression. */
#pragma once
#include "core/io/gltf/document.h"

#define DRACO_EXTENSION "KHR_draco_mesh_compression"

/* Gives each accessor of a compressed primitive a buffer view of plain data, unless it has one.
 * Call it once the views are loaded, and before the accessors are. */
status draco_expand(gltf *doc, error *err);

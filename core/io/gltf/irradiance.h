/* Writes light that was baked at vertices. */
#pragma once
#include "core/io/gltf/output.h"

/* Points the instance's node at a new copy of its mesh, whose triangles have an _IRRADIANCE attribute, one
 * more for each group, and _SHADOWMASK if there is one. */
status irradiance_write(output *out, const scene *s, size_t instance, const vertex_light *light, error *err);

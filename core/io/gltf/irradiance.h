/* Writes light that was baked at vertices. */
#pragma once
#include "core/io/gltf/output.h"

/* Points the instance's node at a new copy of its mesh, whose triangles have an _IRRADIANCE attribute. */
status irradiance_write(output *out, const scene *s, const scene_instance *placed, const vec3 *lux,
                        error *err);

/* Decides what is fine detail. */
#pragma once
#include "core/trace/world.h"

/* Whether a whole instance is a detail object, by its extras or else its geometry. No light and no
 * setting has a say. Takes time in proportion to its mesh. */
bool instance_is_detail(const scene *s, uint32_t instance);

/* Like world_build, but each mesh's fine faces are found and gathered into pieces. */
status world_build_divided(const scene *s, double texel_size, pool *threads, world *out, error *err);

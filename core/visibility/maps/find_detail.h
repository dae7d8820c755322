/* Decides what is fine detail. */
#pragma once
#include "core/accel/beam_scene.h"

/* Whether a whole instance is a detail object, by its extras or else its geometry. No light and no
 * setting has a say. Takes time in proportion to its mesh. */
bool instance_is_detail(const scene *s, uint32_t instance);

/* Like beam_scene_build, but each mesh's fine faces are found and gathered into clusters. */
status beam_scene_build_with_detail(const scene *s, double texel_size, pool *threads, beam_scene *out,
                                    error *err);

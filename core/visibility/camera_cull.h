/* Which lights and instances matter to a camera. */
#pragma once
#include "core/accel/beam_scene.h"
#include "core/base/isa.h"
#include "core/lights/light_set.h"
#include "core/scene/camera.h"

/* Finds the instances that lie, and the lights whose light falls, nowhere within a few texels of what the
 * camera sees. Each table has an entry for each. */
status camera_cull(const beam_scene *w, const light_set *lights, const camera *c, double texel_size,
                   isa_path isa, pool *threads, bool *instance_is_unseen, bool *light_is_unseen, error *err);

/* Which lights and instances matter to a camera. */
#pragma once
#include "core/accel/beam_scene.h"
#include "core/base/isa.h"
#include "core/scene/camera.h"

/* Bins as `unseen` the instances that lie, and the lights whose light falls, nowhere within a few texels
 * of what the camera sees. `w` is the world of the scene. */
status camera_cull(scene *marked, const beam_scene *w, const camera *c, double texel_size, isa_path isa,
                   pool *threads, error *err);

/* Which lights and instances matter to a camera. */
#pragma once
#include "core/base/isa.h"
#include "core/camera/camera.h"
#include "core/trace/world.h"

/* Marks as `unseen` the instances that lie, and the lights whose light falls, nowhere within a few texels
 * of what the camera sees. `w` is the world of the scene. */
status unseen_mark(scene *marked, const world *w, const camera *c, double texel_size, isa_path isa,
                   pool *threads, error *err);

/* Brings a scene that was just read to the units and the brightness that a bake asks for. */
#pragma once
#include "core/base/error.h"
#include "core/scene/scene.h"

/* Turns the file's units, each of which is `metres` long, into metres: placements, and the lights' positions,
 * ranges and radii. Intensities stay. Fails if that takes anything beyond a scene's limits. */
status scene_rescale(scene *s, double metres, error *err);

void scene_scale_emission(scene *s, double factor);

/* Finds out why a bake is darker than its author meant. docs/warnings.md describes each finding.
 *
 * Everything here follows from the scene, a few rays and the finished pages, and nothing from how the lights
 * were traced. So a bake says the same whether its light was traced, cached or farmed out. Each search stops
 * at the first sign of health, which keeps a sound scene cheap. */
#pragma once
#include "core/accel/ray.h"
#include "core/atlas/atlas.h"
#include "core/base/warnings.h"
#include "core/lights/light_set.h"
#include "core/settings.h"

/* All is borrowed. */
typedef struct {
    const scene *scene;
    scene_box box; /* its bounds, which explain_darkness does not need */
    const light_set *lights;
    const sky *sky;
    const settings *settings;
    const ray_tree *rays;
    warnings *warnings;
} inquiry;

/* These two need no bake. */
status explain_lights(const inquiry *q, error *err); /* none at all; inside a solid; reaching nothing */
status explain_scale(const inquiry *q, error *err);  /* a scene in centimetres */

/* Meshes that are lit only from behind, and pages that are all black. */
status explain_darkness(const inquiry *q, const atlas *a, const page *pages, const vertex_light *at_vertices,
                        error *err);

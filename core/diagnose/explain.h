/* Finds out why a bake is darker than its author meant. docs/warnings.md describes each finding.
 *
 * Everything here follows from the scene, a few rays and the finished pages, and nothing from how the lights
 * were traced. So a bake says the same whether its light was traced, cached or farmed out. Each search stops
 * at the first sign of health, which keeps a sound scene cheap. */
#pragma once
#include "core/accel/ray.h"
#include "core/base/warnings.h"
#include "core/diagnose/readout.h"
#include "core/io/gltf/gltf.h"
#include "core/lights/light_set.h"
#include "core/settings.h"

typedef struct inquiry inquiry;

/* Those of roles/variants.h. Each is built only if it is asked for. */
typedef struct {
    int count;
    status (*find)(void *context, int number, inquiry *q, error *err); /* sets the scene and the rays */
    void *context;
} variant_source;

/* Into one variant. All is borrowed. */
struct inquiry {
    const gltf *doc;
    const scene *scene;
    const light_set *lights;
    const sky *sky;
    const settings *settings;
    const ray_tree *rays;
    warnings *warnings;
    variant_source variants;
};

/* These three need no bake, and begin from the first variant. */
status explain_scale(const inquiry *q, error *err);  /* a scene in centimetres */
status explain_lights(const inquiry *q, error *err); /* none at all; inside a solid; reaching nothing */
status explain_sky(const inquiry *q, error *err);    /* reaching nothing */

/* With one variant's light: meshes that are shut inside others, and faces that are lit from behind. */
status explain_darkness(const inquiry *q, const readout *own, error *err);

/* With the light of all the variants: pages that are all black. */
status explain_blackness(const inquiry *q, const readout *all, error *err);

/* From the lights that a file states to those of the light model. */
#pragma once
#include "core/lights/light.h"
#include "core/lights/sky.h"

typedef ARRAY(light_source) light_set;

/* For lights that state none. */
typedef struct {
    double radius, sun_angle; /* metres, and degrees across */
} light_sizes;

light_source light_source_from(const scene_light *stated, light_sizes otherwise);

/* The scene's lights in their order, but for those that are left out, and then the sky's suns. A lamp that is
 * very far from the scene becomes the distant light that lights its centre alike. False if memory runs out.
 * Either way the caller frees *out. */
bool light_set_build(const scene *s, const sky *above, light_sizes otherwise, light_set *out);

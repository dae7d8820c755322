/* Merges crowds of lamps that all see each other, so that their cost does not grow with their number squared.
 *
 * Neighbouring lamps get one more light that stands for them all, and such lights are merged in turn. Each
 * lamp fades out with distance just as its group's light fades in. That light casts its shadows from one of
 * the lamps, so it reaches no place that no lamp does. */
#pragma once
#include "core/lights/light_set.h"

/* *out gets the same lights in the same order, some now with a blend, and then the groups'. It depends only
 * on them and on what rays meet. `is_rough` merges fewer and less alike lamps, and from nearer. False if
 * memory runs out. Either way the caller frees *out. */
bool lights_merge(const light_set *lights, const ray_tree *rays, bool is_rough, light_set *out);

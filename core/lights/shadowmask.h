/* Shares the channels of the shadowmask out among the lights that ask for one. */
#pragma once
#include "core/lights/light_set.h"

#define MASK_CHANNELS 4
#define NO_CHANNEL (-1)

/* Sets a channel for each light: NO_CHANNEL unless its mode is MODE_SHADOWMASK and one is free. Two lights
 * share a channel only if an engine, which knows no more than their ranges and cones, would light nothing
 * within the bounds with both. False if memory runs out. */
bool shadowmask_assign(const light_set *lights, const scene_box *bounds, int *channels);

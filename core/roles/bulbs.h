/* A small closed mesh around a lamp is its bulb. Engines let the lamp shine out of it, and so do we. */
#pragma once
#include "core/roles/point_tree.h"
#include "core/scene/scene.h"

/* Makes each opaque bulb a part of its own, which casts no shadow. Glass is left to tint the light, and what
 * the user has given a role or a shadow is left as it is. False if memory runs out. */
bool bulbs_open(scene *s, const point_tree *lamps, bool *any);

/* Lamps so far away that they are suns. */
#pragma once
#include "core/scene/scene.h"

/* Replaces each such point or spot light with the sun that lights the scene's centre alike. */
void scene_replace_far_lamps(scene *s);

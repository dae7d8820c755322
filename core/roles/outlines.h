/* A toon outline is a slightly larger copy of a mesh, turned inside out, so that only its rim shows. */
#pragma once
#include "core/accel/ray.h"

/* Makes each primitive that is one a part of its own, with that role. The ray tree is of the scene as it was,
 * and is out of date if *any is set. False if memory runs out. */
bool outlines_infer(scene *s, const ray_tree *rays, bool *any);

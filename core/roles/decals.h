/* Decals: sheets that lie within a few millimetres of a surface, and so are paint on it. */
#pragma once
#include "core/accel/ray.h"

/* Makes each a part of its own that casts no shadow and has its `decal` set. A sheet that would let light
 * through where no other surface stops it is none. The tree was built for the scene, and no longer suits it
 * if there are *any. */
status decals_infer(scene *s, const ray_tree *rays, pool *threads, bool *any, error *err);

/* A bake's objects, sorted by level of detail. Levels fill the same place, so each is searched by itself.
 * Hidden objects and backdrops have no light, and are in none. */
#pragma once
#include "core/accel/ray.h"

enum { DIFF_LEVELS = 8 }; /* any coarser share the last */

typedef struct {
    scene scene;               /* derived from the bake's */
    ARRAY(uint32_t) instances; /* the number that each has there */
    ray_tree *rays;            /* NULL if it has none */
} diff_level;

/* The levels must start zeroed. Whether or not it fails, the caller frees them. */
status levels_build(const scene *s, isa_path isa, pool *threads, diff_level levels[DIFF_LEVELS], error *err);
void levels_free(diff_level levels[DIFF_LEVELS]);

/* See-through sheets that are decals only in part, such as a stain that reaches past a floor's edge. */
#pragma once
#include "core/accel/ray.h"

typedef ARRAY(overhang_set) overhang_table;

/* Gives the instances that have any their `overhangs`, which point into *out. Whether or not it fails, the
 * caller frees that. */
status overhangs_find(scene *s, const ray_tree *rays, pool *threads, overhang_table *out, bool *any,
                      error *err);
void overhang_table_free(overhang_table *table);

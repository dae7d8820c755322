/* Finds the triangles that pass through a thin box. */
#pragma once
#include "core/accel/ray.h"

/* False stops the search. */
typedef bool slab_visitor(void *context, uint32_t instance, uint32_t triangle);

/* The box is the image of the cube from -1 to 1 in the world, and is thin along its z. Visits, in a fixed
 * order, every triangle in it and some that are near. False if the visitor stopped the search. It leaves out
 * those whose width, height and depth add up to less than about `least` metres. */
bool slab_search(const ray_tree *t, const affine *slab, double least, unsigned ignored, slab_visitor *visit,
                 void *context);

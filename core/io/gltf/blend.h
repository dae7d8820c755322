/* The values of a primitive's attributes at a vertex that may lie between the source's. */
#pragma once
#include "core/io/gltf/split.h"

/* For what cannot be blended: the source vertex that is nearest. */
uint32_t blend_nearest(const split_vertex *v);

/* Each gives as many numbers as the accessor is wide. */
void blend_linear(const accessor *a, const split_vertex *v, double *out);
void blend_tangent(const accessor *a, const split_vertex *v, double *out);

/* Of unit length, as glTF demands. Where the source has a normal of no length, the face's stands in for
 * it, as it does in the bake. */
void blend_normal(const primitive *p, const split_vertex *v, double sign, double *out); /* -1 for a back */

/* One set of four, out of the strongest joints of all three corners. The weights of all sets add up to 1. */
void blend_skin(const influences *sets, size_t set, const split_vertex *v, double joints[4],
                double weights[4]);

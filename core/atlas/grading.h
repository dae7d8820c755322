/* Grading: a surface gets larger texels where nothing else is near it, since its light varies slowly there.
 */
#pragma once
#include "core/atlas/placed_chart.h"
#include "core/atlas/zones.h"

/* Appends the chart's cells, unless all have level 0. None has a level over `coarsest`. `scratch` is any
 * tree. False if memory runs out. */
bool grading_find(const placed_chart *c, int coarsest, box_tree *scratch, graded_cells *out);

typedef struct {
    double all, finest;
} graded_texels;

/* How many a triangle would take, if those of level 0 were `texel_size` metres wide. False if memory runs
 * out. */
bool grading_count(const scene *s, const ray_tree *rays, uint32_t instance, uint32_t triangle,
                   double texel_size, int coarsest, graded_texels *out);

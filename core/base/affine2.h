/* Affine maps of the plane. */
#pragma once
#include "core/base/vec.h"

/* p goes to origin + x * p.x + y * p.y. */
typedef struct {
    dvec2 origin, x, y;
} affine2;

#define AFFINE2_IDENTITY ((affine2){{0, 0}, {1, 0}, {0, 1}})

/* The map that takes (0, 0), (1, 0) and (0, 1) to three corners. */
static inline affine2 affine2_spanning(const dvec2 corner[3])
{
    return (affine2){corner[0], sub2(corner[1], corner[0]), sub2(corner[2], corner[0])};
}

static inline dvec2 affine2_point(const affine2 *m, dvec2 p)
{
    return add2(m->origin, add2(scale2(m->x, p.x), scale2(m->y, p.y)));
}

static inline affine2 affine2_inverse(const affine2 *m)
{
    double per_area = 1 / cross2(m->x, m->y);
    affine2 inverse = {
        {0, 0}, scale2((dvec2){m->y.y, -m->x.y}, per_area), scale2((dvec2){-m->y.x, m->x.x}, per_area)};
    inverse.origin = scale2(affine2_point(&inverse, m->origin), -1);
    return inverse;
}

/* First `inner`, then `outer`. */
static inline affine2 affine2_compose(const affine2 *outer, const affine2 *inner)
{
    affine2 linear = {{0, 0}, outer->x, outer->y};
    return (affine2){affine2_point(outer, inner->origin), affine2_point(&linear, inner->x),
                     affine2_point(&linear, inner->y)};
}

/* What a rectangle or disc gives a point, summed over many small parts of it. */
#pragma once
#include "tests/support/model.h"

/* The share of light that gets from one point to another. */
typedef double light_passing(dvec3 from, dvec3 to);

/* As model_light turns it: by the least angle that takes -z to its direction. */
static inline dvec3 panel_side(dvec3 direction, dvec3 side)
{
    dvec3 axis = cross(XYZ(0, 0, -1), direction), across = cross(axis, side);
    return add(add(side, across), scale(cross(axis, across), 1 / (1 - direction.z)));
}

/* The lamp must state its direction, which is not +z. `passing` may be NULL. */
static inline double panel_lux(const lamp *l, dvec3 at, dvec3 normal, light_passing *passing)
{
    enum { PARTS = 46368 }; /* a Fibonacci number, so that they lie on a lattice */
    dvec3 right = panel_side(l->direction, XYZ(l->size.x / 2, 0, 0)),
          up = panel_side(l->direction, XYZ(0, l->size.y / 2, 0));
    double sum = 0;
    for (int i = 0; i < PARTS; i++) {
        dvec2 p = {2 * (i + 0.5) / PARTS - 1, 2 * (i * 28657 % PARTS + 0.5) / PARTS - 1};
        if (l->kind == LIGHT_DISC && dot2(p, p) > 1) continue;
        dvec3 on = add(l->at, add(scale(right, p.x), scale(up, p.y))), way = sub(on, at);
        sum += maxd(dot(way, normal), 0) * maxd(-dot(way, l->direction), 0) /
               (dot(way, way) * dot(way, way)) * (passing ? passing(at, on) : 1);
    }
    return l->intensity * l->size.x * l->size.y * sum / PARTS;
}

/* What is buried: inside a solid, where nobody can see them. */
#pragma once
#include "core/atlas/placed_chart.h"

/* A point that is just clear of a surface, and of a wall that stands on it. */
typedef struct {
    dvec3 at;
    dvec3 away, up;    /* from the wall and from the surface; of unit length */
    double texel_size; /* the surface's */
} wall_side;

/* Whether it is too narrow for the texels to show. */
bool side_is_crack(const ray_tree *rays, const wall_side *s);

/* A solid that is as high and wide as a room may be one, whose walls face outward, and buries nothing. */
bool side_is_buried(const ray_tree *rays, const wall_side *s);

/* Whether it looks at the back of a face, however far off, as it does in a large solid, under a ramp, or in a
 * room whose walls face outward. */
bool side_is_enclosed(const ray_tree *rays, const wall_side *s);

/* Only if there is no doubt. The inside of a shell is not buried if it is drawn, or large enough to be a
 * room. */
bool chart_is_buried(const placed_chart *c);

/* It then takes a single texel. */
void chart_bury(chart_set *set, chart *c);

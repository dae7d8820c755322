/* What is buried: inside a solid, where nobody can see it. */
#pragma once
#include "core/atlas/placed_chart.h"

/* A point that is just clear of a surface, and of a wall that stands on it. */
typedef struct {
    dvec3 at;
    dvec3 away, up;    /* from the wall and from the surface; of unit length */
    double texel_size; /* the surface's */
} wall_side;

/* A solid that is as high and wide as a room may be one, whose walls face outward, and buries nothing. */
bool side_is_buried(const ray_tree *rays, const wall_side *s);

typedef enum {
    SIDE_HIDDEN, /* buried, or a crack that is too narrow for the texels to show */
    /* It looks at the back of a face, however far off, as it does in a large solid, under a ramp, or in a
     * room whose walls face outward. */
    SIDE_ENCLOSED,
    SIDE_OPEN,
} side_view;

side_view side_look(const ray_tree *rays, const wall_side *s);

/* Only if there is no doubt. The inside of a shell is not buried if it is drawn, or large enough to be a
 * room. */
bool chart_is_buried(const placed_chart *c);

/* It then takes a single texel. */
void chart_bury(chart_set *set, chart *c);

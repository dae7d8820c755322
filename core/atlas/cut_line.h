/* The lines along which charts are cut. Units are the texels of the whole chart. */
#pragma once
#include "core/atlas/chart.h"
#include "core/base/box_tree.h"
#include "core/base/polygon.h"

/* Points that are closer than this are one. A lit strip as wide as that is lost in a texel's rounding. */
#define CUT_TOLERANCE 5e-4

/* It lies within one triangle, or along its edge. */
typedef struct {
    uint32_t triangle; /* of the chart_set */
    bool is_wall;      /* light may differ on its two sides. Otherwise it only parts two zones */
    dvec2 from, to;
    double slant; /* a leaning wall is clear of the surface only this far from its foot */
} cut_line;

typedef ARRAY(cut_line) cut_lines;

static inline box2 cut_line_bounds(const cut_line *l, double margin)
{
    return box2_grown(box2_with((box2){l->from, l->from}, l->to), margin);
}

double cut_line_distance(const cut_line *l, dvec2 p);

/* Keeps the part in an anticlockwise triangle, and is false if there is none. If that part runs along an
 * edge, it has the triangle on its left and *is_on_edge is true. */
bool cut_line_clip(cut_line *l, const dvec2 triangle[3], bool *is_on_edge);

/* The lines from `first` on are of one triangle. Joins those that continue or repeat each other, and puts
 * them in an order that depends on their places alone. `scratch` is any tree. False if memory runs out. */
bool cut_lines_merge(cut_lines *lines, size_t first, box_tree *scratch);

/* The strip to the right of a line in which a chart must have nothing, if what is on its left is to have
 * texels and padding of its own. */
typedef struct {
    polygon outline;
    box2 bounds;
} strip;

/* In texels, along a unit vector. */
static inline double strip_depth(dvec2 direction, int coarsest_mip)
{
    return mip_reach(coarsest_mip) * (fabs(direction.x) + fabs(direction.y));
}

strip strip_behind(dvec2 from, dvec2 to, int coarsest_mip);
bool strip_meets(const strip *s, const dvec2 triangle[3]);

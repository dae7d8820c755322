/* Rectangles along the axes, in the plane. */
#pragma once
#include "core/base/vec.h"

#include <stdbool.h>

typedef struct {
    dvec2 low, high;
} box2;

#define BOX2_EMPTY ((box2){{INFINITY, INFINITY}, {-INFINITY, -INFINITY}})
#define BOX2_ALL ((box2){{-INFINITY, -INFINITY}, {INFINITY, INFINITY}})

static inline box2 box2_union(box2 a, box2 b)
{
    return (box2){{mind(a.low.x, b.low.x), mind(a.low.y, b.low.y)},
                  {maxd(a.high.x, b.high.x), maxd(a.high.y, b.high.y)}};
}

static inline box2 box2_with(box2 b, dvec2 p) { return box2_union(b, (box2){p, p}); }
static inline box2 box2_around(const dvec2 p[3])
{
    return box2_with(box2_with((box2){p[0], p[0]}, p[1]), p[2]);
}
static inline dvec2 box2_size(box2 b) { return sub2(b.high, b.low); }
static inline double box2_area(box2 b) { return (b.high.x - b.low.x) * (b.high.y - b.low.y); }
static inline double box2_longer_side(box2 b) { return maxd(b.high.x - b.low.x, b.high.y - b.low.y); }

static inline box2 box2_grown(box2 b, double margin)
{
    return (box2){{b.low.x - margin, b.low.y - margin}, {b.high.x + margin, b.high.y + margin}};
}

/* Whether they share more than an edge. */
static inline bool box2_meet(box2 a, box2 b)
{
    return (a.low.x < b.high.x) & (b.low.x < a.high.x) & (a.low.y < b.high.y) & (b.low.y < a.high.y);
}

/* The same in floats, for what is kept. */
typedef struct {
    vec2 low, high;
} box2f;

#define BOX2F_EMPTY ((box2f){{INFINITY, INFINITY}, {-INFINITY, -INFINITY}})

static inline void box2f_include(box2f *b, vec2 p)
{
    b->low = (vec2){minf(b->low.x, p.x), minf(b->low.y, p.y)};
    b->high = (vec2){maxf(b->high.x, p.x), maxf(b->high.y, p.y)};
}

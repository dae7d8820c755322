/* Turns a chart to the texel grid and gives it its size. */
#include "core/atlas/chart.h"
#include "core/atlas/facet.h"

/* The directions of this many of the outline's longest edges are tried. */
#define EDGES_TRIED 6

/* An outline with more edges is also turned to the tightest box round about this many of its points. */
#define MANY_EDGES 32
#define POINTS_TRIED 256

/* A size this close to a whole number of texels is that number, but for rounding. */
#define ROUNDING 1e-3

/* A long strip is widened at most this many times, so that its texels stay roughly square. */
#define MAX_WIDENING 10

static dvec2 turned(dvec2 p, dvec2 axis) { return (dvec2){dot2(axis, p), cross2(axis, p)}; }
static dvec2 run_of(const chart_edge *e) { return sub2(e->to, e->from); }

/* About how many texels the outline and its bounding box cross when `axis` is laid along x. */
static double crossings(const chart_edge *outline, size_t count, dvec2 axis)
{
    double sum = 0;
    box2 bounds = BOX2_EMPTY;
    for (const chart_edge *e = outline; e < outline + count; e++) {
        dvec2 run = turned(run_of(e), axis);
        sum += fabs(run.x) + fabs(run.y);
        bounds = box2_with(bounds, turned(e->from, axis));
    }
    return sum + 2 * (box2_size(bounds).x + box2_size(bounds).y);
}

static dvec2 furthest_from(dvec2 p, const chart_edge *outline, size_t count)
{
    dvec2 best = {0, 0};
    for (const chart_edge *e = outline; e < outline + count; e++) {
        dvec2 offset = sub2(e->from, p);
        if (dot2(offset, offset) > dot2(best, best)) best = offset;
    }
    return add2(p, best);
}

/* Of some directions round a quarter turn, and then some near the best, the one in which the bounding box is
 * smallest. */
static dvec2 tightest_axis(const chart_edge *outline, size_t count)
{
    static const dvec2 steps[] = {{0.9876883405951378, 0.1564344650402309},  /* 9 degrees */
                                  {0.9998766324816606, 0.0157073173118207}}; /* 0.9 */
    dvec2 best = {1, 0}, axis = best;
    double least = INFINITY;
    for (const dvec2 *step = steps; step < steps + COUNT_OF(steps); step++) {
        for (int i = 0; i < 10; i++, axis = turned(axis, *step)) {
            box2 bounds = BOX2_EMPTY;
            for (size_t e = 0; e < count; e += 1 + count / POINTS_TRIED)
                bounds = box2_with(bounds, turned(outline[e].from, axis));
            if (box2_area(bounds) < least) least = box2_area(bounds), best = axis;
        }
        axis = best;
        for (int i = 0; i < 5; i++) axis = turned(axis, (dvec2){steps[1].x, -steps[1].y});
    }
    return best;
}

static dvec2 best_axis(const chart_edge *outline, size_t count)
{
    dvec2 runs[EDGES_TRIED + 2] = {{0, 0}}, best = {1, 0};
    if (count == 0) return best;
    for (const chart_edge *e = outline; e < outline + count; e++) {
        dvec2 run = run_of(e);
        int i = EDGES_TRIED;
        for (; i > 0 && dot2(run, run) > dot2(runs[i - 1], runs[i - 1]); i--) runs[i] = runs[i - 1];
        runs[i] = run;
    }
    /* The edges of a fine mesh say little, so its length is tried too, and its tightest box. */
    dvec2 end = furthest_from(outline->from, outline, count);
    runs[EDGES_TRIED] = sub2(furthest_from(end, outline, count), end);
    if (count > MANY_EDGES) runs[EDGES_TRIED + 1] = tightest_axis(outline, count);

    double least = INFINITY;
    for (const dvec2 *run = runs; run < runs + COUNT_OF(runs); run++) {
        if (dot2(*run, *run) == 0) continue;
        dvec2 axis = scale2(*run, 1 / length2(*run));
        double cost = crossings(outline, count, axis);
        if (cost < least) {
            least = cost;
            best = axis;
        }
    }
    return best;
}

/* Whether most of the outline runs along `axis` or across it. */
static bool follows_axes(const chart_edge *outline, size_t count, dvec2 axis)
{
    double balance = 0;
    for (const chart_edge *e = outline; e < outline + count; e++) {
        dvec2 run = turned(run_of(e), axis);
        double longer = maxd(fabs(run.x), fabs(run.y)), shorter = mind(fabs(run.x), fabs(run.y));
        balance += shorter < 0.02 * longer ? longer : -longer;
    }
    return balance > 0;
}

/* How long a side becomes, given the other one. A chart whose outline follows the axes is stretched over the
 * whole of its last texels, which it takes anyway. */
static double fitted_side(double side, double other, bool is_square)
{
    if (mind(side, other) < HAIRLINE) return 1; /* nobody can see it: one texel will do */
    if (side < 1) return other <= 1 ? 1 : mind(1, side * MAX_WIDENING);
    double whole = floor(side + 0.5);
    if (fabs(side - whole) <= ROUNDING + 1e-6 * side) return whole;
    return is_square ? ceil(side) : side;
}

static double fitted(double x, double side, double new_side)
{
    double margin = new_side < 1 ? (1 - new_side) / 2 : 0;
    return side > 0 ? margin + x / side * new_side : 0;
}

dvec2 chart_frame(uv_triangle *triangles, size_t triangle_count, const chart_edge *outline, size_t edge_count)
{
    dvec2 axis = best_axis(outline, edge_count);
    box2 bounds = BOX2_EMPTY;
    for (uv_triangle *p = triangles; p < triangles + triangle_count; p++) {
        for (int k = 0; k < 3; k++) p->uv[k] = turned(p->uv[k], axis);
        bounds = box2_union(bounds, box2_around(p->uv));
    }
    bool is_square = follows_axes(outline, edge_count, axis);
    dvec2 size = box2_size(bounds),
          new_size = {fitted_side(size.x, size.y, is_square), fitted_side(size.y, size.x, is_square)};
    for (uv_triangle *p = triangles; p < triangles + triangle_count; p++) {
        for (int k = 0; k < 3; k++) {
            dvec2 at = sub2(p->uv[k], bounds.low);
            p->uv[k] = (dvec2){fitted(at.x, size.x, new_size.x), fitted(at.y, size.y, new_size.y)};
        }
    }
    return (dvec2){ceil(new_size.x), ceil(new_size.y)};
}

#include "core/atlas/edge_points.h"

#include "core/atlas/cut_line.h"

#include <stdlib.h>

/* A point on edge k of a triangle, or at its corner k if `along` is 0. */
typedef struct {
    int edge; /* -1 if the point is inside */
    int64_t along, slack;
} hull_place;

static hull_place hull_place_of(const uv_triangle *t, dvec2 uv)
{
    hull_place best = {.edge = -1};
    double least = 2 * CUT_TOLERANCE;
    for (int k = 0; k < 3; k++) {
        dvec2 run = sub2(t->uv[next_corner(k)], t->uv[k]), offset = sub2(uv, t->uv[k]);
        double size = length2(run), depth = cross2(run, offset) / size, along = dot2(run, offset) / size;
        if (!(depth < least)) continue;
        least = depth;
        if (mind(along, size - along) < 2 * CUT_TOLERANCE)
            best = (hull_place){.edge = 2 * along < size ? k : next_corner(k)};
        else
            best = (hull_place){k, (int64_t)(along / size * GRID_SIDE),
                                (int64_t)(CUT_TOLERANCE / size * GRID_SIDE)};
    }
    return best;
}

static grid_point grid_point_on(int edge, int64_t along)
{
    return edge == 0   ? (grid_point){along, 0}
           : edge == 1 ? (grid_point){GRID_SIDE - along, along}
                       : (grid_point){0, GRID_SIDE - along};
}

/* Between a distance along a triangle's edge and one along the mesh's, either way. */
static int64_t turned(const edge_points *e, uint32_t triangle, int edge, int64_t along)
{
    const uint32_t *point = e->mesh->faces[triangle].point;
    return point[edge] < point[next_corner(edge)] ? along : GRID_SIDE - along;
}

static edge_point edge_point_at(const edge_points *e, uint32_t triangle, int edge, int64_t along)
{
    uint32_t a = e->mesh->faces[triangle].point[edge], b = e->mesh->faces[triangle].point[next_corner(edge)];
    return (edge_point){a < b ? a : b, a < b ? b : a, along, 0};
}

static bool share_edge(const edge_point *a, const edge_point *b)
{
    return a->low == b->low && a->high == b->high;
}

static int by_edge(const void *left, const void *right)
{
    const edge_point *a = left, *b = right;
    if (a->low != b->low) return a->low < b->low ? -1 : 1;
    if (a->high != b->high) return a->high < b->high ? -1 : 1;
    if (a->along != b->along) return a->along < b->along ? -1 : 1;
    return (a->slack < b->slack) - (a->slack > b->slack);
}

/* How many points come before this one, or are at it. */
static size_t rank_of(const edge_points *e, edge_point p)
{
    size_t first = 0;
    for (size_t end = e->points.count; first < end;) {
        size_t middle = (first + end) / 2;
        if (by_edge(&e->points.items[middle], &p) <= 0)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

bool edge_points_note(edge_points *e, const uv_triangle *t, dvec2 uv)
{
    hull_place at = hull_place_of(t, uv);
    if (at.along == 0) return true;
    edge_point p = edge_point_at(e, t->triangle, at.edge, turned(e, t->triangle, at.edge, at.along));
    p.slack = at.slack;
    return array_push(&e->points, p);
}

void edge_points_settle(edge_points *e)
{
    edge_point *points = e->points.items;
    size_t kept = 0;
    if (e->points.count) qsort(points, e->points.count, sizeof *points, by_edge);
    for (size_t i = 0; i < e->points.count; i++)
        if (!kept || !share_edge(&points[kept - 1], &points[i]) ||
            points[i].along - points[kept - 1].along > points[i].slack)
            points[kept++] = points[i];
    e->points.count = kept;
}

grid_point edge_points_place(const edge_points *e, const uv_triangle *t, dvec2 uv)
{
    hull_place at = hull_place_of(t, uv);
    if (at.edge < 0) {
        affine2 to_texels = affine2_spanning(t->uv), linear = {{0, 0}, to_texels.x, to_texels.y};
        affine2 to_triangle = affine2_inverse(&linear);
        dvec2 within = scale2(affine2_point(&to_triangle, sub2(uv, t->uv[0])), GRID_SIDE);
        double x = clampd(floor(within.x), 1, GRID_SIDE - 2);
        return (grid_point){(int64_t)x, (int64_t)clampd(within.y, 1, GRID_SIDE - 1 - x)};
    }
    if (at.along == 0) return grid_point_on(at.edge, 0);
    size_t rank =
        rank_of(e, edge_point_at(e, t->triangle, at.edge, turned(e, t->triangle, at.edge, at.along)));
    return grid_point_on(at.edge, turned(e, t->triangle, at.edge, e->points.items[rank - 1].along));
}

bool edge_points_insert(const edge_points *e, uint32_t triangle, triangulation *into)
{
    for (int k = 0; k < 3; k++) {
        edge_point start = edge_point_at(e, triangle, k, 0);
        for (size_t i = rank_of(e, start); i < e->points.count && share_edge(&e->points.items[i], &start);
             i++) {
            uint32_t vertex;
            if (!triangulation_add_point(
                    into, grid_point_on(k, turned(e, triangle, k, e->points.items[i].along)), &vertex))
                return false;
        }
    }
    return true;
}

/* Garland and Heckbert's quadrics ("Surface simplification using quadric error metrics", 1997), in passes as
 * in Kapoulkine's meshoptimizer. That library's own choices differ between its versions, and with fused
 * multiply-adds, and they would show in the lightmaps.
 *
 * A point's quadric gives the mean squared distance from the planes of all the triangles that it stands for.
 * Each pass ranks the edges by the quadric of one end at the other, and moves the cheapest onto their other
 * ends. No point takes part in two moves of a pass, so the ranks stay true. */
#include "core/visibility/maps/collapse.h"

#include <string.h>

/* Moves are ranked only by their cost's exponent and first three bits, which takes no comparisons. */
enum { RANK_SHIFT = 20, RANKS = 1 << (31 - RANK_SHIFT) };

/* A pass leaves for the next one what costs over this many times as much as its cheaper moves, since the next
 * may find better ones there. */
#define COST_SPREAD 1.5f

/* A move may turn a triangle by 75 degrees. Nearer to a right angle, a few moves in a row could turn it over.
 */
#define LEAST_COSINE 0.25

/* At p it is dot(p, A p) + 2 dot(b, p) + c, over the weight. A has `squares` on its diagonal. */
typedef struct {
    dvec3 squares, products; /* xx, yy, zz; yz, zx, xy */
    dvec3 b;
    double c, weight;
} plane_quadric;

typedef struct {
    uint32_t next, previous;
} fan_blade; /* a triangle, as one of its corners sees it */

typedef struct {
    uint32_t from, to;
    float cost; /* as a share of the most that is allowed */
} point_move;

typedef struct {
    dvec3 at; /* from the first point, in leeways */
    plane_quadric planes;
    uint32_t moved_to; /* itself, until it moves */
    bool is_on_border, is_busy;
} collapse_point;

typedef struct {
    collapse_point *points;
    scene_triangle *triangles;
    uint32_t point_count, triangle_count;
    fan_blade *blades;
    uint32_t *first_blade; /* of each point, and one more */
    point_move *moves, *ranked;
} collapser;

static void add_quadric(plane_quadric *q, const plane_quadric *more)
{
    *q = (plane_quadric){add(q->squares, more->squares), add(q->products, more->products), add(q->b, more->b),
                         q->c + more->c, q->weight + more->weight};
}

/* A triangle weighs as its width does. By area, a large one would hide the errors of its small neighbours. */
static void add_planes(collapser *c, const scene_triangle *t)
{
    dvec3 a = c->points[t->vertex[0]].at;
    dvec3 area = area_normal(a, c->points[t->vertex[1]].at, c->points[t->vertex[2]].at);
    double size = length(area), weight = sqrt(size);
    if (!(size > 0)) return;
    dvec3 n = scale(area, 1 / size), w = scale(n, weight);
    double d = -dot(n, a);
    plane_quadric q = {{w.x * n.x, w.y * n.y, w.z * n.z},
                       {w.y * n.z, w.z * n.x, w.x * n.y},
                       scale(w, d),
                       weight * d * d,
                       weight};
    for (int k = 0; k < 3; k++) add_quadric(&c->points[t->vertex[k]].planes, &q);
}

static float cost_of(const collapser *c, uint32_t from, uint32_t to)
{
    if (c->points[from].is_on_border) return INFINITY;
    const plane_quadric *q = &c->points[from].planes;
    dvec3 p = c->points[to].at;
    double sum = dot(q->squares, (dvec3){p.x * p.x, p.y * p.y, p.z * p.z}) +
                 2 * (dot(q->products, (dvec3){p.y * p.z, p.z * p.x, p.x * p.y}) + dot(q->b, p)) + q->c;
    return q->weight > 0 ? (float)mind(fabs(sum) / q->weight, 2) : 0;
}

static void list_fans(collapser *c)
{
    uint32_t *first = c->first_blade;
    memset(first, 0, (c->point_count + 1) * sizeof *first);
    for (uint32_t t = 0; t < c->triangle_count; t++)
        for (int k = 0; k < 3; k++) first[c->triangles[t].vertex[k]]++;
    for (uint32_t p = 0; p < c->point_count; p++) first[p + 1] += first[p];
    for (uint32_t t = 0; t < c->triangle_count; t++) {
        const uint32_t *v = c->triangles[t].vertex;
        for (int k = 0; k < 3; k++) c->blades[--first[v[k]]] = (fan_blade){v[(k + 1) % 3], v[(k + 2) % 3]};
    }
}

static bool has_edge(const collapser *c, uint32_t from, uint32_t to)
{
    for (uint32_t i = c->first_blade[from]; i < c->first_blade[from + 1]; i++)
        if (c->blades[i].next == to) return true;
    return false;
}

static void mark_borders(collapser *c)
{
    for (uint32_t p = 0; p < c->point_count; p++)
        for (uint32_t i = c->first_blade[p]; i < c->first_blade[p + 1]; i++)
            if (!has_edge(c, c->blades[i].next, p))
                c->points[p].is_on_border = c->points[c->blades[i].next].is_on_border = true;
}

static uint32_t rank_of(float cost)
{
    uint32_t bits;
    memcpy(&bits, &cost, sizeof bits);
    return bits >> RANK_SHIFT;
}

/* The cheaper way along each edge, if the leeway allows it. An edge that is not on a border runs both ways.
 */
static size_t rank_moves(collapser *c)
{
    uint32_t first[RANKS + 1] = {0};
    size_t count = 0;
    for (uint32_t t = 0; t < c->triangle_count; t++)
        for (int k = 0; k < 3; k++) {
            uint32_t a = c->triangles[t].vertex[k], b = c->triangles[t].vertex[(k + 1) % 3];
            if (a > b) continue;
            point_move there = {a, b, cost_of(c, a, b)}, back = {b, a, cost_of(c, b, a)};
            point_move m = there.cost <= back.cost ? there : back;
            if (m.cost <= 1) c->moves[count++] = m, first[rank_of(m.cost) + 1]++;
        }
    for (int r = 0; r < RANKS; r++) first[r + 1] += first[r];
    for (size_t i = 0; i < count; i++) c->ranked[first[rank_of(c->moves[i].cost)]++] = c->moves[i];
    return count;
}

static bool turns_a_triangle_over(const collapser *c, point_move m)
{
    for (uint32_t i = c->first_blade[m.from]; i < c->first_blade[m.from + 1]; i++) {
        uint32_t next = c->points[c->blades[i].next].moved_to,
                 previous = c->points[c->blades[i].previous].moved_to;
        if (next == m.to || previous == m.to) continue;
        dvec3 a = c->points[next].at, b = c->points[previous].at;
        dvec3 was = area_normal(a, b, c->points[m.from].at), now = area_normal(a, b, c->points[m.to].at);
        double agreement = dot(was, now);
        if (agreement * fabs(agreement) < LEAST_COSINE * LEAST_COSINE * dot(was, was) * dot(now, now))
            return true;
    }
    return false;
}

/* Each move takes away two triangles. The "cheaper moves" are as many as could take away all, and a pass goes
 * on past them until a sixth of that is done. */
static bool make_moves(collapser *c, size_t count)
{
    size_t cheaper = c->triangle_count / 2, enough = cheaper / 6, made = 0;
    for (size_t i = 0; i < count; i++) {
        point_move m = c->ranked[i];
        if (made > enough && cheaper < count && m.cost > COST_SPREAD * c->ranked[cheaper].cost) break;
        collapse_point *from = &c->points[m.from], *to = &c->points[m.to];
        if (from->is_busy || to->is_busy) continue;
        if (turns_a_triangle_over(c, m)) {
            cheaper++;
            continue;
        }
        add_quadric(&to->planes, &from->planes);
        from->moved_to = m.to;
        from->is_busy = to->is_busy = true;
        made++;
    }
    return made > 0;
}

/* Drops the triangles that have lost a corner. */
static void follow_moves(collapser *c)
{
    uint32_t kept = 0;
    for (uint32_t t = 0; t < c->triangle_count; t++) {
        uint32_t v[3];
        for (int k = 0; k < 3; k++) {
            v[k] = c->points[c->triangles[t].vertex[k]].moved_to;
            c->points[v[k]].is_busy = false;
        }
        if (v[0] != v[1] && v[1] != v[2] && v[2] != v[0])
            c->triangles[kept++] = (scene_triangle){{v[0], v[1], v[2]}};
    }
    c->triangle_count = kept;
}

static void collapse(collapser *c, const vec3 *points, double leeway)
{
    for (uint32_t p = 0; p < c->point_count; p++)
        c->points[p] =
            (collapse_point){scale(sub(widen(points[p]), widen(*points)), 1 / leeway), .moved_to = p};
    follow_moves(c);
    for (uint32_t t = 0; t < c->triangle_count; t++) add_planes(c, &c->triangles[t]);
    list_fans(c);
    mark_borders(c);
    while (make_moves(c, rank_moves(c))) {
        follow_moves(c);
        list_fans(c);
    }
}

bool collapse_edges(const vec3 *points, uint32_t point_count, double leeway, scene_triangle *triangles,
                    uint32_t *triangle_count)
{
    size_t corners = 3 * (size_t)*triangle_count, most_moves = 2 * (size_t)*triangle_count;
    collapser c = {.points = allocate(collapse_point, point_count),
                   .triangles = triangles,
                   .point_count = point_count,
                   .triangle_count = *triangle_count,
                   .blades = allocate(fan_blade, corners),
                   .first_blade = allocate(uint32_t, (size_t)point_count + 1),
                   .moves = allocate(point_move, most_moves),
                   .ranked = allocate(point_move, most_moves)};
    bool ok = c.points && c.blades && c.first_blade && c.moves && c.ranked;
    if (ok) collapse(&c, points, leeway);
    *triangle_count = c.triangle_count;
    free(c.points), free(c.blades), free(c.first_blade), free(c.moves), free(c.ranked);
    return ok;
}

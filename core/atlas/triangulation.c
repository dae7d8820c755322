/* Points go in by Lawson's flips, and lines by Sloan's (1993). Every triangle has some area at all times. */
#include "core/atlas/triangulation.h"

#include "core/base/scramble.h"

#define NO_VERTEX UINT32_MAX

static triangulation_edge *edge_at(const triangulation *t, uint32_t edge) { return &t->edges.items[edge]; }
static uint32_t next_of(const triangulation *t, uint32_t edge) { return edge_at(t, edge)->next; }
static uint32_t start_of(const triangulation *t, uint32_t edge) { return edge_at(t, edge)->from; }
static uint32_t end_of(const triangulation *t, uint32_t edge) { return start_of(t, edge ^ 1); }
static uint32_t apex_of(const triangulation *t, uint32_t edge) { return end_of(t, next_of(t, edge)); }
static grid_point point_of(const triangulation *t, uint32_t vertex) { return t->vertices.items[vertex].at; }
static dvec2 uv_of(const triangulation *t, uint32_t vertex) { return t->vertices.items[vertex].uv; }

/* Twice the area, and positive if the corners wind as the whole triangle's do. Its sign is exact. */
static double orientation(grid_point a, grid_point b, grid_point c)
{
    __extension__ typedef __int128 wide;
    return (double)((wide)(b.x - a.x) * (c.y - a.y) - (wide)(b.y - a.y) * (c.x - a.x));
}

static double side_of(const triangulation *t, uint32_t from, uint32_t to, uint32_t vertex)
{
    return orientation(point_of(t, from), point_of(t, to), point_of(t, vertex));
}

static bool is_on_hull(grid_point p) { return p.x <= 0 || p.y <= 0 || p.x + p.y >= GRID_SIDE; }

/* Changing the mesh -------------------------------------------------------------------------------------- */

/* For one more vertex and its edges. */
static bool make_room(triangulation *t)
{
    return array_reserve(&t->vertices, 1) && array_reserve(&t->edges, 6);
}

static uint32_t new_vertex(triangulation *t, grid_point p)
{
    t->vertices.items[t->vertices.count] =
        (triangulation_vertex){p, affine2_point(&t->to_texels, grid_point_share(p)), 0};
    return (uint32_t)t->vertices.count++;
}

static uint32_t new_edge(triangulation *t)
{
    for (int k = 0; k < 2; k++) t->edges.items[t->edges.count++] = (triangulation_edge){0};
    return (uint32_t)t->edges.count - 2;
}

static void link_edges(triangulation *t, uint32_t first, uint32_t second)
{
    edge_at(t, first)->next = second;
    edge_at(t, second)->previous = first;
}

static void start_at(triangulation *t, uint32_t edge, uint32_t vertex)
{
    edge_at(t, edge)->from = vertex;
    t->vertices.items[vertex].leaving = edge;
}

/* Lays a loose edge across a polygon, from the start of one of its edges to the start of another. */
static void attach(triangulation *t, uint32_t edge, uint32_t from, uint32_t to)
{
    start_at(t, edge, start_of(t, from));
    start_at(t, edge ^ 1, start_of(t, to));
    link_edges(t, edge_at(t, from)->previous, edge);
    link_edges(t, edge_at(t, to)->previous, edge ^ 1);
    link_edges(t, edge, to);
    link_edges(t, edge ^ 1, from);
}

static bool can_flip(const triangulation *t, uint32_t edge)
{
    const triangulation_edge *e = edge_at(t, edge);
    if (e->is_fixed || e->is_outside || edge_at(t, edge ^ 1)->is_outside) return false;
    uint32_t left = apex_of(t, edge), right = apex_of(t, edge ^ 1);
    return side_of(t, right, left, e->from) > 0 && side_of(t, right, left, end_of(t, edge)) < 0;
}

static void flip(triangulation *t, uint32_t edge)
{
    triangulation_edge own = *edge_at(t, edge), twin = *edge_at(t, edge ^ 1);
    start_at(t, twin.next, own.from);
    start_at(t, own.next, twin.from);
    link_edges(t, own.previous, twin.next);
    link_edges(t, twin.previous, own.next);
    attach(t, edge, own.previous, twin.previous);
}

/* Whether the two angles that face an edge come to more than a half turn, by more than rounding. */
static bool wants_flip(const triangulation *t, uint32_t edge)
{
    double cosine[2], sine[2];
    for (uint32_t k = 0; k < 2; k++) {
        dvec2 apex = uv_of(t, apex_of(t, edge ^ k));
        dvec2 a = sub2(uv_of(t, start_of(t, edge)), apex), b = sub2(uv_of(t, end_of(t, edge)), apex);
        cosine[k] = dot2(a, b), sine[k] = fabs(cross2(a, b));
    }
    double margin = 1e-6 * (fabs(cosine[0]) + sine[0]) * (fabs(cosine[1]) + sine[1]);
    return cosine[0] * sine[1] + cosine[1] * sine[0] < -margin;
}

static bool check_around(triangulation *t, uint32_t edge)
{
    return array_push(&t->unchecked, next_of(t, edge)) &&
           array_push(&t->unchecked, edge_at(t, edge)->previous);
}

/* Flips the unchecked edges, and those that this affects, until the triangles are as round as they can be.
 * That takes fewer flips than there are pairs of edges, unless rounding misleads it. */
static bool make_delaunay(triangulation *t)
{
    for (size_t flips = 0; t->unchecked.count;) {
        uint32_t edge = t->unchecked.items[--t->unchecked.count];
        if (flips > t->edges.count * t->edges.count || !can_flip(t, edge) || !wants_flip(t, edge)) continue;
        flip(t, edge), flips++;
        if (!check_around(t, edge) || !check_around(t, edge ^ 1)) return false;
    }
    return true;
}

static bool settle_vertex(triangulation *t, uint32_t vertex)
{
    uint32_t first = t->vertices.items[vertex].leaving, edge = first;
    do {
        if (!array_push(&t->unchecked, next_of(t, edge))) return false;
    } while ((edge = next_of(t, edge ^ 1)) != first);
    t->recent = first;
    return make_delaunay(t);
}

static bool split_triangle(triangulation *t, uint32_t edge, uint32_t vertex)
{
    uint32_t spoke = new_edge(t);
    start_at(t, spoke, vertex);
    start_at(t, spoke ^ 1, start_of(t, edge));
    link_edges(t, edge_at(t, edge)->previous, spoke ^ 1);
    link_edges(t, spoke ^ 1, spoke);
    link_edges(t, spoke, edge);
    for (int k = 0; k < 2; k++) {
        uint32_t before = spoke;
        attach(t, spoke = new_edge(t), before, next_of(t, next_of(t, before)));
    }
    return settle_vertex(t, vertex);
}

static bool split_edge(triangulation *t, uint32_t edge, uint32_t vertex)
{
    uint32_t rest = new_edge(t);
    triangulation_edge own = *edge_at(t, rest) = *edge_at(t, edge),
                       twin = *edge_at(t, rest ^ 1) = *edge_at(t, edge ^ 1);
    start_at(t, rest ^ 1, twin.from);
    start_at(t, edge ^ 1, vertex);
    start_at(t, rest, vertex);
    link_edges(t, edge, rest);
    link_edges(t, rest, own.next);
    link_edges(t, twin.previous, rest ^ 1);
    link_edges(t, rest ^ 1, edge ^ 1);
    if (!own.is_outside) attach(t, new_edge(t), rest, own.previous);
    if (!twin.is_outside) attach(t, new_edge(t), edge ^ 1, next_of(t, twin.next));
    return settle_vertex(t, vertex);
}

bool triangulation_begin(triangulation *t, affine2 to_texels, double tolerance)
{
    t->vertices.count = t->edges.count = t->searches = t->recent = 0;
    t->to_texels = to_texels, t->tolerance = tolerance;
    if (!array_reserve(&t->vertices, 3) || !array_reserve(&t->edges, 6)) return false;
    for (int k = 0; k < 3; k++) {
        new_vertex(t, (grid_point){k == 1 ? GRID_SIDE : 0, k == 2 ? GRID_SIDE : 0});
        edge_at(t, new_edge(t) ^ 1)->is_outside = true;
    }
    for (uint32_t k = 0; k < 3; k++) {
        uint32_t after = (k + 1) % 3;
        start_at(t, 2 * k, k);
        start_at(t, 2 * k + 1, after);
        link_edges(t, 2 * k, 2 * after);
        link_edges(t, 2 * after + 1, 2 * k + 1);
    }
    return true;
}

/* Points ------------------------------------------------------------------------------------------------- */

static double height_over(const triangulation *t, uint32_t edge, grid_point p)
{
    return orientation(point_of(t, start_of(t, edge)), point_of(t, end_of(t, edge)), p);
}

/* An edge of the triangle that holds the point. */
static uint32_t locate(triangulation *t, grid_point p)
{
    uint32_t edge = t->recent ^ edge_at(t, t->recent)->is_outside;
    for (int passed = 0; passed < 3; passed++) {
        if (height_over(t, edge, p) < 0) {
            edge ^= 1, passed = -1;
            if (scramble(++t->searches) & 1) edge = next_of(t, edge);
        }
        edge = next_of(t, edge);
    }
    return edge;
}

static bool is_near(const triangulation *t, uint32_t vertex, grid_point p)
{
    grid_point at = point_of(t, vertex);
    if (at.x == p.x && at.y == p.y) return true;
    dvec2 apart = sub2(affine2_point(&t->to_texels, grid_point_share(p)), uv_of(t, vertex));
    return !is_on_hull(p) && dot2(apart, apart) <= t->tolerance * t->tolerance;
}

bool triangulation_add_point(triangulation *t, grid_point p, uint32_t *vertex)
{
    uint32_t edge = t->recent = locate(t, p);
    for (int k = 0; k < 3; k++, edge = next_of(t, edge)) {
        if (is_near(t, *vertex = start_of(t, edge), p)) return true;
        if (!edge_at(t, edge ^ 1)->is_outside && is_near(t, *vertex = apex_of(t, edge ^ 1), p)) return true;
    }
    if (!make_room(t)) return false;
    *vertex = new_vertex(t, p);
    for (int k = 0; k < 3; k++, edge = next_of(t, edge))
        if (height_over(t, edge, p) == 0) return split_edge(t, edge, *vertex);
    return split_triangle(t, edge, *vertex);
}

/* Lines -------------------------------------------------------------------------------------------------- */

static bool is_on_the_way(const triangulation *t, uint32_t from, uint32_t to, uint32_t vertex)
{
    dvec2 way = sub2(uv_of(t, to), uv_of(t, from)), offset = sub2(uv_of(t, vertex), uv_of(t, from));
    double along = dot2(way, offset), aside = cross2(way, offset), square = dot2(way, way);
    return along > 0 && along < square &&
           (aside * aside <= t->tolerance * t->tolerance * square || side_of(t, from, to, vertex) == 0);
}

/* Gives a fixed edge a vertex where a line crosses it; or names one of its ends, if there is no room for one.
 */
static bool cross_fixed_edge(triangulation *t, uint32_t from, uint32_t to, uint32_t edge, uint32_t *vertex)
{
    uint32_t right = start_of(t, edge), left = end_of(t, edge);
    grid_point a = point_of(t, right), b = point_of(t, left);
    double share = side_of(t, from, to, right) / (side_of(t, from, to, right) - side_of(t, from, to, left));
    grid_point p = {a.x + (int64_t)(share * (double)(b.x - a.x)),
                    a.y + (int64_t)(share * (double)(b.y - a.y))};
    *vertex = share < 0.5 ? right : left;
    if (is_on_hull(p) || is_near(t, *vertex, p)) return true;
    for (uint32_t k = 0; k < 2; k++) {
        const triangulation_edge *e = edge_at(t, edge ^ k);
        if (height_over(t, e->next, p) <= 0 || height_over(t, e->previous, p) <= 0) return true;
    }
    return make_room(t) && split_edge(t, edge, *vertex = new_vertex(t, p));
}

/* Lists the edges that a line crosses. If it cannot go straight to its end, *stop is where it must go first.
 */
static bool walk(triangulation *t, uint32_t from, uint32_t to, uint32_t *stop)
{
    uint32_t first = t->vertices.items[from].leaving, spoke = first, edge = UINT32_MAX;
    t->crossed.count = 0;
    *stop = NO_VERTEX;
    do {
        uint32_t end = end_of(t, spoke);
        if (end == to) return *stop = to, true;
        if (is_on_the_way(t, from, to, end)) *stop = end;
        if (!edge_at(t, spoke)->is_outside && side_of(t, from, to, end) < 0 &&
            side_of(t, from, to, apex_of(t, spoke)) > 0)
            edge = next_of(t, spoke);
    } while ((spoke = next_of(t, spoke ^ 1)) != first);

    while (*stop == NO_VERTEX && edge != UINT32_MAX) { /* which runs from the line's right to its left */
        if (edge_at(t, edge)->is_fixed) return cross_fixed_edge(t, from, to, edge, stop);
        if (!array_push(&t->crossed, edge)) return false;
        uint32_t apex = apex_of(t, edge ^ 1);
        double side = side_of(t, from, to, apex);
        if (apex == to || side == 0 || is_on_the_way(t, from, to, apex)) *stop = apex;
        edge = side > 0 ? next_of(t, edge ^ 1) : edge_at(t, edge ^ 1)->previous;
    }
    return true;
}

/* Flips the crossed edges out of a line's way, and fixes the edge that then joins its ends. */
static bool fix_edge(triangulation *t, uint32_t from, uint32_t to, bool is_wall)
{
    while (t->crossed.count) {
        size_t kept = 0;
        for (size_t i = 0; i < t->crossed.count; i++) {
            uint32_t edge = t->crossed.items[i];
            if (can_flip(t, edge)) flip(t, edge);
            if (side_of(t, from, to, start_of(t, edge)) * side_of(t, from, to, end_of(t, edge)) < 0)
                t->crossed.items[kept++] = edge;
            else if (!array_push(&t->unchecked, edge))
                return false;
        }
        t->crossed.count = kept;
    }
    uint32_t edge = t->vertices.items[from].leaving;
    while (end_of(t, edge) != to) edge = next_of(t, edge ^ 1);
    for (uint32_t k = 0; k < 2; k++)
        edge_at(t, edge ^ k)->is_fixed = true, edge_at(t, edge ^ k)->is_wall |= is_wall;
    return make_delaunay(t);
}

/* Among vertices that are nearer to each other than the tolerance, a line may never arrive. It is then left
 * unfinished, after more steps than a straight one could need. */
bool triangulation_add_line(triangulation *t, uint32_t from, uint32_t to, bool is_wall)
{
    t->goals.count = 0;
    if (!array_push(&t->goals, to)) return false;
    for (size_t steps = 4 * t->edges.count; steps && t->goals.count; steps--) {
        uint32_t goal = t->goals.items[t->goals.count - 1], stop = goal;
        if (from != goal && !walk(t, from, goal, &stop)) return false;
        if (stop == NO_VERTEX) break;
        if (stop != goal) {
            if (!array_push(&t->goals, stop)) return false;
            continue;
        }
        if (from != goal && !fix_edge(t, from, goal, is_wall)) return false;
        from = goal, t->goals.count--;
    }
    return true;
}

void triangulation_free(triangulation *t)
{
    array_free(&t->vertices);
    array_free(&t->edges);
    array_free(&t->unchecked);
    array_free(&t->crossed);
    array_free(&t->goals);
}

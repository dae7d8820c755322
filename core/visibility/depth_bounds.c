/* That a face is hidden is not enough for a beam to ignore it: if its turn comes before that of the face that
 * hides it, it cuts the beam, and the polygons round differently. So the bounds of a trace lie past both the
 * point where each beam ended and that face's turn. A preview has no turns, and its bounds come from its
 * map. */
#include "core/visibility/depth_bounds.h"

#include <string.h>

#define SLACK 1.001                 /* on a distance: far more than floats round it by */
#define SIDE_SLACK 1e-4             /* of the window's extent: a hundred times the tracer's tolerance */
#define CONTACT (4 * SCENE_CONTACT) /* beams heed what is up to half this far behind a face */

static uint16_t reach_of(double metres)
{
    float wide = (float)mind(metres * SLACK, 1e38);
    uint32_t bits;
    memcpy(&bits, &wide, sizeof bits);
    return (uint16_t)((bits >> 16) + 1);
}

static void widen_cell(depth_bounds *h, int x, int y, double metres)
{
    uint16_t reach = reach_of(metres);
    if (reach > h->reach[y][x]) h->reach[y][x] = reach;
}

/* The window's bounds, in cells. */
typedef struct {
    dvec2 corner, step;
} grid;

static grid grid_of(const start_beam *beam)
{
    box2 w = window_bounds(beam);
    return (grid){w.low, scale2(sub2(w.high, w.low), 1.0 / DEPTH_BOUNDS_CELLS)};
}

static box2 cell_at(const grid *g, int x, int y)
{
    dvec2 low = {g->corner.x + x * g->step.x, g->corner.y + y * g->step.y};
    return (box2){low, add2(low, g->step)};
}

static int cell_along(double offset, double step)
{
    return (int)clampd(offset / step, 0, DEPTH_BOUNDS_CELLS - 1);
}

static pixel_rect cells_under(const grid *g, box2 r, double slack)
{
    dvec2 low = sub2(r.low, g->corner), high = sub2(r.high, g->corner);
    return (pixel_rect){cell_along(low.x - slack, g->step.x), cell_along(low.y - slack, g->step.y),
                        cell_along(high.x + slack, g->step.x), cell_along(high.y + slack, g->step.y)};
}

/* From the origin to just behind a plane, on the ray that is `aside` from the axis, squared, and meets it at
 * `inverse_depth`. `steepness` is the length of the plane's coefficients. */
static double distance_to(const start_beam *beam, double inverse_depth, double aside, double steepness)
{
    if (beam->parallel) return sqrt(inverse_depth * inverse_depth + aside) + CONTACT * steepness;
    return inverse_depth > 0 ? sqrt(1 + aside) * (1 + CONTACT * steepness) / inverse_depth : INFINITY;
}

static double farthest_in(const start_beam *beam, box2 r, dvec3 plane, double steepness)
{
    dvec2 far = {plane.x > 0 ? r.low.x : r.high.x, plane.y > 0 ? r.low.y : r.high.y};
    dvec2 aside = {maxd(-r.low.x, r.high.x), maxd(-r.low.y, r.high.y)};
    return distance_to(beam, dot(plane, (dvec3){far.x, far.y, 1}), dot2(aside, aside), steepness);
}

static void add_end(depth_bounds *h, const start_beam *beam, const grid *g, const beam_end *e)
{
    dvec3 plane = e->inverse_depth;
    double steepness = length((dvec3){plane.x, plane.y, beam->parallel ? 1 : plane.z}), farthest = 0;
    for (int k = 0; k < e->count; k++) {
        dvec2 p = {e->x[k], e->y[k]};
        farthest = maxd(farthest, distance_to(beam, dot(plane, (dvec3){p.x, p.y, 1}), dot2(p, p), steepness));
    }
    double turn = sqrtf(e->turn);
    pixel_rect cells = cells_under(g, beam_end_bounds(e), 0);
    for (int y = cells.top; y <= cells.bottom; y++)
        for (int x = cells.left; x <= cells.right; x++)
            widen_cell(h, x, y,
                       maxd(turn, mind(farthest, farthest_in(beam, cell_at(g, x, y), plane, steepness))));
}

void depth_bounds_add_trace(depth_bounds *h, const start_beam *beam, const lit_set *lit)
{
    grid g = grid_of(beam);
    for (size_t i = 0; i < lit->ends.count; i++) add_end(h, beam, &g, &lit->ends.items[i]);
    for (size_t i = 0; i < lit->escapes.count; i++) add_end(h, beam, &g, &lit->escapes.items[i]);
}

static double deepest_in(const depth_map *map, pixel_rect r)
{
    float least = INFINITY;
    for (int y = r.top; y <= r.bottom; y++)
        for (int x = r.left; x <= r.right; x++)
            least = minf(least, map->inverse_depth.items[y * map->width + x]);
    if (!(least > 0)) return INFINITY;
    return (map->beam.parallel ? map->beam.range * SLACK - least : 1 / least) + CONTACT;
}

void depth_bounds_add_preview(depth_bounds *h, const shadow_map *m)
{
    grid g = grid_of(&m->map.beam);
    h->by_depth = true;
    for (int y = 0; y < DEPTH_BOUNDS_CELLS; y++)
        for (int x = 0; x < DEPTH_BOUNDS_CELLS; x++)
            widen_cell(h, x, y, deepest_in(&m->map, shadow_map_pixels_near(m, cell_at(&g, x, y))));
}

bool depth_bounds_admits(const depth_bounds *h, const start_beam *beam, const box *b)
{
    dvec3 low = sub(box_low(b), beam->origin), high = sub(box_high(b), beam->origin);
    double distance = length(
        (dvec3){maxd(maxd(low.x, -high.x), 0), maxd(maxd(low.y, -high.y), 0), maxd(maxd(low.z, -high.z), 0)});
    if (distance > beam->range * SLACK) return false;

    affine placed = beam_placement(beam, &AFFINE_IDENTITY);
    projected_bounds seen;
    if (!project_box(beam, &placed, b, &seen)) return false;
    uint16_t needed = reach_of((h->by_depth ? seen.nearest : distance) / SLACK);
    grid g = grid_of(beam);
    pixel_rect cells = cells_under(&g, seen.rect, SIDE_SLACK * beam->extent);
    for (int y = cells.top; y <= cells.bottom; y++)
        for (int x = cells.left; x <= cells.right; x++)
            if (h->reach[y][x] >= needed) return true;
    return false;
}

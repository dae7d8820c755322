#include "core/post/walls.h"

#define ON_SIDE 5e-4   /* texels: corners are floats, so a wall that is on a texel's side is only near it */
#define PROBE_STEP 1.5 /* texels, behind a wall */

dvec2 wall_forward(const wall *w, const placed_patch *on)
{
    dvec2 level = {w->normal.x, w->normal.y};
    dvec2 gradient = {dot2(level, on->to_plane.x), dot2(level, on->to_plane.y)};
    return scale2(gradient, 1 / length2(gradient));
}

static bool clip_to_patch(wall *w, const placed_patch *s)
{
    double first = 0, last = 1;
    for (int k = 0; k < s->outline.count; k++) {
        dvec2 inward = placed_patch_inward(s, k);
        double depth = dot2(inward, sub2(w->from, s->outline.corner[k])) + ON_EDGE,
               rate = dot2(inward, w->along);
        if (rate > 0) first = maxd(first, -depth / rate);
        if (rate < 0) last = mind(last, -depth / rate);
        if (rate == 0 && depth < 0) return false;
    }
    w->from = along_line(w->from, w->along, first);
    w->along = scale2(w->along, last - first);
    return last > first && length2(w->along) > 4 * ON_EDGE;
}

/* Whether the chart resumes close behind a wall on its edge, as a floor does that has a slot for the wall.
 * It looks as far as two texels can be apart that a renderer blends. */
static bool chart_resumes(const page_map *m, uint32_t chart, const wall *w, dvec2 forward, int coarsest_mip)
{
    int steps = 1 + (int)length2(w->along), probes = 2 * mip_side(coarsest_mip);
    for (int i = 0; i < steps; i++) {
        dvec2 at = along_line(w->from, w->along, (i + 0.5) / steps);
        for (int k = 1; k <= probes; k++)
            if (map_chart_at(m, along_line(at, forward, -k * PROBE_STEP)) == chart) return true;
    }
    return false;
}

static bool crosses_square(dvec2 a, dvec2 b, dvec2 centre)
{
    const double half = 0.5 - ON_SIDE;
    a = sub2(a, centre), b = sub2(b, centre);
    return mind(a.x, b.x) < half && maxd(a.x, b.x) > -half && mind(a.y, b.y) < half &&
           maxd(a.y, b.y) > -half && fabs(cross2(a, b)) < half * (fabs(b.x - a.x) + fabs(b.y - a.y));
}

static void mark_wall(const wall *w, const page_map *m)
{
    for (double t = 0; t < 1;) {
        double end = mind(next_cell(w->from, w->along, t), 1);
        dvec2 a = along_line(w->from, w->along, t), b = along_line(w->from, w->along, end);
        int left = (int)floor((a.x + b.x) / 2 - 0.5), top = (int)floor((a.y + b.y) / 2 - 0.5);
        for (int y = top; y < top + 2; y++)
            for (int x = left; x < left + 2; x++) {
                uint8_t marks =
                    TEXEL_WALLED | (crosses_square(a, b, (dvec2){x + 0.5, y + 0.5}) ? TEXEL_CUT : 0);
                if (!map_holds(m, x, y)) continue;
                uint8_t *has = &m->marks[map_index(m, x, y)];
                if (marks & ~__atomic_load_n(has, __ATOMIC_RELAXED)) /* which is far cheaper than a change */
                    __atomic_fetch_or(has, marks, __ATOMIC_RELAXED);
            }
        t = end;
    }
}

/* Of the walls that an adjacency may have, those that keep light out. */
static bool seals(const wall *w, const placed_patch *on, double clearance)
{
    double hover = maxd(sealing_gap(on->surface.texel_size), 2 * clearance);
    return !w->is_wrinkle && (w->height == 0 || (w->height <= hover && fabs(w->normal.z) < WALL_STEEP));
}

bool walls_choose(const texel_map *s, const adjacency *a, size_t batch, dividing_walls *out)
{
    uint32_t instance = s->patches->batches.items[batch].instance;
    const batch_adjacency *found = &a->batches[batch];
    placed_patch on;
    bool is_placed = false;
    for (size_t i = 0; !instance_is_culled(s->patches, instance) && i < found->walls.count; i++) {
        dividing_wall d = {.line = found->walls.items[i]};
        wall *w = &d.line;
        if (i == 0 || w->patch != found->walls.items[i - 1].patch)
            is_placed = patch_may_be_walled(s->patches, instance, patch_at(s->patches, instance, w->patch)) &&
                        placed_patch_of(s, instance, w->patch, &on);
        if (!is_placed || !seals(w, &on, ray_clearance(s->rays))) continue;
        w->from = add2(w->from, on.corner);
        if (!clip_to_patch(w, &on)) continue;

        const page_map *m = &s->maps[on.page];
        dvec2 forward = wall_forward(w, &on);
        for (int k = 0; k < on.outline.count; k++)
            d.has_back |= dot2(forward, sub2(on.outline.corner[k], w->from)) < -2 * ON_EDGE;
        if (!d.has_back && !(fabs(w->normal.z) < WALL_STEEP &&
                             chart_resumes(m, on.chart, w, forward, s->patches->atlas->coarsest_mip)))
            continue;
        mark_wall(w, m);
        if (!array_push(out, d)) return false;
    }
    return true;
}

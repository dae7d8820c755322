#include "core/atlas/cut_line.h"

#include <stdlib.h>

double cut_line_distance(const cut_line *l, dvec2 p)
{
    dvec2 run = sub2(l->to, l->from), offset = sub2(p, l->from);
    return length2(sub2(offset, scale2(run, clampd(dot2(offset, run) / dot2(run, run), 0, 1))));
}

/* Clipping ----------------------------------------------------------------------------------------------- */

/* How far each end is on the inner side of one edge. */
static dvec2 depths_of(const cut_line *l, const dvec2 triangle[3], int edge)
{
    dvec2 start = triangle[edge], run = sub2(triangle[(edge + 1) % 3], start);
    return scale2((dvec2){cross2(run, sub2(l->from, start)), cross2(run, sub2(l->to, start))},
                  1 / length2(run));
}

static bool keep_inside(cut_line *l, dvec2 depths)
{
    if (depths.x >= 0 && depths.y >= 0) return true;
    if (!(depths.x > 0 || depths.y > 0)) return false;
    dvec2 crossing = add2(l->from, scale2(sub2(l->to, l->from), depths.x / (depths.x - depths.y)));
    *(depths.x < 0 ? &l->from : &l->to) = crossing;
    return true;
}

/* Whether a line is along an edge shows only near the triangle, so it is first clipped loosely. */
bool cut_line_clip(cut_line *l, const dvec2 triangle[3], bool *is_on_edge)
{
    const dvec2 loose = {2 * CUT_TOLERANCE, 2 * CUT_TOLERANCE};
    for (int k = 0; k < 3; k++)
        if (!keep_inside(l, add2(depths_of(l, triangle, k), loose))) return false;
    *is_on_edge = false;
    for (int k = 0; k < 3; k++) {
        dvec2 depths = depths_of(l, triangle, k), run = sub2(triangle[(k + 1) % 3], triangle[k]);
        if (fabs(depths.x) > CUT_TOLERANCE || fabs(depths.y) > CUT_TOLERANCE) {
            if (!keep_inside(l, depths)) return false;
            continue;
        }
        *is_on_edge = true;
        if (dot2(run, sub2(l->to, l->from)) < 0)
            *l = (cut_line){l->triangle, l->is_wall, l->to, l->from, l->slant};
    }
    return length2(sub2(l->to, l->from)) > 4 * CUT_TOLERANCE;
}

/* Merging ------------------------------------------------------------------------------------------------ */

/* Rounded, so that two instances that are cut alike get their lines in one order. */
static uint32_t place_of(const cut_line *l)
{
    const double side = 0x1p14, shift = 0.0317;
    dvec2 middle = scale2(add2(l->from, l->to), 0.5 / side);
    middle = (dvec2){middle.x - floor(middle.x), middle.y - floor(middle.y)};
    return morton_code((box2){{-shift / side, -shift / side}, {1, 1}}, middle);
}

static int by_place(const void *left, const void *right)
{
    const cut_line *a = left, *b = right;
    const double first[] = {place_of(a), a->from.x,   a->from.y,   a->to.x,
                            a->to.y,     a->triangle, !a->is_wall, a->slant},
                 second[] = {place_of(b), b->from.x,   b->from.y,   b->to.x,
                             b->to.y,     b->triangle, !b->is_wall, b->slant};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        if (first[i] != second[i]) return first[i] < second[i] ? -1 : 1;
    return 0;
}

static bool is_absorbed(const cut_line *l) { return l->triangle == UINT32_MAX; }

/* If the two touch and are one straight line, the first becomes that line. */
static bool absorb(cut_line *l, const cut_line *other)
{
    dvec2 run = sub2(l->to, l->from);
    double size = length2(run), start = dot2(sub2(other->from, l->from), run) / size,
           end = dot2(sub2(other->to, l->from), run) / size;
    if (mind(start, end) > size + CUT_TOLERANCE || maxd(start, end) < -CUT_TOLERANCE) return false;
    cut_line both = *l;
    if (mind(start, end) < 0) both.from = start < end ? other->from : other->to;
    if (maxd(start, end) > size) both.to = start < end ? other->to : other->from;
    const dvec2 ends[] = {l->from, l->to, other->from, other->to};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (cut_line_distance(&both, ends[i]) > CUT_TOLERANCE) return false;
    both.slant = maxd(l->slant, other->slant);
    *l = both;
    return true;
}

/* After the first search, only the surroundings of its new ends can hold more. */
static void absorb_all(cut_line *lines, size_t count, const box_tree *tree, cut_line *l)
{
    box2 near[2] = {cut_line_bounds(l, CUT_TOLERANCE), BOX2_EMPTY};
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (int k = 0; k < 2; k++)
            for (size_t i = 0; (i = box_tree_next(tree, near[k], i, count)) < count; i++) {
                if (&lines[i] == l || is_absorbed(&lines[i]) || !absorb(l, &lines[i])) continue;
                lines[i].triangle = UINT32_MAX, has_grown = true;
            }
        near[0] = box2_grown((box2){l->from, l->from}, CUT_TOLERANCE);
        near[1] = box2_grown((box2){l->to, l->to}, CUT_TOLERANCE);
    }
}

bool cut_lines_merge(cut_lines *all, size_t first, box_tree *scratch)
{
    size_t count = all->count - first, kept = 0;
    if (count < 2) return true;
    cut_line *lines = all->items + first;
    qsort(lines, count, sizeof *lines, by_place);
    box_tree_keep_first(scratch, 0);
    for (size_t i = 0; i < count; i++)
        if (!box_tree_add(scratch, cut_line_bounds(&lines[i], CUT_TOLERANCE))) return false;
    for (size_t i = 0; i < count; i++)
        if (!is_absorbed(&lines[i])) absorb_all(lines, count, scratch, &lines[i]);
    for (size_t i = 0; i < count; i++)
        if (!is_absorbed(&lines[i])) lines[kept++] = lines[i];
    qsort(lines, kept, sizeof *lines, by_place);
    all->count = first + kept;
    return true;
}

/* Strips ------------------------------------------------------------------------------------------------- */

/* It is a little shorter than the line, so that a floor may go round the corner of what stands on it. */
strip strip_behind(dvec2 from, dvec2 to, int coarsest_mip)
{
    double size = length2(sub2(to, from));
    dvec2 along = scale2(sub2(to, from), 1 / size), right = {along.y, -along.x};
    dvec2 inset = scale2(along, mind(0.1 * size, 0.5)), near = scale2(right, 2 * CUT_TOLERANCE),
          far = scale2(right, strip_depth(right, coarsest_mip));
    from = add2(from, inset), to = sub2(to, inset);
    strip s = {{4, {add2(from, near), add2(from, far), add2(to, far), add2(to, near)}}, BOX2_EMPTY};
    for (int k = 0; k < 4; k++) s.bounds = box2_with(s.bounds, s.outline.corner[k]);
    return s;
}

bool strip_meets(const strip *s, const dvec2 triangle[3])
{
    polygon common = s->outline;
    polygon_clip_to_triangle(&common, triangle);
    return common.count > 2;
}

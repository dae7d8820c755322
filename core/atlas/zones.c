/* Borders run between texels, so zones of one level hold the very texels that their whole would have. */
#include "core/atlas/zones.h"

static box2 whole_chart(const zone_map *m) { return (box2){{0, 0}, m->size}; }

bool zone_map_set(zone_map *m, const graded_cells *cells, const chart_set *set, uint32_t chart_number,
                  int limit)
{
    size_t first = 0;
    for (size_t end = cells->count; first < end;) {
        size_t middle = (first + end) / 2;
        *(cells->items[middle].chart < chart_number ? &first : &end) =
            middle + (cells->items[middle].chart < chart_number);
    }
    m->cells = cells->count ? cells->items + first : NULL;
    m->size = set->charts.items[chart_number].size, m->limit = limit;
    box_tree_keep_first(&m->tree, 0);
    for (size_t i = first; i < cells->count && cells->items[i].chart == chart_number; i++)
        if (!box_tree_add(&m->tree, cells->items[i].square)) return false;
    return true;
}

/* NULL if there is none. */
static const graded_cell *cell_at(const zone_map *m, dvec2 p)
{
    size_t count = box_tree_count(&m->tree),
           i = box_tree_next(&m->tree, box2_grown((box2){p, p}, 1e-6), 0, count);
    return i < count ? &m->cells[i] : NULL;
}

static double tile_side(const zone_map *m, int level) { return ldexp(m->limit, level); }

zone zone_at(const zone_map *m, dvec2 p)
{
    const graded_cell *cell = cell_at(m, p);
    int level = cell ? cell->level : 0;
    double side = tile_side(m, level);
    return (zone){level, {floor(p.x / side), floor(p.y / side)}};
}

static bool add_line(cut_lines *lines, dvec2 from, dvec2 to)
{
    return array_push(lines, (cut_line){0, false, from, to, 0});
}

static bool add_tile_lines(const zone_map *m, box2 b, int level, cut_lines *lines)
{
    double side = tile_side(m, level);
    for (int64_t i = (int64_t)maxd(ceil(b.low.x / side), 1); i * side < mind(b.high.x, m->size.x); i++)
        if (!add_line(lines, (dvec2){i * side, b.low.y}, (dvec2){i * side, b.high.y})) return false;
    for (int64_t i = (int64_t)maxd(ceil(b.low.y / side), 1); i * side < mind(b.high.y, m->size.y); i++)
        if (!add_line(lines, (dvec2){b.low.x, i * side}, (dvec2){b.high.x, i * side})) return false;
    return true;
}

/* A border between two levels is added by the smaller cell, or by both. */
static bool add_cell_lines(const zone_map *m, const graded_cell *cell, cut_lines *lines)
{
    box2 b = cell->square;
    const dvec2 corner[5] = {b.low, {b.high.x, b.low.y}, b.high, {b.low.x, b.high.y}, b.low};
    for (int k = 0; k < 4; k++) {
        dvec2 run = sub2(corner[k + 1], corner[k]),
              outward = scale2((dvec2){run.y, -run.x}, 0.5 / length2(run));
        const graded_cell *other = cell_at(m, add2(add2(corner[k], scale2(run, 0.4)), outward));
        if (other && other->level != cell->level && box2_longer_side(other->square) >= box2_longer_side(b) &&
            !add_line(lines, corner[k], corner[k + 1]))
            return false;
    }
    return add_tile_lines(m, b, cell->level, lines);
}

static bool list_borders(const zone_map *m, cut_lines *lines, box_tree *tree)
{
    size_t count = box_tree_count(&m->tree);
    bool ok = count > 0 || add_tile_lines(m, whole_chart(m), 0, lines);
    for (size_t i = 0; ok && i < count; i++) ok = add_cell_lines(m, &m->cells[i], lines);
    ok = ok && cut_lines_merge(lines, 0, tree);
    box_tree_keep_first(tree, 0);
    for (size_t i = 0; ok && i < lines->count; i++)
        ok = box_tree_add(tree, cut_line_bounds(&lines->items[i], CUT_TOLERANCE));
    return ok;
}

bool zone_borders(const zone_map *m, const chart_set *set, const chart *c, cut_lines *out)
{
    cut_lines borders = {0};
    box_tree tree = {0};
    bool ok = list_borders(m, &borders, &tree), is_on_edge;
    for (size_t t = c->first_triangle; ok && borders.count && t < c->first_triangle + c->triangle_count;
         t++) {
        const dvec2 *uv = set->triangles.items[t].uv;
        for (size_t i = 0;
             ok && (i = box_tree_next(&tree, box2_around(uv), i, borders.count)) < borders.count; i++) {
            cut_line l = borders.items[i];
            l.triangle = (uint32_t)t;
            ok = !cut_line_clip(&l, uv, &is_on_edge) || is_on_edge || array_push(out, l);
        }
    }
    array_free(&borders);
    box_tree_free(&tree);
    return ok;
}

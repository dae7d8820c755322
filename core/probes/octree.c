/* The tree is built upward. Seeds split the cells that hold them, and each split cell splits
 * the parents of all its neighbours, so that cells which touch differ by one level at most. */
#include "core/probes/octree.h"

#define FINEST 0.4          /* metres: what moves is seldom smaller */
#define LEAST_ACROSS 8      /* cells, in a scene that is too small for that */
#define HEADROOM 3.0        /* metres above the highest surface */
#define TEXELS_PER_CELL 200 /* of pages */
#define LEAST_BUDGET 8192   /* cells */
#define FEW_CELLS 6000      /* a scene that takes no more of the finest has those throughout */
#define OPEN_SHARE 0.4      /* of the budget: the most that open ground may take */
/* How many a flat surface takes for each square of their side, with the coarser ones. */
#define CELLS_DEEP 3

/* Floors and outer walls then lie just under the sides of cells, with one cell beyond them. */
static probe_grid grid_about(scene_box surfaces, double side)
{
    double margin = 0.99 * side;
    return (probe_grid){{sub(surfaces.low, (dvec3){margin, margin, margin}),
                         add(surfaces.high, (dvec3){margin, maxd(margin, HEADROOM), margin})},
                        side};
}

static bool is_in_bounds(const probe_grid *g, probe_cell c)
{
    dvec3 size = scale(scene_box_size(&g->bounds), 1 / probe_cell_side(g, c));
    return c.x >= 0 && c.y >= 0 && c.z >= 0 && c.x < size.x && c.y < size.y && c.z < size.z;
}

/* Neighbouring seeds often ask for the same cell. */
static bool add_cell(const probe_grid *g, probe_cells *cells, probe_cell c)
{
    bool is_repeat = cells->count > 0 && probe_cell_compare(&cells->items[cells->count - 1], &c) == 0;
    return is_repeat || !is_in_bounds(g, c) || array_push(cells, c);
}

static void sort_without_repeats(probe_cells *cells)
{
    if (cells->count == 0) return;
    qsort(cells->items, cells->count, sizeof *cells->items, probe_cell_compare);
    size_t kept = 1;
    for (size_t i = 1; i < cells->count; i++)
        if (probe_cell_compare(&cells->items[i], &cells->items[kept - 1]) != 0)
            cells->items[kept++] = cells->items[i];
    cells->count = kept;
}

static int top_level(const probe_grid *g)
{
    return maxi(ilogb(scene_box_longest(&g->bounds) / g->side) + 1, 1);
}

/* In texels: how wide the cells are to be that stand by surfaces. */
typedef struct {
    double open, other;
} cell_widths;

static probe_cell cell_holding(const probe_grid *g, int level, dvec3 point)
{
    dvec3 at = scale(sub(point, g->bounds.low), ldexp(1 / g->side, -level));
    return (probe_cell){level, (int32_t)floor(at.x), (int32_t)floor(at.y), (int32_t)floor(at.z)};
}

static bool split_at_seeds(const probe_grid *g, const seed_set *all, cell_widths widths, probe_cells *split)
{
    for (const probe_seed *s = all->seeds.items; s < all->seeds.items + all->seeds.count; s++) {
        double width = s->texel_size * (s->is_open ? maxd(widths.open, widths.other) : widths.other);
        int level = mini(ilogb(maxd(M_SQRT2 * width / g->side, 1)) + 1, top_level(g));
        dvec3 in_air = add(all->origin, scale(widen(s->normal), ldexp(g->side / 8, level)));
        probe_cell first = cell_holding(g, level, add(in_air, widen(s->low))),
                   last = cell_holding(g, level, add(in_air, widen(s->high)));
        for (int32_t x = first.x; x <= last.x; x++)
            for (int32_t y = first.y; y <= last.y; y++)
                for (int32_t z = first.z; z <= last.z; z++)
                    if (!add_cell(g, &split[level], (probe_cell){level, x, y, z})) return false;
    }
    return true;
}

static int32_t parent_beside(int32_t child, int is_after) { return (child + 1) / 2 - 1 + is_after; }

static bool split_upward(const probe_grid *g, probe_cells *split)
{
    for (int level = 1; level <= top_level(g); level++) {
        sort_without_repeats(&split[level]);
        for (size_t i = 0; level < top_level(g) && i < split[level].count; i++)
            for (int k = 0; k < 8; k++) {
                probe_cell c = split[level].items[i];
                c = (probe_cell){level + 1, parent_beside(c.x, k & 1), parent_beside(c.y, k >> 1 & 1),
                                 parent_beside(c.z, k >> 2)};
                if (!add_cell(g, &split[level + 1], c)) return false;
            }
    }
    return true;
}

static bool list_leaves(const probe_grid *g, const probe_cells *split, probe_cells *out)
{
    out->count = 0;
    for (int level = 0; level < top_level(g); level++)
        for (size_t i = 0; i < split[level + 1].count; i++)
            for (int k = 0; k < 8; k++) {
                probe_cell c = split[level + 1].items[i];
                c = (probe_cell){level, 2 * c.x + (k & 1), 2 * c.y + (k >> 1 & 1), 2 * c.z + (k >> 2)};
                bool is_split = split[level].count > 0 && bsearch(&c, split[level].items, split[level].count,
                                                                  sizeof c, probe_cell_compare);
                if (!is_split && !add_cell(g, out, c)) return false;
            }
    sort_without_repeats(out);
    return true;
}

static bool build_tree(const probe_grid *g, const seed_set *seeds, cell_widths widths, probe_cells *out)
{
    probe_cells split[PROBE_LEVELS + 1] = {0};
    bool ok = split_at_seeds(g, seeds, widths, split) && split_upward(g, split) && list_leaves(g, split, out);
    for (size_t i = 0; i < COUNT_OF(split); i++) array_free(&split[i]);
    return ok;
}

static double count_evenly(const probe_grid *g)
{
    dvec3 size = scale(scene_box_size(&g->bounds), 1 / g->side);
    return ceil(size.x) * ceil(size.y) * ceil(size.z);
}

static bool fill_evenly(const probe_grid *g, probe_cells *out)
{
    for (probe_cell c = {0}; is_in_bounds(g, c); c.x++, c.y = 0)
        for (; is_in_bounds(g, c); c.y++, c.z = 0)
            for (; is_in_bounds(g, c); c.z++)
                if (!array_push(out, c)) return false;
    return true;
}

static bool choose_by_surfaces(const seed_set *seeds, double texel_size, double budget, probe_grid *grid,
                               probe_cells *out)
{
    double longest = scene_box_longest(&seeds->bounds);
    double least = maxd(mind(FINEST, longest / LEAST_ACROSS), ldexp(longest + HEADROOM, 2 - PROBE_LEVELS));
    *grid = grid_about(seeds->bounds, least);
    if (count_evenly(grid) <= FEW_CELLS) return fill_evenly(grid, out);

    cell_widths widths = {sqrt(CELLS_DEEP * seeds->open_texels / (OPEN_SHARE * budget)),
                          maxd(sqrt(seeds->other_texels / budget), least / texel_size / 2)};
    for (;; widths.other *= maxd(sqrt((double)out->count / budget), 1.05), widths.open *= 1.05) {
        *grid = grid_about(seeds->bounds, maxd(least, widths.other * texel_size));
        if (!build_tree(grid, seeds, widths, out)) return false;
        if ((double)out->count <= budget) return true;
    }
}

static status choose_evenly(const probe_grid *g, probe_cells *out, error *err)
{
    double count = count_evenly(g);
    if (count > MAX_PROBE_CELLS)
        return FAIL(err, STATUS_LIMIT,
                    "probes %g m apart would be %.0f, over the limit of %d: give a wider spacing, or auto",
                    g->side, count, MAX_PROBE_CELLS);
    return fill_evenly(g, out) ? STATUS_OK : FAIL_MEMORY(err);
}

status octree_choose_cells(const probe_scene *world, double spacing, probe_grid *grid, probe_cells *out,
                           error *err)
{
    /* Their number follows the texels', so that probes take a like share of any bake. */
    const scene_patches *patches = world->patches;
    double texels = atlas_texels(patches->atlas->pages.items, patches->atlas->pages.count);
    double budget = clampd(texels / TEXELS_PER_CELL, LEAST_BUDGET, MAX_PROBE_CELLS);
    seed_set seeds;
    status st = seeds_find(world, sqrt(texels / budget), &seeds) ? STATUS_OK : FAIL_MEMORY(err);
    *grid = grid_about(seeds.seeds.count > 0 ? seeds.bounds : (scene_box){0}, spacing > 0 ? spacing : FINEST);
    if (st == STATUS_OK && spacing > 0)
        st = choose_evenly(grid, out, err);
    else if (st == STATUS_OK && seeds.seeds.count > 0 &&
             !choose_by_surfaces(&seeds, patches->atlas->texel_size, budget, grid, out))
        st = FAIL_MEMORY(err);
    array_free(&seeds.seeds);
    return st;
}

/* Along an edge, what a renderer sees bends only where it enters another cell, so that is where each side
 * puts its stitches. */
#include "core/post/stitches.h"

#include "core/post/borders.h"
#include "core/post/joints.h"
#include "core/post/slope.h"

#include <string.h>

#define STRIDE 4       /* texels: how often an edge is tested for a seam */
#define END_INSET 0.05 /* texels: keeps an edge's first and last stitches off whatever meets it there */
#define SAME_GRID 0.02 /* texels: grids that are no further apart are one */

/* In texels. If the chart is still there this far past an edge, the edge is inside it. */
#define CHART_BEYOND 1.5

typedef struct {
    const texel_map *map;
    uint32_t **borders; /* for each layout */
    stitch_list *lists; /* one for each batch */
    progress *batches;
} stitcher;

static bool reads_walled_texel(const texel_map *s, const stitch *st)
{
    for (int side = 0; side < 2; side++) {
        const page_map *m = &s->maps[st->page[side]];
        bilinear_taps b = bilinear_taps_at(m, st->at[side]);
        for (int k = 0; k < 4; k++)
            if (m->marks[b.texel[k]] & TEXEL_WALLED) return true;
    }
    return false;
}

static bool find_seam(const border_edge *e, double t, const joint *near, joint *out)
{
    const placed_patch *on = e->on;
    dvec2 at = along_line(e->from, e->along, t);
    if (map_chart_at(&e->map->maps[on->page], along_line(at, e->outward, CHART_BEYOND)) == on->chart ||
        !joint_find(e, at, near, out))
        return false;
    return out->other.page != on->page || length2(sub2(out->other.at, at)) > 0.5; /* or the chart goes on */
}

static bool is_near(dvec2 a, dvec2 b) { return fabs(a.x - b.x) < SAME_GRID && fabs(a.y - b.y) < SAME_GRID; }

static uint8_t grid_of(const border_edge *e, const joint *j)
{
    dvec2 onward = scale2(j->onward, e->across_size), own = j->own.at;
    dvec2 to_corner = {floor(own.x) - own.x, floor(own.y) - own.y},
          along = scale2(e->along, 1 / length2(e->along));
    for (unsigned grid = GRID_SHARED; !j->step && grid < 2 * GRID_FLIPS_Y; grid += 2) {
        if (!is_near(grid_step(grid, e->outward), onward)) continue;
        dvec2 corner = add2(j->other.at, grid_step(grid, to_corner));
        if (is_near(corner, (dvec2){floor(corner.x + 0.5), floor(corner.y + 0.5)}) &&
            is_near(grid_step(grid, along), scale2(joint_sideways(e, j), e->sideways_size)))
            return (uint8_t)grid;
    }
    return 0;
}

static vec2 narrow2(dvec2 a) { return (vec2){(float)a.x, (float)a.y}; }

/* Stitches one edge. */
typedef struct {
    const border_edge *edge;
    stitch_list *out;
    bool has_last; /* the last of those is from where the edge entered the cell in hand */
    /* Unless it `may_be_walled`, nothing stands near enough to matter to texels of `texel_size` or less. */
    bool may_be_walled;
    double texel_size;
} edge_walk;

/* Within a cell what a renderer sees is a parabola, so it takes one more stitch between those at its sides.
 * Finer texels on the other side have many of their own. On one grid it is there to merge the texel that
 * neither side of the cell reads. */
static bool add_middle(const edge_walk *w, const stitch *next)
{
    stitch middle = w->out->items[w->out->count - 1];
    dvec2 own = sub2(widen2(next->at[0]), widen2(middle.at[0])),
          other = sub2(widen2(next->at[1]), widen2(middle.at[1]));
    bool is_straight = next->page[1] == middle.page[1] && next->step == middle.step &&
                       length2(sub2(widen2(next->onward), widen2(middle.onward))) < 0.1 &&
                       length2(other) < 1.2 * length2(own);
    bool is_one_grid = middle.grid && middle.grid == next->grid;
    if (!is_straight || (is_one_grid ? mind(fabs(own.x), fabs(own.y)) < SAME_GRID : length2(own) < 0.5))
        return true;
    middle.at[0] = narrow2(along_line(widen2(middle.at[0]), own, 0.5));
    middle.at[1] = narrow2(along_line(widen2(middle.at[1]), other, 0.5));
    if (!is_one_grid) middle.grid = 0;
    return reads_walled_texel(w->edge->map, &middle) || array_push(w->out, middle);
}

/* `j` is NULL where there is no seam. */
static bool add_stitch(edge_walk *w, const joint *j)
{
    const border_edge *e = w->edge;
    bool had_last = w->has_last;
    w->has_last = false;
    if (!j) return true;
    stitch st = {.page = {j->own.page, j->other.page},
                 .at = {narrow2(j->own.at), narrow2(j->other.at)},
                 .onward = narrow2(scale2(j->onward, e->across_size)),
                 .chart = e->on->chart,
                 .inward = (uint8_t)step_most_like(scale2(e->outward, -1)),
                 .step = (int8_t)j->step};
    if (reads_walled_texel(e->map, &st) && !joint_is_bare_step(e, j)) return true;
    if ((w->may_be_walled || j->texel_size > w->texel_size) && joint_is_walled(e, j)) {
        st.page[1] = st.page[0], st.at[1] = st.at[0], st.step = 0, st.is_walled = true;
        return array_push(w->out, st);
    }

    st.grid = grid_of(e, j), w->has_last = true;
    return (!had_last || add_middle(w, &st)) && array_push(w->out, st);
}

static void survey(edge_walk *w, double t, double end, const joint *sample)
{
    const double spare = 1.1; /* texels vary a little along a seam */
    const border_edge *e = w->edge;
    w->texel_size = spare * maxd(e->on->surface.texel_size, sample->texel_size);
    w->may_be_walled = joints_may_be_walled(e, along_line(e->from, e->along, t),
                                            along_line(e->from, e->along, end), w->texel_size);
}

/* Most edges are creases, so a stride is stitched only if there is a seam at one of its ends. */
static bool stitch_edge(const border_edge *e, stitch_list *out)
{
    double size = length2(e->along), inset = END_INSET / size, t = inset, last = 1 - t;
    edge_walk w = {e, out, .may_be_walled = true};
    joint here, there, between;
    if (size < 0.5) {
        if (size == 0 || !spans_grid(e->from, add2(e->from, e->along)) || !find_seam(e, 0.5, NULL, &here))
            return true;
        survey(&w, 0, 1, &here);
        return add_stitch(&w, &here);
    }
    bool seam_here = find_seam(e, t, NULL, &here);
    while (t < last) {
        double end = mind(next_cell(e->from, e->along, t + STRIDE / size), last);
        bool seam_there = find_seam(e, end, seam_here ? &here : NULL, &there);
        if (seam_here || seam_there) survey(&w, t, end, seam_here ? &here : &there);
        if (!add_stitch(&w, seam_here ? &here : NULL)) return false;
        while ((seam_here || seam_there) && (t = next_cell(e->from, e->along, t)) < end - inset)
            if (!add_stitch(&w, find_seam(e, t, seam_here ? &here : &there, &between) ? &between : NULL))
                return false;
        t = end, seam_here = seam_there;
        if (seam_there) here = there;
    }
    return !seam_here || add_stitch(&w, &here);
}

static status stitch_batch(void *context, size_t index, int worker, error *err)
{
    const stitcher *st = context;
    progress_advance(st->batches, 1, worker);
    const patch_batch *b = &st->map->patches->batches.items[index];
    if (instance_is_culled(st->map->patches, b->instance)) return STATUS_OK;
    const uint32_t *borders = st->borders[st->map->patches->atlas->instances[b->instance].layout];
    for (uint32_t i = b->first; i < b->end; i++) {
        if (!borders[i]) continue;
        placed_patch on;
        box2 bounds = patch_bounds(patch_at(st->map->patches, b->instance, i));
        if (!spans_grid(bounds.low, bounds.high) || !placed_patch_of(st->map, b->instance, i, &on)) continue;
        for (int k = 0; k < on.outline.count; k++) {
            if (!(borders[i] >> k & 1)) continue;
            border_edge e = border_edge_of(st->map, b->instance, &on, k);
            if (!stitch_edge(&e, &st->lists[index])) return FAIL_MEMORY(err);
        }
    }
    return STATUS_OK;
}

static status find_borders(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const stitcher *st = context;
    st->borders[index] = borders_find(&st->map->patches->layouts[index]);
    return st->borders[index] ? STATUS_OK : FAIL_MEMORY(err);
}

static status find_all(stitcher *st, pool *threads, stitch_list *out, error *err)
{
    const texel_map *s = st->map;
    TRY(pool_for(threads, s->patches->atlas->layouts.count, find_borders, st, err));
    TRY(pool_for(threads, s->patches->batches.count, stitch_batch, st, err));
    for (size_t i = 0; i < s->patches->batches.count; i++) out->capacity += st->lists[i].count;
    if (!(out->items = allocate(stitch, out->capacity))) return FAIL_MEMORY(err);
    for (stitch_list *list = st->lists; list < st->lists + s->patches->batches.count; list++) {
        if (list->count) memcpy(out->items + out->count, list->items, list->count * sizeof(stitch));
        out->count += list->count;
        array_free(list);
    }
    return STATUS_OK;
}

status stitches_find(const texel_map *s, pool *threads, progress *batches, stitch_list *out, error *err)
{
    *out = (stitch_list){0};
    size_t layouts = s->patches->atlas->layouts.count;
    stitcher st = {s, allocate(uint32_t *, layouts), allocate(stitch_list, s->patches->batches.count),
                   batches};
    status result = st.borders && st.lists ? find_all(&st, threads, out, err) : FAIL_MEMORY(err);
    for (size_t i = 0; st.borders && i < layouts; i++) free(st.borders[i]);
    for (size_t i = 0; st.lists && i < s->patches->batches.count; i++) array_free(&st.lists[i]);
    free(st.borders);
    free(st.lists);
    return result;
}

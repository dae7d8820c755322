/* Along an edge, what a renderer sees bends only where it enters another cell, so that is where each side
 * puts its stitches. */
#include "core/post/stitches.h"

#include "core/post/borders.h"
#include "core/post/joints.h"
#include "core/post/slope.h"

#include <string.h>

#define STRIDE 4       /* texels: how often an edge is tested for a seam */
#define END_INSET 0.05 /* texels: keeps an edge's first and last stitches off whatever meets it there */

/* In texels. If the chart is still there this far past an edge, the edge is inside it. */
#define CHART_BEYOND 1.5

typedef struct {
    const texel_map *map;
    uint32_t **borders; /* for each layout */
    stitch_list *lists; /* one for each batch */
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

static bool find_seam(const border_edge *e, double t, joint *out)
{
    const placed_patch *on = e->on;
    dvec2 at = along_line(e->from, e->along, t);
    if (map_chart_at(&e->map->maps[on->page], along_line(at, e->outward, CHART_BEYOND)) == on->chart ||
        !joint_find(e, at, out))
        return false;
    return out->other.page != on->page || length2(sub2(out->other.at, at)) > 0.5; /* or the chart goes on */
}

/* Unless it `may_be_walled`, nothing stands near enough to matter to texels of `texel_size` or less. */
typedef struct {
    bool may_be_walled;
    double texel_size;
} surroundings;

static bool add_stitch(const border_edge *e, const joint *j, surroundings around, stitch_list *out)
{
    stitch st = {
        .page = {j->own.page, j->other.page},
        .at = {{(float)j->own.at.x, (float)j->own.at.y}, {(float)j->other.at.x, (float)j->other.at.y}},
        .chart = e->on->chart,
        .inward = (uint8_t)step_most_like(scale2(e->outward, -1)),
        .step = (int8_t)j->step};
    bool is_clear = !around.may_be_walled && j->texel_size <= around.texel_size;
    if (reads_walled_texel(e->map, &st) && !joint_is_bare_step(e, j)) return true;
    return (!is_clear && joint_is_walled(e, j)) || array_push(out, st);
}

static surroundings survey(const border_edge *e, double t, double end, const joint *sample)
{
    const double spare = 1.1; /* texels vary a little along a seam */
    double texel_size = spare * maxd(e->on->surface.texel_size, sample->texel_size);
    return (surroundings){joints_may_be_walled(e, along_line(e->from, e->along, t),
                                               along_line(e->from, e->along, end), texel_size),
                          texel_size};
}

/* Most edges are creases, so a stride is stitched only if there is a seam at one of its ends. */
static bool stitch_edge(const border_edge *e, stitch_list *out)
{
    double size = length2(e->along), inset = END_INSET / size, t = inset, last = 1 - t;
    surroundings around = {.may_be_walled = true};
    joint here = {0}, there = {0};
    if (size < 0.5)
        return size == 0 || !spans_grid(e->from, add2(e->from, e->along)) || !find_seam(e, 0.5, &here) ||
               add_stitch(e, &here, around, out);
    bool seam_here = find_seam(e, t, &here);
    while (t < last) {
        double end = mind(next_cell(e->from, e->along, t + STRIDE / size), last);
        bool seam_there = find_seam(e, end, &there);
        if (seam_here || seam_there) {
            around = survey(e, t, end, seam_here ? &here : &there);
            if (seam_here && !add_stitch(e, &here, around, out)) return false;
            while ((t = next_cell(e->from, e->along, t)) < end - inset)
                if (find_seam(e, t, &here) && !add_stitch(e, &here, around, out)) return false;
        }
        t = end, seam_here = seam_there, here = there;
    }
    return !seam_here || add_stitch(e, &here, around, out);
}

static status stitch_batch(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const stitcher *st = context;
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

status stitches_find(const texel_map *s, pool *threads, stitch_list *out, error *err)
{
    *out = (stitch_list){0};
    size_t layouts = s->patches->atlas->layouts.count;
    stitcher st = {s, allocate(uint32_t *, layouts), allocate(stitch_list, s->patches->batches.count)};
    status result = st.borders && st.lists ? find_all(&st, threads, out, err) : FAIL_MEMORY(err);
    for (size_t i = 0; st.borders && i < layouts; i++) free(st.borders[i]);
    for (size_t i = 0; st.lists && i < s->patches->batches.count; i++) array_free(&st.lists[i]);
    free(st.borders);
    free(st.lists);
    return result;
}

/* Seams are found by rays: a short ray just past a chart's edge meets the surface that continues it, whatever
 * mesh that is in and however their vertices lie. Along an edge, what a renderer sees bends only where it
 * enters another cell, so that is where each side puts its stitches. */
#include "core/post/stitches.h"

#include "core/post/borders.h"
#include "core/post/slope.h"

#include <string.h>

#define SMOOTH 0.996   /* the cosine of 5 degrees: normals that differ by more make a crease */
#define STRIDE 4       /* texels: how often an edge is tested for a seam */
#define END_INSET 0.05 /* texels: keeps an edge's first and last stitches off whatever meets it there */

/* In texels. If the chart is still there this far past an edge, the edge is inside it. */
#define CHART_BEYOND 1.5

typedef struct {
    const texel_map *map;
    uint32_t **borders; /* for each layout */
    stitch_list *lists; /* one for each batch */
} stitcher;

static bool is_walled(const texel_map *s, const stitch *st)
{
    for (int side = 0; side < 2; side++) {
        const page_map *m = &s->maps[st->page[side]];
        bilinear_taps b = bilinear_taps_at(m, st->at[side]);
        for (int k = 0; k < 4; k++)
            if (m->marks[b.texel[k]] & TEXEL_WALLED) return true;
    }
    return false;
}

/* Finds where the surface goes on past a point of a patch's edge, if it does so smoothly. */
static bool find_beyond(const texel_map *s, const placed_patch *on, dvec2 at, dvec2 outward,
                        texel_address *out)
{
    /* The step clears a gap between surfaces in contact. The depth reaches the sharpest smooth fold. */
    double step = 2 * ray_clearance(s->rays), depth = 3 * step;
    dvec3 brink = placed_patch_point(on, at, 0);
    ray r = {placed_patch_point(on, along_line(at, outward, step / on->surface.texel_size), depth),
             scale(on->surface.axis[2], -1), 0, 2 * depth};
    ray_hit hit;
    if (!ray_cast(s->rays, &r, 0, &hit) || !hit.front || instance_is_culled(s->patches, hit.instance))
        return false;

    surface_point here = surface_point_on(&on->surface, sub2(at, on->corner)),
                  there = surface_point_at(s->patches->geometry->scene, hit.instance, hit.triangle, hit.at);
    return dot(here.normal, there.normal) > SMOOTH &&
           fabs(dot(sub(brink, there.position), there.face)) < step &&
           texel_locate(s->patches->atlas, hit.instance, hit.triangle, hit.at, out);
}

/* A patch's edge. */
typedef struct {
    const texel_map *map;
    const placed_patch *on;
    dvec2 from, along, outward;
} edge;

static bool find_stitch(const edge *e, double t, stitch *out)
{
    const placed_patch *on = e->on;
    dvec2 at = along_line(e->from, e->along, t);
    texel_address other;
    if (map_chart_at(&e->map->maps[on->page], along_line(at, e->outward, CHART_BEYOND)) == on->chart ||
        !find_beyond(e->map, on, at, e->outward, &other))
        return false;
    *out = (stitch){.page = {on->page, other.page},
                    .at = {{(float)at.x, (float)at.y}, {(float)other.at.x, (float)other.at.y}},
                    .chart = on->chart,
                    .inward = (uint8_t)step_most_like(scale2(e->outward, -1))};
    return other.page != on->page || length2(sub2(other.at, at)) > 0.5; /* or else the chart just goes on */
}

static bool add_stitch(const edge *e, double t, stitch_list *out)
{
    stitch st;
    return !find_stitch(e, t, &st) || is_walled(e->map, &st) || array_push(out, st);
}

/* Most edges are creases, so a stride is stitched only if there is a seam at one of its ends. */
static bool stitch_edge(const edge *e, stitch_list *out)
{
    double size = length2(e->along), t = END_INSET / size, last = 1 - t;
    if (size < 0.5)
        return size == 0 || !spans_grid(e->from, add2(e->from, e->along)) || add_stitch(e, 0.5, out);
    stitch trial;
    bool seam_here = find_stitch(e, t, &trial);
    while (t < last) {
        double end = mind(next_cell(e->from, e->along, t + STRIDE / size), last);
        bool seam_there = find_stitch(e, end, &trial);
        while ((seam_here || seam_there) && t < end - END_INSET / size) {
            if (!add_stitch(e, t, out)) return false;
            t = next_cell(e->from, e->along, t);
        }
        t = end, seam_here = seam_there;
    }
    return !seam_here || add_stitch(e, last, out);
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
            dvec2 from = on.outline.corner[k], to = on.outline.corner[(k + 1) % on.outline.count];
            edge e = {st->map, &on, from, sub2(to, from), scale2(placed_patch_inward(&on, k), -1)};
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

/* A chart that is larger than a page is cut along a grid of page-sized tiles, and each tile becomes a chart.
 * The cuts run between texels, so the tiles hold the very texels that the whole would have. */
#include "core/atlas/chart.h"
#include "core/base/box2.h"

/* A triangle clipped four times has at most seven corners. Rounding may make it look concave, and then each
 * clip can add half as many again. */
#define MAX_CORNERS 16

typedef struct {
    dvec2 uv;
    dvec2 within; /* the triangle, as in atlas_cut */
} clip_vertex;

typedef struct {
    int count;
    clip_vertex corners[MAX_CORNERS];
} outline;

typedef struct {
    dvec2 tile;
    size_t order;
    uv_triangle part;
} tiled_triangle;

typedef struct {
    chart_set *set;
    double side;
    ARRAY(tiled_triangle) tiled;
} cutter;

static dvec2 mix(dvec2 a, dvec2 b, double t) { return add2(a, scale2(sub2(b, a), t)); }
static double along(dvec2 p, bool vertical) { return vertical ? p.y : p.x; }

/* Keeps what is above the line if `sign` is 1, or below it if -1. An edge is always measured from its lower
 * end, so that the tiles on both sides find the same point. */
static outline clip(const outline *p, bool vertical, double line, double sign)
{
    outline kept = {0};
    for (int i = 0; i < p->count; i++) {
        const clip_vertex *a = &p->corners[i], *b = &p->corners[(i + 1) % p->count];
        if (sign * (along(a->uv, vertical) - line) >= 0) kept.corners[kept.count++] = *a;

        const clip_vertex *low = along(a->uv, vertical) < along(b->uv, vertical) ? a : b,
                          *high = low == a ? b : a;
        double from = along(low->uv, vertical), to = along(high->uv, vertical);
        if (from >= line || to <= line) continue;
        double t = (line - from) / (to - from);
        dvec2 uv = mix(low->uv, high->uv, t);
        kept.corners[kept.count++] = (clip_vertex){vertical ? (dvec2){uv.x, line} : (dvec2){line, uv.y},
                                                   mix(low->within, high->within, t)};
    }
    return kept;
}

static outline clip_to_band(const outline *p, bool vertical, double start, double side)
{
    outline above = clip(p, vertical, start, 1);
    return clip(&above, vertical, start + side, -1);
}

/* The first and last tiles that the polygon reaches into. */
static box2 tiles_under(const outline *p, double side)
{
    box2 b = BOX2_EMPTY;
    for (int i = 0; i < p->count; i++) b = box2_with(b, p->corners[i].uv);
    dvec2 first = {floor(b.low.x / side), floor(b.low.y / side)};
    return (box2){first,
                  {maxd(first.x, ceil(b.high.x / side) - 1), maxd(first.y, ceil(b.high.y / side) - 1)}};
}

static bool add_to_tile(cutter *c, dvec2 tile, uv_triangle t)
{
    tiled_triangle s = {tile, c->tiled.count, t};
    return array_push(&c->tiled, s);
}

static bool add_fan(cutter *c, dvec2 tile, uint32_t triangle, const outline *p)
{
    for (int i = 2; i < p->count; i++) {
        const clip_vertex *a = &p->corners[0], *b = &p->corners[i - 1], *d = &p->corners[i];
        if (cross2(sub2(b->within, a->within), sub2(d->within, a->within)) <= 0) continue;
        if (!add_to_tile(c, tile, (uv_triangle){triangle, c->set->cuts.count, {a->uv, b->uv, d->uv}}) ||
            !array_push(&c->set->cuts, (atlas_cut){{a->within, b->within, d->within}}))
            return false;
    }
    return true;
}

static bool cut_triangle(cutter *c, uv_triangle t)
{
    /* A corner that rounding has put just over a line would leave a splinter there. */
    for (int k = 0; k < 3; k++) {
        dvec2 *p = &t.uv[k];
        dvec2 line = {floor(p->x / c->side + 0.5) * c->side, floor(p->y / c->side + 0.5) * c->side};
        if (fabs(p->x - line.x) < 2e-4) p->x = line.x;
        if (fabs(p->y - line.y) < 2e-4) p->y = line.y;
    }
    outline whole = {3, {{t.uv[0], {0, 0}}, {t.uv[1], {1, 0}}, {t.uv[2], {0, 1}}}};
    box2 tiles = tiles_under(&whole, c->side);
    if (box2_longer_side(tiles) == 0) return add_to_tile(c, tiles.low, t);

    for (int64_t y = (int64_t)tiles.low.y; y <= (int64_t)tiles.high.y; y++) {
        outline band = clip_to_band(&whole, true, y * c->side, c->side);
        if (band.count < 3) continue;
        box2 row = tiles_under(&band, c->side);
        for (int64_t x = (int64_t)row.low.x; x <= (int64_t)row.high.x; x++) {
            outline part = clip_to_band(&band, false, x * c->side, c->side);
            if (!add_fan(c, (dvec2){x, y}, t.triangle, &part)) return false;
        }
    }
    return true;
}

static bool same_tile(const tiled_triangle *a, const tiled_triangle *b)
{
    return a->tile.x == b->tile.x && a->tile.y == b->tile.y;
}

static int by_tile(const void *left, const void *right)
{
    const tiled_triangle *a = left, *b = right;
    if (a->tile.y != b->tile.y) return a->tile.y < b->tile.y ? -1 : 1;
    if (a->tile.x != b->tile.x) return a->tile.x < b->tile.x ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static bool add_tile(chart_set *set, const tiled_triangle *tiled, size_t count, double side)
{
    box2 b = BOX2_EMPTY;
    for (size_t i = 0; i < count; i++) b = box2_union(b, box2_around(tiled[i].part.uv));
    dvec2 origin = {maxd(floor(b.low.x), tiled->tile.x * side), maxd(floor(b.low.y), tiled->tile.y * side)};
    dvec2 size = {clampd(ceil(b.high.x - origin.x), 1, side), clampd(ceil(b.high.y - origin.y), 1, side)};
    if (!array_push(&set->charts, (chart){set->triangles.count, count, size})) return false;

    for (size_t i = 0; i < count; i++) {
        uv_triangle t = tiled[i].part;
        for (int k = 0; k < 3; k++) {
            dvec2 at = sub2(t.uv[k], origin);
            t.uv[k] = (dvec2){clampd(at.x, 0, size.x), clampd(at.y, 0, size.y)};
        }
        if (!array_push(&set->triangles, t)) return false;
    }
    return true;
}

static bool cut_chart(cutter *c, chart whole)
{
    c->tiled.count = 0;
    for (size_t i = 0; i < whole.triangle_count; i++)
        if (!cut_triangle(c, c->set->triangles.items[whole.first_triangle + i])) return false;
    if (c->tiled.count == 0) return true;

    tiled_triangle *tiled = c->tiled.items;
    qsort(tiled, c->tiled.count, sizeof *tiled, by_tile);
    for (size_t first = 0, end = 0; first < c->tiled.count; first = end) {
        while (end < c->tiled.count && same_tile(&tiled[first], &tiled[end])) end++;
        if (!add_tile(c->set, tiled + first, end - first, c->side)) return false;
    }
    return true;
}

static bool is_too_large(const chart *c, int page_size)
{
    return c->size.x > page_size || c->size.y > page_size;
}

bool charts_cut(chart_set *set, int page_size)
{
    cutter c = {.set = set, .side = page_size};
    bool ok = true;
    for (size_t i = 0, count = set->charts.count; ok && i < count; i++)
        if (is_too_large(&set->charts.items[i], page_size)) ok = cut_chart(&c, set->charts.items[i]);
    array_free(&c.tiled);

    size_t kept = 0;
    for (size_t i = 0; i < set->charts.count; i++)
        if (!is_too_large(&set->charts.items[i], page_size)) set->charts.items[kept++] = set->charts.items[i];
    set->charts.count = kept;
    return ok;
}

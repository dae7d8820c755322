#include "core/atlas/footprint.h"

#include "core/atlas/bits.h"
#include "core/base/box2.h"

/* A texel this close to a triangle counts as touched, since the triangle will move when it is rounded to
 * floats. That cannot carry it past a whole number, so the footprint never outgrows its size. */
#define SLACK 2e-3

typedef struct {
    uint64_t *bits;
    int width, height, stride;
} bit_grid;

/* Widens [*low, *high] by the part of the edge between two heights. */
static void include_edge(dvec2 a, dvec2 b, double slope, double bottom, double top, double *low, double *high)
{
    if (b.y < bottom || a.y > top) return;
    double enters = a.y >= bottom ? a.x : a.x + (bottom - a.y) * slope;
    double leaves = b.y <= top ? b.x : a.x + (top - a.y) * slope;
    *low = mind(*low, mind(enters, leaves));
    *high = maxd(*high, maxd(enters, leaves));
}

static void order_by_y(dvec2 *a, dvec2 *b)
{
    if (a->y <= b->y) return;
    dvec2 swap = *a;
    *a = *b;
    *b = swap;
}

static double slope_of(dvec2 a, dvec2 b) { return b.y > a.y ? (b.x - a.x) / (b.y - a.y) : 0; }

/* The texel that holds x, or the nearest of `count`. */
static int texel_at(double x, int count) { return (int)clampd(x, 0, count - 1); }

/* Deals with a triangle that is within one row or column, or whose bounds are all marked already, as most of
 * a fine mesh's are. False for any other. */
static bool draw_quickly(const bit_grid *m, box2 bounds)
{
    int first = texel_at(bounds.low.y - SLACK, m->height), last = texel_at(bounds.high.y + SLACK, m->height);
    int start = texel_at(bounds.low.x - SLACK, m->width), end = texel_at(bounds.high.x + SLACK, m->width) + 1;
    for (int y = first; y <= last; y++) {
        uint64_t *row = m->bits + (size_t)y * m->stride;
        if (first == last || end - start == 1)
            bits_set(row, start, end);
        else if (bits_next(row, start, end, 0) < end)
            return false;
    }
    return true;
}

static void draw_triangle(const bit_grid *m, dvec2 a, dvec2 b, dvec2 c)
{
    if (draw_quickly(m, box2_around((dvec2[]){a, b, c}))) return;
    order_by_y(&a, &b);
    order_by_y(&b, &c);
    order_by_y(&a, &b);
    double ab = slope_of(a, b), bc = slope_of(b, c), ac = slope_of(a, c);
    for (int y = texel_at(a.y - SLACK, m->height), last = texel_at(c.y + SLACK, m->height); y <= last; y++) {
        double bottom = y - SLACK, top = y + 1 + SLACK, low = INFINITY, high = -INFINITY;
        include_edge(a, b, ab, bottom, top, &low, &high);
        include_edge(b, c, bc, bottom, top, &low, &high);
        include_edge(a, c, ac, bottom, top, &low, &high);
        if (low > high) continue;
        bits_set(m->bits + (size_t)y * m->stride, texel_at(low - SLACK, m->width),
                 texel_at(high + SLACK, m->width) + 1);
    }
}

bool footprint_add_run(footprint *f, texel_run r)
{
    if (!array_push(&f->runs, r)) return false;
    texel_run longest = f->runs.items[f->longest_run];
    if (r.end - r.start > longest.end - longest.start) f->longest_run = f->runs.count - 1;
    f->texel_count += r.end - r.start;
    return true;
}

static bool collect_runs(const bit_grid *m, footprint *out)
{
    if (!array_reserve(&out->runs, m->height)) return false;
    for (int y = 0; y < m->height; y++) {
        const uint64_t *row = m->bits + (size_t)y * m->stride;
        for (int start = bits_next(row, 0, m->width, 1); start < m->width;) {
            int end = bits_next(row, start, m->width, 0);
            if (!footprint_add_run(out, (texel_run){y, start, end})) return false;
            start = bits_next(row, end, m->width, 1);
        }
    }
    return true;
}

static dvec2 swapped_if(bool swap, dvec2 p) { return swap ? (dvec2){p.y, p.x} : p; }

bool footprint_trace(const uv_triangle *triangles, size_t count, atlas_size size, bool transposed,
                     footprint *out)
{
    if (transposed) size = (atlas_size){size.height, size.width};
    *out = (footprint){.width = size.width, .height = size.height};
    int stride = bits_words(size.width);
    bit_grid m = {allocate(uint64_t, (size_t)stride * size.height), size.width, size.height, stride};
    if (!m.bits) return false;

    for (const uv_triangle *p = triangles; p < triangles + count; p++)
        draw_triangle(&m, swapped_if(transposed, p->uv[0]), swapped_if(transposed, p->uv[1]),
                      swapped_if(transposed, p->uv[2]));
    bool ok = collect_runs(&m, out);
    free(m.bits);
    return ok;
}

bool footprint_coarsen(footprint *f, int mip)
{
    if (mip == 0) return true;
    footprint fine = *f;
    *f = (footprint){((fine.width - 1) >> mip) + 2, ((fine.height - 1) >> mip) + 2, .mip = mip};
    int stride = bits_words(f->width);
    bit_grid m = {allocate(uint64_t, (size_t)stride * f->height), f->width, f->height, stride};
    for (const texel_run *r = fine.runs.items; m.bits && r < fine.runs.items + fine.runs.count; r++)
        for (int y = r->y >> mip; y < (r->y >> mip) + 2; y++)
            bits_set(m.bits + (size_t)y * stride, r->start >> mip, ((r->end - 1) >> mip) + 2);
    bool ok = m.bits && collect_runs(&m, f);
    free(m.bits);
    footprint_free(&fine);
    return ok;
}

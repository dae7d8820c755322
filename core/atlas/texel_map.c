#include "core/atlas/texel_map.h"

#define TRACE 1e-5f /* of a texel: less cover than this is rounding */

/* Adds an edge to the running sums of one row of texels, as font rasterisers do: each texel gets the change
 * in covered area from the one before. The edge is `height` high, and negative if it runs upwards. */
static void add_edge(double *changes, double left, double right, double height)
{
    double per_width = right > left ? height / (right - left) : 0;
    for (int x = (int)left; x <= (int)right; x++) {
        double from = maxd(left, x), to = mind(right, x + 1);
        double part = right > left ? (to - from) * per_width : height, before = (from + to) / 2 - x;
        changes[x] += part * (1 - before);
        changes[x + 1] += part * before;
    }
}

/* `changes` has two more than the patch's width, and is all 0 before and after. */
static void cover_row(const patch *p, int y, double *changes, bool is_shared, uint32_t *covered)
{
    int first = p->width, last = 0;
    for (int k = 0; k < p->corner_count; k++) {
        dvec2 a = widen2(p->corner[k]), b = widen2(p->corner[k + 1 < p->corner_count ? k + 1 : 0]);
        double from = clampd(a.y, y, y + 1), to = clampd(b.y, y, y + 1);
        if (from == to) continue;
        double slope = (b.x - a.x) / (b.y - a.y), x0 = clampd(a.x + (from - a.y) * slope, 0, p->width),
               x1 = clampd(a.x + (to - a.y) * slope, 0, p->width);
        add_edge(changes, mind(x0, x1), maxd(x0, x1), to - from);
        first = mini(first, (int)mind(x0, x1)), last = maxi(last, (int)maxd(x0, x1) + 1);
    }
    double area = 0;
    for (int x = first; x <= last; x++) {
        area += changes[x];
        changes[x] = 0;
        uint32_t amount = (uint32_t)(fabs(area) * WHOLE_TEXEL + 0.5);
        if (!amount || x >= p->width) continue;
        if (is_shared)
            __atomic_fetch_add(&covered[x], amount, __ATOMIC_RELAXED);
        else
            covered[x] += amount;
    }
}

typedef struct {
    const texel_map *map;
    bool is_shared; /* among threads. Atomic sums take as long as all the rest */
} coverer;

static status cover_batch(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const coverer *job = context;
    const texel_map *s = job->map;
    const patch_batch *b = &s->patches->batches.items[index];
    if (instance_is_culled(s->patches, b->instance)) return STATUS_OK;
    int widest = 0;
    for (uint32_t i = b->first; i < b->end; i++)
        widest = maxi(widest, patch_at(s->patches, b->instance, i)->width);
    double *changes = allocate(double, (size_t)widest + 2);
    if (!changes) return FAIL_MEMORY(err);
    for (uint32_t i = b->first; i < b->end; i++) {
        const patch *p = patch_at(s->patches, b->instance, i);
        atlas_place place = patch_place(s->patches, b->instance, p);
        const page_map *m = &s->maps[place.page];
        for (int y = 0; y < p->height; y++)
            cover_row(p, y, changes, job->is_shared, m->covered + map_index(m, place.x, place.y + y));
    }
    free(changes);
    return STATUS_OK;
}

/* While charts are found, a texel holds one more than the index of an earlier texel of its chart, or, if it
 * is the first, than its own. */
static uint32_t root_of(uint32_t *chart, uint32_t label)
{
    while (chart[label - 1] != label) label = chart[label - 1] = chart[chart[label - 1] - 1];
    return label;
}

static void join(uint32_t *chart, uint32_t a, uint32_t b)
{
    a = root_of(chart, a), b = root_of(chart, b);
    chart[(a > b ? a : b) - 1] = a > b ? b : a;
}

static status find_charts(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    const page_map *m = &((const texel_map *)context)->maps[index];
    uint32_t *chart = m->chart, width = (uint32_t)m->width, count = width * (uint32_t)m->height;
    for (uint32_t row = 0; row < count; row += width)
        for (uint32_t i = row; i < row + width; i++) {
            if (map_covered(m, i) < TRACE) continue;
            uint32_t left = i > row ? chart[i - 1] : 0, above = row ? chart[i - width] : 0;
            chart[i] = left ? left : above ? above : i + 1;
            if (left && above && !chart[i - width - 1]) join(chart, left, above);
        }
    for (uint32_t i = 0; i < count; i++)
        if (chart[i]) chart[i] = chart[chart[i] - 1];
    return STATUS_OK;
}

static bool make_room(texel_map *s)
{
    const atlas *a = s->patches->atlas;
    s->maps = allocate(page_map, a->pages.count);
    if (!s->maps) return false;
    for (size_t i = 0; i < a->pages.count; i++) {
        atlas_size size = a->pages.items[i];
        size_t count = (size_t)size.width * (size_t)size.height;
        page_map *m = &s->maps[i];
        *m = (page_map){size.width, size.height, allocate(uint32_t, count), allocate(uint32_t, count),
                        allocate(uint8_t, count)};
        if (!m->covered || !m->chart || !m->marks) return false;
    }
    return true;
}

status texel_map_build(const scene_patches *r, const ray_tree *rays, pool *threads, texel_map *out,
                       error *err)
{
    *out = (texel_map){.patches = r, .rays = rays};
    if (!make_room(out)) return FAIL_MEMORY(err);
    TRY(pool_for(threads, r->batches.count, cover_batch, &(coverer){out, threads->threads > 1}, err));
    return pool_for(threads, r->atlas->pages.count, find_charts, out, err);
}

void texel_map_free(texel_map *s)
{
    for (size_t i = 0; s->maps && i < s->patches->atlas->pages.count; i++) {
        free(s->maps[i].covered);
        free(s->maps[i].chart);
        free(s->maps[i].marks);
    }
    free(s->maps);

    *s = (texel_map){0};
}

bool placed_patch_of(const texel_map *s, uint32_t instance, uint32_t patch_number, placed_patch *out)
{
    const patch *p = &patches_of(s->patches, instance)->patches.items[patch_number];
    atlas_place place = patch_place(s->patches, instance, p);
    out->patch = p;
    out->page = place.page;
    out->surface = patch_surface(s->patches, instance, p);
    out->corner = (dvec2){place.x, place.y};

    const field *position = &out->surface.position;
    affine2 *m = &out->to_plane;
    *m = (affine2){{0, 0}, {position->x.x, position->x.y}, {position->y.x, position->y.y}};
    m->origin = scale2(affine2_point(m, out->corner), -1);

    out->outline.count = p->corner_count;
    for (int k = 0; k < p->corner_count; k++)
        out->outline.corner[k] = add2(widen2(p->corner[k]), out->corner);
    dvec2 centroid = out->corner;
    double area = polygon_area(&out->outline, &centroid);
    out->winding = area > 0 ? 1 : -1;
    out->chart = map_chart_at(&s->maps[place.page], centroid);
    return out->chart && fabs(area * cross2(m->x, m->y)) > 0;
}

dvec3 placed_patch_point(const placed_patch *s, dvec2 at, double height)
{
    const dvec3 *axis = s->surface.axis;
    dvec2 flat = affine2_point(&s->to_plane, at);
    return affine_point(&(affine){axis[0], axis[1], axis[2], s->surface.origin},
                        (dvec3){flat.x, flat.y, height});
}

dvec2 placed_patch_inward(const placed_patch *s, int k)
{
    dvec2 edge = sub2(s->outline.corner[(k + 1) % s->outline.count], s->outline.corner[k]);
    double size = length2(edge);
    return scale2((dvec2){-edge.y, edge.x}, size > 0 ? s->winding / size : 0);
}

static double next_centre(double from, double along, double t)
{
    const double nudge = 1e-6; /* texels: takes a point that is on a centre, but for rounding, past it */
    if (along == 0) return INFINITY;
    double at = from + along * t - 0.5;
    return ((along > 0 ? floor(at + nudge) + 1 : ceil(at - nudge) - 1) + 0.5 - from) / along;
}

double next_cell(dvec2 from, dvec2 along, double t)
{
    return mind(next_centre(from.x, along.x, t), next_centre(from.y, along.y, t));
}

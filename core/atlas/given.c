/* Each axis of the coordinates gets the scale that makes texels square on average and as many as the surface
 * asks for. That is cut down if a page is too small for it, and raised if islands would lack their padding.
 *
 * Overlap and padding are tested by drawing into rows of bits. Comparing triangles in pairs would be exact,
 * but quadratic on a fan, and what no texel can see does no harm. */
#include "core/atlas/given.h"

#include "core/atlas/bits.h"
#include "core/atlas/islands.h"
#include "core/atlas/pack.h"
#include "core/base/box2.h"

#define OVERSHOOT 0.01       /* how far past 0 and 1 packers are seen to stray; tiling goes much further */
#define LEAST_SPREAD 1e-5    /* area over the square of its extent; a line, rounded to floats, has 1e-7 */
#define LEAST_DENSITY 1e-4   /* of the mean: people shrink hidden faces on purpose, but not a hundredfold */
#define VISIBLE_WIDTH 0.1    /* texels: a narrower triangle may have collapsed when it was quantized */
#define OVERLAP_ALLOWED 1e-3 /* of the area: unwrappers fold the odd sliver */
#define EDGE_SLACK 1e-3      /* samples: at a T-junction, rounding gives a point on the edge to both sides */
#define LEAST_SAMPLES 64     /* along each axis, however few the texels */

/* To fit a page, a texel may grow as much as it may in a shared layout; more if nobody chose its size. */
#define MAX_COARSENING 1.3
#define MAX_AUTO_COARSENING 2

/* For padding, sides may grow so many times, or to the least size that engines make such layouts for. */
#define MAX_GROWTH 4
#define SMALL_SIDE 64
#define GROWTH_STEP 1.2

typedef struct {
    const scene_mesh *mesh;
    const affine *to_texels;
    const atlas_options *options;
    box2 bounds;
    double uv_area, texel_area; /* both doubled */
    dvec2 wanted;               /* the size of the bounds, in texels */
    chart_set *set;
    uint32_t *island_of;
} fitter;

typedef struct {
    dvec2 uv[3];
    dvec3 edge[2];              /* from its first corner, in texels */
    double uv_area, texel_area; /* both doubled */
} mapped_triangle;

static mapped_triangle map_triangle(const fitter *f, uint32_t triangle)
{
    const uint32_t *v = f->mesh->triangles[triangle].vertex;
    const vec3 *p = f->mesh->positions;
    mapped_triangle t;
    for (int k = 0; k < 3; k++) t.uv[k] = widen2(f->mesh->given_uv[v[k]]);
    for (int k = 0; k < 2; k++)
        t.edge[k] = affine_vector(f->to_texels, sub(widen(p[v[k + 1]]), widen(p[v[0]])));
    t.uv_area = fabs(doubled_area(t.uv));
    t.texel_area = length(cross(t.edge[0], t.edge[1]));
    return t;
}

static bool is_drawn(const mapped_triangle *t) { return t->uv_area > 0 && t->texel_area > 0; }

static given_fault find_bounds(fitter *f)
{
    f->bounds = BOX2_EMPTY;
    for (const vec2 *uv = f->mesh->given_uv; uv < f->mesh->given_uv + f->mesh->vertex_count; uv++) {
        if (isnan(uv->x) || isnan(uv->y)) return GIVEN_INCOMPLETE;
        f->bounds = box2_with(f->bounds, widen2(*uv));
    }
    box2 b = f->bounds;
    bool inside = mind(b.low.x, b.low.y) >= -OVERSHOOT && maxd(b.high.x, b.high.y) <= 1 + OVERSHOOT;
    return inside ? GIVEN_SOUND : GIVEN_TILING;
}

static void measure(fitter *f)
{
    dvec2 stretch = {0, 0}; /* texels along each axis, weighted by the area in the coordinates */
    for (uint32_t i = 0; i < f->mesh->triangle_count; i++) {
        mapped_triangle t = map_triangle(f, i);
        f->texel_area += t.texel_area;
        if (!is_drawn(&t)) continue;
        dvec2 a = sub2(t.uv[1], t.uv[0]), b = sub2(t.uv[2], t.uv[0]);
        stretch.x += length(sub(scale(t.edge[0], b.y), scale(t.edge[1], a.y)));
        stretch.y += length(sub(scale(t.edge[1], a.x), scale(t.edge[0], b.x)));
        f->uv_area += t.uv_area;
    }
    dvec2 extent = box2_size(f->bounds);
    double density = sqrt(f->texel_area / f->uv_area), aspect = sqrt(stretch.x / stretch.y);
    f->wanted = (dvec2){extent.x * density * aspect, extent.y * density / aspect};
}

static bool has_collapsed(const fitter *f)
{
    dvec2 extent = box2_size(f->bounds);
    if (!(f->uv_area > LEAST_SPREAD * dot2(extent, extent))) return true;
    for (uint32_t i = 0; i < f->mesh->triangle_count; i++) {
        mapped_triangle t = map_triangle(f, i);
        double longest = maxd(length(sub(t.edge[0], t.edge[1])), maxd(length(t.edge[0]), length(t.edge[1])));
        if (t.texel_area > VISIBLE_WIDTH * longest &&
            t.uv_area * f->texel_area < LEAST_DENSITY * f->uv_area * t.texel_area)
            return true;
    }
    return false;
}

/* The slack keeps a whole number of texels from rounding up. */
static dvec2 whole_size(const fitter *f, double growth)
{
    dvec2 size = scale2(f->wanted, growth);
    double most = atlas_chart_limit(f->options);
    return (dvec2){clampd(ceil(size.x - 1e-3), 1, most), clampd(ceil(size.y - 1e-3), 1, most)};
}

static dvec2 scale_for(const fitter *f, dvec2 size)
{
    dvec2 extent = box2_size(f->bounds);
    return (dvec2){size.x / extent.x, size.y / extent.y};
}

/* Stretches the set's triangles over a rectangle. */
static void spread(const fitter *f, dvec2 size)
{
    dvec2 k = scale_for(f, size);
    for (uv_triangle *p = f->set->triangles.items; p < f->set->triangles.items + f->set->triangles.count; p++)
        for (int c = 0; c < 3; c++) {
            dvec2 uv =
                sub2(widen2(f->mesh->given_uv[f->mesh->triangles[p->triangle].vertex[c]]), f->bounds.low);
            p->uv[c] = (dvec2){mind(uv.x * k.x, size.x), mind(uv.y * k.y, size.y)};
        }
}

static bool list_triangles(const fitter *f)
{
    for (uint32_t i = 0; i < f->mesh->triangle_count; i++) {
        mapped_triangle t = map_triangle(f, i);
        if (is_drawn(&t) && !array_push(&f->set->triangles, (uv_triangle){.triangle = i, .cut = ATLAS_UNCUT}))
            return false;
    }
    return true;
}

/* Marks the samples whose centres a triangle covers. Returns how many of them were marked before. */
static size_t draw_centres(const dvec2 corner[3], uint64_t *bits, int stride)
{
    size_t again = 0;
    box2 box = box2_around(corner);
    for (int y = (int)ceil(box.low.y - 0.5); y + 0.5 < box.high.y; y++) {
        double low = INFINITY, high = -INFINITY;
        for (int k = 0; k < 3; k++) {
            dvec2 a = corner[k], b = corner[(k + 1) % 3];
            if ((a.y <= y + 0.5) == (b.y <= y + 0.5)) continue;
            double x = a.x + (y + 0.5 - a.y) / (b.y - a.y) * (b.x - a.x);
            low = mind(low, x), high = maxd(high, x);
        }
        uint64_t *row = bits + (size_t)y * stride;
        for (int x = (int)ceil(low + EDGE_SLACK - 0.5); x + 0.5 < high - EDGE_SLACK; x++) {
            again += row[x >> 6] >> (x & 63) & 1;
            row[x >> 6] |= (uint64_t)1 << (x & 63);
        }
    }
    return again;
}

static bool test_overlap(const fitter *f, bool *overlaps)
{
    dvec2 size = whole_size(f, 1);
    size = (dvec2){maxd(size.x, LEAST_SAMPLES), maxd(size.y, LEAST_SAMPLES)};
    int stride = bits_words((int)size.x);
    uint64_t *bits = allocate(uint64_t, (size_t)stride * (size_t)size.y);
    if (!bits) return false;

    spread(f, size);
    dvec2 k = scale_for(f, size);
    double spare = OVERLAP_ALLOWED * mind(f->uv_area / 2 * k.x * k.y, size.x * size.y);
    for (size_t i = 0; spare >= 0 && i < f->set->triangles.count; i++)
        spare -= (double)draw_centres(f->set->triangles.items[i].uv, bits, stride);
    *overlaps = spare < 0;
    free(bits);
    return true;
}

static bool test_padding(const fitter *f, double growth, bool *apart)
{
    dvec2 size = whole_size(f, growth);
    spread(f, size);
    return islands_are_apart(f->set, f->island_of, (atlas_size){(int)size.x, (int)size.y},
                             atlas_island_gap(f->options), apart);
}

/* The least growth that gives the islands their padding. If none does, it is 1 and they are not apart. */
static bool find_growth(const fitter *f, double *growth, bool *apart)
{
    double most = maxd(MAX_GROWTH, SMALL_SIDE / maxd(f->wanted.x, f->wanted.y));
    *growth = 1;
    if (!test_padding(f, 1, apart)) return false;
    if (*apart) return true;
    if (!test_padding(f, most, apart)) return false;
    if (!*apart) return true;

    *growth = maxd(1, 1 / maxd(f->wanted.x, f->wanted.y)); /* less leaves it one texel */
    for (bool enough = false; !enough && *growth < most;) {
        *growth = mind(*growth * GROWTH_STEP, most);
        if (!test_padding(f, *growth, &enough)) return false;
    }
    return true;
}

static bool fit(fitter *f, atlas_given *result)
{
    result->fault = find_bounds(f);
    if (result->fault) return true;
    measure(f);
    if (f->texel_area == 0) return true; /* there is nothing to light, and so nothing to complain of */
    if (has_collapsed(f)) return result->fault = GIVEN_COLLAPSED, true;

    bool overlaps, apart;
    if (!list_triangles(f) || !test_overlap(f, &overlaps)) return false;
    if (overlaps) return result->fault = GIVEN_OVERLAPPING, true;

    double growth, coarsening = maxd(f->wanted.x, f->wanted.y) / atlas_chart_limit(f->options);
    if (!islands_find(f->mesh, f->set, &f->island_of) || !find_growth(f, &growth, &apart)) return false;
    if (!apart) result->fault = GIVEN_CROWDED;
    if (coarsening > (f->options->size_is_automatic ? MAX_AUTO_COARSENING : MAX_COARSENING))
        result->fault = GIVEN_TOO_LARGE;
    if (result->fault && f->options->uv != UV_KEEP) return true;

    dvec2 size = whole_size(f, growth), k = scale_for(f, size);
    spread(f, size);
    *result = (atlas_given){true, false, result->fault, k, {-f->bounds.low.x * k.x, -f->bounds.low.y * k.y}};
    return array_push(&f->set->charts, (chart){0, f->set->triangles.count, size});
}

bool given_lay_out(const scene_mesh *mesh, const affine *to_texels, const atlas_options *options,
                   atlas_given *result, chart_set *set, uint32_t **island_of)
{
    *result = (atlas_given){0};
    if (!given_is_wanted(mesh, options->uv)) return true;

    fitter f = {.mesh = mesh, .to_texels = to_texels, .options = options, .set = set};
    bool ok = fit(&f, result);
    *island_of = f.island_of;
    if (!result->kept) charts_free(set);
    return ok;
}

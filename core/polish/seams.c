/* Seams are found by touch: a short ray just past a chart's edge meets the surface that continues it,
 * whatever mesh that is in and however their vertices lie. Each such point is a stitch, at which a renderer
 * should see one value from both sides. Along an edge that value bends only where it enters another cell, so
 * that is where each side puts its stitches.
 *
 * The stitches are then met one after another, a few times over, each by the least change to its eight texels
 * (Kaczmarz's method). Padding moves most readily, and texels that are wholly covered least. */
#include "core/polish/seams.h"

#include "core/polish/slope.h"

#define SMOOTH 0.996 /* the cosine of 5 degrees: normals that differ by more make a crease */
#define SWEEPS 17
#define RECHECK 4      /* sweeps: how often a stitch that was met is looked at again */
#define STRIDE 4       /* texels: how often an edge is felt for a seam */
#define MATCHED 1e-3   /* relative; about the step of a half float */
#define STIFFNESS 0.9f /* how much less readily a covered texel moves than padding */
#define END_INSET 0.05 /* texels: keeps an edge's first and last stitches off whatever meets it there */
#define CHART_BEYOND                                                                                         \
    1.5 /* texels: if the chart is still there this far past an edge, the edge is inside it */

typedef struct {
    uint32_t page[2];
    vec2 at[2];
    uint32_t chart; /* the first side's */
    int inward;     /* the step from the seam into the first side */
    bool met;       /* when it was last looked at */
} stitch;

typedef ARRAY(stitch) stitch_list;

typedef struct {
    const groundwork *ground;
    stitch_list *lists; /* one for each batch */
} stitcher;

/* The four texels that a renderer blends at a position. */
typedef struct {
    uint32_t texel[4];
    float weight[4];
} blend;

static blend blend_at(const page_map *m, vec2 at)
{
    int left = (int)(at.x + 0.5f) - 1, top = (int)(at.y + 0.5f) - 1;
    float right = at.x - 0.5f - (float)left, below = at.y - 0.5f - (float)top;
    blend b;
    for (int k = 0; k < 4; k++) {
        b.texel[k] = map_index(m, mini(maxi(left + k % 2, 0), m->width - 1),
                               mini(maxi(top + k / 2, 0), m->height - 1));
        b.weight[k] = (k % 2 ? right : 1 - right) * (k / 2 ? below : 1 - below);
    }
    return b;
}

static bool is_walled(const groundwork *s, const stitch *st)
{
    for (int side = 0; side < 2; side++) {
        const page_map *m = &s->maps[st->page[side]];
        blend b = blend_at(m, st->at[side]);
        for (int k = 0; k < 4; k++)
            if (m->marks[b.texel[k]] & TEXEL_WALLED) return true;
    }
    return false;
}

/* Finds where the surface goes on past a point of a patch's edge, if it does so smoothly. */
static bool find_beyond(const groundwork *s, const site *on, dvec2 at, dvec2 outward, texel_address *out)
{
    /* The step clears a gap between surfaces in contact. The depth reaches the sharpest fold that is smooth.
     */
    double step = 2 * ray_clearance(s->rays), depth = 3 * step;
    dvec3 brink = site_point(on, at, 0);
    ray r = {site_point(on, along_line(at, outward, step / on->surface.texel_size), depth),
             scale(on->surface.axis[2], -1), 0, 2 * depth};
    ray_hit hit;
    if (!ray_cast(s->rays, &r, 0, &hit) || !hit.front ||
        s->receivers->world->scene->instances.items[hit.instance].unseen)
        return false;

    surface_point here = surface_point_on(&on->surface, sub2(at, on->corner)),
                  there = surface_point_at(s->receivers->world->scene, hit.instance, hit.triangle, hit.at);
    return dot(here.normal, there.normal) > SMOOTH &&
           fabs(dot(sub(brink, there.position), there.face)) < step &&
           texel_locate(s->receivers->atlas, hit.instance, hit.triangle, hit.at, out);
}

/* A patch's edge. */
typedef struct {
    const groundwork *ground;
    const site *site;
    dvec2 from, along, outward;
} edge;

static bool find_stitch(const edge *e, double t, stitch *out)
{
    const site *on = e->site;
    dvec2 at = along_line(e->from, e->along, t);
    texel_address other;
    if (map_chart_at(&e->ground->maps[on->page], along_line(at, e->outward, CHART_BEYOND)) == on->chart ||
        !find_beyond(e->ground, on, at, e->outward, &other))
        return false;
    *out = (stitch){.page = {on->page, other.page},
                    .at = {{(float)at.x, (float)at.y}, {(float)other.at.x, (float)other.at.y}},
                    .chart = on->chart,
                    .inward = step_most_like(scale2(e->outward, -1))};
    return other.page != on->page || length2(sub2(other.at, at)) > 0.5; /* or else the chart just goes on */
}

static bool add_stitch(const edge *e, double t, stitch_list *out)
{
    stitch st;
    return !find_stitch(e, t, &st) || is_walled(e->ground, &st) || array_push(out, st);
}

/* Most edges are creases, so a stride is stitched only if there is a seam at one of its ends. */
static bool stitch_edge(const edge *e, stitch_list *out)
{
    double size = length2(e->along), t = END_INSET / size, last = 1 - t;
    if (size < 0.5) return size == 0 || add_stitch(e, 0.5, out);
    stitch felt;
    bool seam_here = find_stitch(e, t, &felt);
    while (t < last) {
        double end = mind(next_cell(e->from, e->along, t + STRIDE / size), last);
        bool seam_there = find_stitch(e, end, &felt);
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
    const batch *b = &st->ground->batches.items[index];
    for (uint32_t i = b->first; i < b->end; i++) {
        site on;
        if (!site_of(st->ground, b->instance, i, &on)) continue;
        for (int k = 0; k < on.outline.count; k++) {
            dvec2 from = on.outline.corner[k], to = on.outline.corner[(k + 1) % on.outline.count];
            edge e = {st->ground, &on, from, sub2(to, from), scale2(site_inward(&on, k), -1)};
            if (!stitch_edge(&e, &st->lists[index])) return FAIL_MEMORY(err);
        }
    }
    return STATUS_OK;
}

/* The nearest line of texels that gives a slope: straight in from the seam, or at a corner slantwise. */
static bool find_slope(const page_map *m, const stitch *st, int x, int y, bool slantwise, int *stride,
                       int *steps)
{
    static const int turns[] = {0, 1, 7};
    for (size_t i = 0; i < (slantwise ? COUNT_OF(turns) : 1); i++) {
        int dx = step_x[(st->inward + turns[i]) % 8], dy = step_y[(st->inward + turns[i]) % 8];
        *stride = dy * m->width + dx;
        for (*steps = 1; *steps <= 2; ++*steps) {
            int sx = x + *steps * dx, sy = y + *steps * dy;
            if (map_has_slope(m, sx, sy, dx, dy) && m->chart[map_index(m, sx, sy)] == st->chart) return true;
        }
    }
    return false;
}

/* A renderer takes a texel's value to be at its centre. That of padding or of a partly covered texel is from
 * further in, so it is moved along the light's slope; but by no more than that, lest it lose a shadow. */
static void recentre(const groundwork *s, const stitch *st, bool slantwise, page *pages)
{
    const page_map *m = &s->maps[st->page[0]];
    vec3 *texels = pages[st->page[0]].texels;
    blend b = blend_at(m, st->at[0]);
    for (int k = 0; k < 4; k++) {
        uint32_t i = b.texel[k];
        int x = (int)i % m->width, y = (int)i / m->width, stride, steps;
        if (m->marks[i] & TEXEL_CHANGED) continue;
        if (map_is_whole(m, x, y) || !find_slope(m, st, x, y, slantwise, &stride, &steps)) continue;

        const vec3 *first = texels + i + (ptrdiff_t)steps * stride;
        vec3 wanted = light_continued(first, stride, steps);
        dvec3 rise = sub(widen(wanted), widen(light_continued(first, stride, steps - 1)));
        vec3 limit = narrow(add(widen(texels[i]), scale(rise, steps)));
        texels[i] =
            light_least(light_most(wanted, light_least(texels[i], limit)), light_most(texels[i], limit));
        m->marks[i] |= TEXEL_SET | TEXEL_CHANGED;
    }
}

/* No texel leaves the range that the eight had, so a sharp shadow across a seam does not ring. True if the
 * stitch was met already. */
static bool pull(const groundwork *s, const stitch *st, page *pages)
{
    blend b[2];
    dvec3 seen[2] = {0};
    for (int side = 0; side < 2; side++) {
        b[side] = blend_at(&s->maps[st->page[side]], st->at[side]);
        for (int k = 0; k < 4; k++)
            seen[side] = add(seen[side],
                             scale(widen(pages[st->page[side]].texels[b[side].texel[k]]), b[side].weight[k]));
    }
    dvec3 gap = sub(seen[1], seen[0]);
    if (dot(gap, gap) <= MATCHED * MATCHED * dot(seen[0], seen[0])) return true;

    vec3 *texel[8], low = narrow(seen[0]), high = low;
    double share[8], total = 0;
    for (int k = 0; k < 8; k++) {
        const page_map *m = &s->maps[st->page[k / 4]];
        uint32_t i = b[k / 4].texel[k % 4];
        float weight = b[k / 4].weight[k % 4];
        texel[k] = &pages[st->page[k / 4]].texels[i];
        share[k] = weight * (1 - STIFFNESS * minf(m->covered[i], 1));
        total += share[k] * weight;
        low = light_least(low, *texel[k]), high = light_most(high, *texel[k]);
        m->marks[i] |= TEXEL_SET | TEXEL_CHANGED;
    }
    gap = scale(gap, 1 / total);
    for (int k = 0; k < 8; k++) {
        vec3 moved = narrow(add(widen(*texel[k]), scale(gap, k < 4 ? share[k] : -share[k])));
        *texel[k] = light_least(light_most(moved, low), high);
    }
    return false;
}

static void sweep_list(const groundwork *s, const stitch_list *list, int sweep, page *pages)
{
    for (size_t i = 0; i < list->count; i++) {
        stitch *st = &list->items[i];
        if (sweep < 2)
            recentre(s, st, sweep == 1, pages);
        else if (!st->met || sweep % RECHECK == 0)
            st->met = pull(s, st, pages);
    }
}

status seams_match(const groundwork *s, pool *threads, page *pages, error *err)
{
    stitcher st = {s, allocate(stitch_list, s->batches.count)};
    if (!st.lists) return FAIL_MEMORY(err);
    status result = pool_for(threads, s->batches.count, stitch_batch, &st, err);
    for (int sweep = 0; result == STATUS_OK && sweep <= SWEEPS; sweep++)
        for (size_t i = 0; i < s->batches.count; i++) sweep_list(s, &st.lists[i], sweep, pages);
    for (size_t i = 0; i < s->batches.count; i++) array_free(&st.lists[i]);
    free(st.lists);
    return result;
}

/* Measured soft shadows: the part of the light that each texel sees.
 *
 * The block is divided into ever smaller rectangles of texels. Each keeps the faces of its parent whose
 * penumbrae touch it. With none it is lit, and within one's umbra it is dark. Where no proxy reaches, it is
 * dark if its corners are, so a shadow that many faces cast together is not searched. The texels that are
 * left look at the light past those faces, exactly; several times, where the penumbra is too narrow for one
 * look to stand for a texel.
 *
 * Except at `exact`, two things spare work. Texels cast rays where too many faces are in the way to list. And
 * a rectangle is filtered from nine of its texels, if those lie on a gentle slope and no face is near enough
 * to cast a shadow that could fall between them. A wall is always that near, so no light is carried past one.
 */
#include "core/lights/samples.h"
#include "core/visibility/penumbra/look.h"
#include "core/visibility/rays.h"

/* Spans are counted in steps from texel to texel. */
typedef struct {
    size_t most_faces;
    int widest_filtered, widest_whole; /* spans: the second is that of the rectangles that are not divided */
    int first_rays;                    /* from a texel, to find whether it is in a penumbra */
    int least_rays, most_rays;         /* from one that is, and from one that stands for many */
    float bend; /* of the share, by which a slope is still gentle. Over the rays' noise */
} measure_effort;

static const measure_effort efforts[] = {
    [QUALITY_EXACT] = {SIZE_MAX, 0, 8, 32, 128, 128, 0},
    [QUALITY_STANDARD] = {128, 32, 4, 8, 96, 256, 0.04f},
    [QUALITY_PREVIEW] = {32, 32, 2, 6, 24, 64, 0.12f},
};

/* A step between texels, above which one look at each would be about 1% out at the penumbra's edges. */
#define STEEP 0.2f

#define WIDEST_DARK 16    /* the span of a rectangle beside lit texels that its corners can show to be dark */
#define SCOUT_RAYS 16     /* from such a corner */
#define FACES_PER_TEXEL 8 /* that can be listed for less than its rays would cost */
#define EXACT_LOOK UINT16_MAX /* the rays that one is worth */
#define LOOKING_HARDER 8      /* times the rays, to find the tint of a sliver of the light */

/* In the tile, from the first to the second of each pair, inclusive. Neighbours share their borders. */
typedef struct {
    int left, right, top, bottom;
} texel_rect;

typedef struct {
    looker looker;
    const penumbra_query *query;
    const measure_effort *effort;
    measured_texel (*texels)[TILE_SIZE];
    layer *central; /* the area that the light's centre would light if there were no fine detail */
    /* A word for each column, and a bit for each row: those with any area, and that any proxy reaches. */
    uint64_t present[TILE_SIZE], reached[TILE_SIZE];
    bool may_be_tinted, is_tinted;
} measuring;

/* Texels ----------------------------------------------------------------------------------------------- */

INLINE bool is_present(const measuring *m, int x, int y) { return m->present[x] >> y & 1; }

INLINE vec3 centroid_of(const measuring *m, int x, int y)
{
    const sample *at = block_sample(m->query->block, y / LANES, x);
    return (vec3){at->x[y % LANES], at->y[y % LANES], (float)LIFT};
}

INLINE float area_of(const measuring *m, int x, int y)
{
    return block_sample(m->query->block, y / LANES, x)->area[y % LANES];
}

INLINE vec3 normal_of(const measuring *m, int x, int y)
{
    const texel_block *b = m->query->block;
    return b->surface.smooth ? vf3_lane(block_normal(b, y / LANES, x), y % LANES) : (vec3){0, 0, 1};
}

INLINE float central_share(const measuring *m, int x, int y)
{
    float lit = m->central->cell[block_cell(m->query->block, 0, x, y)];
    return lit_share(vf_splat(lit), vf_splat(area_of(m, x, y)))[0];
}

static light_sight cast_from(const measuring *m, int x, int y, int count, bool may_be_tinted)
{
    const penumbra_query *v = m->query;
    const surface *s = &v->block->surface;
    affine frame = surface_frame(s);
    dvec3 at = widen(centroid_of(m, x, y));
    at.z = ray_clearance(v->lighting->rays);
    double side = area_of(m, x, y) > 0.999f ? 0.98 : 0; /* the rays must start on the patch */
    ray_lookout lookout = {affine_point(&frame, at),
                           frame.z,
                           affine_vector(&frame, widen(normal_of(m, x, y))),
                           {affine_vector(&frame, scale(s->position.x, side)),
                            affine_vector(&frame, scale(s->position.y, side))},
                           count,
                           true,
                           may_be_tinted};
    return rays_look(v->lighting->rays, v->footprint->light->source, &lookout);
}

/* From a point of the texel (x, y). */
static float look_from(measuring *m, const blocker_list *list, int x, int y, vec3 eye)
{
    const penumbra_query *v = m->query;
    if (light_is_panel(v->local) || !light_holds(&v->light, widen(eye)))
        return look(&m->looker, list, eye, normal_of(m, x, y));
    float central = central_share(m, x, y);
    return central > 0 && detail_set_has_clusters(v->lighting->detail)
               ? central * (float)cast_from(m, x, y, 1, false).open
               : central;
}

static vec3 tint_of(light_sight seen)
{
    return seen.open > 0 ? narrow(scale(seen.passed, 1 / seen.open)) : (vec3){0, 0, 0};
}

static vec3 find_tint(measuring *m, int x, int y, int rays)
{
    light_sight seen = cast_from(m, x, y, rays, true);
    m->is_tinted = true;
    return tint_of(seen.open > 0 ? seen : cast_from(m, x, y, LOOKING_HARDER * rays, true));
}

/* Unless it is known as well already. */
static void measure_texel(measuring *m, const blocker_list *list, int x, int y, int rays)
{
    measured_texel *t = &m->texels[x][y];
    if (t->rays >= rays && (t->is_exact || list->state == UNLISTED)) return;
    if (list->state == UNLISTED) {
        light_sight seen = cast_from(m, x, y, rays, m->may_be_tinted);
        *t = (measured_texel){(float)seen.open, (float)seen.open, tint_of(seen), (uint16_t)rays,
                              .is_settled = true};
        m->is_tinted |= m->may_be_tinted;
        return;
    }
    float share = look_from(m, list, x, y, centroid_of(m, x, y));
    *t = (measured_texel){share, share, {1, 1, 1}, EXACT_LOOK, .is_exact = true};
    if (list->has_transmitters && share > 0) t->tint = find_tint(m, x, y, rays), t->rays = (uint16_t)rays;
}

static bool is_inside(const polygon *p, dvec2 point, double winding)
{
    for (int k = 0, before = p->count - 1; k < p->count; before = k++)
        if (cross2(sub2(p->corner[k], p->corner[before]), sub2(point, p->corner[before])) * winding < 0)
            return false;
    return true;
}

/* The mean over a texel, from a Fibonacci lattice of `count` points, each `step` rows from the last. */
static float look_closely(measuring *m, const blocker_list *list, int x, int y, int count, int step)
{
    const texel_block *b = m->query->block;
    polygon part = block_texel_part(b, x, y);
    box2 bounds = polygon_bounds(&part);

    float sum = 0;
    int taken = 0, partial = 0;
    for (int i = 0; part.count > 2 && i < count; i++) {
        double row = (i * step + (count + step - 1) / 2) % count;
        dvec2 at = {bounds.low.x + box2_size(bounds).x * (i + 0.5) / count,
                    bounds.low.y + box2_size(bounds).y * (row + 0.5) / count};
        if (!is_inside(&part, at, patch_winding(b->patch))) continue;
        vec3 eye = narrow(field_at(&b->surface.position, at));
        float share = look_from(m, list, x, y, (vec3){eye.x, eye.y, (float)LIFT});
        sum += share, taken++, partial += share > 0 && share < 1;
    }
    if (2 * taken < count / 2 + 1) return m->texels[x][y].at_centroid;
    if (sum == 0 && detail_set_has_clusters(m->query->lighting->detail)) return 0;
    /* A penumbra that falls between the points is as good as hard, and a hard shadow's area is known. */
    float central = central_share(m, x, y);
    return partial <= count / 8 && central > 0 && central < 1 ? central : sum / (float)taken;
}

/* Looks closely where the share is steep, or misses a hard shadow's edge. */
static void settle(measuring *m, const blocker_list *list, texel_rect r, int x, int y)
{
    measured_texel *t = &m->texels[x][y];
    if (t->is_settled) return;
    const int beside[4][2] = {{maxi(x - 1, r.left), y},
                              {mini(x + 1, r.right), y},
                              {x, maxi(y - 1, r.top)},
                              {x, mini(y + 1, r.bottom)}};
    float step = 0, central = central_share(m, x, y);
    for (int k = 0; k < 4; k++)
        if (is_present(m, beside[k][0], beside[k][1]))
            step = maxf(step, fabsf(m->texels[beside[k][0]][beside[k][1]].at_centroid - t->at_centroid));
    bool missed = central > 0 && central < 1 && (t->at_centroid < STEEP || t->at_centroid > 1 - STEEP);
    if (!missed && step <= STEEP) return;
    bool is_sharp = missed || step > 2.5f * STEEP;
    if (!is_sharp && t->share != t->at_centroid) return; /* a neighbouring rectangle has done as much */
    t->is_settled = is_sharp;
    t->share = !is_sharp                                      ? look_closely(m, list, x, y, 5, 2)
               : m->query->lighting->quality == QUALITY_EXACT ? look_closely(m, list, x, y, 13, 5)
                                                              : look_closely(m, list, x, y, 8, 3);
    if (list->has_transmitters && t->at_centroid == 0 && t->share > 0)
        t->tint = find_tint(m, x, y, m->effort->least_rays);
}

/* Rectangles ------------------------------------------------------------------------------------------- */

INLINE int steps_across(texel_rect r) { return maxi(r.right - r.left, r.bottom - r.top); }

INLINE uint64_t rows_of(texel_rect r)
{
    return UINT64_MAX << r.top & UINT64_MAX >> (TILE_SIZE - 1 - r.bottom);
}

/* The bounds of its texels that have a bit. False if there are none. */
static bool shrink_to(const uint64_t *bits, texel_rect *r)
{
    uint64_t rows = 0, columns = 0, within = rows_of(*r);
    for (int x = r->left; x <= r->right; x++)
        rows |= bits[x] & within, columns |= (uint64_t)((bits[x] & within) != 0) << x;
    if (!rows) return false;
    *r = (texel_rect){__builtin_ctzll(columns), TILE_SIZE - 1 - __builtin_clzll(columns),
                      __builtin_ctzll(rows), TILE_SIZE - 1 - __builtin_clzll(rows)};
    return true;
}

static void fill(measuring *m, texel_rect r, float share)
{
    for (int x = r.left; x <= r.right; x++)
        for (int y = r.top; y <= r.bottom; y++)
            m->texels[x][y] = (measured_texel){share, share, {1, 1, 1}, EXACT_LOOK, true, true};
}

static bool corners_are_dark(measuring *m, const blocker_list *list, texel_rect r)
{
    for (int k = 0; k < 4; k++) {
        int x = k & 1 ? r.right : r.left, y = k & 2 ? r.bottom : r.top;
        if (is_present(m, x, y) && (list->state == LISTED ? look_from(m, list, x, y, centroid_of(m, x, y))
                                                          : cast_from(m, x, y, SCOUT_RAYS, false).open) > 0)
            return false;
    }
    return true;
}

/* Whether rays have shown a texel and those around it to be alike, and wholly lit or dark. */
static bool is_plain(const measuring *m, const blocker_list *list, texel_rect r, int x, int y)
{
    const measured_texel *own = &m->texels[x][y];
    for (int i = maxi(x - 1, r.left); i <= mini(x + 1, r.right); i++)
        for (int j = maxi(y - 1, r.top); j <= mini(y + 1, r.bottom); j++) {
            const measured_texel *other = &m->texels[i][j];
            bool is_listed = list->state == LISTED; /* then rays have found only the tints */
            if (is_present(m, i, j) &&
                !sights_are_plain((light_sight){is_listed ? 1 : own->at_centroid, widen(own->tint)},
                                  (light_sight){is_listed ? 1 : other->at_centroid, widen(other->tint)}))
                return false;
        }
    return true;
}

/* Measures each texel, with few rays if it takes any. Returns whether all are plain. */
static bool glance(measuring *m, const blocker_list *list, texel_rect r)
{
    /* With fewer neighbours, each must see more for itself. */
    int rays = m->effort->first_rays * (r.right - r.left < 2 ? 2 : 1) * (r.bottom - r.top < 2 ? 2 : 1);
    for (int x = r.left; x <= r.right; x++)
        for (int y = r.top; y <= r.bottom; y++)
            if (is_present(m, x, y)) measure_texel(m, list, x, y, rays);
    for (int x = r.left; (list->state == UNLISTED || list->has_transmitters) && x <= r.right; x++)
        for (int y = r.top; y <= r.bottom; y++)
            if (is_present(m, x, y) && !is_plain(m, list, r, x, y)) return false;
    return true;
}

static void measure_each(measuring *m, const blocker_list *list, texel_rect r)
{
    bool are_plain = glance(m, list, r);
    for (int x = r.left; !are_plain && x <= r.right; x++)
        for (int y = r.top; y <= r.bottom; y++)
            if (is_present(m, x, y) && !is_plain(m, list, r, x, y))
                measure_texel(m, list, x, y, m->effort->least_rays);
    for (int x = r.left; list->state == LISTED && x <= r.right; x++)
        for (int y = r.top; y <= r.bottom; y++)
            if (is_present(m, x, y)) settle(m, list, r, x, y);
}

/* Filtering -------------------------------------------------------------------------------------------- */

/* Whether every penumbra on a quad is at least twice as wide as its longer side. */
static bool is_all_soft(measuring *m, const blocker_list *list, const receiver_quad *f, const region *shaft,
                        int steps)
{
    const penumbra_query *v = m->query;
    dvec3 middle = quad_middle(f);
    double wanted = 2 * steps * v->block->surface.texel_size;
    if (v->light.w > 0 && light_gap(v->local, middle) < wanted / 2) return false;
    light_view seen = light_view_from(v->local, middle);
    double width = light_view_width(&seen);
    if (width == 0) return false;
    double reach = quad_radius(f) + length(seen.way) * wanted / (width + wanted * v->light.w);
    if (list->state == UNLISTED) return find_faces(&m->looker, *shaft, middle, reach, 0);
    const penumbra_scratch *e = m->looker.scratch;
    for (size_t i = list->from; i < list->to; i++)
        if (face_is_within(e->blockers.items[e->shortlists.items[i]].face, middle, reach)) return false;
    return true;
}

INLINE vf light_left(const measured_texel *t)
{
    return (vf){t->tint.x, t->tint.y, t->tint.z, 1} * t->at_centroid;
}

INLINE float fraction_of(int at, int from, int to)
{
    return to > from ? (float)(at - from) / (float)(to - from) : 0;
}

/* Between its corners. */
INLINE vf interpolate(const measuring *m, texel_rect r, int x, int y)
{
    float across = fraction_of(x, r.left, r.right), down = fraction_of(y, r.top, r.bottom);
    vf top = light_left(&m->texels[r.left][r.top]), bottom = light_left(&m->texels[r.left][r.bottom]);
    top += (light_left(&m->texels[r.right][r.top]) - top) * across;
    bottom += (light_left(&m->texels[r.right][r.bottom]) - bottom) * across;
    return top + (bottom - top) * down;
}

static void fill_between_corners(measuring *m, texel_rect r)
{
    for (int x = r.left; x <= r.right; x++)
        for (int y = r.top; y <= r.bottom; y++) {
            if (m->texels[x][y].rays) continue;
            vf left = interpolate(m, r, x, y);
            vec3 tint = scalef((vec3){left[0], left[1], left[2]}, 1 / maxf(left[3], 1e-30f));
            m->texels[x][y] = (measured_texel){left[3], left[3], tint, .rays = 0};
        }
}

/* False unless it is smooth enough. A patch is convex, so it has all of a rectangle whose corners it has. */
static bool filter(measuring *m, const blocker_list *list, texel_rect r)
{
    const measure_effort *effort = m->effort;
    const int xs[3] = {r.left, (r.left + r.right) / 2, r.right},
              ys[3] = {r.top, (r.top + r.bottom) / 2, r.bottom};
    int rays = mini(effort->least_rays * maxi(steps_across(r), 4) / 4, effort->most_rays);
    for (int k = 0; k < 9; k++)
        if (!is_present(m, xs[k % 3], ys[k / 3])) return false;
    for (int k = 0; k < 9; k++) measure_texel(m, list, xs[k % 3], ys[k / 3], rays);
    for (int k = 0; k < 9; k++) {
        int x = xs[k % 3], y = ys[k / 3];
        if (vi_bits(vf_abs(light_left(&m->texels[x][y]) - interpolate(m, r, x, y)) > effort->bend))
            return false;
    }
    for (int k = 0; k < 4; k++)
        fill_between_corners(m, (texel_rect){xs[k % 2], xs[k % 2 + 1], ys[k / 2], ys[k / 2 + 1]});
    return true;
}

/* Blocks ----------------------------------------------------------------------------------------------- */

static blocker_list list_for(measuring *m, const blocker_list *parent, texel_rect r, const receiver_quad *f,
                             const region *shaft)
{
    size_t most = m->effort->most_faces,
           worth = FACES_PER_TEXEL * (size_t)((r.right - r.left + 1) * (r.bottom - r.top + 1));
    blocker_list all = parent->state == LISTED
                           ? *parent
                           : list_blockers(&m->looker, shaft, most < SIZE_MAX && worth < most ? worth : most);
    return all.state == LISTED ? shortlist(&m->looker, &all, f, shaft) : all;
}

/* Texels that it leaves alone are dark.
 * NOLINTNEXTLINE(misc-no-recursion): each call halves the span */
static void measure_rect(measuring *m, const blocker_list *parent, texel_rect r, int widest_dark)
{
    const penumbra_query *v = m->query;
    if (m->looker.out_of_memory || !shrink_to(m->present, &r)) return;
    int steps = steps_across(r);
    receiver_quad f = receiver_quad_of(v->block, r.left, r.top, r.right + 1, r.bottom + 1);
    if (!light_may_reach(v->local, quad_middle(&f), quad_radius(&f) + LIFT)) return;
    if (steps <= widest_dark && !shrink_to(m->reached, (texel_rect[]){r}) && corners_are_dark(m, parent, r))
        return;

    /* A few rays cost less than a list that may turn out too long. */
    bool may_cast = parent->state == UNLISTED && m->effort->most_faces < SIZE_MAX;
    if (may_cast && steps <= m->effort->widest_whole && glance(m, parent, r)) return;

    region shaft = shaft_around(&f, v);
    blocker_list list = list_for(m, parent, r, &f, &shaft);
    if (m->looker.out_of_memory) return;
    if (list.state == UMBRA || (list.state == LISTED && list.from == list.to && m->looker.clears_horizon)) {
        fill(m, r, list.state != UMBRA);
        return;
    }
    if (steps > 1 && steps <= m->effort->widest_filtered && is_all_soft(m, &list, &f, &shaft, steps) &&
        filter(m, &list, r))
        return;
    if (steps <= m->effort->widest_whole) {
        measure_each(m, &list, r);
        return;
    }
    int x = 2 * (r.right - r.left) > steps ? (r.left + r.right) / 2 : r.right,
        y = 2 * (r.bottom - r.top) > steps ? (r.top + r.bottom) / 2 : r.bottom;
    const texel_rect parts[4] = {
        {r.left, x, r.top, y}, {x, r.right, r.top, y}, {r.left, x, y, r.bottom}, {x, r.right, y, r.bottom}};
    for (int k = 0; k < 4; k++)
        if ((x < r.right || !(k & 1)) && (y < r.bottom || !(k & 2)))
            measure_rect(m, &list, parts[k], WIDEST_DARK);
}

/* Into the scratch's first layer for the light's centre, and its second for the other proxies. */
static void draw_proxies(penumbra_scratch *e, const penumbra_query *v)
{
    raster_window *p = &e->window;
    window_over_block(v->block, 0, p);
    polygon_runs found = footprint_runs(v->footprint, v->block->instance, v->block->number);
    for (int around = 0; around < 2; around++) {
        for (const polygon_run *d = found.first; d < found.end; d++)
            if ((v->footprint->sets[d->beam].beam->proxy != 0) == around &&
                bounds_meet(d->bounds, window_area(p)))
                window_draw_run(p, v->footprint, d, &AFFINE2_IDENTITY, patch_winding(v->block->patch));
        window_resolve(p, &e->layers[around], NULL);
    }
}

static void write_shares(const measuring *m)
{
    const texel_block *b = m->query->block;
    light_shares *out = m->query->shares;
    out->is_tinted = m->is_tinted;
    for (int band = 0; band < TILE_BANDS; band++)
        for (int x = b->columns[band].from; x < b->columns[band].to; x++)
            for (int lane = 0; lane < LANES; lane++) {
                const measured_texel *t = &m->texels[x][band * LANES + lane];
                out->area[band][x][lane] *= t->share;
                if (m->is_tinted) vf3_set_lane(&out->tint[band][x], lane, t->tint);
            }
}

bool LANES_NAME(penumbra_measure)(penumbra_scratch *e, const penumbra_query *v)
{
    const texel_block *b = v->block;
    measuring m = {looker_for(e, v), v, &efforts[v->lighting->quality], e->texels, .central = &e->layers[0]};
    draw_proxies(e, v);
    for (int band = 0; band < TILE_BANDS; band++)
        for (int x = b->columns[band].from; x < b->columns[band].to; x++) {
            int i = block_cell(b, 0, x, band * LANES), top = band * LANES;
            vf area = block_sample(b, band, x)->area,
               lit = *cells(&e->layers[0], i) + *cells(&e->layers[1], i);
            m.present[x] |= (uint64_t)vi_bits(area > 0) << top;
            m.reached[x] |= (uint64_t)vi_bits((area > 0) & (lit > area * 1e-3f)) << top;
            memset(&e->texels[x][top], 0, LANES * sizeof(measured_texel));
        }
    receiver_quad whole = receiver_quad_of(b, b->left, b->top, b->right, b->bottom);
    affine frame = surface_frame(&b->surface);
    m.may_be_tinted =
        v->wants_tints && may_be_tinted_at(v->lighting, v->footprint->light->source,
                                           affine_point(&frame, quad_middle(&whole)), quad_radius(&whole));
    measure_rect(&m, &(blocker_list){UNLISTED}, (texel_rect){b->left, b->right - 1, 0, TILE_SIZE - 1},
                 TILE_SIZE);
    write_shares(&m);
    return !m.looker.out_of_memory;
}

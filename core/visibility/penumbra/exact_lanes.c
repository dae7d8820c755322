/* Exact soft shadows: for each texel, the part of the light that it sees.
 *
 * The faces in the shaft from the texel block to the light are listed once, and each square of 8 by 8 texels
 * keeps those whose penumbra touches it. With none it is lit, and within one's umbra it is dark. Only the
 * rest look at the light's disc. They do so where one of the proxies around the light reaches, and onwards
 * from there for as long as they find light, so a shadow that many faces cast together is not searched. Where
 * the penumbra is so narrow that one look cannot stand for a texel, it takes several. */
#include "core/visibility/penumbra/disc.h"

#define SQUARE LANES
#define SQUARES (TILE_SIZE / SQUARE)

/* A step between texels, above which one look at each would be about 1% out at the penumbra's edges. */
#define STEEP 0.2f

typedef struct {
    enum { UNLISTED, LISTED, UMBRA } state;
    size_t from, to; /* in the scratch's shortlists */
} blocker_list;

typedef struct {
    penumbra_scratch *scratch;
    const penumbra_query *query;
    layer *reached; /* by any proxy */
    layer *central; /* the area that the light's centre lights */
    layer *share;   /* from each texel's centroid */
    bool out_of_memory;
    blocker_list squares[SQUARES][SQUARES];
    uint64_t unseen[TILE_SIZE]; /* a word for each column, and a bit for each row */
} exact_query;

/* Blockers --------------------------------------------------------------------------------------------- */

static int larger_first(const void *a, const void *b)
{
    const ranking *p = a, *q = b;
    if (p->size != q->size) return p->size > q->size ? -1 : 1;
    return (p->number > q->number) - (p->number < q->number);
}

static bool list_blockers(penumbra_scratch *e, const penumbra_query *v)
{
    const surface *s = &v->block->surface;
    receiver_quad whole =
        receiver_quad_of(v->block, v->block->left, v->block->top, v->block->right, v->block->bottom);
    region shaft = shaft_around(&whole, &v->light);
    affine frame = {s->axis[0], s->axis[1], s->axis[2], {0, 0, 0}};
    shaft.origin = s->origin;
    for (int i = 0; i < shaft.side_count; i++) shaft.normal[i] = affine_vector(&frame, shaft.normal[i]);

    e->ranks.count = e->blockers.count = e->shortlists.count = 0;
    if (!faces_in_region(v->lighting->patches->geometry, &shaft, &e->found) ||
        !array_reserve(&e->ranks, e->found.count) || !array_reserve(&e->blockers, e->found.count) ||
        !array_reserve(&e->suspects, e->found.count) || !array_reserve(&e->pieces, 1))
        return false;
    for (placed_face *f = e->found.items; f < e->found.items + e->found.count; f++) {
        if (!f->blocks) continue;
        for (int k = 0; k < f->corner_count; k++) f->corner[k] = in_axes(s->axis, f->corner[k]);
        dvec3 area = area_normal(f->corner[0], f->corner[1], f->corner[f->corner_count - 1]);
        if (dot(area, area) == 0) continue;
        double size = fabs(dot(area, unit(light_way(&v->light, f->corner[0]))));
        e->ranks.items[e->ranks.count++] = (ranking){(float)size, (uint64_t)f->instance << 32 | f->face, f};
    }
    if (e->ranks.count) qsort(e->ranks.items, e->ranks.count, sizeof(ranking), larger_first);
    for (size_t i = 0; i < e->ranks.count; i++)
        blocker_from(e->ranks.items[i].face, &v->light, &e->blockers.items[e->blockers.count++]);
    return true;
}

static void shortlist(exact_query *s, blocker_list *b, int left, int top)
{
    penumbra_scratch *e = s->scratch;
    const penumbra_query *v = s->query;
    *b = (blocker_list){UMBRA, e->shortlists.count, e->shortlists.count};
    if (!array_reserve(&e->shortlists, e->blockers.count)) {
        s->out_of_memory = true;
        return;
    }
    receiver_quad f =
        receiver_quad_of(v->block, maxi(left, v->block->left), maxi(top, v->block->top),
                         mini(left + SQUARE, v->block->right), mini(top + SQUARE, v->block->bottom));
    region shaft = shaft_around(&f, &v->light);
    for (uint32_t i = 0; i < e->blockers.count; i++) {
        shadowing all = {0, ALL_PLANES, 0};
        if (!shaft_admits(&shaft, &e->blockers.items[i])) continue;
        for (int k = 0; k < 4; k++) {
            shadowing one = blocker_shadow(&e->blockers.items[i], narrow(f.corner[k]));
            all.touched |= one.touched, all.touched_in_front |= one.touched_in_front;
            all.hidden &= one.hidden;
        }
        if (hides_all(all)) return;
        if (hides_some(all)) e->shortlists.items[b->to++] = i;
    }
    b->state = LISTED;
    e->shortlists.count = b->to;
}

/* Looking ---------------------------------------------------------------------------------------------- */

INLINE float central_share(const exact_query *s, int x, int y)
{
    float lit = s->central->cell[block_cell(s->query->block, 0, x, y)];
    return lit_share(vf_splat(lit),
                     vf_splat(block_sample(s->query->block, y / LANES, x)->area[y % LANES]))[0];
}

/* What the face's horizon and the first `count` suspects leave of the light. */
static float share_past(exact_query *s, vec3 eye, vec3 normal, size_t count)
{
    penumbra_scratch *e = s->scratch;
    const light_bounds *light = &s->query->light;
    bool smooth = s->query->block->surface.smooth, ok = true;
    disc d = disc_begin(e, light, eye);
    for (size_t i = 0; ok && i < count && e->pieces.count; i++)
        ok = disc_hide_behind(&d, light, &e->blockers.items[e->suspects.items[i]]);
    if (ok && (d.is_cut || smooth) && light_way(light, widen(eye)).z < light->radius)
        ok = disc_hide_below(&d, (vec3){0, 0, 1});
    if (ok && smooth && d.is_cut) ok = disc_hide_below(&d, normal);
    s->out_of_memory |= !ok;
    return disc_share(&d, normal);
}

/* From a point of the texel (x, y). */
static float look(exact_query *s, int x, int y, vec3 eye)
{
    penumbra_scratch *e = s->scratch;
    const penumbra_query *v = s->query;
    blocker_list *b = &s->squares[x / SQUARE][y / SQUARE];
    if (b->state == UNLISTED) shortlist(s, b, x / SQUARE * SQUARE, y / SQUARE * SQUARE);
    if (b->state == UMBRA) return 0;
    dvec3 way = light_way(&v->light, widen(eye));
    if (dot(way, way) <= v->light.radius * v->light.radius) return central_share(s, x, y);

    size_t count = 0;
    for (size_t i = b->from; i < b->to; i++) {
        shadowing found = blocker_shadow(&e->blockers.items[e->shortlists.items[i]], eye);
        if (hides_all(found)) return 0;
        e->suspects.items[count] = e->shortlists.items[i];
        count += hides_some(found);
    }
    bool smooth = v->block->surface.smooth;
    if (count == 0 && (!smooth || v->is_round || way.z > v->light.radius)) return 1;
    vec3 normal = smooth ? vf3_lane(block_normal(v->block, y / LANES, x), y % LANES) : (vec3){0, 0, 1};
    float share = share_past(s, eye, normal, count);
    if (!v->is_round || share == 0) return share;
    return share / maxf(share_past(s, eye, normal, 0), share); /* what is below the face is as the rest */
}

static void flood(exact_query *s, uint64_t wanted[TILE_SIZE])
{
    const penumbra_query *v = s->query;
    for (int x = v->block->left; x < v->block->right;) {
        uint64_t rows = wanted[x] & s->unseen[x], lit = 0;
        if (!rows) {
            x++;
            continue;
        }
        s->unseen[x] &= ~rows;
        for (; rows; rows &= rows - 1) {
            int y = __builtin_ctzll(rows);
            const sample *at = block_sample(v->block, y / LANES, x);
            float share = look(s, x, y, (vec3){at->x[y % LANES], at->y[y % LANES], (float)LIFT});
            s->share->cell[block_cell(v->block, 0, x, y)] = share;
            lit |= (uint64_t)(share > 0) << y;
        }
        for (int i = maxi(x - 1, v->block->left); i < mini(x + 2, v->block->right); i++)
            wanted[i] |= lit | lit << 1 | lit >> 1;
        x = maxi(x - 1, v->block->left);
    }
}

static bool is_inside(const polygon *p, dvec2 point, double winding)
{
    for (int k = 0, before = p->count - 1; k < p->count; before = k++)
        if (cross2(sub2(p->corner[k], p->corner[before]), sub2(point, p->corner[before])) * winding < 0)
            return false;
    return true;
}

/* The mean over a texel, from a Fibonacci lattice of `count` points, each `step` rows from the last. */
static float look_closely(exact_query *s, int x, int y, int count, int step)
{
    const penumbra_query *v = s->query;
    polygon part = block_texel_part(v->block, x, y);
    dvec2 low = {INFINITY, INFINITY}, high = {-INFINITY, -INFINITY};
    for (int k = 0; k < part.count; k++) {
        low = (dvec2){mind(low.x, part.corner[k].x), mind(low.y, part.corner[k].y)};
        high = (dvec2){maxd(high.x, part.corner[k].x), maxd(high.y, part.corner[k].y)};
    }

    float sum = 0;
    int taken = 0, partial = 0;
    for (int i = 0; part.count > 2 && i < count; i++) {
        dvec2 at = {low.x + (high.x - low.x) * (i + 0.5) / count,
                    low.y + (high.y - low.y) * ((i * step + (count + step - 1) / 2) % count + 0.5) / count};
        if (!is_inside(&part, at, patch_winding(v->block->patch))) continue;
        vec3 eye = narrow(field_at(&v->block->surface.position, at));
        float share = look(s, x, y, (vec3){eye.x, eye.y, (float)LIFT});
        sum += share, taken++, partial += share > 0 && share < 1;
    }
    if (2 * taken < count / 2 + 1) return s->share->cell[block_cell(v->block, 0, x, y)];
    /* A penumbra that falls between the points is as good as hard, and a hard shadow's area is known. */
    float central = central_share(s, x, y);
    return partial <= count / 8 && central > 0 && central < 1 ? central : sum / (float)taken;
}

/* Refines the texels of one column of a band where the share is steep, or misses a hard shadow's edge. */
static vf settle(exact_query *s, int band, int x)
{
    const penumbra_query *v = s->query;
    int i = block_cell(v->block, 0, x, band * LANES);
    vf share = *cells(s->share, i), step = vf_splat(0), area = block_sample(v->block, band, x)->area;
    const int beside[4] = {i - 1, i + 1, i - LAYER_STRIDE, i + LAYER_STRIDE};
    for (int k = 0; k < 4; k++) {
        vf other = *cells(s->share, beside[k]);
        step = vf_max(step, vf_where(other >= 0, vf_abs(other - share)));
    }
    vf central = lit_share(*cells(s->central, i), area);
    vi missed = (central > 0) & (central < 1) & ((share < STEEP) | (share > 1 - STEEP));
    for (unsigned lanes = vi_bits((area > 0) & (missed | (step > STEEP))); lanes; lanes &= lanes - 1) {
        int lane = __builtin_ctz(lanes), y = band * LANES + lane;
        bool sharp = missed[lane] || step[lane] > 2.5f * STEEP;
        share[lane] = sharp ? look_closely(s, x, y, 13, 5) : look_closely(s, x, y, 5, 2);
    }
    return vf_max(share, vf_splat(0));
}

static void draw_proxies(exact_query *s)
{
    const penumbra_query *v = s->query;
    raster_window *p = &s->scratch->window;
    window_over_block(v->block, 0, p);
    polygon_runs found = footprint_runs(v->footprint, v->block->instance, v->block->number);
    for (int central = 0; central < 2; central++) {
        for (const polygon_run *d = found.first; d < found.end; d++)
            if ((v->footprint->sets[d->beam].beam->proxy == 0) == central &&
                bounds_meet(d->bounds, window_area(p)))
                window_draw_run(p, v->footprint, d, &AFFINE2_IDENTITY, patch_winding(v->block->patch));
        window_resolve(p, central ? s->central : s->reached, NULL);
    }
}

bool LANES_NAME(penumbra_exact)(penumbra_scratch *e, const penumbra_query *v)
{
    const texel_block *h = v->block;
    exact_query s = {e, v, &e->layers[0], &e->layers[1], .share = &e->layers[2]};
    draw_proxies(&s);

    /* A share of -1 is that of a cell with no surface. */
    for (int x = v->block->left - 1; x <= v->block->right; x++)
        for (int y = h->top / LANES * LANES - LANES; y < h->bottom + LANES; y += LANES)
            *cells(s.share, block_cell(v->block, 0, x, y)) = vf_splat(-1);
    uint64_t wanted[TILE_SIZE] = {0}, any = 0;
    for (int band = 0; band < TILE_BANDS; band++)
        for (int x = h->columns[band].from; x < h->columns[band].to; x++) {
            int i = block_cell(v->block, 0, x, band * LANES);
            vf area = block_sample(v->block, band, x)->area,
               lit = *cells(s.reached, i) + *cells(s.central, i);
            s.unseen[x] |= (uint64_t)vi_bits(area > 0) << band * LANES;
            any |= wanted[x] |= (uint64_t)vi_bits((area > 0) & (lit > area * 1e-3f)) << band * LANES;
            *cells(s.share, i) = vf_where(area <= 0, vf_splat(-1));
        }

    if (any && !list_blockers(e, v)) return false;
    flood(&s, wanted);
    for (int band = 0; band < TILE_BANDS; band++)
        for (int x = h->columns[band].from; x < h->columns[band].to; x++)
            v->shares->area[band][x] *= any ? settle(&s, band, x) : vf_splat(0);
    return !s.out_of_memory;
}

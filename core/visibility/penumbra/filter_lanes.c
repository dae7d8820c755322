/* Filtered soft shadows, after Zeng and He 2010, "Algorithm and Implementation of Soft Shadow".
 *
 * The buffer is a texel block and an apron around it, in the patch's plane. Each cell gets the share of its
 * area that each of the light's proxies lights: percentage-closer filtering, with every tap there could be.
 * The neighbouring patches are drawn into it too, so a seam is nothing to the blur. Then come two passes of a
 * Gaussian. Its width is that of the light as cast through the nearest blocker, which a ray finds for each
 * square of 8 by 8 cells. Its taps walk outwards, and stop at a wall or where the surface ends. */
#include "core/visibility/maps/shadow_map_kernel.h"
#include "core/visibility/penumbra/blur.h"

/* Visibility ------------------------------------------------------------------------------------------- */

/* Leaves out a neighbour that is beside the window, or has none of the proxies above its horizon. */
static bool enlist(penumbra_scratch *e, const penumbra_query *v, const neighbour *n)
{
    contributor c = {adjacency_of(v->lighting->adjacency, n->instance, n->patch),
                     patch_at(v->lighting->patches, n->instance, n->patch), .to_here = n->to_here};
    const patch_summary *summary = c.around.summary;
    bool is_own = e->contributors.count == 0;
    box2f whole = {{0, 0}, {(float)c.patch->width, (float)c.patch->height}};
    if (!is_own && !bounds_meet(bounds_mapped(whole, &n->to_here), window_area(&e->window))) return true;
    c.facing = proxies_facing(&v->footprint->light->proxies, summary->origin, summary->normal);
    if (!is_own && c.facing == 0) return true;

    c.runs = footprint_runs(v->footprint, n->instance, n->patch);
    float lit = 0;
    affine2 to_there = affine2_inverse(&n->to_here);
    c.wanted = bounds_mapped(window_area(&e->window), &to_there);
    c.is_dark = true;
    for (const polygon_run *d = c.runs.first; d < c.runs.end; d++) {
        if (!v->footprint->sets[d->beam].map) lit += d->area;
        c.is_dark &= !bounds_meet(d->bounds, c.wanted);
    }
    c.is_whole = lit > 0 && fabsf(lit - summary->area * (float)c.facing) <
                                UNSEEN * minf(summary->area, 10) + ROUNDING * lit;
    return array_push(&e->contributors, c);
}

static void draw_area(const buffer *b, const contributor *c)
{
    window_draw(b->window, c->patch->corner, c->patch->corner_count, &c->to_here,
                window_winding(c->patch, &c->to_here));
}

/* Beams are drawn in groups. Those with no shadow map share this one, and any other's is 1 + its number. */
#define UNMAPPED 0

/* Draws one group's polygons, and returns the next group that has any, or `next` if that is sooner. Proxies
 * below a patch's horizon do not count, since shading allows for that part of the light. */
static uint32_t draw_lit(const buffer *b, const contributor *c, uint32_t mapped, uint32_t next)
{
    const light_footprint *s = b->query->footprint;
    float weight = window_winding(c->patch, &c->to_here) / (float)maxi(c->facing, 1);
    for (const polygon_run *d = c->runs.first; !c->is_whole && d < c->runs.end; d++) {
        if (!bounds_meet(d->bounds, c->wanted)) continue;
        uint32_t group = s->sets[d->beam].map ? d->beam + 1 : UNMAPPED;
        if (group == mapped) window_draw_run(b->window, s, d, &c->to_here, weight);
        if (group > mapped && group < next) next = group;
    }
    return next;
}

/* One column of the window's cells, with room for vectors that overhang. */
typedef struct {
    float area[WINDOW_SIZE + 3 * LANES], x[WINDOW_SIZE + 3 * LANES], y[WINDOW_SIZE + 3 * LANES];
} cell_column;

/* A cell stands for its centre. One of the block's own stands for its sample, which is on the patch. */
static void sample_column(const buffer *b, int x, bool is_own, sample *out)
{
    const texel_block *own = b->query->block;
    const field *position = &own->surface.position;
    const raster_window *p = b->window;
    cell_column column;
    float from_x = (float)((p->x + x + 0.5) * position->x.x);
    for (int y = 0; y < p->height + 2 * LANES; y += LANES) {
        vf row = vf_lane_numbers() + ((float)(p->y + y - LANES) + 0.5f);
        *(vf *)&column.area[y] = vf_splat(1);
        *(vf *)&column.x[y] = from_x + row * (float)position->y.x;
        *(vf *)&column.y[y] = row * (float)position->y.y;
    }
    for (int band = 0, in_tile = x + own->left - b->apron; is_own && band < TILE_BANDS; band++) {
        if (in_tile < own->columns[band].from || in_tile >= own->columns[band].to) continue;
        const sample *at = block_sample(own, band, in_tile);
        int y = band * LANES - own->top + b->apron + LANES;
        *(vf *)&column.area[y] = vf_select(at->area > 0, at->area, vf_load(&column.area[y]));
        *(vf *)&column.x[y] = vf_select(at->area > 0, at->x, vf_load(&column.x[y]));
        *(vf *)&column.y[y] = vf_select(at->area > 0, at->y, vf_load(&column.y[y]));
    }
    for (int y = LANES; y < p->height + LANES; y += LANES)
        *out++ = (sample){vf_load(&column.area[y]), vf_load(&column.x[y]), vf_load(&column.y[y])};
}

/* Adds what has been drawn to a layer, less the shadows that a map holds. */
static void resolve_mapped(const buffer *b, const shadow_map *m, bool is_own, layer *lit)
{
    const penumbra_query *v = b->query;
    map_reader reader = {v->lighting, v->footprint->light->source, m, v->block, NULL};
    int count = (b->window->height + LANES - 1) / LANES;
    window_resolve(b->window, b->between, NULL);
    for (int x = 0; x < b->window->width; x++) {
        vf *drawn = cells(b->between, cell_index(x, 0));
        vi any = vi_splat(0);
        for (int i = 0; i < count; i++)
            drawn[i] = vf_where(drawn[i] > ROUNDING, drawn[i]), any |= drawn[i] > 0;
        if (!vi_bits(any)) continue;
        sample at[WINDOW_SIZE / LANES];
        sample_column(b, x, is_own, at);
        LANES_NAME(shadow_map_dim)(&reader, at, count, drawn);
        for (int i = 0; i < count; i++) *cells(lit, cell_index(x, i * LANES)) += drawn[i];
    }
}

static void resolve_lit(const buffer *b, const contributor *first, const contributor *end, layer *lit,
                        layer *base)
{
    for (uint32_t group = UNMAPPED, next; group != UINT32_MAX; group = next) {
        next = UINT32_MAX;
        for (const contributor *c = first; c < end; c++) next = draw_lit(b, c, group, next);
        if (group == UNMAPPED)
            window_resolve(b->window, lit, base);
        else
            resolve_mapped(b, b->query->footprint->sets[group - 1].map, lit == b->own, lit);
    }
}

/* Those that are wholly lit are drawn once, for both layers. A layer with nothing of its own to hold is
 * replaced by one that has the same values. */
static void draw_patches(const buffer *b, const contributor *first, const contributor *end, layer **lit,
                         layer **area)
{
    layer *whole = b->blank;
    bool any_partly = false, all_whole = true;
    for (const contributor *c = first; c < end; c++) {
        if (c->is_whole) draw_area(b, c), whole = *area;
        any_partly |= !c->is_whole && !c->is_dark, all_whole &= c->is_whole;
    }
    if (whole != b->blank) window_resolve(b->window, whole, NULL);

    if (all_whole) {
        *lit = *area = whole;
        return;
    }
    if (any_partly || whole != b->blank)
        resolve_lit(b, first, end, *lit, whole == b->blank ? NULL : whole);
    else
        *lit = b->blank;

    for (const contributor *c = first; c < end; c++)
        if (!c->is_whole) draw_area(b, c);
    window_resolve(b->window, *area, whole == b->blank ? NULL : whole);
}

static bool has_penumbra(const buffer *b)
{
    vi partly = vi_splat(0);
    for (int x = 0; x < b->window->width; x++)
        for (int y = 0, i = cell_index(x, 0); y < b->window->height; y += LANES, i += LANES) {
            vf lit = *cells(b->own, i) + *cells(b->lit, i), area = *cells(b->area, i) + *cells(b->beside, i);
            partly |= (lit > SOME_SURFACE) & (lit < area - SOME_SURFACE);
        }
    return vi_bits(partly) != 0;
}

/* Walls ------------------------------------------------------------------------------------------------ */

#define TOUCH 0.01 /* texels: a wall on the line between two cells closes both */

/* Closes each cell that the wall touches. A wall that runs along an axis does not stop taps along it. */
static void close_cells(const buffer *b, dvec2 p, dvec2 q)
{
    dvec2 low = {mind(p.x, q.x), mind(p.y, q.y)}, high = {maxd(p.x, q.x), maxd(p.y, q.y)};
    if (high.x < -TOUCH || high.y < -TOUCH || low.y > b->window->height + TOUCH) return;
    bool stops_x = high.y - low.y > TOUCH, stops_y = high.x - low.x > TOUCH;
    double slope = stops_y ? (q.y - p.y) / (q.x - p.x) : 0;
    int end = (int)clampd(high.x + TOUCH + 1, 0, b->window->width);
    for (int x = (int)clampd(low.x - TOUCH, 0, end); x < end; x++) {
        double from = stops_y ? p.y + (clampd(x, low.x, high.x) - p.x) * slope : low.y;
        double to = stops_y ? p.y + (clampd(x + 1, low.x, high.x) - p.x) * slope : high.y;
        int bottom = (int)clampd(maxd(from, to) + TOUCH + 1, 0, b->window->height);
        for (int y = (int)clampd(mind(from, to) - TOUCH, 0, bottom); y < bottom; y++) {
            if (stops_x) b->open[0]->cell[cell_index(x, y)] = 0;
            if (stops_y) b->open[1]->cell[cell_index(x, y)] = 0;
        }
    }
}

static void draw_walls(const buffer *b, const contributor *c)
{

    affine2 map = c->to_here;
    map.origin = sub2(map.origin, (dvec2){b->window->x, b->window->y});
    for (size_t i = 0; i < c->around.wall_count; i++) {
        const wall *w = &c->around.walls[i];
        close_cells(b, affine2_point(&map, w->from), affine2_point(&map, add2(w->from, w->along)));
    }
}

static void open_all(const buffer *b)
{
    for (int x = -1; x <= b->window->width; x++)
        for (int y = -LANES; y < b->window->height + LANES; y += LANES) {
            bool within = x >= 0 && x < b->window->width && y >= 0;
            *cells(b->open[0], cell_index(x, y)) = *cells(b->open[1], cell_index(x, y)) = vf_splat(within);
        }
}

/* In a cell that a wall touches, a neighbour may be on the far side, so only the patch's own part counts. */
static void merge(const buffer *b)
{
    for (int x = 0; x < b->window->width; x++)
        for (int y = 0, i = cell_index(x, 0); y < b->window->height + LANES; y += LANES, i += LANES) {
            vf clear = *cells(b->open[0], i) * *cells(b->open[1], i);
            vi within = LANE_NUMBERS < b->window->height - y;
            vf area = vf_where(within, *cells(b->area, i) + clear * *cells(b->beside, i));
            *cells(b->share, i) = lit_share(*cells(b->own, i) + clear * *cells(b->lit, i), area);
            for (int k = 0; k < 2; k++)
                *cells(b->open[k], i) = vf_where(area > SOME_SURFACE, *cells(b->open[k], i));
        }
}

/* Blocks ----------------------------------------------------------------------------------------------- */

/* False if there turns out to be nothing to blur. */
static bool filter(buffer *b, const contributor *first, const contributor *end)
{
    open_all(b);
    for (const contributor *c = first; c < end; c++) draw_walls(b, c);
    merge(b);
    if (!find_widths(b)) return false;
    blur(b, 0, b->share, b->between);
    blur(b, 1, b->between, b->share);
    return true;
}

bool LANES_NAME(penumbra_filter)(penumbra_scratch *e, const penumbra_query *v)
{
    const texel_block *h = v->block;
    patch_adjacency here = adjacency_of(v->lighting->adjacency, h->instance, h->number);
    layer *l = e->layers;
    buffer b;
    b.query = v, b.window = &e->window, b.apron = here.summary->is_tiny ? 0 : v->footprint->light->apron;
    b.own = l, b.area = l + 1, b.lit = l + 2, b.beside = l + 3, b.blank = &e->blank;
    b.open[0] = l + 4, b.open[1] = l + 5, b.share = l + 6, b.between = l + 7;
    window_over_block(v->block, b.apron, b.window);
    e->contributors.count = 0;
    if (!enlist(e, v, &(neighbour){h->instance, h->number, AFFINE2_IDENTITY})) return false;
    for (size_t i = 0; i < here.neighbour_count; i++)
        if (!enlist(e, v, &here.neighbours[i])) return false;

    const contributor *own = e->contributors.items, *end = own + e->contributors.count;
    bool all_lit = true, all_dark = true, filtered = false;
    for (const contributor *c = own; c < end; c++) all_lit &= c->is_whole, all_dark &= c->is_dark;
    if (!all_lit && !all_dark) {
        draw_patches(&b, own, own + 1, &b.own, &b.area);
        draw_patches(&b, own + 1, end, &b.lit, &b.beside);
        filtered = !here.summary->is_tiny && has_penumbra(&b) && filter(&b, own, end);
    }

    for (int band = 0; band < TILE_BANDS; band++)
        for (int x = h->columns[band].from; x < h->columns[band].to; x++) {
            int i = block_cell(v->block, b.apron, x, band * LANES);
            v->shares->area[band][x] *= all_lit || all_dark ? vf_splat(all_lit)
                                        : filtered          ? *cells(b.share, i)
                                                            : lit_share(*cells(b.own, i), *cells(b.area, i));
        }
    return true;
}

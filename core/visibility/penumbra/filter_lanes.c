/* Filtered soft shadows, after Zeng and He 2010, "Algorithm and Implementation of Soft Shadow".
 *
 * The buffer is a sheet and an apron around it, in the patch's plane. Each cell gets the share of its area
 * that each of the light's points lights: percentage-closer filtering, with every tap there could be. The
 * neighbouring patches are drawn into it too, so a seam is nothing to the blur. Then come two passes of a
 * Gaussian. Its width is that of the light as cast through the nearest blocker, which a ray finds for each
 * block of cells. Its taps walk outwards, and stop at a wall or where the surface ends. */
#include "core/visibility/maps/shadow_map_kernel.h"
#include "core/visibility/penumbra/blur.h"

/* Visibility ------------------------------------------------------------------------------------------- */

/* Leaves out a neighbour that is beside the window, or has none of the light's points above its horizon. */
static bool enlist(penumbra_scratch *e, const visit *v, const neighbour *n)
{
    contributor c = {adjacency_site(v->adjacency, n->instance, n->patch),
                     &patches_of(v->patches, n->instance)->patches.items[n->patch], .to_here = n->to_here};
    bool is_own = e->contributors.count == 0;
    box2f whole = {{0, 0}, {(float)c.patch->width, (float)c.patch->height}};
    if (!is_own && !bounds_meet(bounds_mapped(whole, &n->to_here), plot_bounds(&e->raster_window)))
        return true;
    c.facing = light_points_facing(v->light_footprint->points, v->lamp.kind == LIGHT_SUN, c.site->origin,
                                   c.site->normal);
    if (!is_own && c.facing == 0) return true;

    c.polygon_runs = light_footprint_find(v->light_footprint, n->instance, n->patch);
    float lit = 0;
    affine2 to_there = affine2_inverse(&n->to_here);
    c.wanted = bounds_mapped(plot_bounds(&e->raster_window), &to_there);
    c.is_dark = true;
    for (const polygon_run *d = c.polygon_runs.first; d < c.polygon_runs.end; d++) {
        if (!v->light_footprint->sets[d->beam].shadow_map) lit += d->area;
        c.is_dark &= !bounds_meet(d->bounds, c.wanted);
    }
    c.is_whole = lit > 0 && fabsf(lit - c.site->area * (float)c.facing) <
                                UNSEEN * minf(c.site->area, 10) + ROUNDING * lit;
    return array_push(&e->contributors, c);
}

static void draw_area(const buffer *b, const contributor *c)
{
    plot_draw(b->raster_window, c->patch->corner, c->patch->corner_count, &c->to_here,
              plot_winding(c->patch, &c->to_here));
}

/* Beams are drawn in groups. Those with no shadow map are one, and each other's is one more than its number.
 */
#define UNMAPPED 0

/* Draws one group's polygons, and returns the next group that has any, or `next` if that is sooner. Points
 * below a patch's horizon have no say, since shading allows for that part of the light. */
static uint32_t draw_lit(const buffer *b, const contributor *c, uint32_t mapped, uint32_t next)
{
    const light_footprint *s = b->visit->light_footprint;
    float weight = plot_winding(c->patch, &c->to_here) / (float)maxi(c->facing, 1);
    for (const polygon_run *d = c->polygon_runs.first; !c->is_whole && d < c->polygon_runs.end; d++) {
        if (!bounds_meet(d->bounds, c->wanted)) continue;
        uint32_t group = s->sets[d->beam].shadow_map ? d->beam + 1 : UNMAPPED;
        if (group == mapped) plot_draw_polygon_run(b->raster_window, s, d, &c->to_here, weight);
        if (group > mapped && group < next) next = group;
    }
    return next;
}

/* Adds what has been drawn to a layer, less the shadows of detail. */
static void resolve_mapped(const buffer *b, const shadow_map *m, layer *lit)
{
    const surface *s = &b->visit->sheet->surface;
    const raster_window *p = b->raster_window;
    int count = (p->height + LANES - 1) / LANES;
    plot_resolve(b->raster_window, b->between, NULL);
    for (int x = 0; x < p->width; x++) {
        sample at[PLOT_SIZE / LANES];
        vf *drawn = cells(b->between, cell_index(x, 0));
        float from_x = (float)((p->x + x + 0.5) * s->position.x.x);
        for (int i = 0; i < count; i++) {
            vf row = vf_lane_numbers() + ((float)(p->y + i * LANES) + 0.5f);
            at[i] =
                (sample){vf_splat(1), from_x + row * (float)s->position.y.x, row * (float)s->position.y.y};
            drawn[i] = vf_where(drawn[i] > ROUNDING, drawn[i]);
        }
        LANES_NAME(shadow_map_dim)(m, s, at, count, drawn);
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
            plot_resolve(b->raster_window, lit, base);
        else
            resolve_mapped(b, b->visit->light_footprint->sets[group - 1].shadow_map, lit);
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
    if (whole != b->blank) plot_resolve(b->raster_window, whole, NULL);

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
    plot_resolve(b->raster_window, *area, whole == b->blank ? NULL : whole);
}

static bool has_penumbra(const buffer *b)
{
    vi partly = vi_splat(0);
    for (int x = 0; x < b->raster_window->width; x++)
        for (int y = 0, i = cell_index(x, 0); y < b->raster_window->height; y += LANES, i += LANES) {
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
    if (high.x < -TOUCH || high.y < -TOUCH || low.y > b->raster_window->height + TOUCH) return;
    bool stops_x = high.y - low.y > TOUCH, stops_y = high.x - low.x > TOUCH;
    double slope = stops_y ? (q.y - p.y) / (q.x - p.x) : 0;
    int end = (int)clampd(high.x + TOUCH + 1, 0, b->raster_window->width);
    for (int x = (int)clampd(low.x - TOUCH, 0, end); x < end; x++) {
        double from = stops_y ? p.y + (clampd(x, low.x, high.x) - p.x) * slope : low.y;
        double to = stops_y ? p.y + (clampd(x + 1, low.x, high.x) - p.x) * slope : high.y;
        int bottom = (int)clampd(maxd(from, to) + TOUCH + 1, 0, b->raster_window->height);
        for (int y = (int)clampd(mind(from, to) - TOUCH, 0, bottom); y < bottom; y++) {
            if (stops_x) b->open[0]->cell[cell_index(x, y)] = 0;
            if (stops_y) b->open[1]->cell[cell_index(x, y)] = 0;
        }
    }
}

static void draw_walls(const buffer *b, const contributor *c)
{
    const site *s = c->site;
    affine2 map = c->to_here;
    map.origin = sub2(map.origin, (dvec2){b->raster_window->x, b->raster_window->y});
    for (const wall *w = s->walls.items; w < s->walls.items + s->walls.count; w++)
        close_cells(b, affine2_point(&map, widen2(w->from)), affine2_point(&map, widen2(w->to)));
}

static void open_all(const buffer *b)
{
    for (int x = -1; x <= b->raster_window->width; x++)
        for (int y = -LANES; y < b->raster_window->height + LANES; y += LANES) {
            bool within = x >= 0 && x < b->raster_window->width && y >= 0;
            *cells(b->open[0], cell_index(x, y)) = *cells(b->open[1], cell_index(x, y)) = vf_splat(within);
        }
}

/* In a cell that a wall touches, a neighbour may be on the other side, so only the patch's own part counts.
 */
static void merge(const buffer *b)
{
    for (int x = 0; x < b->raster_window->width; x++)
        for (int y = 0, i = cell_index(x, 0); y < b->raster_window->height + LANES; y += LANES, i += LANES) {
            vf clear = *cells(b->open[0], i) * *cells(b->open[1], i);
            vi within = LANE_NUMBERS < b->raster_window->height - y;
            vf area = vf_where(within, *cells(b->area, i) + clear * *cells(b->beside, i));
            *cells(b->share, i) = lit_share(*cells(b->own, i) + clear * *cells(b->lit, i), area);
            for (int k = 0; k < 2; k++)
                *cells(b->open[k], i) = vf_where(area > SOME_SURFACE, *cells(b->open[k], i));
        }
}

/* Visits ----------------------------------------------------------------------------------------------- */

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

bool LANES_NAME(visit_filter)(penumbra_scratch *e, const visit *v)
{
    const sheet *h = v->sheet;
    const site *here = adjacency_site(v->adjacency, h->instance, h->patch);
    layer *l = e->layers;
    buffer b;
    b.visit = v, b.raster_window = &e->raster_window,
    b.apron = here->is_tiny ? 0 : v->light_footprint->points->apron;
    b.own = l, b.area = l + 1, b.lit = l + 2, b.beside = l + 3, b.blank = &e->blank;
    b.open[0] = l + 4, b.open[1] = l + 5, b.share = l + 6, b.between = l + 7;
    visit_plot(v, b.apron, b.raster_window);
    e->contributors.count = 0;
    if (!enlist(e, v, &(neighbour){h->instance, h->patch, AFFINE2_IDENTITY})) return false;
    for (size_t i = 0; i < here->neighbours.count; i++)
        if (!enlist(e, v, &here->neighbours.items[i])) return false;

    const contributor *own = e->contributors.items, *end = own + e->contributors.count;
    bool all_lit = true, all_dark = true, filtered = false;
    for (const contributor *c = own; c < end; c++) all_lit &= c->is_whole, all_dark &= c->is_dark;
    if (!all_lit && !all_dark) {
        draw_patches(&b, own, own + 1, &b.own, &b.area);
        draw_patches(&b, own + 1, end, &b.lit, &b.beside);
        filtered = !here->is_tiny && has_penumbra(&b) && filter(&b, own, end);
    }

    for (int band = 0; band < TILE_BANDS; band++)
        for (int x = h->columns[band].from; x < h->columns[band].to; x++) {
            int i = visit_cell(v, b.apron, x, band * LANES);
            e->visible.share[band][x] = all_lit || all_dark ? vf_splat(all_lit)
                                        : filtered          ? *cells(b.share, i)
                                                            : lit_share(*cells(b.own, i), *cells(b.area, i));
        }
    return true;
}

#include "core/atlas/draft.h"

#include "core/atlas/given.h"

bool draft_unfold(draft *d, const scene *s, const atlas_options *options, pool *threads, int worker)
{
    const affine *m = &d->plan->scale;
    double per_metre = 1 / options->texel_size;
    affine to_texels = {scale(m->x, per_metre), scale(m->y, per_metre), scale(m->z, per_metre), {0, 0, 0}};
    const scene_mesh *mesh = &s->meshes.items[d->plan->mesh];
    if (!given_lay_out(mesh, &to_texels, options, &d->given, &d->set, &d->island_of)) return false;
    if (d->given.kept)
        progress_advance(options->progress, UNFOLD_STEPS * d->set.triangles.count, worker);
    else if (!charts_unfold(mesh, &to_texels, options, threads, worker, &d->set))
        return false;
    if (d->set.charts.count > 0) return true;

    /* Nothing has any area, but chart triangles need a block to be in. */
    return array_push(&d->set.triangles,
                      (uv_triangle){0, ATLAS_UNCUT, {{0.5, 0.5}, {0.5, 0.5}, {0.5, 0.5}}}) &&
           array_push(&d->set.charts, (chart){0, 1, {1, 1}});
}

double draft_texels(const draft *d, int padding)
{
    double sum = 0;
    for (size_t i = 0; i < d->set.charts.count; i++) {
        const chart *c = &d->set.charts.items[i];
        const uv_triangle *triangles = d->set.triangles.items + c->first_triangle;
        double area = 0, longer = maxd(c->size.x, c->size.y);
        for (const uv_triangle *p = triangles; p < triangles + c->triangle_count; p++)
            area += fabs(doubled_area(p->uv)) / 2;
        sum += maxd(area, longer) + (i > 0 ? padding * longer : 0);
    }
    return sum * d->plan->instance_count;
}

bool draft_begin_tracing(draft *d)
{
    d->shapes = allocate(footprint, 2 * d->set.charts.count);
    return d->shapes != NULL;
}

bool draft_trace(draft *d, size_t chart_index, int coarsest_mip)
{
    const chart *c = &d->set.charts.items[chart_index];
    const uv_triangle *triangles = d->set.triangles.items + c->first_triangle;
    atlas_size size = {(int)c->size.x, (int)c->size.y};
    for (int transposed = 0; transposed <= !d->given.kept; transposed++) {
        footprint *shape = &d->shapes[2 * chart_index + transposed];
        if (!footprint_trace(triangles, c->triangle_count, size, transposed, shape) ||
            !footprint_coarsen(shape, coarsest_mip))
            return false;
    }
    return true;
}

pack_item draft_item(const draft *d, size_t chart_index)
{
    const footprint *shapes = d->shapes + 2 * chart_index;
    return (pack_item){.upright = &shapes[0], .transposed = d->given.kept ? NULL : &shapes[1]};
}

/* To steps that a float holds exactly anywhere on a page of the default size. Packing then moves a chart
 * without rounding it anew, so its texels are the same points of the world wherever it goes. */
static dvec2 snapped(dvec2 uv)
{
    const double steps = 0x1p13; /* to a texel */
    return (dvec2){floor(uv.x * steps + 0.5) / steps, floor(uv.y * steps + 0.5) / steps};
}

static chart_triangle place_triangle(const draft *d, const pack_item *items, size_t number,
                                     const uv_triangle *p)
{
    const pack_item *item = &items[number];
    chart_triangle placed = {.block = item->place.page, .cut = p->cut, .chart = (uint32_t)number};
    if (d->given.kept) placed.chart = d->island_of[p->triangle];
    for (int k = 0; k < 3; k++) {
        dvec2 uv = pack_position(item, snapped(p->uv[k]));
        placed.uv[k] = (vec2){(float)uv.x, (float)uv.y};
    }
    return placed;
}

/* Numbers the chart triangles by mesh triangle. A mesh triangle that is in no chart gets one. */
static void number_triangles(const chart_set *set, uint32_t triangle_count, uint32_t *first_piece)
{
    for (const chart *c = set->charts.items; c < set->charts.items + set->charts.count; c++)
        for (size_t i = 0; i < c->triangle_count; i++)
            first_piece[set->triangles.items[c->first_triangle + i].triangle + 1]++;
    for (uint32_t t = 0; t < triangle_count; t++)
        first_piece[t + 1] = first_piece[t] + (first_piece[t + 1] ? first_piece[t + 1] : 1);
}

/* `last_cut` is scratch, one for each mesh triangle. It stays 0 for those that are in no chart. */
static void write_triangles(const draft *d, const pack_item *items, uint32_t triangle_count,
                            uint32_t *last_cut, atlas_layout *out)
{
    const chart_set *set = &d->set;
    const uv_triangle *all = set->triangles.items;
    for (const uv_triangle *p = all; p < all + set->triangles.count; p++)
        if (p->cut > last_cut[p->triangle]) last_cut[p->triangle] = p->cut;
    for (size_t c = 0; c < set->charts.count; c++) {
        const uv_triangle *first = all + set->charts.items[c].first_triangle;
        for (const uv_triangle *p = first; p < first + set->charts.items[c].triangle_count; p++)
            out->pieces.items[out->first_piece[p->triangle + 1] - 1 - (last_cut[p->triangle] - p->cut)] =
                place_triangle(d, items, c, p);
    }

    /* A triangle in no chart is a point on the one before it, so it adds no texel and splits no primitive. */
    chart_triangle previous =
        place_triangle(d, items, 0, &set->triangles.items[set->charts.items->first_triangle]);
    for (uint32_t t = 0; t < triangle_count; t++) {
        chart_triangle *first = &out->pieces.items[out->first_piece[t]];
        if (!last_cut[t])
            *first = (chart_triangle){previous.block,
                                      ATLAS_UNCUT,
                                      {previous.uv[0], previous.uv[0], previous.uv[0]},
                                      previous.chart};
        previous = *first;
    }
    out->pieces.count = out->first_piece[triangle_count];
}

bool draft_finish(const draft *d, const pack_item *items, uint32_t triangle_count, atlas_layout *out)
{
    out->mesh = d->plan->mesh;
    out->given = d->given;
    if (d->given.kept) out->given.offset = pack_position(items, d->given.offset);
    for (size_t i = 0; i < d->set.cuts.count; i++)
        if (!array_push(&out->cuts, d->set.cuts.items[i])) return false;
    out->first_piece = allocate(uint32_t, (size_t)triangle_count + 1);
    if (!out->first_piece) return false;
    number_triangles(&d->set, triangle_count, out->first_piece);

    uint32_t *last_cut = allocate(uint32_t, triangle_count);
    bool ok = last_cut && array_reserve(&out->pieces, out->first_piece[triangle_count]);
    if (ok) write_triangles(d, items, triangle_count, last_cut, out);
    free(last_cut);
    return ok && atlas_layout_index(out);
}

void draft_free(draft *d)
{
    for (size_t i = 0; d->shapes && i < 2 * d->set.charts.count; i++) footprint_free(&d->shapes[i]);
    free(d->shapes);
    free(d->island_of);
    charts_free(&d->set);
}

#include "core/visibility/penumbra/footprint.h"

#define BEYOND_PROXIES 32 /* texels in which to look for light from the parts of a light between them */

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static uint64_t owner_of(uint32_t instance, uint32_t number) { return (uint64_t)instance << 32 | number; }

box2f bounds_mapped(box2f e, const affine2 *map)
{
    box2f out = BOX2F_EMPTY;
    for (int k = 0; k < 4; k++) {
        dvec2 p = affine2_point(map, (dvec2){k & 1 ? e.high.x : e.low.x, k & 2 ? e.high.y : e.low.y});
        box2f_include(&out, (vec2){(float)p.x, (float)p.y});
    }
    return out;
}

static int polygon_run_order(const void *a, const void *b)
{
    const polygon_run *p = a, *q = b;
    if (p->owner != q->owner) return ORDER(p->owner, q->owner);
    return p->beam != q->beam ? ORDER(p->beam, q->beam) : ORDER(p->first, q->first);
}

static int bin_order(const void *a, const void *b)
{
    const bin *p = a, *q = b;
    if (p->tile != q->tile) return ORDER(p->tile, q->tile);
    if (p->kind != q->kind) return ORDER(p->kind, q->kind);
    uint64_t first = owner_of(p->instance, p->part), second = owner_of(q->instance, q->part);
    return first != second ? ORDER(first, second) : ORDER(p->first, q->first);
}

static bool list_runs(light_footprint *s, uint32_t beam)
{
    const binned_beam *set = &s->sets[beam];
    for (size_t i = 0; i < set->bins.count; i++) {
        const bin *k = &set->bins.items[i];
        if (k->kind != BIN_POLYGONS || (i && k[-1].first == k->first))
            continue; /* the same, in another tile */
        polygon_run d = {owner_of(k->instance, k->part), beam, k->first, k->count, 0, BOX2F_EMPTY};
        for (uint32_t p = k->first; p < k->first + k->count; p++) {
            const vec2 *corner = set->polygons.corners.items + polygon_list_start(&set->polygons, p),
                       *end = set->polygons.corners.items + set->polygons.ends.items[p];
            d.area += (float)fabs(polygon_doubled_area(corner, end) / 2);
            for (; corner < end; corner++) box2f_include(&d.bounds, *corner);
        }
        if (!array_push(&s->runs, d)) return false;
    }
    return true;
}

/* Adds the tiles that a patch has within the apron of some bounds. */
static bool bin_near(light_footprint *s, const scene_patches *r, const film_tiles *c, uint32_t instance,
                     uint32_t number, box2f e)
{
    const patch *p = patch_at(r, instance, number);
    float apron = (float)(s->light->is_measured ? BEYOND_PROXIES : s->light->apron);
    e = (box2f){{e.low.x - apron, e.low.y - apron}, {e.high.x + apron, e.high.y + apron}};
    return !bounds_meet(e, (box2f){{0, 0}, {(float)p->width, (float)p->height}}) ||
           bins_spread(r, c, (bin){.instance = instance, .part = number, .kind = BIN_PENUMBRA}, e,
                       &s->reached.bins);
}

static bool list_bins(light_footprint *s, const lighting *l, const film_tiles *c)
{
    for (size_t i = 0; i < s->runs.count;) {
        uint64_t owner = s->runs.items[i].owner;
        box2f lit = BOX2F_EMPTY;
        for (; i < s->runs.count && s->runs.items[i].owner == owner; i++) {
            box2f_include(&lit, s->runs.items[i].bounds.low);
            box2f_include(&lit, s->runs.items[i].bounds.high);
        }
        uint32_t instance = (uint32_t)(owner >> 32), number = (uint32_t)owner;
        if (!bin_near(s, l->patches, c, instance, number, lit)) return false;
        if (s->light->apron == 0) continue;
        patch_adjacency around = adjacency_of(l->adjacency, instance, number);
        for (size_t k = 0; k < around.neighbour_count; k++) {
            const neighbour *n = &around.neighbours[k];
            affine2 to_there = affine2_inverse(&n->to_here);
            if (!bin_near(s, l->patches, c, n->instance, n->patch, bounds_mapped(lit, &to_there)))
                return false;
        }
    }
    return true;
}

/* A measured light lights a cluster once, however many of its beams get there. */
static bool take_points(light_footprint *s, binned_beam *set)
{
    for (const bin *k = set->bins.items; k != set->bins.items + set->bins.count; k++)
        if (k->kind == BIN_POINTS && !array_push(&s->reached.bins, *k)) return false;
    array_free(&set->bins);
    return true;
}

bool footprint_build(const lighting *l, const film_tiles *c, const traced_light *light, binned_beam *sets,
                     light_footprint *out)
{
    *out = (light_footprint){light, sets, .reached = {light, sets->beam, .footprint = out}};
    for (uint32_t beam = 0; beam < light->beam_count; beam++)
        if (!list_runs(out, beam) || (light->is_measured && !take_points(out, &sets[beam]))) return false;
    if (out->runs.count) qsort(out->runs.items, out->runs.count, sizeof(polygon_run), polygon_run_order);
    if (!list_bins(out, l, c)) return false;

    bin_list *list = &out->reached.bins;
    if (list->count) qsort(list->items, list->count, sizeof(bin), bin_order);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (kept > 0 && bin_order(&list->items[kept - 1], &list->items[i]) == 0) continue;
        bin *k = &list->items[kept++];
        *k = list->items[i];
        if (k->kind == BIN_PENUMBRA) k->extent = patch_extent(l->patches, c, k);
    }
    list->count = kept;
    return true;
}

void footprint_free(light_footprint *s)
{
    array_free(&s->runs);
    binned_beam_free(&s->reached);
}

polygon_runs footprint_runs(const light_footprint *s, uint32_t instance, uint32_t number)
{
    uint64_t owner = owner_of(instance, number);
    const polygon_run *first = s->runs.items, *all = first + s->runs.count;
    for (size_t count = s->runs.count; count;) {
        size_t half = count / 2;
        bool before = first[half].owner < owner;
        first += before ? half + 1 : 0;
        count = before ? count - half - 1 : half;
    }
    const polygon_run *end = first;
    while (end < all && end->owner == owner) end++;
    return (polygon_runs){first, end};
}

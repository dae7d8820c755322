#include "core/visibility/penumbra/footprint.h"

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
    return p->beam != q->beam ? ORDER(p->beam, q->beam) : ORDER(p->first_polygon, q->first_polygon);
}

static int visit_order(const void *a, const void *b)
{
    const bin *p = a, *q = b;
    if (p->tile != q->tile) return ORDER(p->tile, q->tile);
    uint64_t first = owner_of(p->instance, p->patch), second = owner_of(q->instance, q->patch);
    return first != second ? ORDER(first, second) : ORDER(p->first_polygon, q->first_polygon);
}

static bool list_daubs(light_footprint *s, uint32_t beam)
{
    const binned_beam *set = &s->sets[beam];
    for (size_t i = 0; i < set->bins.count; i++) {
        const bin *k = &set->bins.items[i];
        if (k->patch == BIN_OF_SPLATS) {
            bin splats = *k;
            splats.instance = beam;
            if (!array_push(&s->visits, splats)) return false;
            continue;
        }
        if (i && k[-1].patch == k->patch && k[-1].first_polygon == k->first_polygon)
            continue; /* in another tile */
        polygon_run d = {
            owner_of(k->instance, k->patch), beam, k->first_polygon, k->polygon_count, 0, BOX2F_EMPTY};
        for (uint32_t p = k->first_polygon; p < k->first_polygon + k->polygon_count; p++) {
            const vec2 *corner = set->polygons.corners.items + polygon_list_start(&set->polygons, p),
                       *end = set->polygons.corners.items + set->polygons.ends.items[p];
            d.area += (float)fabs(polygon_doubled_area(corner, end) / 2);
            for (; corner < end; corner++) box2f_include(&d.bounds, *corner);
        }
        if (!array_push(&s->polygon_runs, d)) return false;
    }
    return true;
}

/* Visits the tiles that a patch has within the apron of some bounds. */
static bool visit_near(light_footprint *s, const scene_patches *r, const film_tiles *c, bin k, box2f e)
{
    const patch *p = &patches_of(r, k.instance)->patches.items[k.patch];
    float apron = (float)s->points->apron, last_x = (float)(p->width - 1), last_y = (float)(p->height - 1);
    e = (box2f){{maxf(e.low.x - apron, 0), maxf(e.low.y - apron, 0)}, {e.high.x + apron, e.high.y + apron}};
    if (!bounds_meet(e, (box2f){{0, 0}, {last_x + 1, last_y + 1}})) return true;

    atlas_place at = patch_place(r, k.instance, p);
    const tile_grid *grid = &c->pages[at.page];
    int right = at.x + (int)minf(e.high.x, last_x), bottom = at.y + (int)minf(e.high.y, last_y);
    for (int y = (at.y + (int)e.low.y) / TILE_SIZE; y <= bottom / TILE_SIZE; y++)
        for (int x = (at.x + (int)e.low.x) / TILE_SIZE; x <= right / TILE_SIZE; x++) {
            k.tile = grid->first_tile + (uint32_t)(y * grid->columns + x);
            if (!array_push(&s->visits, k)) return false;
        }
    return true;
}

static bool list_visits(light_footprint *s, const scene_patches *r, const film_tiles *c, const adjacency *t)
{
    for (size_t i = 0; i < s->polygon_runs.count;) {
        uint64_t owner = s->polygon_runs.items[i].owner;
        box2f lit = BOX2F_EMPTY;
        for (; i < s->polygon_runs.count && s->polygon_runs.items[i].owner == owner; i++) {
            box2f_include(&lit, s->polygon_runs.items[i].bounds.low);
            box2f_include(&lit, s->polygon_runs.items[i].bounds.high);
        }
        bin own = {.instance = (uint32_t)(owner >> 32), .patch = (uint32_t)owner};
        if (!visit_near(s, r, c, own, lit)) return false;

        const site *here = t ? adjacency_site(t, own.instance, own.patch) : NULL;
        for (size_t k = 0; here && k < here->neighbours.count; k++) {
            const neighbour *n = &here->neighbours.items[k];
            affine2 to_there = affine2_inverse(&n->to_here);
            bin other = {.instance = n->instance, .patch = n->patch};
            if (!visit_near(s, r, c, other, bounds_mapped(lit, &to_there))) return false;
        }
    }
    return true;
}

bool light_footprint_take(light_footprint *s, const scene_patches *r, const film_tiles *c, const adjacency *t)
{
    for (uint32_t beam = 0; beam < s->points->beam_count; beam++)
        if (!list_daubs(s, beam)) return false;
    if (s->polygon_runs.count)
        qsort(s->polygon_runs.items, s->polygon_runs.count, sizeof(polygon_run), polygon_run_order);

    if (!list_visits(s, r, c, t)) return false;
    if (s->visits.count == 0) return true;
    bin *visit = s->visits.items;
    qsort(visit, s->visits.count, sizeof(bin), visit_order);
    size_t kept = 1;
    for (size_t i = 1; i < s->visits.count; i++)
        if (visit_order(&visit[kept - 1], &visit[i]) != 0) visit[kept++] = visit[i];
    s->visits.count = kept;
    return true;
}

void light_footprint_free(light_footprint *s)
{
    array_free(&s->polygon_runs);
    array_free(&s->visits);
}

polygon_runs light_footprint_find(const light_footprint *s, uint32_t instance, uint32_t number)
{
    uint64_t owner = owner_of(instance, number);
    const polygon_run *first = s->polygon_runs.items, *all = first + s->polygon_runs.count;
    for (size_t count = s->polygon_runs.count; count;) {
        size_t half = count / 2;
        bool before = first[half].owner < owner;
        first += before ? half + 1 : 0;
        count = before ? count - half - 1 : half;
    }
    const polygon_run *end = first;
    while (end < all && end->owner == owner) end++;
    return (polygon_runs){first, end};
}

size_t light_footprint_first_visit(const light_footprint *s, uint32_t tile_number)
{
    size_t low = 0, high = s->visits.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (s->visits.items[middle].tile < tile_number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

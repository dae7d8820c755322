/* Wherever a wall passes through a cell, a renderer blends that cell's four texels on both sides of it. Each
 * side that can be seen claims all four, and names for each a source: the nearest texel on that side which no
 * wall cuts.  A side that is inside a solid claims nothing.
 *
 * A texel with claims from one side then continues that side's light, under the wall if need be. Under a thin
 * wall both sides claim it and the darker wins, since a dark rim looks like a contact shadow and a bright one
 * like a hole. No other texel changes.
 *
 * Mips blend texels from further off. So a side that has no short way round its wall also claims what is
 * behind the wall in the squares that it reads at the coarsest level. That only ever dims them. */
#include "core/post/leaks.h"

#include "core/atlas/burial.h"
#include "core/atlas/texel.h"
#include "core/post/slope.h"

#define FURTHEST_SOURCE 3 /* steps from its target */

/* A texel that is read with less weight than this on one side is of no concern to that side: an eighth of
 * the ten-thousandth that counts as dark. */
#define NO_WEIGHT 1e-5

/* What a mip blends in from behind a wall may be this many times as bright as the wall's foot. A closer limit
 * would leave a rim where the two sides are much alike. */
#define MIP_CONTRAST 2

/* One side of one wall. */
typedef struct {
    const ray_tree *rays;
    const page_map *map;
    const placed_patch *on;
    const wall *wall;
    dvec2 forward;       /* in the page, away from the wall */
    dvec3 away, tangent; /* in the world */
    dvec3 offset;        /* from the wall's line to a point that is clear of both wall and surface */
    double height;       /* that point's */
    int heading;         /* the step that is most like `forward` */
    int coarsest_mip;
    claim_list *out;
} side;

static dvec3 beside_wall(const side *s, double t)
{
    return add(placed_patch_point(s->on, along_line(s->wall->from, s->wall->along, t), 0), s->offset);
}

static bool is_source(const side *s, dvec3 from, int x, int y)
{
    dvec2 centre = {x + 0.5, y + 0.5};
    if (dot2(sub2(centre, s->wall->from), s->forward) <= 0 || map_chart_at(s->map, centre) != s->on->chart ||
        s->map->marks[map_index(s->map, x, y)] & TEXEL_CUT)
        return false;
    dvec3 path = sub(placed_patch_point(s->on, centre, s->height), from);
    return !ray_blocked(s->rays, &(ray){from, unit(path), 0, length(path)}, RAY_NOT_SOLID);
}

/* The search for sources from one cell. Its four texels ask about the same few others, so it keeps the
 * answers, as a bit for each texel of the square within FURTHEST_SOURCE of them. */
typedef struct {
    const side *side;
    dvec3 from;
    int left, top; /* its first texel */
    uint64_t tried, found;
} cell_search;

_Static_assert(2 + 2 * FURTHEST_SOURCE <= 8, "the square must fit a word");

static bool cell_has_source(cell_search *c, int x, int y)
{
    uint64_t bit = (uint64_t)1 << (8 * (y - c->top + FURTHEST_SOURCE) + x - c->left + FURTHEST_SOURCE);
    if (!(c->tried & bit) && is_source(c->side, c->from, x, y)) c->found |= bit;
    c->tried |= bit;
    return c->found & bit;
}

/* Looks straight out from the wall first, and then more and more along it. A `sloped` source is the first of
 * three whole texels in a line. */
static bool find_source(cell_search *c, int x, int y, bool sloped, claim *out)
{
    const side *s = c->side;
    static const int turns[] = {0, 1, 7, 2, 6};
    for (size_t i = 0; i < (sloped ? 3 : COUNT_OF(turns)); i++) {
        int dx = step_x[(s->heading + turns[i]) % 8], dy = step_y[(s->heading + turns[i]) % 8];
        for (int k = 1; k <= FURTHEST_SOURCE; k++) {
            int sx = x + k * dx, sy = y + k * dy;
            if ((sloped && !map_has_slope(s->map, sx, sy, dx, dy)) || !cell_has_source(c, sx, sy)) continue;
            out->source = map_index(s->map, sx, sy);
            out->stride = dy * s->map->width + dx;
            out->steps = sloped ? k : 0;
            return true;
        }
    }
    return false;
}

/* For the tip of a sharp corner. If there is no source even so, *source stays as it was. */
static void find_far_source(const side *s, dvec3 from, double t, uint32_t *source)
{
    dvec2 at = along_line(s->wall->from, s->wall->along, t), tangent = {-s->forward.y, s->forward.x};
    for (int distance = 4; distance <= 16; distance *= 2)
        for (int way = -1; way <= 1; way += 2) {
            dvec2 far = along_line(along_line(at, tangent, way * distance), s->forward, 1.25);
            int x = (int)floor(far.x), y = (int)floor(far.y);
            if (!is_source(s, from, x, y)) continue;
            *source = map_index(s->map, x, y);
            return;
        }
}

/* Whether the cell before claimed this texel. It made at most the last four claims, from `first` on. */
static bool is_claimed(const side *s, size_t first, uint32_t target)
{
    for (size_t i = s->out->claims.count; i > first && i + 4 > s->out->claims.count; i--)
        if (s->out->claims.items[i - 1].target == target) return true;
    return false;
}

/* The most that a texel can count for between two points of a cell. */
static double greatest_weight(dvec2 a, dvec2 b, int x, int y)
{
    return (1 - mind(fabs(a.x - x - 0.5), fabs(b.x - x - 0.5))) *
           (1 - mind(fabs(a.y - y - 0.5), fabs(b.y - y - 0.5)));
}

/* Claims the cells along a stretch of the wall that nothing interrupts. */
static bool claim_stretch(const side *s, double t, double last, bool is_enclosed)
{
    const wall *w = s->wall;
    size_t first = s->out->claims.count;
    while (t < last) {
        double end = mind(next_cell(w->from, w->along, t), last), middle = (t + end) / 2;
        dvec2 a = along_line(w->from, w->along, t), b = along_line(w->from, w->along, end);
        dvec3 from = beside_wall(s, middle);
        int left = (int)floor((a.x + b.x) / 2 - 0.5), top = (int)floor((a.y + b.y) / 2 - 0.5);
        cell_search cell = {s, from, left, .top = top};
        for (int k = 0; k < 4; k++) {
            int x = left + k % 2, y = top + k / 2;
            if (!map_holds(s->map, x, y)) continue;
            uint32_t target = map_index(s->map, x, y), owner = s->map->chart[target];
            bool behind = dot2(sub2((dvec2){x + 0.5, y + 0.5}, w->from), s->forward) < 0;
            if ((owner && owner != s->on->chart) || is_claimed(s, first, target) ||
                (behind && greatest_weight(a, b, x, y) < NO_WEIGHT))
                continue;
            claim c = {.page = s->on->page, .target = target, .source = target, .is_enclosed = is_enclosed};
            if (!cell_has_source(&cell, x, y) && !find_source(&cell, x, y, true, &c) &&
                !find_source(&cell, x, y, false, &c))
                find_far_source(s, from, middle, &c.source);
            if ((owner || c.source != target) && !array_push(&s->out->claims, c)) return false;
        }
        t = end;
    }
    return true;
}

/* Whether there is a way over the wall or round it, within the reach of the coarsest mip. */
static bool has_way_round(const side *s, dvec3 from)
{
    double reach = mip_reach(s->coarsest_mip) * s->on->surface.texel_size;
    const dvec3 to = sub(from, scale(s->away, reach)),
                aside[] = {scale(s->on->surface.axis[2], reach), scale(s->tangent, reach),
                           scale(s->tangent, -reach)};
    for (const dvec3 *step = aside; step < aside + COUNT_OF(aside); step++) {
        const dvec3 path[] = {from, add(from, *step), add(to, *step), to};
        bool is_clear = true;
        for (size_t i = 0; is_clear && i + 1 < COUNT_OF(path); i++)
            is_clear = !ray_blocked(s->rays, &(ray){path[i], unit(sub(path[i + 1], path[i])), 0, reach},
                                    RAY_NOT_SOLID);
        if (is_clear) return true;
    }
    return false;
}

static bool claim_mips(const side *s, double t, double last)
{
    const wall *w = s->wall;
    double shrink = 1.0 / mip_side(s->coarsest_mip);
    while (s->coarsest_mip && t < last) {
        double end = mind(next_cell(scale2(w->from, shrink), scale2(w->along, shrink), t), last),
               middle = (t + end) / 2;
        dvec2 foot = along_line(along_line(w->from, w->along, middle), s->forward, 4 * ON_EDGE);
        if (map_chart_at(s->map, foot) == s->on->chart && !has_way_round(s, beside_wall(s, middle)) &&
            !array_push(&s->out->mip_claims, (mip_claim){s->on->page,
                                                         map_index(s->map, (int)foot.x, (int)foot.y),
                                                         {(float)s->forward.x, (float)s->forward.y}}))
            return false;
        t = end;
    }
    return true;
}

/* From the surface itself: a wall that hovers may stand on another layer. */
static wall_side side_at(const side *s, double t)
{
    const surface *on = &s->on->surface;
    dvec3 at = sub(beside_wall(s, t), scale(on->axis[2], s->wall->height));
    return (wall_side){at, s->away, on->axis[2], on->texel_size};
}

/* Other walls divide a side into stretches, each of which is either buried or not. */
static bool claim_side(const side *s)
{
    dvec3 start = beside_wall(s, 0);
    double size = length(sub(beside_wall(s, 1), start)), clearance = ray_clearance(s->rays);
    for (ray r = {start, s->tangent, 0, size}; r.near < size;) {
        ray_hit hit;
        bool met = ray_cast(s->rays, &r, RAY_NOT_SOLID, &hit);
        double first = r.near + clearance, last = (met ? hit.distance : size) - clearance;
        wall_side middle = side_at(s, (first + last) / 2 / size);
        /* Less is the overlap of walls that are in contact, or of a wall and the patch's edge. */
        side_view view = last - first > 2 * clearance ? side_look(s->rays, &middle) : SIDE_HIDDEN;
        if (view != SIDE_HIDDEN && !(claim_stretch(s, first / size, last / size, view == SIDE_ENCLOSED) &&
                                     claim_mips(s, first / size, last / size)))
            return false;
        r.near = met ? ray_beyond(s->rays, &hit) : size;
    }
    return true;
}

/* `sign` is 1 for the wall's front and -1 for its back. */
static side side_of(const texel_map *all, const placed_patch *on, const wall *w, double sign, claim_list *out)
{
    const dvec3 *axis = on->surface.axis;
    double clearance = ray_clearance(all->rays);
    dvec3 level = add(scale(axis[0], w->normal.x), scale(axis[1], w->normal.y));
    side s = {.rays = all->rays, .map = &all->maps[on->page], .on = on, .wall = w, .out = out};
    s.forward = scale2(wall_forward(w, on), sign);
    s.away = scale(unit(level), sign);
    s.tangent =
        unit(sub(placed_patch_point(on, add2(w->from, w->along), 0), placed_patch_point(on, w->from, 0)));
    s.height = w->height + clearance;
    s.offset =
        add(scale(axis[2], s.height), scale(s.away, clearance * (1 - sign * w->normal.z) / length(level)));
    s.coarsest_mip = all->patches->atlas->coarsest_mip;
    s.heading = step_most_like(s.forward);
    return s;
}

typedef struct {
    const texel_map *map;
    const adjacency *adjacency;
    claim_list *lists;
    progress *batches;
} leak_planner;

static status find_walls(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const leak_planner *p = context;
    bool ok = walls_choose(p->map, p->adjacency, index, &p->lists[index].walls);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static status find_uncut_charts(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    const page_map *m = &((const leak_planner *)context)->map->maps[index];
    for (uint32_t i = 0, last = 0, count = map_index(m, 0, m->height); i < count; i++)
        if (m->chart[i] != last && m->chart[i] && !(m->marks[i] & TEXEL_CUT))
            last = m->chart[i], m->marks[last - 1] |= TEXEL_HAS_UNCUT;
    return STATUS_OK;
}

static status make_claims(void *context, size_t index, int worker, error *err)
{
    const leak_planner *p = context;
    claim_list *list = &p->lists[index];
    placed_patch on;
    for (size_t i = 0; i < list->walls.count; i++) {
        const dividing_wall *d = &list->walls.items[i];
        const wall *w = &d->line;
        if (i == 0 || w->patch != d[-1].line.patch)
            placed_patch_of(p->map, p->map->patches->batches.items[index].instance, w->patch, &on);
        /* A chart that walls cut all over, as they do many a prop's, has no source to give. */
        if (!(p->map->maps[on.page].marks[on.chart - 1] & TEXEL_HAS_UNCUT)) continue;
        for (int back = 0; back <= d->has_back; back++) {
            side s = side_of(p->map, &on, w, back ? -1 : 1, list);
            if (!claim_side(&s)) return FAIL_MEMORY(err);
        }
    }
    array_free(&list->walls);
    progress_advance(p->batches, 1, worker);
    return STATUS_OK;
}

bool leak_plan_create(const texel_map *s, leak_plan *out)
{
    claim_list *lists = allocate(claim_list, s->patches->batches.count);
    *out = (leak_plan){lists, lists ? s->patches->batches.count : 0};
    return lists != NULL;
}

status leaks_plan(const texel_map *s, const adjacency *a, pool *threads, progress *batches, leak_plan *out,
                  error *err)
{
    if (!leak_plan_create(s, out)) return FAIL_MEMORY(err);
    leak_planner p = {s, a, out->lists, batches};
    TRY(pool_for(threads, out->count, find_walls, &p, err));
    TRY(pool_for(threads, s->patches->atlas->pages.count, find_uncut_charts, &p, err));
    return pool_for(threads, out->count, make_claims, &p, err);
}

void leak_plan_free(leak_plan *planned)
{
    for (size_t i = 0; planned->lists && i < planned->count; i++) {
        array_free(&planned->lists[i].walls);
        array_free(&planned->lists[i].claims);
        array_free(&planned->lists[i].mip_claims);
    }
    free(planned->lists);
    *planned = (leak_plan){0};
}

/* The most of `light`, up to all, that is no brighter than `limit` in any colour. */
static float share_within(vec3 light, vec3 limit)
{
    float share = 1;
    if (light.x > limit.x) share = minf(share, limit.x / light.x);
    if (light.y > limit.y) share = minf(share, limit.y / light.y);
    if (light.z > limit.z) share = minf(share, limit.z / light.z);
    return share;
}

static vec3 light_copied(const film *f, const texel_copy *c)
{
    return narrow(scale(widen(film_irradiance(&f->pages.items[c->page], c->source)), c->gain));
}

/* Of two claims on a texel, the one that loses less by being dimmed until it is nowhere over the other. */
static texel_copy darker_of(const film *f, texel_copy a, texel_copy b)
{
    vec3 first = light_copied(f, &a), second = light_copied(f, &b);
    float keep_first = share_within(first, second), keep_second = share_within(second, first);
    a.gain *= keep_first, b.gain *= keep_second;
    return keep_first * brightness(widen(first)) >= keep_second * brightness(widen(second)) ? a : b;
}

/* `places` has, for each texel of each page, one more than its place among the copies, or 0. */
static bool settle_copy(texel_copy copy, const film *f, uint32_t *const *places, texel_copies *out)
{
    uint32_t *place = &places[copy.page][copy.target];
    if (*place && *place <= out->count) {
        out->items[*place - 1] = darker_of(f, out->items[*place - 1], copy);
        return true;
    }
    *place = (uint32_t)out->count + 1;
    return array_push(out, copy);
}

static bool settle_claim(const claim *c, const film *f, uint32_t *const *places, texel_copies *out)
{
    texel_copy copy = {c->page, c->target, c->source, 1};
    if (c->steps) copy.gain = slope_gain(&f->pages.items[c->page], c->source, c->stride, c->steps);
    return settle_copy(copy, f, places, out);
}

static bool is_dark(const claim *c, film_span lit)
{
    for (const film *f = lit.items; f < lit.items + lit.count; f++)
        if (level_at(&f->pages.items[c->page], c->source) != 0) return false;
    return true;
}

bool leaks_repair(const leak_plan *planned, const texel_map *s, repair_scope scope, film_span lit, film *f)
{
    uint32_t **places = texel_numbers_create(s->patches->atlas);
    texel_copies copies = {0};
    bool ok = places != NULL;
    for (const claim_list *list = planned->lists; list < planned->lists + planned->count; list++)
        for (size_t i = 0; ok && i < list->claims.count; i++) {
            const claim *c = &list->claims.items[i];
            uint8_t *marks = &s->maps[c->page].marks[c->target];
            if (scope == REPAIR_CUT_TEXELS && !(*marks & TEXEL_CUT)) continue;
            if (c->is_enclosed && is_dark(c, lit) && is_dark(c, (film_span){f, 1})) continue;

            *marks |= TEXEL_SET;
            ok = settle_claim(c, f, places, &copies);
        }
    ok = ok && film_copy_texels(f, copies.items, copies.count);
    texel_numbers_free(s->patches->atlas, places);
    array_free(&copies);
    return ok;
}

/* Padding counts as behind the wall, since it may have been filled from there. */
static bool settle_mip_claim(const mip_claim *c, const texel_map *s, const film *f, uint32_t *const *places,
                             texel_copies *out)
{
    const page_map *m = &s->maps[c->page];
    int size = mip_side(s->patches->atlas->coarsest_mip), foot_x = (int)(c->foot % (uint32_t)m->width),
        foot_y = (int)(c->foot / (uint32_t)m->width);
    int left = (foot_x - size / 2) / size * size, top = (foot_y - size / 2) / size * size;
    for (int y = top; y < mini(top + 2 * size, m->height); y++)
        for (int x = left; x < mini(left + 2 * size, m->width); x++) {
            uint32_t target = map_index(m, x, y);
            if (m->chart[target] && dot2((dvec2){x - foot_x, y - foot_y}, widen2(c->forward)) >= 1) continue;
            texel_copy own = {c->page, target, target, 1}, limit = {c->page, target, c->foot, MIP_CONTRAST};
            if (share_within(light_copied(f, &own), light_copied(f, &limit)) < 1 &&
                !(settle_copy(own, f, places, out) && settle_copy(limit, f, places, out)))
                return false;
        }
    return true;
}

bool leaks_repair_mips(const leak_plan *planned, const texel_map *s, film *f)
{
    uint32_t **places = texel_numbers_create(s->patches->atlas);
    texel_copies copies = {0};
    bool ok = places != NULL;
    for (size_t list = 0; list < planned->count; list++)
        for (size_t i = 0; ok && i < planned->lists[list].mip_claims.count; i++)
            ok = settle_mip_claim(&planned->lists[list].mip_claims.items[i], s, f, places, &copies);
    ok = ok && film_copy_texels(f, copies.items, copies.count);
    texel_numbers_free(s->patches->atlas, places);
    array_free(&copies);
    return ok;
}

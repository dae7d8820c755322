#include "core/visibility/bins.h"

#include "core/visibility/receivers.h"

/* Polygons in one bin, at most. Consecutive ones are neighbours, so a few at a time have tight bounds,
 * and a floor of many tiles and many polygons does not cost their product. */
#define BIN_MOST_POLYGONS 8

/* A patch is all lit if less than this share of a texel, or of the patch, is missing. */
#define UNSEEN_SHADOW 2e-3

#define UNSEEN_STRIP 2e-4  /* texels wide */
#define FACE_ROUNDING 2e-7 /* of a lit polygon's corners, as a share of their face */

static box2f bounds_of(const vec2 *corner, const vec2 *end)
{
    box2f b = {*corner, *corner};
    for (; corner < end; corner++) box2f_include(&b, *corner);
    return b;
}

static int tile_at(int corner, float texel, int size)
{
    return (corner + (int)minf(maxf(texel, 0), (float)(size - 1))) / TILE_SIZE;
}

static uint8_t texel_at(int corner, float texel)
{
    return (uint8_t)minf(maxf((float)corner + texel, 0), TILE_SIZE - 1);
}

/* Of bounds that count from the tile's texel (x, y). */
static tile_extent extent_of(box2f b, int x, int y)
{
    const float rounding = 1.0f / 64; /* texels: many times what floats lose across a page */
    return (tile_extent){texel_at(x, b.low.x - rounding), texel_at(x, b.high.x + rounding),
                         texel_at(y, b.low.y - rounding), texel_at(y, b.high.y + rounding)};
}

tile_extent patch_extent(const scene_patches *r, const film_tiles *c, const bin *k)
{
    const patch *p = patch_at(r, k->instance, k->part);
    tile_offset at = bin_offset(r, c, k);
    return extent_of((box2f){{0, 0}, {(float)p->width, (float)p->height}}, at.x, at.y);
}

bool bins_spread(const scene_patches *r, const film_tiles *c, bin k, box2f b, bin_list *out)
{
    const patch *p = patch_at(r, k.instance, k.part);
    atlas_place at = patch_place(r, k.instance, p);
    const tile_grid *grid = &c->pages[at.page];
    int left = tile_at(at.x, b.low.x, p->width), right = tile_at(at.x, b.high.x, p->width);
    int top = tile_at(at.y, b.low.y, p->height), bottom = tile_at(at.y, b.high.y, p->height);
    for (int y = top; y <= bottom; y++)
        for (int x = left; x <= right; x++) {
            k.tile = grid->first_tile + (uint32_t)(y * grid->columns + x);
            k.extent = extent_of(b, at.x - x * TILE_SIZE, at.y - y * TILE_SIZE);
            if (!array_push(out, k)) return false;
        }
    return true;
}

/* The sides of a patch, made ready to clip many polygons. A whole face needs none. */
typedef struct {
    const patch *patch;
    double rounding; /* of a polygon's corners, in texels */
    int count;
    struct {
        dvec2 inward;
        double offset, slack; /* along `inward` */
    } sides[FACE_CORNERS];
} patch_clipper;

static void patch_clipper_init(patch_clipper *c, const patch *p)
{
    c->patch = p, c->count = p->is_whole_face ? 0 : p->corner_count;
    c->rounding = c->count ? FACE_ROUNDING * (length2(p->from_face.x) + length2(p->from_face.y)) : 0;
    for (int k = 0, before = c->count - 1; k < c->count; before = k++) {
        dvec2 from = widen2(p->corner[before]), side = sub2(widen2(p->corner[k]), from),
              inward = scale2((dvec2){-side.y, side.x}, patch_winding(p));
        c->sides[k].inward = inward, c->sides[k].offset = dot2(inward, from);
        c->sides[k].slack = mind(c->rounding, UNSEEN_STRIP) * maxd(fabs(side.x), fabs(side.y));
    }
}

/* Whether clipping has left no more than the polygon's rounding. A wall may stand on the patch's edge, and on
 * a face that is kilometres wide, a strip of such light would show. */
static bool is_rounding(const patch_clipper *c, const polygon *part, double area_before)
{
    box2 bounds = polygon_bounds(part);
    const vec2 *corner = c->patch->corner;
    double area = fabs(polygon_area(part, &(dvec2){0})),
           own = fabs(polygon_doubled_area(corner, corner + c->count)) / 2;
    return 2 * area <= mind(area_before, own) && area <= c->rounding * length2(box2_size(bounds));
}

/* False if nothing is left. Most polygons end at the walls where their face is cut, and so need no clip. */
static bool clip_to_patch(const patch_clipper *c, polygon *part)
{
    unsigned crossed = 0;
    for (int k = 0; k < c->count; k++) {
        double low = INFINITY, high = -INFINITY;
        for (int i = 0; i < part->count; i++) {
            double height = dot2(c->sides[k].inward, part->corner[i]) - c->sides[k].offset;
            low = mind(low, height), high = maxd(high, height);
        }
        if (high <= c->sides[k].slack) return false;
        crossed |= (unsigned)(low < -c->sides[k].slack) << k;
    }
    double before = c->rounding > UNSEEN_STRIP ? fabs(polygon_area(part, &(dvec2){0})) : 0;
    for (; crossed && part->count; crossed &= crossed - 1) {
        int k = __builtin_ctz(crossed);
        polygon_clip(part, c->sides[k].inward, c->sides[k].offset);
    }
    return part->count >= 3 && !(before > 0 && is_rounding(c, part, before));
}

/* Appends the part of one lit polygon that falls on the patch. */
static bool carry(const polygon_list *lit, uint32_t index, const patch_clipper *c, polygon_list *out)
{
    polygon part;
    polygon_list_get(lit, index, &part);
    for (int k = 0; k < part.count; k++) part.corner[k] = affine2_point(&c->patch->from_face, part.corner[k]);
    if (!clip_to_patch(c, &part)) return true;

    if (out->corners.count > UINT32_MAX - POLYGON_CORNERS || !array_reserve(&out->corners, part.count))
        return false;
    for (int k = 0; k < part.count; k++)
        out->corners.items[out->corners.count++] = (vec2){(float)part.corner[k].x, (float)part.corner[k].y};
    return array_push(&out->ends, (uint32_t)out->corners.count);
}

/* Whether the polygons from `first` on add up to the whole patch. */
static bool patch_is_filled(const polygon_list *list, uint32_t first, const patch *p)
{
    double whole = fabs(polygon_doubled_area(p->corner, p->corner + p->corner_count)), lit = 0;
    for (size_t i = first; i < list->ends.count; i++)
        lit += polygon_doubled_area(list->corners.items + polygon_list_start(list, i),
                                    list->corners.items + list->ends.items[i]);
    return fabs(whole - fabs(lit)) <= UNSEEN_SHADOW * mind(whole, 2);
}

/* Puts the patch's outline in their place, which has no edge that rounding has moved. */
static bool fuse(polygon_list *list, uint32_t first, const patch *p)
{
    list->corners.count = polygon_list_start(list, first);
    list->ends.count = first;
    for (int k = 0; k < p->corner_count; k++)
        if (!array_push(&list->corners, p->corner[k])) return false;
    return array_push(&list->ends, (uint32_t)list->corners.count);
}

/* One of a face's lit polygons, and a patch that it may fall on. */
typedef struct {
    uint32_t patch, polygon;
} polygon_target;

typedef ARRAY(polygon_target) polygon_targets;

static int by_patch(const void *left, const void *right)
{
    const polygon_target *a = left, *b = right;
    if (a->patch != b->patch) return a->patch < b->patch ? -1 : 1;
    return (a->polygon > b->polygon) - (a->polygon < b->polygon);
}

static bool list_targets(const patch_set *set, const polygon_list *lit, const lit_face *f,
                         polygon_targets *out)
{
    uint32_t first = set->first[f->face], end = set->first[f->face + 1];
    out->count = 0;
    for (uint32_t i = f->first_polygon; i < f->first_polygon + f->polygon_count; i++) {
        if (end - first == 1) {
            if (!array_push(out, (polygon_target){first, i})) return false;
            continue;
        }
        box2f b = bounds_of(lit->corners.items + polygon_list_start(lit, i),
                            lit->corners.items + lit->ends.items[i]);
        box2 bounds = {widen2(b.low), widen2(b.high)};
        for (uint32_t k = first; (k = patch_set_next(set, f->face, bounds, k)) < end; k++)
            if (!array_push(out, (polygon_target){k, i})) return false;
    }
    if (end - first > 1 && f->polygon_count > 1 && out->count)
        qsort(out->items, out->count, sizeof *out->items, by_patch);
    return true;
}

/* All the targets are one patch. */
static bool bin_patch(const scene_patches *r, const film_tiles *c, const polygon_list *lit, uint32_t instance,
                      const polygon_target *first, const polygon_target *end, binned_beam *out)
{
    const patch *p = patch_at(r, instance, first->patch);
    polygon_list *list = &out->polygons;
    bin k = {.instance = instance,
             .part = first->patch,
             .first = (uint32_t)list->ends.count,
             .kind = BIN_POLYGONS};
    patch_clipper clipper;
    patch_clipper_init(&clipper, p);
    for (; first < end; first++)
        if (!carry(lit, first->polygon, &clipper, list)) return false;
    k.is_whole = k.first < list->ends.count && patch_is_filled(list, k.first, p);
    if (k.is_whole && !fuse(list, k.first, p)) return false;

    for (; k.first < list->ends.count; k.first += k.count) {
        size_t left = list->ends.count - k.first;
        k.count = left < BIN_MOST_POLYGONS ? (uint16_t)left : BIN_MOST_POLYGONS;
        box2f b = bounds_of(list->corners.items + polygon_list_start(list, k.first),
                            list->corners.items + polygon_list_start(list, k.first + k.count));
        if (!bins_spread(r, c, k, b, &out->bins)) return false;
    }
    return true;
}

/* A beam's faces lie all over the scene's patches. */
static void prefetch_patch(const scene_patches *r, const lit_face *f)
{
    const patch_set *set = patches_of(r, f->instance);
    if (set->first[f->face] == set->first[f->face + 1]) return;
    const patch *p = &set->patches.items[set->first[f->face]];
    __builtin_prefetch(p), __builtin_prefetch(&p->is_whole_face), __builtin_prefetch(p + 1);
}

static bool is_wanted(const scene_patches *r, const film_tiles *c, uint32_t instance, uint32_t number,
                      const cell_set *wanted)
{
    const patch *p = patch_at(r, instance, number);
    atlas_place at = patch_place(r, instance, p);
    const tile_grid *grid = &c->pages[at.page];
    box2f whole = {{-1, -1}, {(float)p->width + 1, (float)p->height + 1}};
    for (int y = at.y / TILE_SIZE; y <= (at.y + p->height - 1) / TILE_SIZE; y++)
        for (int x = at.x / TILE_SIZE; x <= (at.x + p->width - 1) / TILE_SIZE; x++) {
            cell_set cells = wanted[grid->first_tile + (uint32_t)(y * grid->columns + x)];
            if (cells &&
                cells & cells_of_extent(extent_of(whole, at.x - x * TILE_SIZE, at.y - y * TILE_SIZE)))
                return true;
        }
    return false;
}

static bool bin_faces(const scene_patches *r, const film_tiles *c, const beam_trace *trace,
                      const cell_set *wanted, binned_beam *out)
{
    polygon_targets targets = {0};
    bool ok = true;
    for (const lit_face *f = trace->faces; ok && f < trace->faces + trace->face_count; f++) {
        if (trace->faces + trace->face_count - f > 2) prefetch_patch(r, f + 2);
        ok = list_targets(patches_of(r, f->instance), trace->polygons, f, &targets);
        const polygon_target *all = targets.items;
        for (size_t first = 0, end = 0; ok && first < targets.count; first = end) {
            while (end < targets.count && all[end].patch == all[first].patch) end++;
            if (wanted && !is_wanted(r, c, f->instance, all[first].patch, wanted)) continue;
            ok = bin_patch(r, c, trace->polygons, f->instance, all + first, all + end, out);
        }
    }
    array_free(&targets);
    return ok;
}

/* A pack joins the last bin if that is of the packs just before it, in the same tile. */
static bool bin_pack(bin k, bin_list *out)
{
    bin *last = out->count ? &out->items[out->count - 1] : NULL;
    if (!last || last->kind != BIN_POINTS || last->tile != k.tile || last->instance != k.instance ||
        last->part != k.part || last->first + last->count != k.first || last->count == POINT_PACKS)
        return array_push(out, k);
    last->count++, last->extent = extent_union(last->extent, k.extent);
    return true;
}

static bool bin_cluster(const lighting *l, const film_tiles *c, placed_cluster p, bin_list *out)
{
    const shading_point_set *points = detail_shading_points(l->detail, p);
    const atlas_place *places = c->atlas->places.items + c->atlas->instances[p.instance].first_place;
    for (uint32_t i = 0; i < points->count; i++) {
        const shading_point_pack *pack = &points->items[i];
        atlas_place at = places[pack->block];
        const tile_grid *grid = &c->pages[at.page];
        box2f b = {{pack->left + 0.5f, pack->top + 0.5f}, {pack->right + 0.5f, pack->bottom + 0.5f}};
        for (int y = (at.y + pack->top) / TILE_SIZE; y <= (at.y + pack->bottom) / TILE_SIZE; y++)
            for (int x = (at.x + pack->left) / TILE_SIZE; x <= (at.x + pack->right) / TILE_SIZE; x++) {
                bin k = {grid->first_tile + (uint32_t)(y * grid->columns + x),
                         p.instance,
                         p.cluster,
                         i,
                         1,
                         BIN_POINTS,
                         .extent = extent_of(b, at.x - x * TILE_SIZE, at.y - y * TILE_SIZE)};
                if (!bin_pack(k, out)) return false;
            }
    }
    return true;
}

bool bins_from_trace(const lighting *l, const film_tiles *c, beam_trace *trace, const cell_set *wanted,
                     binned_beam *out)
{
    const scene_patches *r = l->patches;
    out->has_transmitters = trace->has_transmitters;
    out->map = trace->map, trace->map = NULL;
    /* Nearly always enough, and so never twice what is needed. */
    if (!array_reserve(&out->polygons.corners, trace->polygons->corners.count) ||
        !array_reserve(&out->polygons.ends, trace->polygons->ends.count))
        return false;
    if (!bin_faces(r, c, trace, wanted, out)) return false;

    for (size_t i = 0; (out->map || out->beam->is_scout) && i < trace->cluster_count; i++)
        if ((out->beam->is_scout ||
             project_cluster(out->beam, r->geometry, trace->clusters[i], &(projected_bounds){0})) &&
            !bin_cluster(l, c, trace->clusters[i], &out->bins))
            return false;
    return true;
}

bool bins_from_instance(const scene_patches *r, const film_tiles *c, uint32_t instance, bin_list *out)
{
    const patch_set *set = patches_of(r, instance);
    for (uint32_t number = 0; !instance_is_culled(r, instance) && number < set->patches.count; number++) {
        const patch *p = &set->patches.items[number];
        bin k = {.instance = instance, .part = number, .kind = BIN_PATCH};
        if (!bins_spread(r, c, k, bounds_of(p->corner, p->corner + p->corner_count), out)) return false;
    }
    return true;
}

void bins_drop_polygons(bin_list *bins)
{
    size_t kept = 0;
    for (size_t i = 0; i < bins->count; i++)
        if (bins->items[i].kind != BIN_POLYGONS) bins->items[kept++] = bins->items[i];
    bins->count = kept;
}

/* A counting sort. While it fills, starts[t + 1] is where tile t's next ref goes. */
bool bins_sort(const binned_beam *const *sets, size_t count, uint32_t tile_count, bins_by_tile *out)
{
    *out = (bins_by_tile){.starts = allocate(size_t, (size_t)tile_count + 2)};
    if (!out->starts) return false;
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < sets[i]->bins.count; k++) out->starts[sets[i]->bins.items[k].tile + 2]++;
    for (uint32_t t = 0; t < tile_count; t++) out->starts[t + 2] += out->starts[t + 1];
    out->count = out->starts[tile_count + 1];
    if (!(out->refs = malloc(out->count * sizeof(bin_ref) + 1))) return false;
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < sets[i]->bins.count; k++) {
            const bin *b = &sets[i]->bins.items[k];
            out->refs[out->starts[b->tile + 1]++] = (bin_ref){sets[i], b};
        }
    return true;
}

void bins_by_tile_free(bins_by_tile *sorted)
{
    free(sorted->refs);
    free(sorted->starts);
    *sorted = (bins_by_tile){0};
}

size_t binned_beam_bytes(const binned_beam *set)
{
    return set->polygons.corners.capacity * sizeof(vec2) + set->polygons.ends.capacity * sizeof(uint32_t) +
           set->bins.capacity * sizeof(bin) + shadow_map_bytes(set->map);
}

void binned_beam_free(binned_beam *set)
{
    polygon_list_free(&set->polygons);
    array_free(&set->bins);
    shadow_map_free(set->map);
    *set = (binned_beam){0};
}

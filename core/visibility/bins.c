#include "core/visibility/bins.h"

#include "core/visibility/maps/shadow_map.h"

/* Polygons in one bin, at most. Consecutive ones are neighbours, so a few at a time have tight bounds,
 * and a floor of many tiles and many polygons does not cost their product. */
#define BIN_POLYGONS 8

/* A patch is all lit if less than this share of a texel, or of the patch, is missing. */
#define UNSEEN_SHADOW 2e-3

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
    const patch *p = patch_of(r, k);
    tile_offset at = bin_offset(r, c, k);
    return extent_of((box2f){{0, 0}, {(float)p->width, (float)p->height}}, at.x, at.y);
}

/* Adds the bin to each tile that the bounds touch. */
static bool spread(const scene_patches *r, const film_tiles *c, bin s, const patch *p, box2f b,
                   binned_beam *out)
{
    atlas_place at = patch_place(r, s.instance, p);
    const tile_grid *grid = &c->pages[at.page];
    int left = tile_at(at.x, b.low.x, p->width), right = tile_at(at.x, b.high.x, p->width);
    int top = tile_at(at.y, b.low.y, p->height), bottom = tile_at(at.y, b.high.y, p->height);
    for (int y = top; y <= bottom; y++)
        for (int x = left; x <= right; x++) {
            s.tile = grid->first_tile + (uint32_t)(y * grid->columns + x);
            s.extent = extent_of(b, at.x - x * TILE_SIZE, at.y - y * TILE_SIZE);
            if (!array_push(&out->bins, s)) return false;
        }
    return true;
}

/* Appends what falls on the patch of one lit polygon. */
static bool carry(const polygon_list *lit, uint32_t index, const patch *p, polygon_list *out)
{
    polygon part;
    polygon_list_get(lit, index, &part);
    for (int k = 0; k < part.count; k++) part.corner[k] = affine2_point(&p->from_face, part.corner[k]);
    if (!p->is_whole_face)
        polygon_clip_to_triangle(&part,
                                 (dvec2[]){widen2(p->corner[0]), widen2(p->corner[1]), widen2(p->corner[2])});
    if (part.count < 3) return true;

    if (out->corners.count > UINT32_MAX - POLYGON_CORNERS || !array_reserve(&out->corners, part.count))
        return false;
    for (int k = 0; k < part.count; k++)
        out->corners.items[out->corners.count++] = (vec2){(float)part.corner[k].x, (float)part.corner[k].y};
    return array_push(&out->ends, (uint32_t)out->corners.count);
}

/* If the polygons from `first` on add up to the whole patch, puts its outline in their place. That has
 * fewer edges to draw, and none that rounding has moved. */
static bool fuse(polygon_list *list, uint32_t first, const patch *p)
{
    if (first == list->ends.count) return true;
    double whole = fabs(polygon_doubled_area(p->corner, p->corner + p->corner_count)), lit = 0;
    for (size_t i = first; i < list->ends.count; i++)
        lit += polygon_doubled_area(list->corners.items + polygon_list_start(list, i),
                                    list->corners.items + list->ends.items[i]);
    if (fabs(whole - fabs(lit)) > UNSEEN_SHADOW * mind(whole, 2)) return true;

    list->corners.count = polygon_list_start(list, first);
    list->ends.count = first;
    for (int k = 0; k < p->corner_count; k++)
        if (!array_push(&list->corners, p->corner[k])) return false;
    return array_push(&list->ends, (uint32_t)list->corners.count);
}

static bool bin_patch(const scene_patches *r, const film_tiles *c, const lit_set *lit, const lit_face *f,
                      uint32_t number, binned_beam *out)
{
    const patch *p = &patches_of(r, f->instance)->patches.items[number];
    polygon_list *list = &out->polygons;
    bin s = {.instance = f->instance, .patch = number, .first_polygon = (uint32_t)list->ends.count};
    for (uint32_t i = 0; i < f->polygon_count; i++)
        if (!carry(&lit->polygons, f->first_polygon + i, p, list)) return false;
    if (!fuse(list, s.first_polygon, p)) return false;

    for (; s.first_polygon < list->ends.count; s.first_polygon += s.polygon_count) {
        size_t left = list->ends.count - s.first_polygon;
        s.polygon_count = left < BIN_POLYGONS ? (uint32_t)left : BIN_POLYGONS;
        box2f b =
            bounds_of(list->corners.items + polygon_list_start(list, s.first_polygon),
                      list->corners.items + polygon_list_start(list, s.first_polygon + s.polygon_count));
        if (!spread(r, c, s, p, b, out)) return false;
    }
    return true;
}

bool bins_from_light(const scene_patches *r, const film_tiles *c, const lit_set *lit, binned_beam *out)
{
    out->has_transmitters |= lit->transmitters.count > 0;
    /* Nearly always enough, and so never twice what is needed. */
    if (!array_reserve(&out->polygons.corners, lit->polygons.corners.count) ||
        !array_reserve(&out->polygons.ends, lit->polygons.ends.count))
        return false;
    for (size_t i = 0; i < lit->faces.count; i++) {
        const lit_face *f = &lit->faces.items[i];
        const uint32_t *first = patches_of(r, f->instance)->first;
        for (uint32_t number = first[f->face]; number < first[f->face + 1]; number++)
            if (!bin_patch(r, c, lit, f, number, out)) return false;
    }
    return true;
}

bool bins_from_instance(const scene_patches *r, const film_tiles *c, uint32_t instance, binned_beam *out)
{
    const patch_set *set = patches_of(r, instance);
    for (uint32_t number = 0; number < set->patches.count; number++) {
        const patch *p = &set->patches.items[number];
        bin s = {.instance = instance, .patch = number};
        if (!spread(r, c, s, p, bounds_of(p->corner, p->corner + p->corner_count), out)) return false;
    }
    return true;
}

size_t binned_beam_bytes(const binned_beam *set)
{
    return set->polygons.corners.capacity * sizeof(vec2) + set->polygons.ends.capacity * sizeof(uint32_t) +
           set->bins.capacity * sizeof(bin) + set->splats.capacity * sizeof(splat) +
           shadow_map_bytes(set->shadow_map);
}

void binned_beam_free(binned_beam *set)
{
    polygon_list_free(&set->polygons);
    array_free(&set->bins);
    array_free(&set->splats);
    shadow_map_free(set->shadow_map);
    *set = (binned_beam){0};
}

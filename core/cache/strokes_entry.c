#include "core/cache/strokes_entry.h"

#include "core/mask/mask.h"

#define MAX_MASK_SIDE (1 << 14)
#define MAX_COORDINATE 1e6f /* texels: far beyond any page, and far within an int */

static size_t blocks_along(int pixels) { return (size_t)(pixels - 1) / MASK_BLOCK + 1; }

static void record_mask(record *r, mask *m)
{
    depth_map *map = &m->map;
    record_value(r, map->width);
    record_value(r, map->height);
    record_value(r, map->corner);
    record_value(r, map->scale);
    record_array(r, map->nearness);
    record_flag(r, &m->is_whole);
    r->failed |= map->width < 1 || map->width > MAX_MASK_SIDE || map->height < 1 ||
                 map->height > MAX_MASK_SIDE ||
                 map->nearness.count != (size_t)map->width * (size_t)map->height + LANES;
    if (r->failed || m->is_whole) return;

    size_t blocks = blocks_along(map->width) * blocks_along(map->height);
    record_value(r, m->low);
    record_value(r, m->high);
    record_items(r, m->front, 2 * blocks);
    if (r->failed) return;
    m->back = m->front + blocks;
    m->block_columns = (int)blocks_along(map->width);
}

void record_strokes(record *r, const start_beam *beam, stroke_set *set)
{
    bool masked = set->mask != NULL;
    set->light = beam->light;
    record_flag(r, &set->is_veiled);
    record_flag(r, &masked);
    record_array(r, set->polygons.corners);
    record_array(r, set->polygons.ends);
    record_array(r, set->strokes);
    record_array(r, set->dabs);
    if (!masked || r->failed) return;
    if (r->reading && (set->mask = allocate(mask, 1))) set->mask->map.beam = *beam;
    r->failed = !set->mask;
    if (set->mask) record_mask(r, set->mask);
}

static bool polygons_are_sound(const polygon_list *list)
{
    uint32_t start = 0;
    bool sound = true;
    for (size_t i = 0; i < list->ends.count; start = list->ends.items[i++])
        sound &= list->ends.items[i] >= start + 3 && list->ends.items[i] - start <= POLYGON_CORNERS / 2;
    for (size_t i = 0; i < list->corners.count; i++)
        sound &= fabsf(list->corners.items[i].x) + fabsf(list->corners.items[i].y) < MAX_COORDINATE;
    return sound && start == list->corners.count;
}

static bool patch_touches(const receivers *r, const canvas *c, const stroke *k)
{
    const patch *p = patch_of(r, k);
    atlas_place at = patch_place(r, k->instance, p);
    const canvas_page *grid = &c->pages[at.page];
    uint32_t number = k->tile - grid->first_tile, columns = (uint32_t)grid->columns;
    if (number >= columns * (uint32_t)grid->rows) return false;
    int left = (int)(number % columns) * TILE_SIZE, top = (int)(number / columns) * TILE_SIZE;
    return at.x < left + TILE_SIZE && at.x + p->width > left && at.y < top + TILE_SIZE &&
           at.y + p->height > top;
}

static bool stroke_is_sound(const receivers *r, const canvas *c, const stroke_set *set, const stroke *k)
{
    size_t end = (size_t)k->first_polygon + k->polygon_count;
    if (k->patch == STROKE_DABS) return k->tile < c->tile_count && end <= set->dabs.count;
    return k->polygon_count > 0 && end <= set->polygons.ends.count &&
           (k->extent.left | k->extent.right | k->extent.top | k->extent.bottom) < TILE_SIZE &&
           k->instance < r->world->scene->instances.count &&
           k->patch < receivers_of(r, k->instance)->patches.count && patch_touches(r, c, k);
}

bool strokes_are_sound(const receivers *r, const canvas *c, const stroke_set *set)
{
    bool sound = polygons_are_sound(&set->polygons);
    for (size_t i = 0; i < set->dabs.count; i++)
        sound &= (set->dabs.items[i].x | set->dabs.items[i].y) < TILE_SIZE;
    for (size_t i = 0; sound && i < set->strokes.count; i++)
        sound = stroke_is_sound(r, c, set, &set->strokes.items[i]);
    return sound;
}

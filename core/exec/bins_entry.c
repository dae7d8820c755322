#include "core/exec/bins_entry.h"

#include "core/visibility/maps/shadow_map.h"

#define MAX_SHADOW_MAP_SIDE (1 << 14)
#define MAX_COORDINATE 1e6f /* texels: far beyond any page, and far within an int */

static size_t blocks_along(int pixels) { return (size_t)(pixels - 1) / SHADOW_MAP_BLOCK + 1; }

static void record_shadow_map(record *r, shadow_map *m)
{
    depth_map *map = &m->map;
    record_value(r, map->width);
    record_value(r, map->height);
    record_value(r, map->corner);
    record_value(r, map->scale);
    record_array(r, map->inverse_depth);
    record_flag(r, &m->is_whole);
    r->failed |= map->width < 1 || map->width > MAX_SHADOW_MAP_SIDE || map->height < 1 ||
                 map->height > MAX_SHADOW_MAP_SIDE ||
                 map->inverse_depth.count != (size_t)map->width * (size_t)map->height + LANES;
    if (r->failed || m->is_whole) return;

    size_t blocks = blocks_along(map->width) * blocks_along(map->height);
    record_value(r, m->low);
    record_value(r, m->high);
    record_items(r, m->front, 2 * blocks);
    if (r->failed) return;
    m->back = m->front + blocks;
    m->block_columns = (int)blocks_along(map->width);
}

void record_bins(record *r, const start_beam *beam, binned_beam *set)
{
    bool mapped = set->shadow_map != NULL;
    set->light = beam->light;
    record_flag(r, &set->has_transmitters);
    record_flag(r, &mapped);
    record_array(r, set->polygons.corners);
    record_array(r, set->polygons.ends);
    record_array(r, set->bins);
    record_array(r, set->splats);
    if (!mapped || r->failed) return;
    if (r->reading && (set->shadow_map = allocate(shadow_map, 1))) set->shadow_map->map.beam = *beam;
    r->failed = !set->shadow_map;
    if (set->shadow_map) record_shadow_map(r, set->shadow_map);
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

static bool patch_touches(const scene_patches *r, const film_tiles *c, const bin *k)
{
    const patch *p = patch_of(r, k);
    atlas_place at = patch_place(r, k->instance, p);
    const tile_grid *grid = &c->pages[at.page];
    uint32_t number = k->tile - grid->first_tile, columns = (uint32_t)grid->columns;
    if (number >= columns * (uint32_t)grid->rows) return false;
    int left = (int)(number % columns) * TILE_SIZE, top = (int)(number / columns) * TILE_SIZE;
    return at.x < left + TILE_SIZE && at.x + p->width > left && at.y < top + TILE_SIZE &&
           at.y + p->height > top;
}

static bool bin_is_sound(const scene_patches *r, const film_tiles *c, const binned_beam *set, const bin *k)
{
    size_t end = (size_t)k->first_polygon + k->polygon_count;
    if (k->patch == BIN_OF_SPLATS) return k->tile < c->tile_count && end <= set->splats.count;
    return k->polygon_count > 0 && end <= set->polygons.ends.count &&
           (k->extent.left | k->extent.right | k->extent.top | k->extent.bottom) < TILE_SIZE &&
           k->instance < r->geometry->scene->instances.count &&
           k->patch < patches_of(r, k->instance)->patches.count && patch_touches(r, c, k);
}

bool bins_are_sound(const scene_patches *r, const film_tiles *c, const binned_beam *set)
{
    bool sound = polygons_are_sound(&set->polygons);
    for (size_t i = 0; i < set->splats.count; i++)
        sound &= (set->splats.items[i].x | set->splats.items[i].y) < TILE_SIZE;
    for (size_t i = 0; sound && i < set->bins.count; i++)
        sound = bin_is_sound(r, c, set, &set->bins.items[i]);
    return sound;
}

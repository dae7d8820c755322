#include "core/exec/tile_cache.h"

#include "core/base/scramble.h"

#include <string.h>

/* After the cells' prints comes one for the area that surfaces cover, which no light changes. */
#define COVER (CELLS * CELLS)

/* The film's tiles are these, so that none is copied to or from the cache. */
typedef struct {
    tile tile;
    uint64_t prints[COVER + 1];
} entry;

typedef struct {
    uint64_t prints[COVER + 1]; /* 0 where nothing is drawn */
    cell_set stale;
    bool keeps_cover;
} account;

struct tile_cache {
    cache *cache;
    cache_key ground;
    film_tiles *film_tiles;
    bool is_hashing;
    account *accounts; /* one for each tile */
};

tile_cache *tile_cache_create(cache *c, cache_key ground, film_tiles *on)
{
    tile_cache *re = allocate(tile_cache, 1);
    if (re) *re = (tile_cache){c, ground, on, true, allocate(account, on->tile_count)};
    if (re && re->accounts) return re;
    free(re);
    return NULL;
}

void tile_cache_free(tile_cache *re)
{
    if (!re) return;
    free(re->accounts);
    free(re);
}

bool tile_cache_is_hashing(const tile_cache *re) { return re && re->is_hashing; }

/* Offers ----------------------------------------------------------------------------------------------- */

static cell_set cells_of_splats(const bin_ref *m)
{
    cell_set cells = 0;
    const splat *first = m->set->splats.items + m->bin->first_polygon;
    for (const splat *d = first; d < first + m->bin->polygon_count; d++)
        cells |= (cell_set)1 << (d->y / CELL * CELLS + d->x / CELL);
    return cells;
}

static bool offer(tile_cache *re, uint32_t tile_number, cell_set cells, uint64_t print)
{
    account *a = &re->accounts[tile_number];
    if (!re->is_hashing) return (cells & a->stale) != 0;
    for (; cells; cells &= cells - 1) {
        uint64_t *so_far = &a->prints[__builtin_ctzll(cells)];
        *so_far = scramble(*so_far + print);
    }
    return false;
}

static bool offer_cover(tile_cache *re, uint32_t tile_number, uint64_t print)
{
    account *a = &re->accounts[tile_number];
    if (re->is_hashing) a->prints[COVER] = scramble(a->prints[COVER] + print);
    return !re->is_hashing && !a->keeps_cover;
}

/* One light's bins on one patch are summed along rows together, so they are drawn all or none, and their
 * rounding may reach any texel between them. Returns the first bin after them. */
static const bin_ref *take_run(const bin_ref *m, const bin_ref *end, cell_set *cells)
{
    if (m->bin->patch == BIN_OF_SPLATS) {
        *cells = cells_of_splats(m);
        return m + 1;
    }
    tile_extent all = m->bin->extent;
    const bin_ref *next = m + 1;
    for (; next < end && refs_share_patch(m, next); next++) {
        tile_extent e = next->bin->extent;
        all = (tile_extent){mini(all.left, e.left), maxi(all.right, e.right), mini(all.top, e.top),
                            maxi(all.bottom, e.bottom)};
    }
    *cells = cells_of_extent(all);
    return next;
}

size_t tile_cache_offer_bins(tile_cache *re, bin_ref *refs, size_t count)
{
    uint32_t number = refs->bin->tile;
    if (!re->is_hashing && !re->accounts[number].stale) return 0;
    size_t wanted = 0;
    for (const bin_ref *m = refs, *end = refs + count, *next; m < end; m = next) {
        cell_set cells;
        if (end - m > 8) __builtin_prefetch(m[8].bin);
        next = take_run(m, end, &cells);
        uint64_t print = m->set->print;
        if (!(m->set->light == NO_LIGHT ? offer_cover(re, number, print) : offer(re, number, cells, print)))
            continue;
        while (m < next) refs[wanted++] = *m++;
    }
    return wanted;
}

bool tile_cache_offer_visit(tile_cache *re, const scene_patches *r, const bin_ref *m, uint64_t print)
{
    const bin *k = m->bin;
    return offer(re, k->tile,
                 k->patch == BIN_OF_SPLATS ? cells_of_splats(m)
                                           : cells_of_extent(patch_extent(r, re->film_tiles, k)),
                 print);
}

/* Entries ---------------------------------------------------------------------------------------------- */

static cache_key tile_key(const tile_cache *re, size_t number)
{
    cache_key key = re->ground;
    KEY_ADD(&key, number);
    return key;
}

static tile_light *cell_in(tile *t, cell_set cells)
{
    int first = __builtin_ctzll(cells);
    return &t->light[first / CELLS][first % CELLS * CELL];
}

static status recall_tile(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    tile_cache *re = context;
    account *a = &re->accounts[index];
    if (a->prints[COVER] == 0) return STATUS_OK; /* its light would count for nothing */
    bytes kept = {0};
    bool is_whole = re->cache->get(re->cache, tile_key(re, index), &kept) && kept.count == sizeof(entry);
    entry *e = (entry *)kept.items;
    a->keeps_cover = is_whole && e->prints[COVER] == a->prints[COVER];
    if (a->keeps_cover) {
        for (int i = 0; i < CELLS * CELLS; i++) a->stale |= (cell_set)(e->prints[i] != a->prints[i]) << i;
        for (cell_set cells = a->stale; cells; cells &= cells - 1)
            memset(cell_in(&e->tile, cells), 0, CELL * sizeof(tile_light));
    } else {
        array_free(&kept);
        a->stale = ALL_CELLS;
        if (!(e = allocate_aligned(sizeof *e))) return FAIL_MEMORY(err);
    }
    re->film_tiles->tiles[index] = &e->tile;
    return STATUS_OK;
}

status tile_cache_recall(tile_cache *re, pool *threads, error *err)
{
    re->is_hashing = false;
    return pool_for(threads, re->film_tiles->tile_count, recall_tile, re, err);
}

bool tile_cache_wants_any(const tile_cache *re)
{
    cell_set stale = 0;
    for (uint32_t i = 0; i < re->film_tiles->tile_count; i++) stale |= re->accounts[i].stale;
    return stale != 0;
}

cell_set tile_cache_shield(const tile_cache *re, uint32_t number, tile *spare)
{
    cell_set stale = re ? re->accounts[number].stale : ALL_CELLS;
    for (cell_set cells = stale ? ~stale : 0; cells; cells &= cells - 1)
        memcpy(cell_in(spare, cells), cell_in(re->film_tiles->tiles[number], cells),
               CELL * sizeof(tile_light));
    return stale;
}

void tile_cache_unshield(const tile_cache *re, uint32_t number, tile *spare)
{
    cell_set stale = re ? re->accounts[number].stale : ALL_CELLS;
    for (cell_set cells = stale ? ~stale : 0; cells; cells &= cells - 1)
        memcpy(cell_in(re->film_tiles->tiles[number], cells), cell_in(spare, cells),
               CELL * sizeof(tile_light));
}

static status keep_tile(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    tile_cache *re = context;
    if (!re->accounts[index].stale) return STATUS_OK;
    entry *e = (entry *)re->film_tiles->tiles[index];
    memcpy(e->prints, re->accounts[index].prints, sizeof e->prints);
    re->cache->put(re->cache, tile_key(re, index), (span){(const uint8_t *)e, sizeof *e});
    return STATUS_OK;
}

status tile_cache_keep(tile_cache *re, pool *threads, error *err)
{
    return pool_for(threads, re->film_tiles->tile_count, keep_tile, re, err);
}

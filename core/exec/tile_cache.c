#include "core/exec/tile_cache.h"

#include "core/base/scramble.h"
#include "core/exec/atlas_entry.h"

#include <string.h>

/* After the cells' hashes comes one for the area that surfaces cover, which no light changes. */
#define COVER (CELLS * CELLS)

/* An entry is a tile and then its hashes. The pass's tiles are entries, so that none is copied to or from the
 * cache. */
typedef uint64_t tile_hashes[COVER + 1];

typedef struct {
    tile_hashes hashes; /* 0 where nothing is drawn */
    cell_set stale;
    bool keeps_cover;
} tile_state;

struct tile_cache {
    cache *cache;
    direct_pass *pass;
    cache_key base;     /* names the atlas */
    tile_state *states; /* one for each tile */
    uint8_t *spares;    /* a tile for each worker */
};

static size_t entry_size(const tile_cache *c)
{
    return film_tile_size(&c->pass->tiles) + sizeof(tile_hashes);
}
static uint64_t *hashes_of(const tile_cache *c, tile *t)
{
    return (uint64_t *)((uint8_t *)t + film_tile_size(&c->pass->tiles));
}

tile_cache *tile_cache_create(cache *c, direct_pass *d, uint32_t number)
{
    tile_cache *made = allocate(tile_cache, 1);
    if (!made) return NULL;
    *made = (tile_cache){c, d, key_begin("tile"), allocate(tile_state, d->tiles.tile_count),
                         allocate_aligned((size_t)d->threads->threads * film_tile_size(&d->tiles))};
    const scene_patches *r = d->lighting->patches;
    const uint32_t how[] = {d->lighting->quality, d->kind, number};
    KEY_ADD(&made->base, how);
    if (made->states && made->spares && key_add_atlas(&made->base, r->geometry->scene, r->atlas)) return made;
    tile_cache_free(made);
    return NULL;
}

void tile_cache_free(tile_cache *c)
{
    if (!c) return;
    free(c->states);
    free(c->spares);
    free(c);
}

/* A run's polygons are summed along rows together, so their rounding may reach any texel between them. */
static cell_set cells_of_run(const direct_pass *d, bin_run run)
{
    const bin *k = run.first->bin;
    tile_extent all = k->kind == BIN_PENUMBRA ? patch_extent(d->lighting->patches, &d->tiles, k) : k->extent;
    for (const bin_ref *ref = run.first + 1; ref < run.end; ref++) all = extent_union(all, ref->bin->extent);
    return cells_of_extent(all);
}

void tile_cache_hash(tile_cache *c, bin_run bins, const uint64_t *hashes)
{
    const direct_pass *d = c->pass;
    tile_state *t = &c->states[bins.first->bin->tile];
    for (bin_run run = {.end = bins.first}; run.end < bins.end;) {
        run = bin_run_from(run.end, bins.end);
        if (bins.end - run.first > 8) __builtin_prefetch(run.first[8].bin);
        uint64_t hash = hashes[direct_source_of(d, run.first)];
        if (run.first->bin->kind == BIN_PATCH) {
            t->hashes[COVER] = scramble(t->hashes[COVER] + hash);
            continue;
        }
        for (cell_set cells = cells_of_run(d, run); cells; cells &= cells - 1) {
            uint64_t *so_far = &t->hashes[__builtin_ctzll(cells)];
            *so_far = scramble(*so_far + hash);
        }
    }
}

static cache_key tile_key(const tile_cache *c, size_t number)
{
    cache_key key = c->base;
    KEY_ADD(&key, number);
    return key;
}

/* The sums of the first of some cells. */
static vf3 *cell_in(tile_sums sums, cell_set cells)
{
    int first = __builtin_ctzll(cells);
    return &sums[first / CELLS][first % CELLS * CELL];
}

/* Clears them if `from` is NULL. */
static void copy_sums(tile_sums to, tile_sums from, cell_set cells)
{
    static const vf3 blank[CELL];
    for (; cells; cells &= cells - 1)
        memcpy(cell_in(to, cells), from ? cell_in(from, cells) : blank, sizeof blank);
}

static void copy_cells(const tile_cache *c, tile *to, tile *from, cell_set cells)
{
    copy_sums(to->sums, from ? from->sums : NULL, cells);
    if (c->pass->tiles.has_direction) copy_sums(to->directions[0], from ? from->directions[0] : NULL, cells);
}

static status recall_tile(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    tile_cache *c = context;
    tile_state *t = &c->states[index];
    if (t->hashes[COVER] == 0) return STATUS_OK; /* its light would count for nothing */

    bytes kept = {0};
    bool is_whole = c->cache->get(c->cache, tile_key(c, index), &kept) && kept.count == entry_size(c);
    tile *e = (tile *)kept.items;
    t->keeps_cover = is_whole && hashes_of(c, e)[COVER] == t->hashes[COVER];
    if (t->keeps_cover) {
        for (int i = 0; i < CELLS * CELLS; i++)
            t->stale |= (cell_set)(hashes_of(c, e)[i] != t->hashes[i]) << i;
        copy_cells(c, e, NULL, t->stale);
    } else {
        array_free(&kept);
        t->stale = ALL_CELLS;
        if (!(e = allocate_aligned(entry_size(c)))) return FAIL_MEMORY(err);
    }
    c->pass->tiles.tiles[index] = e;
    return STATUS_OK;
}

status tile_cache_recall(tile_cache *c, error *err)
{
    return pool_for(c->pass->threads, c->pass->tiles.tile_count, recall_tile, c, err);
}

bool tile_cache_lacks_any(const tile_cache *c)
{
    cell_set stale = 0;
    for (uint32_t i = 0; i < c->pass->tiles.tile_count; i++) stale |= c->states[i].stale;
    return stale != 0;
}

bool tile_cache_shade(tile_cache *c, bin_ref *refs, size_t count, int worker)
{
    direct_pass *d = c->pass;
    const tile_state *t = &c->states[refs->bin->tile];
    bin_ref *wanted = refs;
    for (bin_run run = {.end = refs}; t->stale && run.end < refs + count;) {
        run = bin_run_from(run.end, refs + count);
        if (run.first->bin->kind == BIN_PATCH ? t->keeps_cover : !(cells_of_run(d, run) & t->stale)) continue;
        for (const bin_ref *ref = run.first; ref < run.end; ref++) *wanted++ = *ref;
    }
    if (wanted == refs) return true;

    /* What is drawn spills over the stale cells, so the others are set aside meanwhile. */
    tile *sums = d->tiles.tiles[refs->bin->tile],
         *spare = (tile *)(c->spares + (size_t)worker * film_tile_size(&d->tiles));
    copy_cells(c, spare, sums, ~t->stale);
    bool ok = shade_bins(d->shaders[worker], &d->tiles, (bin_run){refs, wanted}, t->stale);
    copy_cells(c, sums, spare, ~t->stale);
    return ok;
}

static status keep_tile(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    tile_cache *c = context;
    if (!c->states[index].stale) return STATUS_OK;
    tile *e = c->pass->tiles.tiles[index];
    memcpy(hashes_of(c, e), c->states[index].hashes, sizeof(tile_hashes));
    c->cache->put(c->cache, tile_key(c, index), (span){(const uint8_t *)e, entry_size(c)});
    return STATUS_OK;
}

status tile_cache_keep(tile_cache *c, error *err)
{
    return pool_for(c->pass->threads, c->pass->tiles.tile_count, keep_tile, c, err);
}

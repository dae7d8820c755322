#include "core/exec/tile_cache.h"

#include "core/base/scramble.h"

#include <string.h>

/* After the cells' hashes comes one for the area that surfaces cover, which no light changes. */
#define COVER (CELLS * CELLS)

/* An entry is a tile and then its hashes. The pass's tiles are entries, so that none is copied to or from the
 * cache. */
typedef uint64_t tile_hashes[COVER + 1];

typedef struct {
    tile_hashes hashes; /* 0 where nothing is drawn */
    bool keeps_cover;
} tile_state;

struct tile_cache {
    cache *cache;
    direct_pass *pass;
    const mark_table *marks;
    tile_state *states; /* one for each tile */
    cell_set *stale;    /* likewise */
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

tile_cache *tile_cache_create(const mark_table *marks)
{
    direct_pass *d = marks->beams->pass;
    tile_cache *made = allocate(tile_cache, 1);
    if (!made) return NULL;
    *made = (tile_cache){marks->beams->cache,
                         d,
                         marks,
                         allocate(tile_state, d->tiles.tile_count),
                         allocate(cell_set, d->tiles.tile_count),
                         allocate_aligned((size_t)d->threads->threads * film_tile_size(&d->tiles))};
    if (made->states && made->stale && made->spares) return made;
    tile_cache_free(made);
    return NULL;
}

void tile_cache_free(tile_cache *c)
{
    if (!c) return;
    free(c->states);
    free(c->stale);
    free(c->spares);
    free(c);
}

static bool is_instance(const tile_cache *c, const cell_mark *m)
{
    return m->source < direct_beam_source(c->pass, 0);
}

static void hash_tile(const tile_cache *c, size_t number, tile_hashes out)
{
    const tile_marks *list = &c->marks->tiles[number];
    for (size_t i = 0; i < list->count; i++) {
        uint64_t hash = c->marks->hashes[list->items[i].source];
        if (is_instance(c, &list->items[i])) out[COVER] = scramble(out[COVER] + hash);
        for (cell_set cells = list->items[i].cells; cells; cells &= cells - 1)
            out[__builtin_ctzll(cells)] = scramble(out[__builtin_ctzll(cells)] + hash);
    }
}

static cache_key tile_key(const tile_cache *c, size_t number)
{
    cache_key key = c->marks->pass_key;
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
    hash_tile(c, index, t->hashes);
    if (t->hashes[COVER] == 0) return STATUS_OK; /* its light would count for nothing */

    bytes kept = {0};
    bool is_whole = c->cache->get(c->cache, tile_key(c, index), &kept) && kept.count == entry_size(c);
    tile *e = (tile *)kept.items;
    t->keeps_cover = is_whole && hashes_of(c, e)[COVER] == t->hashes[COVER];
    if (t->keeps_cover) {
        for (int i = 0; i < CELLS * CELLS; i++)
            c->stale[index] |= (cell_set)(hashes_of(c, e)[i] != t->hashes[i]) << i;
        copy_cells(c, e, NULL, c->stale[index]);
    } else {
        array_free(&kept);
        c->stale[index] = ALL_CELLS;
        if (!(e = allocate_aligned(entry_size(c)))) return FAIL_MEMORY(err);
    }
    c->pass->tiles.tiles[index] = e;
    return STATUS_OK;
}

status tile_cache_recall(tile_cache *c, error *err)
{
    return pool_for(c->pass->threads, c->pass->tiles.tile_count, recall_tile, c, err);
}

const cell_set *tile_cache_stale(const tile_cache *c) { return c->stale; }

void tile_cache_choose_sources(const tile_cache *c, bool *is_needed)
{
    memset(is_needed, false, c->pass->source_count);
    for (uint32_t number = 0; number < c->pass->tiles.tile_count; number++) {
        const tile_state *t = &c->states[number];
        const tile_marks *list = &c->marks->tiles[number];
        for (size_t i = 0; c->stale[number] && i < list->count; i++)
            is_needed[list->items[i].source] |= is_instance(c, &list->items[i])
                                                    ? !t->keeps_cover
                                                    : (list->items[i].cells & c->stale[number]) != 0;
    }
    direct_complete_lights(c->pass, is_needed);
}

bool tile_cache_shade(tile_cache *c, bin_ref *refs, size_t count, int worker)
{
    direct_pass *d = c->pass;
    const tile_state *t = &c->states[refs->bin->tile];
    cell_set stale = c->stale[refs->bin->tile];
    bin_ref *wanted = refs;
    for (bin_run run = {.end = refs}; stale && run.end < refs + count;) {
        run = bin_run_from(run.end, refs + count);
        if (run.first->bin->kind == BIN_PATCH ? t->keeps_cover : !(cells_of_run(d, run) & stale)) continue;
        for (const bin_ref *ref = run.first; ref < run.end; ref++) *wanted++ = *ref;
    }
    if (wanted == refs) return true;

    /* What is drawn spills over the stale cells, so the others are set aside meanwhile. */
    tile *sums = d->tiles.tiles[refs->bin->tile],
         *spare = (tile *)(c->spares + (size_t)worker * film_tile_size(&d->tiles));
    copy_cells(c, spare, sums, ~stale);
    bool ok = shade_bins(d->shaders[worker], &d->tiles, (bin_run){refs, wanted}, stale);
    copy_cells(c, sums, spare, ~stale);
    return ok;
}

static status keep_tile(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    tile_cache *c = context;
    if (!c->stale[index]) return STATUS_OK;
    tile *e = c->pass->tiles.tiles[index];
    memcpy(hashes_of(c, e), c->states[index].hashes, sizeof(tile_hashes));
    c->cache->put(c->cache, tile_key(c, index), (span){(const uint8_t *)e, entry_size(c)});
    return STATUS_OK;
}

status tile_cache_keep(tile_cache *c, error *err)
{
    return pool_for(c->pass->threads, c->pass->tiles.tile_count, keep_tile, c, err);
}

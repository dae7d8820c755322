#include "core/cache/retouch.h"

#include "core/base/scramble.h"

#include <string.h>

/* After the cells' prints comes one for the area that surfaces cover, which no light changes. */
#define COVER (CELLS * CELLS)

/* The canvas's tiles are these, so that none is copied to or from the cache. */
typedef struct {
    tile tile;
    uint64_t prints[COVER + 1];
} entry;

typedef struct {
    uint64_t prints[COVER + 1]; /* 0 where nothing is drawn */
    cell_set stale;
    bool keeps_cover;
} account;

struct retoucher {
    cache *cache;
    cache_key ground;
    canvas *canvas;
    bool rehearsing;
    account *accounts; /* one for each tile */
};

retoucher *retouch_create(cache *c, cache_key ground, canvas *on)
{
    retoucher *re = allocate(retoucher, 1);
    if (re) *re = (retoucher){c, ground, on, true, allocate(account, on->tile_count)};
    if (re && re->accounts) return re;
    free(re);
    return NULL;
}

void retouch_free(retoucher *re)
{
    if (!re) return;
    free(re->accounts);
    free(re);
}

bool retouch_rehearses(const retoucher *re) { return re && re->rehearsing; }

/* Offers ----------------------------------------------------------------------------------------------- */

static cell_set cells_of_dabs(const mark *m)
{
    cell_set cells = 0;
    const dab *first = m->set->dabs.items + m->stroke->first_polygon;
    for (const dab *d = first; d < first + m->stroke->polygon_count; d++)
        cells |= (cell_set)1 << (d->y / CELL * CELLS + d->x / CELL);
    return cells;
}

static bool offer(retoucher *re, uint32_t tile_number, cell_set cells, uint64_t print)
{
    account *a = &re->accounts[tile_number];
    if (!re->rehearsing) return (cells & a->stale) != 0;
    for (; cells; cells &= cells - 1) {
        uint64_t *so_far = &a->prints[__builtin_ctzll(cells)];
        *so_far = scramble(*so_far + print);
    }
    return false;
}

static bool offer_cover(retoucher *re, uint32_t tile_number, uint64_t print)
{
    account *a = &re->accounts[tile_number];
    if (re->rehearsing) a->prints[COVER] = scramble(a->prints[COVER] + print);
    return !re->rehearsing && !a->keeps_cover;
}

/* One light's strokes on one patch are summed along rows together, so they are drawn all or none, and their
 * rounding may reach any texel between them. Returns the first mark after them. */
static const mark *take_run(const mark *m, const mark *end, cell_set *cells)
{
    if (m->stroke->patch == STROKE_DABS) {
        *cells = cells_of_dabs(m);
        return m + 1;
    }
    tile_extent all = m->stroke->extent;
    const mark *next = m + 1;
    for (; next < end && marks_share_patch(m, next); next++) {
        tile_extent e = next->stroke->extent;
        all = (tile_extent){mini(all.left, e.left), maxi(all.right, e.right), mini(all.top, e.top),
                            maxi(all.bottom, e.bottom)};
    }
    *cells = cells_of_extent(all);
    return next;
}

size_t retouch_offer_marks(retoucher *re, mark *marks, size_t count)
{
    uint32_t number = marks->stroke->tile;
    if (!re->rehearsing && !re->accounts[number].stale) return 0;
    size_t wanted = 0;
    for (const mark *m = marks, *end = marks + count, *next; m < end; m = next) {
        cell_set cells;
        if (end - m > 8) __builtin_prefetch(m[8].stroke);
        next = take_run(m, end, &cells);
        uint64_t print = m->set->print;
        if (!(m->set->light == NO_LIGHT ? offer_cover(re, number, print) : offer(re, number, cells, print)))
            continue;
        while (m < next) marks[wanted++] = *m++;
    }
    return wanted;
}

bool retouch_offer_visit(retoucher *re, const receivers *r, const mark *m, uint64_t print)
{
    const stroke *k = m->stroke;
    return offer(re, k->tile,
                 k->patch == STROKE_DABS ? cells_of_dabs(m) : cells_of_extent(patch_extent(r, re->canvas, k)),
                 print);
}

/* Entries ---------------------------------------------------------------------------------------------- */

static cache_key tile_key(const retoucher *re, size_t number)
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
    retoucher *re = context;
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
    re->canvas->tiles[index] = &e->tile;
    return STATUS_OK;
}

status retouch_recall(retoucher *re, pool *threads, error *err)
{
    re->rehearsing = false;
    return pool_for(threads, re->canvas->tile_count, recall_tile, re, err);
}

bool retouch_wants_any(const retoucher *re)
{
    cell_set stale = 0;
    for (uint32_t i = 0; i < re->canvas->tile_count; i++) stale |= re->accounts[i].stale;
    return stale != 0;
}

cell_set retouch_shield(const retoucher *re, uint32_t number, tile *spare)
{
    cell_set stale = re ? re->accounts[number].stale : ALL_CELLS;
    for (cell_set cells = stale ? ~stale : 0; cells; cells &= cells - 1)
        memcpy(cell_in(spare, cells), cell_in(re->canvas->tiles[number], cells), CELL * sizeof(tile_light));
    return stale;
}

void retouch_unshield(const retoucher *re, uint32_t number, tile *spare)
{
    cell_set stale = re ? re->accounts[number].stale : ALL_CELLS;
    for (cell_set cells = stale ? ~stale : 0; cells; cells &= cells - 1)
        memcpy(cell_in(re->canvas->tiles[number], cells), cell_in(spare, cells), CELL * sizeof(tile_light));
}

static status keep_tile(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    retoucher *re = context;
    if (!re->accounts[index].stale) return STATUS_OK;
    entry *e = (entry *)re->canvas->tiles[index];
    memcpy(e->prints, re->accounts[index].prints, sizeof e->prints);
    re->cache->put(re->cache, tile_key(re, index), (span){(const uint8_t *)e, sizeof *e});
    return STATUS_OK;
}

status retouch_keep(retoucher *re, pool *threads, error *err)
{
    return pool_for(threads, re->canvas->tile_count, keep_tile, re, err);
}

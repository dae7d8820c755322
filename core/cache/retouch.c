#include "core/cache/retouch.h"

#include "core/base/scramble.h"

#include <string.h>

#define CELL LANES /* texels along a side, so that a row of cells is a band */
#define CELLS (TILE_SIZE / CELL)

typedef uint64_t cell_set; /* bit y * CELLS + x */

/* After the cells' prints comes one for the area that surfaces cover, which no light changes. */
#define COVER (CELLS * CELLS)

/* An entry is an account's prints, and then its tile. */
typedef struct {
    uint64_t prints[COVER + 1]; /* 0 where nothing is drawn */
    cell_set stale;
    bool keeps_cover;
    bytes before; /* the entry, while some of it is to be kept */
} account;

#define PRINTS_SIZE sizeof(((account *)NULL)->prints)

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
    for (uint32_t i = 0; i < re->canvas->tile_count; i++) array_free(&re->accounts[i].before);
    free(re->accounts);
    free(re);
}

bool retouch_rehearses(const retoucher *re) { return re && re->rehearsing; }

/* Offers ----------------------------------------------------------------------------------------------- */

static cell_set cells_of_extent(tile_extent e)
{
    cell_set row = (2u << e.right / CELL) - (1u << e.left / CELL), cells = 0;
    for (int y = e.top / CELL; y <= e.bottom / CELL; y++) cells |= (row & 0xFF) << y * CELLS;
    return cells;
}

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

static bool print_differs(const account *a, int number)
{
    return memcmp(&a->prints[number], a->before.items + (size_t)number * sizeof(uint64_t),
                  sizeof(uint64_t)) != 0;
}

/* Copies what is not stale from the entry to the canvas, over whatever has spilt onto it. */
static void restore(account *a, tile *t)
{
    const uint8_t *kept = a->before.items + PRINTS_SIZE;
    memcpy(t->covered, kept + offsetof(tile, covered), sizeof t->covered);
    for (cell_set cells = ~a->stale; cells; cells &= cells - 1) {
        size_t cell = (size_t)__builtin_ctzll(cells), size = CELL * sizeof(tile_light);
        memcpy(&t->light[cell / CELLS][cell % CELLS * CELL], kept + offsetof(tile, light) + cell * size,
               size);
    }
    array_free(&a->before);
}

static status recall_tile(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    retoucher *re = context;
    account *a = &re->accounts[index];
    if (a->prints[COVER] == 0) return STATUS_OK; /* its light would count for nothing */
    a->keeps_cover = re->cache->get(re->cache, tile_key(re, index), &a->before) &&
                     a->before.count == PRINTS_SIZE + sizeof(tile) && !print_differs(a, COVER);
    for (int i = 0; i < CELLS * CELLS; i++)
        a->stale |= (cell_set)(!a->keeps_cover || print_differs(a, i)) << i;
    if (!a->keeps_cover) array_free(&a->before);

    /* One that is to be restored whole need not be cleared first. */
    tile *t = a->stale ? allocate_aligned(sizeof(tile)) : aligned_alloc(sizeof(vf), sizeof(tile));
    if (!(re->canvas->tiles[index] = t)) return FAIL_MEMORY(err);
    if (!a->stale) restore(a, t);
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

static status keep_tile(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    retoucher *re = context;
    account *a = &re->accounts[index];
    if (!a->stale) return STATUS_OK;
    if (a->keeps_cover) restore(a, re->canvas->tiles[index]);

    uint8_t entry[PRINTS_SIZE + sizeof(tile)];
    memcpy(entry, a->prints, PRINTS_SIZE);
    memcpy(entry + PRINTS_SIZE, re->canvas->tiles[index], sizeof(tile));
    re->cache->put(re->cache, tile_key(re, index), (span){entry, sizeof entry});
    return STATUS_OK;
}

status retouch_keep(retoucher *re, pool *threads, error *err)
{
    return pool_for(threads, re->canvas->tile_count, keep_tile, re, err);
}

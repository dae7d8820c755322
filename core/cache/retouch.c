#include "core/cache/retouch.h"

#include <string.h>

#define CELL LANES /* texels along a side, so that a row of cells is a band */
#define CELLS (TILE_SIZE / CELL)

typedef uint64_t cell_set; /* bit y * CELLS + x */

#define ALL_CELLS UINT64_MAX

/* An entry is an account's prints, and then its tile. */
typedef struct {
    uint64_t prints[CELLS * CELLS]; /* 0 where nothing is drawn */
    cell_set stale;
    bytes before; /* the entry, while some cells are stale and some are not */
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

/* The finaliser of SplitMix64 (Steele, Lea and Flood 2014): each bit in changes half of the bits out. */
static uint64_t mix(uint64_t x)
{
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9u;
    x = (x ^ x >> 27) * 0x94D049BB133111EBu;
    return x ^ x >> 31;
}

static bool offer(retoucher *re, uint32_t tile_number, cell_set cells, uint64_t print)
{
    account *a = &re->accounts[tile_number];
    if (!re->rehearsing) return (cells & a->stale) != 0;
    for (; cells; cells &= cells - 1) {
        uint64_t *so_far = &a->prints[__builtin_ctzll(cells)];
        *so_far = mix(*so_far + print);
    }
    return false;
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
        if (!offer(re, number, cells, m->set->print)) continue;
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

static cell_set cells_that_differ(const account *a, const uint8_t *prints)
{
    cell_set cells = 0;
    for (int i = 0; i < CELLS * CELLS; i++)
        cells |= (cell_set)(memcmp(&a->prints[i], prints + i * sizeof(uint64_t), sizeof(uint64_t)) != 0) << i;
    return cells;
}

/* Copies the cells that are not stale from the entry to the canvas, over whatever has spilt onto them. */
static bool restore(retoucher *re, size_t number)
{
    account *a = &re->accounts[number];
    tile **t = &re->canvas->tiles[number];
    if (!*t && !(*t = allocate_aligned(sizeof(tile)))) return false;
    for (cell_set cells = ~a->stale; cells; cells &= cells - 1) {
        int band = __builtin_ctzll(cells) / CELLS, x = __builtin_ctzll(cells) % CELLS * CELL;
        const uint8_t *kept = a->before.items + PRINTS_SIZE;
        size_t column = (size_t)band * TILE_SIZE + (size_t)x;
        memcpy(&(*t)->light[band][x], kept + offsetof(tile, light) + column * sizeof(tile_light),
               CELL * sizeof(tile_light));
        memcpy(&(*t)->covered[band][x], kept + offsetof(tile, covered) + column * sizeof(vf),
               CELL * sizeof(vf));
    }
    array_free(&a->before);
    return true;
}

static status recall_tile(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    static const uint8_t blank[PRINTS_SIZE];
    retoucher *re = context;
    account *a = &re->accounts[index];
    if (!cells_that_differ(a, blank)) return STATUS_OK;
    bool found = re->cache->get(re->cache, tile_key(re, index), &a->before) &&
                 a->before.count == PRINTS_SIZE + sizeof(tile);
    a->stale = found ? cells_that_differ(a, a->before.items) : ALL_CELLS;
    if (a->stale == ALL_CELLS) array_free(&a->before);
    return a->stale || restore(re, index) ? STATUS_OK : FAIL_MEMORY(err);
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
    (void)worker;
    retoucher *re = context;
    const account *a = &re->accounts[index];
    if (!a->stale) return STATUS_OK;
    if (!restore(re, index)) return FAIL_MEMORY(err);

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

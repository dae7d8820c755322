#include "core/film/tiles.h"

/* Light over area is mostly rounding in a texel that is covered less than this. Such a texel takes its
 * neighbours' value if it has any, and its own, down to TRACE, if it has none. */
#define SOLID 4e-3f
#define TRACE 1e-5f

bool film_tiles_create(const atlas *a, film_tiles *out)
{
    *out = (film_tiles){.atlas = a, .pages = allocate(tile_grid, a->pages.count)};
    if (!out->pages) return false;
    for (size_t i = 0; i < a->pages.count; i++) {
        atlas_size size = a->pages.items[i];
        tile_grid *p = &out->pages[i];
        *p =
            (tile_grid){out->tile_count, (size.width - 1) / TILE_SIZE + 1, (size.height - 1) / TILE_SIZE + 1};
        out->tile_count += (uint32_t)(p->columns * p->rows);
    }
    out->tiles = allocate(tile *, out->tile_count);
    return out->tiles != NULL;
}

void film_tiles_free(film_tiles *c)
{
    for (uint32_t i = 0; c->tiles && i < c->tile_count; i++) free(c->tiles[i]);
    free(c->tiles);
    free(c->pages);
    *c = (film_tiles){0};
}

/* One page in the making. Each mask has a bit for each texel, a word for each row of a tile, and a border
 * of empty words all round. */
typedef struct {
    tile_grid grid;
    tile **tiles;
    page *out;
    uint64_t *known; /* texels that have their value */
    uint64_t *faint; /* texels that have one of their own, but no solid one */
    uint64_t *grown; /* `known` after the ring in hand */
} resolver;

static size_t word_at(const resolver *d, int column, int y)
{
    return (size_t)(y + 1) * (size_t)(d->grid.columns + 2) + (size_t)(column + 1);
}

static void divide_tile(resolver *d, const tile *t, int column, int top)
{
    int width = mini(TILE_SIZE, d->out->width - column * TILE_SIZE);
    for (int y = 0; y < mini(TILE_SIZE, d->out->height - top); y++) {
        vec3 *texel = d->out->texels + (size_t)(top + y) * (size_t)d->out->width + column * TILE_SIZE;
        uint64_t solid = 0, any = 0;
        for (int x = 0, band = y / LANES, lane = y % LANES; x < width; x++) {
            float area = t->covered[band][x][lane];
            if (area < TRACE) continue;
            const tile_light *sum = &t->light[band][x];
            float per_area = 1 / area;
            texel[x] =
                (vec3){sum->red[lane] * per_area, sum->green[lane] * per_area, sum->blue[lane] * per_area};
            any |= (uint64_t)1 << x;
            solid |= (uint64_t)(area >= SOLID) << x;
        }
        d->known[word_at(d, column, top + y)] = solid;
        d->faint[word_at(d, column, top + y)] = any & ~solid;
    }
}

static status divide_row(void *context, size_t row, int worker, error *err)
{
    (void)worker, (void)err;
    resolver *d = context;
    for (int column = 0; column < d->grid.columns; column++) {
        tile **t = &d->tiles[row * (size_t)d->grid.columns + (size_t)column];
        if (*t) divide_tile(d, *t, column, (int)row * TILE_SIZE);
        free(*t);
        *t = NULL;
    }
    return STATUS_OK;
}

/* Bit i says whether the texel that is (dx, dy) from the word's texel i is known. */
static uint64_t known_beside(const resolver *d, int column, int y, int dx, int dy)
{
    const uint64_t *word = &d->known[word_at(d, column, y + dy)];
    return dx < 0 ? word[0] << 1 | word[-1] >> 63 : dx > 0 ? word[0] >> 1 | word[1] << 63 : word[0];
}

/* Gives each texel that touches known ones their mean: of those that share a side, or else a corner. */
static void grow_word(resolver *d, int column, int y)
{
    static const int dx[8] = {-1, 1, 0, 0, -1, 1, -1, 1}, dy[8] = {0, 0, -1, 1, -1, -1, 1, 1};
    size_t word = word_at(d, column, y);
    uint64_t beside[8], ring = 0;
    for (int k = 0; k < 8; k++) ring |= beside[k] = known_beside(d, column, y, dx[k], dy[k]);
    int width = d->out->width - column * TILE_SIZE;
    ring &= ~d->known[word] & (width < TILE_SIZE ? ((uint64_t)1 << width) - 1 : UINT64_MAX);
    d->grown[word] = d->known[word] | d->faint[word] | ring;

    for (; ring; ring &= ring - 1) {
        int x = __builtin_ctzll(ring);
        vec3 *texel = d->out->texels + (size_t)y * (size_t)d->out->width + column * TILE_SIZE + x;
        unsigned sources = 0;
        for (int k = 0; k < 8; k++) sources |= (unsigned)(beside[k] >> x & 1) << k;
        if (sources & 15) sources &= 15;
        dvec3 sum = {0, 0, 0};
        int count = 0;
        for (; sources; sources &= sources - 1, count++) {
            int k = __builtin_ctz(sources);
            sum = add(sum, widen(texel[dy[k] * d->out->width + dx[k]]));
        }
        *texel = narrow(scale(sum, 1.0 / count));
    }
}

static status grow_row(void *context, size_t row, int worker, error *err)
{
    (void)worker, (void)err;
    resolver *d = context;
    for (int y = (int)row * TILE_SIZE; y < mini(((int)row + 1) * TILE_SIZE, d->out->height); y++)
        for (int column = 0; column < d->grid.columns; column++) grow_word(d, column, y);
    return STATUS_OK;
}

status film_resolve(film_tiles *c, uint32_t number, int padding, pool *threads, page *out, error *err)
{
    atlas_size size = c->atlas->pages.items[number];
    *out = (page){size.width, size.height, allocate(vec3, (size_t)size.width * (size_t)size.height)};
    resolver d = {.grid = c->pages[number], .tiles = c->tiles + c->pages[number].first_tile, .out = out};
    size_t words = word_at(&d, -1, size.height + 1), rows = (size_t)d.grid.rows;
    uint64_t *masks = allocate(uint64_t, 3 * words);
    status st = out->texels && masks ? STATUS_OK : FAIL_MEMORY(err);
    if (st == STATUS_OK) {
        d.known = masks, d.faint = masks + words, d.grown = masks + 2 * words;
        st = pool_for(threads, rows, divide_row, &d, err);
    }
    /* The first ring may be used up by faint texels, so there are at least two. */
    for (int ring = 0; st == STATUS_OK && ring < maxi(padding, 2); ring++) {
        st = pool_for(threads, rows, grow_row, &d, err);
        uint64_t *before = d.known;
        d.known = d.grown, d.grown = before;
    }
    free(masks);
    return st;
}

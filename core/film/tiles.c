#include "core/film/tiles.h"

#include "core/film/dilate.h"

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

void film_tiles_clear(film_tiles *c)
{
    for (uint32_t i = 0; c->tiles && i < c->tile_count; i++) free(c->tiles[i]), c->tiles[i] = NULL;
}

void film_tiles_free(film_tiles *c)
{
    film_tiles_clear(c);
    free(c->tiles);
    free(c->pages);
    *c = (film_tiles){0};
}

tile *film_tile(film_tiles *c, size_t number)
{
    return c->tiles[number] ? c->tiles[number] : (c->tiles[number] = allocate_aligned(sizeof(tile)));
}

/* One page in the making. */
typedef struct {
    tile_grid grid;
    tile **tiles;
    film_page out;    /* with one channel */
    texel_bits solid; /* texels that have their value */
    texel_bits faint; /* texels that have one of their own, but no solid one */
} resolver;

_Static_assert(TILE_SIZE == 64, "a row of a tile is a word of texel_bits");

static void divide_tile(const resolver *r, const tile *t, int column, int top)
{
    int width = mini(TILE_SIZE, r->out.width - column * TILE_SIZE);
    for (int y = 0; y < mini(TILE_SIZE, r->out.height - top); y++) {
        vec3 *texel = r->out.channels[0] + (size_t)(top + y) * (size_t)r->out.width + column * TILE_SIZE;
        uint64_t solid = 0, any = 0;
        for (int x = 0, band = y / LANES, lane = y % LANES; x < width; x++) {
            float area = t->covered[band][x][lane];
            if (area < TRACE) continue;
            float per_area = 1 / area;
            texel[x] = productf(vf3_lane(&t->sums[band][x], lane), (vec3){per_area, per_area, per_area});
            any |= (uint64_t)1 << x;
            solid |= (uint64_t)(area >= SOLID) << x;
        }
        *texel_bits_word(&r->solid, column, top + y) = solid;
        *texel_bits_word(&r->faint, column, top + y) = any & ~solid;
    }
}

static status divide_row(void *context, size_t row, int worker, error *err)
{
    (void)worker, (void)err;
    const resolver *r = context;
    for (int column = 0; column < r->grid.columns; column++) {
        tile **t = &r->tiles[row * (size_t)r->grid.columns + (size_t)column];
        if (*t) divide_tile(r, *t, column, (int)row * TILE_SIZE);
        free(*t);
        *t = NULL;
    }
    return STATUS_OK;
}

status film_resolve(film_tiles *c, size_t number, const film *f, film_page *to, int channel_number,
                    pool *threads, error *err)
{
    size_t count = film_page_texels(to);
    vec3 *texels = allocate(vec3, count), **sum = &to->channels[channel_number];
    resolver r = {c->pages[number],
                  c->tiles + c->pages[number].first_tile,
                  {to->width, to->height, {texels}},
                  texel_bits_for(to),
                  texel_bits_for(to)};
    status st = texels && r.solid.words && r.faint.words
                    ? pool_for(threads, (size_t)r.grid.rows, divide_row, &r, err)
                    : FAIL_MEMORY(err);
    /* The first ring may be used up by faint texels, so there are at least two. */
    if (st == STATUS_OK) st = film_dilate(&r.out, r.solid, r.faint, true, maxi(f->padding, 2), threads, err);
    if (st == STATUS_OK && !*sum) *sum = texels, texels = NULL;
    for (size_t i = 0; st == STATUS_OK && texels && i < count; i++) (*sum)[i] = addf((*sum)[i], texels[i]);
    free(texels);
    free(r.solid.words);
    free(r.faint.words);
    return st;
}

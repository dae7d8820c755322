#include "core/film/tiles.h"

#include "core/film/dilate.h"

/* Light over area is mostly rounding in a texel that is covered less than this. Such a texel takes its
 * neighbours' value if it has any, and its own, down to TRACE, if it has none. */
#define SOLID 4e-3f
#define TRACE 1e-5f

bool film_tiles_create(const atlas *a, bool has_direction, film_tiles *out)
{
    *out = (film_tiles){
        .atlas = a, .pages = allocate(tile_grid, a->pages.count), .has_direction = has_direction};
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

tile *film_tile(film_tiles *c, size_t number)
{
    return c->tiles[number] ? c->tiles[number] : (c->tiles[number] = allocate_aligned(film_tile_size(c)));
}

/* One page in the making. */
typedef struct {
    tile_grid grid;
    tile **tiles;
    tile_fate fate;
    film_page out;    /* with the sums as its first channel, and perhaps a direction */
    texel_bits solid; /* texels that have their value */
    texel_bits faint; /* texels that have one of their own, but no solid one */
} resolver;

_Static_assert(TILE_SIZE == 64, "a row of a tile is a word of texel_bits");

static void divide_tile(const resolver *r, const tile *t, int column, int top)
{
    int width = mini(TILE_SIZE, r->out.width - column * TILE_SIZE);
    for (int y = 0; y < mini(TILE_SIZE, r->out.height - top); y++) {
        size_t first = (size_t)(top + y) * (size_t)r->out.width + (size_t)column * TILE_SIZE;
        vec3 *lux = r->out.channels[0], *direction = r->out.channels[CHANNEL_DIRECTION];
        uint64_t solid = 0, any = 0;
        for (int x = 0, band = y / LANES, lane = y % LANES; x < width; x++) {
            float area = t->covered[band][x][lane];
            if (area < TRACE) continue;
            float per_area = 1 / area;
            lux[first + x] = scalef(vf3_lane(&t->sums[band][x], lane), per_area);
            if (direction)
                direction[first + x] = scalef(vf3_lane(&t->directions[0][band][x], lane), per_area);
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
        if (r->fate == TILES_FREED) free(*t), *t = NULL;
    }
    return STATUS_OK;
}

/* Takes the texels over. */
static void add_to_channel(film_page *p, int channel_number, vec3 *texels)
{
    vec3 *sum = p->channels[channel_number];
    for (size_t i = 0, count = film_page_texels(p); sum && texels && i < count; i++)
        sum[i] = addf(sum[i], texels[i]);
    if (sum)
        free(texels);
    else
        p->channels[channel_number] = texels;
}

status film_resolve(film_tiles *c, size_t number, const film *f, film_page *to, int channel_number,
                    tile_fate fate, pool *threads, error *err)
{
    size_t count = film_page_texels(to);
    vec3 *texels = allocate(vec3, count), *directions = c->has_direction ? allocate(vec3, count) : NULL;
    resolver r = {c->pages[number],
                  c->tiles + c->pages[number].first_tile,
                  fate,
                  {to->width, to->height, {texels, [CHANNEL_DIRECTION] = directions}},
                  texel_bits_for(to),
                  texel_bits_for(to)};
    status st = texels && (directions || !c->has_direction) && r.solid.words && r.faint.words
                    ? pool_for(threads, (size_t)r.grid.rows, divide_row, &r, err)
                    : FAIL_MEMORY(err);
    /* The first ring may be used up by faint texels, so there are at least two. */
    if (st == STATUS_OK) st = film_dilate(&r.out, r.solid, r.faint, true, maxi(f->padding, 2), threads, err);
    add_to_channel(to, channel_number, texels);
    add_to_channel(to, CHANNEL_DIRECTION, directions);
    free(r.solid.words);
    free(r.faint.words);
    return st;
}

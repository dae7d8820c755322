/* Where light adds up: the atlas's pages, divided into tiles that fit in a core's cache. */
#pragma once
#include "core/base/lanes.h"
#include "core/base/pool.h"
#include "core/film/film.h"

#define TILE_SIZE 64
#define TILE_BANDS (TILE_SIZE / LANES)

/* A tile is stored in bands of eight rows, and a vector is one column of a band. Sums along a row, which
 * coverage needs, are then sums of whole vectors. */
typedef vf3 tile_sums[TILE_BANDS][TILE_SIZE]; /* values times the areas that have them, in texels */

typedef struct {
    tile_sums sums;
    vf covered[TILE_BANDS][TILE_SIZE]; /* the area of each texel that surfaces cover */
    tile_sums directions[];            /* one if the tiles have a direction: see CHANNEL_DIRECTION */
} tile;

/* The one way in which anything is added to the film. */
INLINE void film_add(vf3 *sum, vf3 value, vf area) { *sum = add_scaled(*sum, value, area); }

INLINE void film_add_at(tile_sums sums, int x, int y, vec3 value, float area)
{
    film_add(&sums[y / LANES][x], splat3(value), vf_where(LANE_NUMBERS == y % LANES, vf_splat(area)));
}

typedef struct {
    uint32_t first_tile;
    int columns, rows; /* of tiles */
} tile_grid;

typedef struct {
    const atlas *atlas;
    tile_grid *pages;
    tile **tiles; /* each NULL until something is drawn on it */
    uint32_t tile_count;
    bool has_direction;
} film_tiles;

static inline size_t film_tile_size(const film_tiles *c)
{
    return sizeof(tile) + c->has_direction * sizeof(tile_sums);
}

/* False if memory runs out. Either way the caller frees *out. */
bool film_tiles_create(const atlas *a, bool has_direction, film_tiles *out);
void film_tiles_free(film_tiles *c);

/* Makes it if there is none yet. NULL if memory runs out. */
tile *film_tile(film_tiles *c, size_t number);

typedef enum { TILES_FREED, TILES_KEPT } tile_fate;

/* Divides the sums of one of the atlas's pages by the area covered, fills the padding, adds the result to a
 * channel of `to`, and any direction to its own. */
status film_resolve(film_tiles *c, size_t number, const film *f, film_page *to, int channel_number,
                    tile_fate fate, pool *threads, error *err);

/* Where light adds up: the pages, divided into tiles that fit in a core's cache. */
#pragma once
#include "core/atlas/atlas.h"
#include "core/base/lanes.h"
#include "core/io/image/page.h"

#define TILE_SIZE 64
#define TILE_BANDS (TILE_SIZE / LANES)

/* A tile is stored in bands of eight rows, and a vector is one column of a band. Sums along a row, which
 * coverage needs, are then sums of whole vectors. */
typedef struct {
    vf red, green, blue; /* lux times the area lit, in texels */
} tile_light;

INLINE void tile_add(tile_light *sum, vf amount, vec3 color)
{
    sum->red += amount * color.x;
    sum->green += amount * color.y;
    sum->blue += amount * color.z;
}

typedef struct {
    tile_light light[TILE_BANDS][TILE_SIZE];
    vf covered[TILE_BANDS][TILE_SIZE]; /* the area of each texel that surfaces cover */
} tile;

typedef struct {
    uint32_t first_tile;
    int columns, rows; /* of tiles */
} tile_grid;

typedef struct {
    const atlas *atlas;
    tile_grid *pages;
    tile **tiles; /* each NULL until something is drawn on it */
    uint32_t tile_count;
} film_tiles;

/* False if memory runs out. Either way the caller frees *out. */
bool film_tiles_create(const atlas *a, film_tiles *out);
void film_tiles_free(film_tiles *c);

/* Turns one page's sums into lux, fills its padding, and frees its tiles. The caller frees *out. */
status film_resolve(film_tiles *c, uint32_t number, int padding, pool *threads, page *out, error *err);

/* Bins: lit polygons carried into the atlas and sorted into tiles, ready to be shaded. */
#pragma once
#include "core/accel/beam.h"
#include "core/atlas/patch.h"
#include "core/film/tiles.h"

/* Some of a tile's texels, from the first to the second of each pair, inclusive. */
typedef struct {
    uint8_t left, right, top, bottom;
} tile_extent;

#define CELL LANES /* texels along a side, so that a row of cells is a band */
#define CELLS (TILE_SIZE / CELL)

typedef uint64_t cell_set; /* of a tile: bit y * CELLS + x */
#define ALL_CELLS UINT64_MAX

static inline cell_set cells_of_extent(tile_extent e)
{
    const cell_set column = ALL_CELLS / 0xFF;
    cell_set row = (2u << e.right / CELL) - (1u << e.left / CELL);
    return row * (column << e.top / CELL * CELLS & column >> (CELLS - 1 - e.bottom / CELL) * CELLS);
}

/* Some of the polygons that one light has on one patch, where they touch one tile. */
typedef struct {
    uint32_t tile;
    uint32_t instance, patch;
    uint32_t first_polygon, polygon_count;
    tile_extent extent; /* of the polygons */
} bin;

/* Light that was worked out for one texel of a tile: its irradiance for a unit of intensity, times area. */
typedef struct {
    uint8_t x, y;
    vec3 amount; /* of each colour, since glass may have tinted it */
} splat;

#define BIN_OF_SPLATS UINT32_MAX /* as a bin's patch: its run is one of splats, and not of polygons */
#define NO_LIGHT UINT32_MAX

typedef struct {
    uint32_t light;        /* NO_LIGHT: the bins have no polygons, and stand for their whole patches */
    bool has_transmitters; /* some of the light has passed see-through faces */
    polygon_list polygons; /* in their patch's texels */
    ARRAY(bin) bins;
    ARRAY(splat) splats;
    struct shadow_map *shadow_map; /* owned: shadows that its polygons do not hold; or NULL */
    uint64_t print;                /* in a rebake: a hash of all that decides what it adds to the film */
} binned_beam;

/* Both append to *out, and return false if memory runs out. */
bool bins_from_light(const scene_patches *r, const film_tiles *c, const lit_set *lit, binned_beam *out);
bool bins_from_instance(const scene_patches *r, const film_tiles *c, uint32_t instance, binned_beam *out);

static inline const patch *patch_of(const scene_patches *r, const bin *k)
{
    return &patches_of(r, k->instance)->patches.items[k->patch];
}

/* From the first texel of a bin's tile to that of its patch. */
typedef struct {
    int x, y;
} tile_offset;

static inline tile_offset bin_offset(const scene_patches *r, const film_tiles *c, const bin *k)
{
    atlas_place at = patch_place(r, k->instance, patch_of(r, k));
    const tile_grid *grid = &c->pages[at.page];
    int number = (int)(k->tile - grid->first_tile);
    return (tile_offset){at.x - number % grid->columns * TILE_SIZE,
                         at.y - number / grid->columns * TILE_SIZE};
}

/* What a bin's patch has of its tile. */
tile_extent patch_extent(const scene_patches *r, const film_tiles *c, const bin *k);

size_t binned_beam_bytes(const binned_beam *set);
void binned_beam_free(binned_beam *set);

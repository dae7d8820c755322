/* Strokes: lit polygons carried into the atlas and sorted into tiles, ready to be shaded. */
#pragma once
#include "core/light/canvas.h"
#include "core/light/patch.h"
#include "core/trace/beam.h"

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
} stroke;

/* Light that was worked out for one texel of a tile: its irradiance for a unit of intensity, times area. */
typedef struct {
    uint8_t x, y;
    vec3 amount; /* of each colour, since glass may have tinted it */
} dab;

#define STROKE_DABS UINT32_MAX /* as a stroke's patch: its run is one of dabs, and not of polygons */
#define NO_LIGHT UINT32_MAX

typedef struct {
    uint32_t light;        /* NO_LIGHT: the strokes have no polygons, and stand for their whole patches */
    bool is_veiled;        /* some of the light has passed see-through faces */
    polygon_list polygons; /* in their patch's texels */
    ARRAY(stroke) strokes;
    ARRAY(dab) dabs;
    struct mask *mask; /* owned: shadows that its polygons do not hold; or NULL */
    uint64_t print;    /* in a rebake: a hash of all that decides what it adds to the canvas */
} stroke_set;

/* Both append to *out, and return false if memory runs out. */
bool strokes_from_light(const receivers *r, const canvas *c, const lit_set *lit, stroke_set *out);
bool strokes_from_instance(const receivers *r, const canvas *c, uint32_t instance, stroke_set *out);

static inline const patch *patch_of(const receivers *r, const stroke *k)
{
    return &receivers_of(r, k->instance)->patches.items[k->patch];
}

/* From the first texel of a stroke's tile to that of its patch. */
typedef struct {
    int x, y;
} tile_offset;

static inline tile_offset stroke_offset(const receivers *r, const canvas *c, const stroke *k)
{
    atlas_place at = patch_place(r, k->instance, patch_of(r, k));
    const canvas_page *grid = &c->pages[at.page];
    int number = (int)(k->tile - grid->first_tile);
    return (tile_offset){at.x - number % grid->columns * TILE_SIZE,
                         at.y - number / grid->columns * TILE_SIZE};
}

/* What a stroke's patch has of its tile. */
tile_extent patch_extent(const receivers *r, const canvas *c, const stroke *k);

size_t stroke_set_bytes(const stroke_set *set);
void stroke_set_free(stroke_set *set);

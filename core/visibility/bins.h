/* Bins: what a beam has lit, carried into the atlas and sorted into tiles. */
#pragma once
#include "core/film/tiles.h"
#include "core/visibility/trace.h"

/* Some of a tile's texels, from the first to the second of each pair, inclusive. */
typedef struct {
    uint8_t left, right, top, bottom;
} tile_extent;

static inline tile_extent extent_union(tile_extent a, tile_extent b)
{
    return (tile_extent){mini(a.left, b.left), maxi(a.right, b.right), mini(a.top, b.top),
                         maxi(a.bottom, b.bottom)};
}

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

typedef enum {
    BIN_PATCH,    /* all of a patch, and no light: it measures the area that is covered */
    BIN_POLYGONS, /* some of the polygons that a beam has on a patch */
    BIN_PENUMBRA, /* a patch that a light with a size may reach */
    BIN_POINTS,   /* some packs of a detail cluster's shading points */
} bin_kind;

/* Something that touches one tile. */
typedef struct {
    uint32_t tile;
    uint32_t instance, part; /* a patch of the instance, or for points a cluster */
    uint32_t first;          /* polygon or pack */
    uint16_t count;
    uint8_t kind;
    tile_extent extent;
    bool is_whole; /* its one polygon is the patch's outline */
} bin;

typedef ARRAY(bin) bin_list;

/* The bins of a start beam. Those of an instance, and of a light's footprint, are kept in the same way. */
typedef struct {
    const traced_light *light; /* NULL for an instance's, as is the next */
    const start_beam *beam;    /* for a footprint's, the light's first */
    bin_list bins;
    polygon_list polygons; /* in their patch's texels */
    bool has_transmitters; /* these two are as in its beam_trace */
    shadow_map *map;
    const struct light_footprint *footprint;
} binned_beam;

typedef struct {
    const binned_beam *set;
    const bin *bin;
} bin_ref;

typedef struct {
    const bin_ref *first, *end;
} bin_run;

/* The refs from `first` on that are shaded together: one beam's polygons on one patch, or else just one. */
static inline bin_run bin_run_from(const bin_ref *first, const bin_ref *end)
{
    const bin_ref *next = first + 1;
    const bin *k = first->bin;
    while (k->kind == BIN_POLYGONS && next < end && next->set == first->set &&
           next->bin->kind == BIN_POLYGONS && next->bin->part == k->part &&
           next->bin->instance == k->instance)
        next++;
    return (bin_run){first, next};
}

/* All three append, and return false if memory runs out. The first takes over the trace's map.
 * Given some cells of each tile, it passes by the patches that touch none. */
bool bins_from_trace(const lighting *l, const film_tiles *c, beam_trace *trace, const cell_set *wanted,
                     binned_beam *out);
bool bins_from_instance(const scene_patches *r, const film_tiles *c, uint32_t instance, bin_list *out);
/* Adds a bin to each tile that its patch has within some bounds, which are in the patch's texels. */
bool bins_spread(const scene_patches *r, const film_tiles *c, bin k, box2f bounds, bin_list *out);

/* From the first texel of a tile to a place in its page, or to the first texel of a bin's patch. */
typedef struct {
    int x, y;
} tile_offset;

static inline tile_offset tile_offset_of(const film_tiles *c, uint32_t tile_number, atlas_place at)
{
    const tile_grid *grid = &c->pages[at.page];
    int number = (int)(tile_number - grid->first_tile);
    return (tile_offset){at.x - number % grid->columns * TILE_SIZE,
                         at.y - number / grid->columns * TILE_SIZE};
}

static inline tile_offset bin_offset(const scene_patches *r, const film_tiles *c, const bin *k)
{
    return tile_offset_of(c, k->tile, patch_place(r, k->instance, patch_at(r, k->instance, k->part)));
}

/* What a bin's patch has of its tile. */
tile_extent patch_extent(const scene_patches *r, const film_tiles *c, const bin *k);

void bins_drop_polygons(bin_list *bins); /* Keeps the others, in their order. */

/* Tile t has the refs from starts[t] up to starts[t + 1]. */
typedef struct {
    bin_ref *refs;
    size_t count, *starts;
} bins_by_tile;

/* Keeps the sets' order within each tile. False if memory runs out. Either way the caller frees *out. */
bool bins_sort(const binned_beam *const *sets, size_t count, uint32_t tile_count, bins_by_tile *out);
void bins_by_tile_free(bins_by_tile *sorted);

size_t binned_beam_bytes(const binned_beam *set);
void binned_beam_free(binned_beam *set);

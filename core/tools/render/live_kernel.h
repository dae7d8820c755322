/* What live.c and its kernel share. The screen is lit tile by tile, so a light's buffer stays in cache. */
#pragma once
#include "core/base/lanes.h"
#include "core/tools/render/screen.h"
#include "core/tools/render/shadows.h"

enum {
    LIVE_WIDTH = 64, /* of a tile */
    LIVE_HEIGHT = 32,
    LIVE_CELL = 16, /* the side of the squares into which it is cut for hard shadows */
    LIVE_CELLS = LIVE_WIDTH / LIVE_CELL * (LIVE_HEIGHT / LIVE_CELL),
    LIVE_APRON = 24, /* the furthest that a blur reaches */
};

/* A plane of floats for each thing that is known of a pixel. Vectors are along the camera's axes. Each plane
 * points at pixel (0, 0), and has whole tiles and an apron of empty pixels around them. */
typedef struct {
    affine rays; /* as screen_rays gives them */
    ptrdiff_t stride;
    float *inverse_depth, *depth; /* 0 where there is nothing */
    float *face[3], *normal[3];
    float *lux[3];
} live_buffer;

/* One light's answers for a tile and its apron. */
typedef struct {
    float lit[LIVE_HEIGHT + 2 * LIVE_APRON][LIVE_WIDTH + 2 * LIVE_APRON];    /* negative if unknown */
    float sigma[LIVE_HEIGHT + 2 * LIVE_APRON][LIVE_WIDTH + 2 * LIVE_APRON];  /* of the blur, in pixels */
    float across[LIVE_HEIGHT + 2 * LIVE_APRON][LIVE_WIDTH + 2 * LIVE_APRON]; /* `lit`, blurred along rows */
} live_scratch;

typedef struct {
    const screen_triangle *flat; /* one in whose plane all of the cell lies, or NULL */
    float least, most;           /* inverse depth; `most` is 0 if it is empty */
} cell_shape;

typedef struct {
    const live_buffer *buffer;
    int x, y; /* its first pixel */
    int width, height;
    const extent *bounds;
    cell_shape *cells; /* row by row */
    live_scratch *scratch;
} live_tile;

static inline live_tile live_cell(const live_tile *t, int index)
{
    live_tile cell = *t;
    cell.x += index % (LIVE_WIDTH / LIVE_CELL) * LIVE_CELL,
        cell.y += index / (LIVE_WIDTH / LIVE_CELL) * LIVE_CELL;
    cell.width = cell.height = LIVE_CELL;
    cell.cells += index;
    return cell;
}

/* Adds one light to a tile's lux. */
void live_light_tile_portable(const live_tile *t, const camera *c, const shadow_light *source);
void live_light_tile_avx2(const live_tile *t, const camera *c, const shadow_light *source);

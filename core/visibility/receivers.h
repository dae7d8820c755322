/* Receivers: points with normals, in rows of packs of eight. They are the texels that one patch has in one
 * tile, or any points at all: a prop's, a mesh's vertices, samples of a chart. */
#pragma once
#include "core/atlas/patch.h"
#include "core/film/coverage.h"

#define OBSTACLE_CELLS 16 /* of 8 texels, along each side of a tile and the widest apron around it */
#define OBSTACLE_MARGINS 3

/* What maps/obstacles.c has found out about a block, which serves for every light. A bit for each cell. */
typedef struct {
    uint16_t is_known[OBSTACLE_MARGINS][OBSTACLE_CELLS], is_near[OBSTACLE_MARGINS][OBSTACLE_CELLS];
    /* For each column of each band, a bit for each texel that an obstacle parts from the next one down, and
     * the top bit once they are known. */
    uint8_t parted[TILE_BANDS][TILE_SIZE];
} obstacle_cells;

/* One patch in one tile. Its rows are the tile's bands, and its frame is its surface's. */
typedef struct {
    uint32_t instance, number;
    const patch *patch;
    surface surface;
    vec2 shift;                   /* from the patch's texels to the tile's */
    int left, right, top, bottom; /* in the tile, up to the second of each pair */
    column_span columns[TILE_BANDS];
    /* Add a column of a band to these to index the arrays. */
    int first_sample[TILE_BANDS], first_normal[TILE_BANDS];
    const sample *samples;
    const vf3 *normals; /* of unit length; NULL unless the surface is smooth */
    obstacle_cells obstacles;
} texel_block;

INLINE const sample *block_sample(const texel_block *b, int band, int x)
{
    return &b->samples[b->first_sample[band] + x];
}

INLINE const vf3 *block_normal(const texel_block *b, int band, int x)
{
    return &b->normals[b->first_normal[band] + x];
}

/* The corner of one of the tile's texels, in the patch's texels. */
static inline dvec2 block_texel(const texel_block *b, int x, int y)
{
    return (dvec2){(float)x - b->shift.x, (float)y - b->shift.y};
}

/* The patch's part of that texel. */
static inline polygon block_texel_part(const texel_block *b, int x, int y)
{
    polygon part = patch_outline(b->patch);
    polygon_clip_to_texel(&part, block_texel(b, x, y));
    return part;
}

/* In the world. */
typedef struct {
    dvec3 position;
    dvec3 normal, face; /* of unit length: the one for shading, and the one that no light comes from below */
    dvec3 start;        /* of its rays: clear of the surface */
} receiver_point;

#define POINT_PACKS TILE_SIZE

/* One row of such points, along the world's axes from an origin that is near. A lane with no area holds no
 * point. */
typedef struct {
    dvec3 origin;
    int count;
    sample samples[POINT_PACKS];
    vf heights[POINT_PACKS]; /* their z */
    vf3 normals[POINT_PACKS], faces[POINT_PACKS], starts[POINT_PACKS];
} point_block;

/* One of the two. */
typedef struct {
    texel_block *texels;
    const point_block *points;
} receiver_set;

/* How much of a light reaches each receiver. Outside the spans none does, and the arrays hold anything. */
typedef struct {
    column_span spans[TILE_BANDS];
    /* Its area, times the share of the light that it sees of all that is above its horizon. */
    vf area[TILE_BANDS][TILE_SIZE];
    bool is_tinted;
    vf3 tint[TILE_BANDS][TILE_SIZE]; /* what glass and cut-outs leave of that */
} light_shares;

/* Gives each of a block's texels all of its area. */
static inline void shares_fill(const texel_block *b, light_shares *out)
{
    for (int band = 0; band < TILE_BANDS; band++) {
        out->spans[band] = b->columns[band];
        for (int x = b->columns[band].from; x < b->columns[band].to; x++)
            out->area[band][x] = block_sample(b, band, x)->area;
    }
}

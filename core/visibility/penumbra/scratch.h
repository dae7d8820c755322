/* What the two kernels of this folder work in. */
#pragma once
#include "core/accel/region.h"
#include "core/accel/shape.h"
#include "core/visibility/penumbra/query.h"
#include "core/visibility/penumbra/raster_window.h"

/* A face that may hide some of the light, in the block's frame. See shaft.h. */
typedef struct {
    vf x, y, z;          /* its corners; spare lanes repeat the first */
    vf edge[4], blur[4]; /* planes, one for each edge, and in the last lane the face's own */
    vec3 normal;         /* of unit length, about which the corners run anticlockwise */
    int corner_count;
    const placed_face *face;
    bool grazed; /* its plane cuts the light */
    float hole;  /* the radius of its part that is inside the light, or 0 */
} blocker;

typedef struct {
    float size; /* as the light sees it */
    uint64_t number;
    const placed_face *face;
} ranking;

/* A patch that is drawn into the filter's buffer. */
typedef struct {
    patch_adjacency around;
    const patch *patch;
    affine2 to_here;
    polygon_runs runs;
    box2f wanted;  /* the window, in its texels */
    int facing;    /* how many of the light's proxies are above its horizon */
    bool is_whole; /* each of them lights all of it */
    bool is_dark;  /* none of them lights any of it in the window */
} contributor;

typedef struct {
    float at_centroid, share; /* of the light, that nothing opaque hides: there, and over the whole texel */
    vec3 tint;
    uint16_t rays;   /* that these are worth: 0 if they are only filtered */
    bool is_exact;   /* but for the tint */
    bool is_settled; /* no closer look would change `share` */
} measured_texel;

struct penumbra_scratch {
    layer layers[8], blank;
    raster_window window;
    ARRAY(contributor) contributors;
    measured_texel texels[TILE_SIZE][TILE_SIZE];
    placed_faces found;
    ARRAY(ranking) ranks;
    ARRAY(blocker) blockers;
    ARRAY(uint32_t) shortlists; /* of blockers, one for each of some nested rectangles of texels */
    ARRAY(uint32_t) suspects;   /* the same, for one point */
    ARRAY(shape) pieces;
};

/* Begins a window of the block's texels and `apron` more all round. */
INLINE void window_over_block(const texel_block *b, int apron, raster_window *p)
{
    window_begin(p, b->left - (int)b->shift.x - apron, b->top - (int)b->shift.y - apron,
                 b->right - b->left + 2 * apron, b->bottom - b->top + 2 * apron);
}

/* Where a texel of the tile is in that window's layers. */
INLINE int block_cell(const texel_block *b, int apron, int x, int y)
{
    return cell_index(x - b->left + apron, y - b->top + apron);
}

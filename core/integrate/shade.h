/* Shading: light, times visibility, added to the film. Every kind of receiver is lit by shade_receivers. */
#pragma once
#include "core/visibility/texel_blocks.h"
#include "core/visibility/visibility.h"

/* For each row and column of some receivers: lux times area. */
typedef vf3 receiver_sums[TILE_SIZE];

typedef enum {
    SHADE_LUX,
    SHADE_LUX_AND_DIRECTION,
    SHADE_VISIBILITY, /* 1 in place of the lux, wherever the light may shine */
} shading_kind;

typedef struct {
    shading_kind kind;
    receiver_sums *sums, *directions; /* the second as in CHANNEL_DIRECTION, if the kind has it */
} shading_target;

static inline shading_target tile_target(shading_kind kind, tile *t)
{
    return (shading_target){kind, t->sums, (receiver_sums *)t->directions};
}

/* Adds a light's irradiance, times the shares, to the sums. */
typedef void shade_receivers(const light_query *q, receiver_set r, const light_shares *shares,
                             shading_target to);
shade_receivers shade_receivers_portable, shade_receivers_avx2;

/* One thread's scratch memory. */
typedef struct {
    block_cache blocks; /* first, to be aligned */
    point_block points;
    receiver_sums point_sums, point_directions;
    shading_kind kind;
    const lighting *lighting;
    visibility *visibility;
} shader;

/* One for each worker. Borrows the lighting. NULL if memory runs out. */
shader **shaders_create(const lighting *l, shading_kind kind, int count);
void shaders_free(shader **list, int count); /* Accepts NULL. */

/* Adds bins to the tile that they all name. Every texel's sum is taken in their order, so it does not matter
 * how a tile's bins are divided among calls, as long as no beam's are. Only the `wanted` cells are sure to
 * get all their light. False if memory runs out. */
bool shade_bins(shader *s, film_tiles *tiles, bin_run bins, cell_set wanted);

/* Sets `lux` to the direct light of points that are close together, which rays find. `chosen` lists the
 * lights to take, or is NULL for the first `light_count`. False if memory runs out. */
bool shade_points(shader *s, const receiver_point *points, size_t count, const uint32_t *chosen,
                  size_t light_count, vec3 *lux);

/* Where a shadow map cannot be trusted. Its filter blends what the light sees at pixels around a texel, so it
 * would carry light through whatever stands among them, or lies closely over them. Rays decide there. */
#pragma once
#include "core/visibility/lighting.h"
#include "core/visibility/receivers.h"

/* In texels of the atlas: nothing further than this from a texel counts as an obstacle near it. */
#define OBSTACLE_REACH 48

/* A shadow map, as one block reads it. */
typedef struct {
    const lighting *lighting;
    const light_source *light;
    const struct shadow_map *map;
    texel_block *block;
    uint8_t *parted; /* the block's, for each pack that is read; NULL unless those are the block's samples */
} map_reader;

/* Whether anything opaque may be on or over the block's plane within `metres` of a point, which is in its
 * frame and within an apron of its tile. */
bool obstacle_is_near(const map_reader *r, vec2 at, float metres);

/* A bit for each lane of a pack that is not in plain view of the next lane along the
 * surface. The last lane's is set. It is kept in *parted, which starts as 0. */
unsigned obstacles_in_column(const map_reader *r, const sample *at, uint8_t *parted);

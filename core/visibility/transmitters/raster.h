/* One block under one light: texels.c sets it up, raster_lanes.c draws transmitters into its samples, and
 * resolve_lanes.c averages them.
 *
 * Places are in the tile's texels, with z in metres above the surface. */
#pragma once
#include "core/visibility/transmitters/passage.h"
#include "core/visibility/transmitters/texels.h"

#define TEXEL_SAMPLES 16
#define QUADRANT_SAMPLES 4

/* A rotated grid, quadrant by quadrant: no two samples share a row or a column. */
static inline vec2 texel_sample(int number)
{
    int x = (number >> 1 & 2) | (number & 1), y = (number >> 2 & 2) | (number >> 1 & 1);
    return (vec2){((float)(4 * x + y) + 0.5f) / TEXEL_SAMPLES, ((float)(4 * y - x) + 3.5f) / TEXEL_SAMPLES};
}

/* The space between the lit texels and the light, along the world's axes. A plane to a lane. */
typedef struct {
    vec3 origin;
    vf3 inward; /* of unit length, or zero in a spare lane */
    vf offset;
    float margin_per_metre; /* it is wider by this, so far from the origin */
} transmitter_shaft;

typedef uint64_t column_set;

/* For each layer, the packs of a band that still have light, those that have a passage, and those that have
 * one for each sample. */
typedef struct {
    column_set open[TEXEL_SAMPLES], drawn[TEXEL_SAMPLES], parted[TEXEL_SAMPLES];
} band_packs;

/* The samples of each texel that look at one point of the light, and share a texture lookup. */
typedef struct {
    dvec3 light;  /* for a sun, the way to it */
    float weight; /* among the layers */
} sample_layer;

struct transmitter_scratch {
    passage passages[TILE_BANDS][TILE_SIZE][TEXEL_SAMPLES]; /* first, to be aligned */
    band_packs bands[TILE_BANDS];
    bool is_grey; /* all that have been drawn are */

    const lighting *lighting;
    const light_query *query;
    const texel_block *block;
    light_bounds light; /* in the surface's frame */
    int layer_count;
    sample_layer layers[TEXEL_SAMPLES];
    light_shares *shares;
    box2 lit; /* around the texels that have any share */
    transmitter_shaft shaft;
};

/* Calls an inline function with these arguments, and then the samples in a layer and the number of channels
 * as constants. */
#define RASTER_SPECIALISE(v, function, ...)                                                                  \
    ((v)->layer_count == TEXEL_SAMPLES                                                                       \
         ? ((v)->is_grey ? function(__VA_ARGS__, 1, 1) : function(__VA_ARGS__, 1, 3))                        \
     : (v)->is_grey ? function(__VA_ARGS__, QUADRANT_SAMPLES, 1)                                             \
                    : function(__VA_ARGS__, QUADRANT_SAMPLES, 3))

/* Into the surface's frame. `w` is 1 for a point, and 0 for a direction. */
static inline dvec3 tile_to_metres(const texel_block *b, dvec3 p, double w)
{
    const field *f = &b->surface.position;
    return add(field_at(f, (dvec2){p.x - w * b->shift.x, p.y - w * b->shift.y}), (dvec3){0, 0, p.z});
}

/* The reverse. */
static inline dvec3 metres_to_tile(const texel_block *b, dvec3 p, double w)
{
    const field *f = &b->surface.position;
    double y = p.y / f->y.y;
    return (dvec3){(p.x - y * f->y.x) / f->x.x + w * b->shift.x, y + w * b->shift.y, p.z};
}

/* Where a light's point throws a corner's shadow, in homogeneous coordinates. */
static inline dvec3 shadow_of_corner(dvec3 p, dvec3 light, double w)
{
    return (dvec3){p.x * light.z - light.x * p.z, p.y * light.z - light.y * p.z, light.z - p.z * w};
}

/* Of a disc at the lamp's position, which for a sun is a metre away. */
static inline double light_disc_radius(const light_bounds *l)
{
    return l->w == 0 ? l->radius / sqrt(1 - mind(l->radius * l->radius, 0.99)) : l->radius;
}

/* False if nothing is drawn, and so there is nothing to resolve. */
typedef bool transmitters_draw(transmitter_scratch *v);
transmitters_draw transmitters_draw_portable, transmitters_draw_avx2;

typedef void transmitters_resolve(const transmitter_scratch *v);
transmitters_resolve transmitters_resolve_portable, transmitters_resolve_avx2;

/* The shader's state, shared by shade.c and its kernel. */
#pragma once
#include "core/film/coverage.h"
#include "core/integrate/shade.h"
#include "core/lights/lamp.h"
#include "core/visibility/transmitters.h"

/* Light at one point of a texel stands for all of it from this many texels away, where that is within
 * about 1% of the mean. Nearer texels are integrated. */
#define NEAR_TEXELS 5

typedef struct {
    vf x, y, z; /* of unit length, at the centroid */
} sample_normal;

/* What all lights share of one patch in one tile. */
typedef struct {
    uint32_t instance, patch;
    surface surface;
    vec2 shift;      /* from the patch's texels to the tile's */
    float sign;      /* -1 if its polygons wind clockwise */
    int top, bottom; /* rows */
    column_span columns[TILE_BANDS];
    /* Add a column of a band to these to index the shader's arrays. */
    int first_sample[TILE_BANDS], first_normal[TILE_BANDS];
} sheet;

#define SHEET_SLOTS 4096

struct shader {
    differences sums; /* first, to be aligned */
    bool (*prepare)(shader *s, sheet *h, const patch *p);
    void (*light)(shader *s, const sheet *h, const lamp *l, vec3 color, const bin_ref *refs, size_t count,
                  tile *t);
    void (*dim)(const struct shadow_map *m, const surface *s, const sample *at, int count, vf *shares);
    cell_set wanted;
    uint16_t slots[SHEET_SLOTS]; /* a hash table of the tile's sheets: one more than their index */
    ARRAY(sheet) sheets;
    ARRAY(sample) samples;
    ARRAY(sample_normal) normals;
    transmitter_scratch *meter; /* NULL until it is needed, as is the next */
    tile *spare;                /* black between uses */
};

/* The sheet of a bin's patch in its tile, which lasts until the next call; NULL if memory runs out.
 * Sheets are remembered until the next tile is begun. They leave out bands that have no wanted cell. */
const sheet *shader_sheet(shader *s, const scene_patches *r, const film_tiles *c, const bin *k);
void shader_begin_tile(shader *s, cell_set wanted);

/* The tile on which to shade a lamp's light on the sheet: `t`, unless transmitters are in the way; NULL if
 * memory runs out. If it is another, shader_transmit then moves the light to `t`. */
tile *shader_target(shader *s, const beam_scene *w, const sheet *h, const lamp *l, tile *t);
void shader_transmit(shader *s, const sheet *h, const light_reach *reach, tile *t);

/* For a bin whose patch is BIN_OF_SPLATS. */
void shader_add_splats(const bin_ref *m, vec3 color, tile *t);

/* Fills in the sheet's columns and samples. False if memory runs out. */
bool sheet_prepare_portable(shader *s, sheet *h, const patch *p);
bool sheet_prepare_avx2(shader *s, sheet *h, const patch *p);

/* Adds one light's bins on the sheet to the tile, but for texels that are near to the lamp. */
void sheet_light_portable(shader *s, const sheet *h, const lamp *l, vec3 color, const bin_ref *refs,
                          size_t count, tile *t);
void sheet_light_avx2(shader *s, const sheet *h, const lamp *l, vec3 color, const bin_ref *refs, size_t count,
                      tile *t);

INLINE float near_squared(const sheet *h, const lamp *l)
{
    double near = NEAR_TEXELS * h->surface.texel_size / l->breadth;
    return (float)(near * near);
}

/* From samples to a lamp. */
typedef struct {
    vf x, y, squared;
} offsets;

INLINE offsets offsets_to(vec3 lamp_position, const sample *at)
{
    vf x = lamp_position.x - at->x, y = lamp_position.y - at->y;
    return (offsets){x, y, x * x + (y * y + lamp_position.z * lamp_position.z)};
}

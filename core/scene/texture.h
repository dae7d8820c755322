/* Looks colours up in an image as a glTF sampler does. (0, 0) is its top left corner and (1, 1) the bottom
 * right one. */
#pragma once
#include "core/base/vec.h"
#include "core/io/image/bitmap.h"

#include <stdbool.h>

typedef enum { WRAP_REPEAT, WRAP_CLAMP, WRAP_MIRROR } wrap_mode;

typedef struct {
    wrap_mode wrap[2];
    bool nearest; /* or else bilinear */
} texture_sampler;

typedef struct {
    dvec3 color;      /* linear, from sRGB */
    double red, blue; /* as they are stored, for images that hold numbers */
    double alpha;
} texture_value;

texture_value texture_at(const bitmap *image, const texture_sampler *how, dvec2 uv);

/* The nearest pixel's colour, whatever the sampler's filter: quicker, and the same on average. */
vec3 texture_pixel_color(const bitmap *image, const texture_sampler *how, dvec2 uv);

/* Averages an sRGB image down to at most `side` pixels each way. False if memory runs out. */
bool texture_shrink(bitmap *image, int side);

/* An image's alpha, as a material makes it out, at half the size, a quarter, and so on. Cutting before
 * averaging keeps the share of a fence's area that is wire, however far away it is. */
#define PYRAMID_LEVELS 14 /* from half of BITMAP_MAX_SIDE down to 1 */

typedef struct {
    int count;
    struct pyramid_level {
        int width, height;
        uint8_t *values;
    } levels[PYRAMID_LEVELS];
} alpha_pyramid;

/* A pixel with alpha a counts as meaning[a]. False if memory runs out; either way the caller frees *out. */
bool pyramid_build(const bitmap *image, const uint8_t meaning[256], alpha_pyramid *out);
void pyramid_free(alpha_pyramid *p);

/* The mean, from 0 to 1, over a footprint that is `breadth` of the image's pixels across: 2 or more. */
double pyramid_at(const alpha_pyramid *p, const texture_sampler *how, dvec2 uv, double breadth);

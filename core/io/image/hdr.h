/* Reads Radiance pictures (.hdr): in any orientation, and flat or in either run-length coding. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/scene_limits.h"
#include "core/base/vec.h"

#include <stddef.h>

typedef struct {
    int width, height;
    uint8_t *pixels;                 /* red, green, blue and an exponent for each, in the file's order */
    ptrdiff_t top_left, right, down; /* a pixel's number, and the steps from it */
    dvec3 gain;                      /* undoes what the header says was done to the pixels */
} hdr_image;

/* A bad file is STATUS_BAD_SCENE, with a message that starts with `name`. Either way the caller frees
 * out->pixels. */
status hdr_decode(span file, const char *name, const scene_limits *limits, hdr_image *out, error *err);

static inline dvec3 hdr_pixel(const hdr_image *image, int x, int y)
{
    const uint8_t *p = image->pixels + 4 * (image->top_left + x * image->right + y * image->down);
    return product(scale((dvec3){p[0], p[1], p[2]}, p[3] ? ldexp(1, p[3] - 136) : 0), image->gain);
}

/* Reads Radiance pictures (.hdr), in their usual orientation, flat or run-length encoded. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/scene_limits.h"
#include "core/base/vec.h"

typedef struct {
    int width, height;
    uint8_t *pixels; /* red, green, blue and an exponent for each, top row first */
} hdr_image;

/* A bad file is STATUS_BAD_SCENE, with a message that starts with `name`. Either way the caller frees
 * out->pixels. */
status hdr_decode(span file, const char *name, const scene_limits *limits, hdr_image *out, error *err);

static inline dvec3 hdr_pixel(const hdr_image *image, int x, int y)
{
    const uint8_t *p = image->pixels + 4 * ((size_t)y * (size_t)image->width + (size_t)x);
    return scale((dvec3){p[0], p[1], p[2]}, p[3] ? ldexp(1, p[3] - 136) : 0);
}

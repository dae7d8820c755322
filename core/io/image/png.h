/* Pictures and pages as PNG files. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/io/image/page.h"

/* `rgb` is rows of 8-bit sRGB. On failure *out is empty. */
status png_encode_rgb(const uint8_t *rgb, int width, int height, bytes *out, error *err);

/* The same for four bytes a texel that are no colour. */
status png_encode_packed(const uint8_t *rgba, int width, int height, bytes *out, error *err);

/* The 99.5th percentile of the brightest channel, over the texels that are not black; 1 if all are. */
double png_white(const page *p);

/* Whether a tenth of the lit texels, those of up to *dark lux, get only the first few codes. */
bool png_is_banded(const page *p, double *dark, double *white);

/* The file holds each value divided by `white`, clipped at 1. On failure *out is empty. */
status png_encode(const page *p, double white, bytes *out, error *err);

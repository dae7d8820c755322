/* Pictures as PNG files. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"

/* `rgb` is rows of 8-bit sRGB. On failure *out is empty. */
status png_encode_rgb(const uint8_t *rgb, int width, int height, bytes *out, error *err);

/* Pages as PNG files whose four bytes stand for more than a colour. docs/results.md has the formulas. On
 * failure *out is empty. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/io/image/page.h"

/* Lux = (8 x alpha x rgb)^2 x *intensity. */
status packed_encode_rgbm(const page *p, bytes *out, double *intensity, error *err);

/* A direction = (255 x rgb - 128) / (128 x alpha). */
status packed_encode_vector(const page *p, bytes *out, error *err);

/* Values from 0 to 1. `alpha` is as for exr_encode, and without it the file is opaque. */
status packed_encode_linear(const page *p, const page *alpha, bytes *out, error *err);

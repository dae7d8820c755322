/* Textures for tests. A failure aborts. */
#pragma once
#include "core/base/bytes.h"
#include "core/io/image/bitmap.h"

#define RGBA(r, g, b, a) ((rgba8){r, g, b, a})

/* The caller owns the file. */
bytes picture_png(bitmap image);
bytes picture_jpeg(bitmap image);
bytes picture_webp(bitmap image); /* lossless */

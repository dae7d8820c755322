/* Textures' files: PNG, JPEG and WebP, known by their content and trusted in nothing. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/io/image/bitmap.h"

/* Both give STATUS_BAD_SCENE for a file that is damaged or of another format, and STATUS_LIMIT for one that
 * is too large, with a message that calls it "it". On failure *out is empty. */
status bitmap_measure(span file, bitmap *out, error *err); /* Reads only the size. */
status bitmap_decode(span file, bitmap *out, error *err);

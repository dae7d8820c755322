/* Reads a page back with OpenEXR's own decoder, which shares no code with our encoder. */
#pragma once
#include "core/base/bytes.h"
#include "core/image/page.h"

/* Texels come back multiplied by `intensity`. Fails the test unless the file is half-float RGB with ZIP. */
page exr_read(span file, double intensity);

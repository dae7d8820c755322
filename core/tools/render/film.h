/* From nits to a picture that a screen can show. */
#pragma once
#include "core/base/pool.h"
#include "core/io/image/page.h"

#include <stdint.h>

/* The gain that makes the picture's typical lit pixel a middle grey. */
double film_exposure(const page *picture);

/* Writes three bytes of sRGB for each pixel. Highlights roll off, and never clip. */
status film_develop(const page *picture, double exposure, pool *threads, uint8_t *rgb, error *err);

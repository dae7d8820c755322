/* Tone mapping: from nits to a picture that a screen can show. */
#pragma once
#include "core/base/pool.h"
#include "core/io/image/page.h"

#include <stdint.h>

/* The gain that makes the picture's typical lit pixel a middle grey. 0 if all is black. */
double tone_map_exposure(const page *picture);

/* Writes three bytes of sRGB for each pixel. Highlights roll off, and never clip. */
status tone_map_apply(const page *picture, double exposure, pool *threads, uint8_t *rgb, error *err);

/* For a picture that is not light: 0 to 1 becomes 0 to 255, with no curve. */
void tone_map_plainly(const page *picture, uint8_t *rgb);

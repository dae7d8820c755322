/* sRGB's transfer curve, by table, so that it is the same on every machine. */
#pragma once
#include <stdint.h>

extern const float srgb_to_linear[256];

/* The code whose value is nearest. Clips to 0 and 1. */
uint8_t srgb_from_linear(float value);

/* An image of eight bits to a channel. */
#pragma once
#include <stdint.h>
#include <stdlib.h>

#define BITMAP_MAX_SIDE 16384

typedef struct {
    uint8_t red, green, blue, alpha;
} rgba8;

typedef struct {
    int width, height;
    rgba8 *pixels; /* the top row first */
} bitmap;

/* Leaves it empty. */
static inline void bitmap_free(bitmap *b)
{
    free(b->pixels);
    *b = (bitmap){0};
}

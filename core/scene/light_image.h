/* An image that shapes a light: a cookie, or the table of an IES profile. */
#pragma once
#include "core/io/image/bitmap.h"
#include "core/io/image/page.h"
#include "core/scene/scene_light.h"

#define LIGHT_IMAGE_LEVELS 16

struct light_image {
    int level_count;
    page levels[LIGHT_IMAGE_LEVELS]; /* each about half as wide and high as the one before */
    uint64_t hash;                   /* of its size and texels */
};

#define COOKIE_MAX_SIDE 1024

/* Linear colour times alpha, averaged down to that side or less. False if memory runs out. */
bool cookie_from_bitmap(const bitmap *image, page *out);

/* Reverses the columns before `fold`, and those from it on. */
void light_image_mirror(page *linear, int fold);

/* Takes over the page, even if memory runs out, when it returns NULL. */
light_image *light_image_create(page *linear);
void light_image_free(light_image *image); /* Accepts NULL. */

typedef enum { TILED_NOT, TILED_ACROSS, TILED_BOTH_WAYS } image_tiling;

/* About the mean over a square. Its centre and its side count from 0 to 1 over the image, from top left. */
vec3 light_image_sample(const light_image *image, vec2 at, float side, image_tiling tiling);

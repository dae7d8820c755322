/* The film: the atlas's pages, with a named channel for each kind of light. Light is summed in tiles
 * (tiles.h), which resolve into a channel. From then on, whatever changes a texel changes all its channels by
 * the same weights, so that they still add up. */
#pragma once
#include "core/atlas/atlas.h"
#include "core/io/image/page.h"

typedef struct {
    const char *name;
    bool is_signed; /* then it is no part of the irradiance, which is the sum of the others */
} channel;

/* A bake's channels. */
enum { CHANNEL_DIRECT, CHANNEL_INDIRECT, CHANNEL_COUNT };
extern const channel bake_channels[CHANNEL_COUNT];

#define FILM_MAX_CHANNELS 8

typedef struct {
    int width, height;
    vec3 *channels[FILM_MAX_CHANNELS]; /* row 0 first; each NULL until something resolves into it */
} film_page;

typedef struct {
    const channel *channels;
    int channel_count;
    int padding; /* rings of texels that are filled around each chart */
    ARRAY(film_page) pages;
} film;

/* Appends a blank page for each of the atlas's. False if memory runs out. */
bool film_add_pages(film *f, const atlas *a);
void film_keep_pages(film *f, size_t count); /* Frees those past the first `count`. */
void film_free(film *f);

static inline size_t film_page_texels(const film_page *p) { return (size_t)p->width * (size_t)p->height; }

/* In lux. */
static inline vec3 film_irradiance(const film *f, const film_page *p, size_t texel)
{
    vec3 sum = {0, 0, 0};
    for (int c = 0; c < f->channel_count; c++)
        if (p->channels[c] && !f->channels[c].is_signed) sum = addf(sum, p->channels[c][texel]);
    return sum;
}

/* One texel takes another's light, or its own, times a gain. */
typedef struct {
    uint32_t page, target, source;
    float gain;
} texel_copy;

typedef ARRAY(texel_copy) texel_copies;

/* Reads all the sources before it writes any target, and touches no other texel. False if memory runs out. */
bool film_copy_texels(film *f, const texel_copy *copies, size_t count);

/* Sums a page's irradiance into *out, which the caller frees, and frees the channels that make it up. The
 * first channel must be one of those, and resolved. */
void film_take_irradiance(film *f, size_t number, page *out);

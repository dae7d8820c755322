/* A film: the atlas's pages, with a channel for each kind of value that one light group or one layer has.
 * Values are summed in tiles (tiles.h), which resolve into channels. From then on, whatever changes a texel
 * changes all its channels by the same weights. */
#pragma once
#include "core/atlas/atlas.h"
#include "core/io/image/page.h"

/* The irradiance is the sum of those before the direction. */
enum {
    CHANNEL_BAKED, /* lux; or the value of a layer that is no light */
    CHANNEL_LIVE,  /* the direct light of lights that stay live, until it has bounced */
    /* The brightness of CHANNEL_BAKED, times its gradient as the normal turns. For a lamp that is its vector
     * irradiance. */
    CHANNEL_DIRECTION,
    CHANNEL_COUNT
};

typedef struct {
    int width, height;
    vec3 *channels[CHANNEL_COUNT]; /* row 0 first; each NULL until something resolves into it */
} film_page;

typedef struct {
    int padding; /* rings of texels that are filled around each chart */
    ARRAY(film_page) pages;
} film;

typedef struct {
    film *items;
    size_t count;
} film_span;

/* Appends a blank page for each of the atlas's. False if memory runs out. */
bool film_add_pages(film *f, const atlas *a);
void film_keep_pages(film *f, size_t count); /* Frees those past the first `count`. */
void film_free(film *f);

static inline size_t film_page_texels(const film_page *p) { return (size_t)p->width * (size_t)p->height; }

/* Whether nothing has resolved into it. */
static inline bool film_is_blank(const film *f)
{
    return !f->pages.items[0].channels[CHANNEL_BAKED] && !f->pages.items[0].channels[CHANNEL_LIVE];
}

/* In lux. */
static inline vec3 film_irradiance(const film_page *p, size_t texel)
{
    vec3 sum = {0, 0, 0};
    for (int c = 0; c < CHANNEL_DIRECTION; c++)
        if (p->channels[c]) sum = addf(sum, p->channels[c][texel]);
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

void film_drop_channel(film *f, int channel);

/* Moves one channel of a page into *out, which the caller frees. False if memory runs out. */
bool film_take_channel(film *f, size_t number, int channel, page *out);

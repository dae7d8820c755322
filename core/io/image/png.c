#include "core/io/image/png.h"

#include "core/io/image/srgb.h"

#include <spng.h>
#include <string.h>

#define CLIPPED_ONE_IN 200

static int append(spng_ctx *png, void *out, void *data, size_t size)
{
    (void)png;
    return bytes_append(out, data, size) ? 0 : SPNG_IO_ERROR;
}

status png_encode_rgb(const uint8_t *rgb, int width, int height, bytes *out, error *err)
{
    *out = (bytes){0};
    struct spng_ihdr header = {.width = (uint32_t)width,
                               .height = (uint32_t)height,
                               .bit_depth = 8,
                               .color_type = SPNG_COLOR_TYPE_TRUECOLOR};
    spng_ctx *png = spng_ctx_new(SPNG_CTX_ENCODER);
    bool ok =
        png && !spng_set_png_stream(png, append, out) && !spng_set_ihdr(png, &header) &&
        !spng_set_srgb(png, 0) && !spng_set_option(png, SPNG_IMG_COMPRESSION_LEVEL, 3) &&
        !spng_encode_image(png, rgb, 3 * (size_t)width * (size_t)height, SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE);
    spng_ctx_free(png);
    if (ok) return STATUS_OK;
    array_free(out);
    return FAIL_MEMORY(err);
}

/* Positive floats are in the same order as their bits. */
static uint32_t brightness_bits(vec3 texel)
{
    float brightest = maxf(maxf(texel.x, maxf(texel.y, texel.z)), 0);
    uint32_t bits;
    memcpy(&bits, &brightest, sizeof bits);
    return bits;
}

/* Selects by radix, a byte at a time from the top. */
double png_white(const page *p)
{
    size_t count = (size_t)p->width * (size_t)p->height, lit = 0;
    for (size_t i = 0; i < count; i++) lit += brightness_bits(p->texels[i]) > 0;
    if (lit == 0) return 1;

    size_t above = lit / CLIPPED_ONE_IN;
    uint32_t found = 0, known = 0;
    for (int shift = 24; shift >= 0; shift -= 8) {
        size_t histogram[256] = {0};
        for (size_t i = 0; i < count; i++) {
            uint32_t bits = brightness_bits(p->texels[i]);
            if ((bits & known) == found) histogram[bits >> shift & 255]++;
        }
        uint32_t digit = 255;
        for (; digit > 0 && histogram[digit] <= above; digit--) above -= histogram[digit];
        found |= digit << shift;
        known |= 255u << shift;
    }
    float white;
    memcpy(&white, &found, sizeof white);
    return white;
}

status png_encode(const page *p, double white, bytes *out, error *err)
{
    *out = (bytes){0};
    size_t count = (size_t)p->width * (size_t)p->height;
    uint8_t *rgb = allocate(uint8_t, 3 * count);
    if (!rgb) return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++) {
        vec3 share = narrow(scale(widen(p->texels[i]), 1 / white));
        rgb[3 * i] = srgb_from_linear(share.x);
        rgb[3 * i + 1] = srgb_from_linear(share.y);
        rgb[3 * i + 2] = srgb_from_linear(share.z);
    }
    status st = png_encode_rgb(rgb, p->width, p->height, out, err);
    free(rgb);
    return st;
}

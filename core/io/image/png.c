#include "core/io/image/png.h"

#include "core/io/image/levels.h"
#include "core/io/image/srgb.h"

#include <spng.h>
#include <zlib.h>

#define CLIPPED_SHARE 0.005

/* Below this code, the next is over a quarter brighter. */
#define LEAST_SMOOTH_CODE 4
#define BANDED_SHARE 0.1

static int append(spng_ctx *png, void *out, void *data, size_t size)
{
    (void)png;
    return bytes_append(out, data, size) ? 0 : SPNG_IO_ERROR;
}

/* Pictures have repeats that are worth a search. Packed texels have only runs, which are found sooner. */
static status write_png(const uint8_t *pixels, int width, int height, bool is_packed, bytes *out, error *err)
{
    *out = (bytes){0};
    struct spng_ihdr header = {.width = (uint32_t)width,
                               .height = (uint32_t)height,
                               .bit_depth = 8,
                               .color_type =
                                   is_packed ? SPNG_COLOR_TYPE_TRUECOLOR_ALPHA : SPNG_COLOR_TYPE_TRUECOLOR};
    size_t size = (is_packed ? 4 : 3) * (size_t)width * (size_t)height;
    spng_ctx *png = spng_ctx_new(SPNG_CTX_ENCODER);
    bool ok = png && !spng_set_png_stream(png, append, out) && !spng_set_ihdr(png, &header) &&
              !spng_set_option(png, SPNG_IMG_COMPRESSION_LEVEL, 3) &&
              (is_packed ? !spng_set_option(png, SPNG_FILTER_CHOICE, SPNG_FILTER_CHOICE_PAETH) &&
                               !spng_set_option(png, SPNG_IMG_COMPRESSION_STRATEGY, Z_RLE)
                         : !spng_set_srgb(png, 0)) &&
              !spng_encode_image(png, pixels, size, SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE);
    spng_ctx_free(png);
    if (ok) return STATUS_OK;
    array_free(out);
    return FAIL_MEMORY(err);
}

status png_encode_rgb(const uint8_t *rgb, int width, int height, bytes *out, error *err)
{
    return write_png(rgb, width, height, false, out, err);
}

status png_encode_packed(const uint8_t *rgba, int width, int height, bytes *out, error *err)
{
    return write_png(rgba, width, height, true, out, err);
}

double png_white(const page *p) { return page_level(p, CLIPPED_SHARE); }

bool png_is_banded(const page *p, double *dark, double *white)
{
    *dark = page_level(p, 1 - BANDED_SHARE), *white = png_white(p);
    return *dark < *white * srgb_to_linear[LEAST_SMOOTH_CODE];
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

#include "core/image/png.h"

#include <spng.h>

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

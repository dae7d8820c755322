#include "tests/support/picture.h"

#include <spng.h>
#include <webp/encode.h>

#include <jpeglib.h> /* after stdio.h, which it needs */

static bytes adopt(void *data, size_t size)
{
    if (!data) abort();
    return (bytes){data, size, size};
}

bytes picture_png(bitmap image)
{
    spng_ctx *png = spng_ctx_new(SPNG_CTX_ENCODER);
    struct spng_ihdr header = {.width = image.width,
                               .height = image.height,
                               .bit_depth = 8,
                               .color_type = SPNG_COLOR_TYPE_TRUECOLOR_ALPHA};
    size_t size = sizeof(rgba8) * image.width * image.height;
    int code;
    if (spng_set_option(png, SPNG_ENCODE_TO_BUFFER, 1) || spng_set_ihdr(png, &header) ||
        spng_encode_image(png, image.pixels, size, SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE))
        abort();
    void *data = spng_get_png_buffer(png, &size, &code);
    spng_ctx_free(png);
    return adopt(data, size);
}

bytes picture_jpeg(bitmap image)
{
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    unsigned char *data = NULL;
    unsigned long size = 0;
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &data, &size);
    jpeg.image_width = image.width, jpeg.image_height = image.height;
    jpeg.input_components = 4, jpeg.in_color_space = JCS_EXT_RGBA;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, 100, TRUE);
    jpeg_start_compress(&jpeg, TRUE);
    for (size_t y = 0; y < jpeg.image_height; y++)
        jpeg_write_scanlines(&jpeg, &(JSAMPROW){(JSAMPROW)(image.pixels + y * image.width)}, 1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    return adopt(data, size);
}

bytes picture_webp(bitmap image)
{
    uint8_t *data = NULL;
    size_t size =
        WebPEncodeLosslessRGBA((uint8_t *)image.pixels, image.width, image.height, 4 * image.width, &data);
    return adopt(data, size);
}

/* Textures with faults: those that lose no pixel are overlooked, and the others are not. */
#include "core/io/image/decode.h"

#include "tests/support/picture.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <zlib.h>

#include <jpeglib.h> /* after stdio.h, which it needs */

enum { SIDE = 24 };

static bytes noisy_jpeg(J_COLOR_SPACE colors, bool progressive)
{
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    unsigned char *data = NULL, row[4 * SIDE];
    unsigned long size = 0;
    uint64_t seed = 1;
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &data, &size);
    jpeg.image_width = jpeg.image_height = SIDE;
    jpeg.input_components = 4, jpeg.in_color_space = colors;
    jpeg_set_defaults(&jpeg);
    if (progressive) jpeg_simple_progression(&jpeg);
    jpeg_start_compress(&jpeg, TRUE);
    for (int y = 0; y < SIDE; y++) {
        for (size_t i = 0; i < sizeof row; i++) row[i] = (uint8_t)random_below(&seed, 256);
        jpeg_write_scanlines(&jpeg, &(JSAMPROW){row}, 1);
    }
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    return (bytes){data, size, size};
}

static bitmap decoded(span file)
{
    bitmap image;
    error err;
    expect_ok(bitmap_decode(file, &image, &err), &err);
    return image;
}

static void expect_pixels(span file, const bitmap *wanted)
{
    bitmap image = decoded(file);
    assert_memory_equal(image.pixels, wanted->pixels, sizeof(rgba8) * wanted->width * wanted->height);
    bitmap_free(&image);
}

static void expect_bad(span file, const char *part)
{
    bitmap image;
    error err;
    assert_int_equal(bitmap_decode(file, &image, &err), STATUS_BAD_SCENE);
    expect_text(err.message, part);
}

static void a_jpeg_may_have_padding_and_odd_scan_parameters(void **state)
{
    (void)state;
    bytes file = noisy_jpeg(JCS_EXT_RGBA, false), padded = {0};
    bitmap wanted = decoded(span_of(&file));
    uint8_t *scan = memmem(file.items, file.count, "\xFF\xDA", 2);
    size_t before = (size_t)(scan - file.items);
    assert_true(bytes_append(&padded, file.items, before) && bytes_append(&padded, "\0\0\0", 3) &&
                bytes_append(&padded, scan, file.count - before));
    expect_pixels(span_of(&padded), &wanted);

    assert_int_equal(scan[12], 63); /* its last coefficient */
    scan[12] = 0;
    expect_pixels(span_of(&file), &wanted);
    bitmap_free(&wanted);
    array_free(&padded);
    array_free(&file);
}

static void a_jpeg_may_lack_its_end_marker_and_nothing_more(void **state)
{
    (void)state;
    for (int progressive = 0; progressive < 2; progressive++) {
        bytes file = noisy_jpeg(JCS_EXT_RGBA, progressive);
        bitmap wanted = decoded(span_of(&file));
        expect_pixels((span){file.items, file.count - 2}, &wanted);
        for (size_t size = 3; size < file.count - 3; size++)
            expect_bad((span){file.items, size}, "damaged JPEG");
        bitmap_free(&wanted);
        array_free(&file);
    }
}

static void a_cmyk_jpeg_is_called_that(void **state)
{
    (void)state;
    bytes file = noisy_jpeg(JCS_CMYK, false);
    expect_bad(span_of(&file), "it is a CMYK JPEG");
    array_free(&file);
}

static void add_word(bytes *file, size_t word)
{
    for (int shift = 24; shift >= 0; shift -= 8) assert_true(array_push(file, (uint8_t)(word >> shift)));
}

static void add_chunk(bytes *file, const char *type, const void *data, size_t size)
{
    add_word(file, size);
    assert_true(bytes_append_text(file, type) && bytes_append(file, data, size));
    add_word(file, crc32_z(0, file->items + file->count - size - 4, size + 4));
}

/* Two pixels of one bit: solid red, and green that is a quarter there. It has no end chunk. */
static bytes indexed_png(size_t colors, size_t alphas, int texts)
{
    static const uint8_t palette[3 * 300] = {255, 0, 0, 0, 255, 0}, alpha[300] = {255, 64}, row[] = {0, 0x40};
    uint8_t packed[32];
    uLongf size = sizeof packed;
    bytes file = {0};
    assert_true(compress(packed, &size, row, sizeof row) == Z_OK &&
                bytes_append_text(&file, "\x89PNG\r\n\x1A\n"));
    add_chunk(&file, "IHDR", "\0\0\0\2\0\0\0\1\1\3\0\0\0", 13);
    for (int i = 0; i < texts; i++) add_chunk(&file, i % 2 ? "tEXt" : "zTXt", "Note\0\0not deflated", 18);
    add_chunk(&file, "PLTE", palette, 3 * colors);
    add_chunk(&file, "tRNS", alpha, alphas);
    add_chunk(&file, "IDAT", packed, size);
    return file;
}

static void a_png_may_have_more_than_its_pixels_need(void **state)
{
    (void)state;
    rgba8 wanted[] = {RGBA(255, 0, 0, 255), RGBA(0, 255, 0, 64)};
    bytes files[] = {indexed_png(2, 2, 3000), indexed_png(256, 2, 0), indexed_png(2, 256, 0),
                     indexed_png(300, 300, 1)};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        expect_pixels(span_of(&files[i]), &(bitmap){2, 1, wanted});
        array_free(&files[i]);
    }
}

static void a_png_with_a_damaged_palette_is_refused(void **state)
{
    (void)state;
    bytes file = indexed_png(256, 2, 0);
    ((uint8_t *)memmem(file.items, file.count, "PLTE", 4))[4] ^= 1;
    expect_bad(span_of(&file), "damaged PNG");
    array_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_jpeg_may_have_padding_and_odd_scan_parameters),
        cmocka_unit_test(a_jpeg_may_lack_its_end_marker_and_nothing_more),
        cmocka_unit_test(a_cmyk_jpeg_is_called_that),
        cmocka_unit_test(a_png_may_have_more_than_its_pixels_need),
        cmocka_unit_test(a_png_with_a_damaged_palette_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

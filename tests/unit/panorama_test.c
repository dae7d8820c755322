/* A sky's file, as Radiance and OpenEXR allow it to be written. */
#include "core/io/image/panorama.h"

#include "host/files.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define TEXT(literal) ((span){(const uint8_t *)(literal), sizeof(literal) - 1})
#define ONE "\x80\x80\x80\x81"
#define TWO "\x80\x80\x80\x82"
#define FOUR "\x80\x80\x80\x83"
#define EIGHT "\x80\x80\x80\x84"

static dvec3 color_at(span file, int x, int y)
{
    panorama p;
    error err;
    expect_ok(panorama_open(file, "sky", &(scene_limits){0}, &p, &err), &err);
    assert_true(x < p.width && y < p.height);
    expect_ok(panorama_read(&p, y, &err), &err);
    dvec3 color = widen(p.row[x]);
    panorama_close(&p);
    return color;
}

static void expect_refusal(span file, const scene_limits *limits, status wanted, const char *part)
{
    panorama p;
    error err;
    status st = panorama_open(file, "sky", limits, &p, &err);
    for (int y = 0; st == STATUS_OK && y < p.height; y++) st = panorama_read(&p, y, &err);
    panorama_close(&p);
    assert_int_equal(st, wanted);
    expect_text(err.message, part);
}

static void expect_bad(span file, const char *part)
{
    expect_refusal(file, &(scene_limits){0}, STATUS_BAD_SCENE, part);
}

static void a_header_may_be_padded_and_its_factors_are_undone(void **state)
{
    (void)state;
    expect_near(color_at(TEXT("#?RADIANCE\n\n-Y      1  +X\t1 \n" TWO), 0, 0).x, 2, 0);
    expect_near(color_at(TEXT("#?RGBE\r\nFORMAT= 32-bit_rle_rgbe\r\n\r\n-Y 1 +X 1\r\n" TWO), 0, 0).x, 2, 0);
    expect_near(color_at(TEXT("#?RGBE\nEXPOSURE=  .5\nEXPOSURE=1.25e-01\n\n-Y 1 +X 1\n" TWO), 0, 0).x, 32, 0);
    expect_near(color_at(TEXT("#?RGBE\nEXPOSURE=0\n# EXPOSURE=4\n\n-Y 1 +X 1\n" TWO), 0, 0).x, 2, 0);
    expect_near(color_at(TEXT("#?RGBE\nCOLORCORR=1 2 4\n\n-Y 1 +X 1\n" TWO), 0, 0).z, 0.5, 0);
    expect_bad(TEXT("#?RGBE\nEXPOSURE=-1\n\n-Y 1 +X 1\n" TWO), "EXPOSURE");
    expect_bad(TEXT("#?RGBE\nFORMAT=32-bit_rle_xyze\n\n-Y 1 +X 1\n" TWO), "32-bit_rle_rgbe");
    expect_bad(TEXT("#?RGBE\n\n-Y 1 +Y 1\n" TWO), "its size");
    expect_bad(TEXT("\x89PNG"), "not a Radiance .hdr or an OpenEXR");
}

static void every_orientation_gives_the_same_picture(void **state)
{
    (void)state;
    static const char *const forms[] = {"-Y 2 +X 2\n" ONE TWO FOUR EIGHT, "+Y 2 +X 2\n" FOUR EIGHT ONE TWO,
                                        "-Y 2 -X 2\n" TWO ONE EIGHT FOUR, "+Y 2 -X 2\n" EIGHT FOUR TWO ONE,
                                        "+X 2 -Y 2\n" ONE FOUR TWO EIGHT, "+X 2 +Y 2\n" FOUR ONE EIGHT TWO,
                                        "-X 2 -Y 2\n" TWO EIGHT ONE FOUR, "-X 2 +Y 2\n" EIGHT TWO FOUR ONE};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        short_text file = format_text("#?RADIANCE\n\n%s", forms[i]);
        for (int k = 0; k < 4; k++)
            expect_near(color_at((span){(uint8_t *)file.text, strlen(file.text)}, k % 2, k / 2).y, 1 << k, 0);
    }
}

static void old_runs_repeat_the_last_pixel(void **state)
{
    (void)state;
    span file = TEXT("#?RADIANCE\n\n-Y 1 +X 520\n" TWO "\1\1\1\3\1\1\1\2" FOUR "\1\1\1\3");
    expect_near(color_at(file, 515, 0).x, 2, 0);
    expect_near(color_at(file, 516, 0).x, 4, 0);
    expect_near(color_at(file, 519, 0).x, 4, 0);
    expect_bad(TEXT("#?RADIANCE\n\n-Y 1 +X 2\n\1\1\1\2"), "damaged");
    expect_bad(TEXT("#?RADIANCE\n\n-Y 1 +X 2\n" TWO "\1\1\1\2"), "damaged");
}

static bytes fixture(const char *name)
{
    bytes file = {0};
    error err;
    expect_ok(file_read(format_text("tests/fixtures/sky-%s.exr", name).text, &file, &err), &err);
    return file;
}

static void every_form_of_exr_gives_the_same_picture(void **state)
{
    (void)state;
    static const char *const forms[] = {"zip", "piz", "dwaa", "dwaa-float", "tiled"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        bytes file = fixture(forms[i]);
        expect_near(length(sub(color_at(span_of(&file), 15, 7), (dvec3){8, 0.5, 0.25})), 0,
                    0.05); /* DWA is lossy */
        expect_near(length(sub(color_at(span_of(&file), 63, 39), (dvec3){1, 2, 4})), 0, 0.05);
        for (size_t size = 0; size < file.count; size += 7) expect_bad((span){file.items, size}, "sky ");
        array_free(&file);
    }
}

static void an_exr_needs_colours_or_grey_and_is_held_to_the_limit(void **state)
{
    (void)state;
    bytes grey = fixture("grey"), layers = fixture("layers");
    expect_near(color_at(span_of(&grey), 0, 0).z, 8, 0);
    expect_refusal(span_of(&grey), &(scene_limits){.chosen[LIMIT_IMAGE_PIXELS] = 2000}, STATUS_LIMIT,
                   "--max-image-pixels");
    expect_bad(span_of(&layers), "no channels R, G and B");
    array_free(&grey);
    array_free(&layers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_header_may_be_padded_and_its_factors_are_undone),
        cmocka_unit_test(every_orientation_gives_the_same_picture),
        cmocka_unit_test(old_runs_repeat_the_last_pixel),
        cmocka_unit_test(every_form_of_exr_gives_the_same_picture),
        cmocka_unit_test(an_exr_needs_colours_or_grey_and_is_held_to_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

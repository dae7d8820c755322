/* Pages as PNG files. */
#include "core/io/image/decode.h"
#include "core/io/image/png.h"
#include "core/io/image/srgb.h"
#include "tests/support/probe.h"
#include "tests/support/test.h"

static void white_is_a_percentile_of_what_is_lit(void **state)
{
    (void)state;
    vec3 texels[2000] = {0};
    page p = {50, 40, texels};
    expect_near(png_white(&p), 1, 0);
    for (int i = 0; i < 1000; i++) texels[i * 7 % 2000].y = (float)i + 1;
    expect_near(png_white(&p), 995, 0);
}

static void a_png_page_holds_the_light_of_the_exr(void **state)
{
    (void)state;
    probe p = probe_bake(model_floor_and_lamp(), (probe_options){.texel_size = 0.05, .formats = "png"});
    const char *format, *name, *hash;
    double intensity;
    assert_int_equal(json_unpack(p.manifest, "{s[{s[{}{ss ss sF ss}!]}]}", "pages", "images", "format",
                                 &format, "file", &name, "intensity", &intensity, "sha256", &hash),
                     0);
    assert_string_equal(format, "png");
    assert_string_equal(name, "lightmap-0.png");
    digest found = digest_of(probe_content(&p, name));
    assert_string_equal(hash, found.hex);
    expect_near(intensity, 24.75, 0.2); /* 0.5% of the floor is within 0.17 m of the lamp's foot */

    bitmap image;
    error err;
    const page *exr = &p.pages.items[0];
    expect_ok(bitmap_decode(probe_content(&p, name), &image, &err), &err);
    assert_true(image.width == exr->width && image.height == exr->height);
    for (int i = 0; i < image.width * image.height; i++)
        expect_near(srgb_to_linear[image.pixels[i].green], mind(exr->texels[i].y / intensity, 1), 0.0055);
    bitmap_free(&image);
    probe_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(white_is_a_percentile_of_what_is_lit),
        cmocka_unit_test(a_png_page_holds_the_light_of_the_exr),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

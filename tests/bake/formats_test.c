/* The compact formats of pages, read by three.js, OpenImageIO and libspng. */
#include "core/io/image/dds.h"
#include "core/io/image/decode.h"
#include "core/io/image/exr.h"
#include "core/io/image/ktx2.h"
#include "core/io/image/packed.h"
#include "host/files.h"
#include "tests/support/process.h"
#include "tests/support/test.h"
#include "tests/support/warned.h"

static size_t texel_count(const page *p) { return (size_t)p->width * (size_t)p->height; }
static double largest(dvec3 v) { return maxd(fabs(v.x), maxd(fabs(v.y), fabs(v.z))); }

static page blank_page(int width, int height)
{
    page p = {width, height, allocate(vec3, (size_t)width * (size_t)height)};
    assert_non_null(p.texels);
    return p;
}

static page read_rgbm(span file)
{
    bitmap image;
    error err;
    expect_ok(bitmap_decode(file, &image, &err), &err);
    page p = blank_page(image.width, image.height);
    for (size_t i = 0; i < texel_count(&p); i++) {
        rgba8 c = image.pixels[i];
        dvec3 root = scale(XYZ(c.red, c.green, c.blue), 8.0 * c.alpha / 255 / 255);
        p.texels[i] = narrow(product(root, root));
    }
    bitmap_free(&image);
    return p;
}

/* `like` has the size that it must have. */
static page read_with_program(span file, bool is_dds, int level, const page *like)
{
    error err;
    const char *name = is_dds ? "in.dds" : "in.ktx2";
    short_text folder = scratch_create(), number = format_text("%d", level);
    short_text in = format_text("%s/%s", folder.text, name), out = format_text("%s/out.exr", folder.text);
    expect_ok(file_publish(folder.text, name, file, &err), &err);
    outcome o =
        is_dds ? process_run(ARGS("oiiotool", in.text, "--selectmip", number.text, "--ch", "R,G,B", "-d",
                                  "half", "--compression", "zip", "-o", out.text))
               : process_run(ARGS("node", "tests/validator/ktx2_level.js", in.text, number.text, out.text));
    expect(o.exit_status == 0, "%s%s", o.out, o.err);
    outcome_free(&o);

    bytes found = {0};
    page p;
    expect_ok(file_read(out.text, &found, &err), &err);
    if (is_dds) {
        expect_ok(exr_decode(span_of(&found), 1, &p, &err), &err);
    } else {
        p = blank_page(like->width, like->height);
        assert_int_equal(found.count, texel_count(&p) * sizeof(vec3));
        memcpy(p.texels, found.items, found.count);
    }
    array_free(&found);
    scratch_remove(folder.text);
    return p;
}

static int by_size(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

typedef struct {
    double median, high; /* the second is the 99th percentile */
} error_spread;

/* Over the texels that are not black, as a share of the largest channel or of `least`. Frees `found`. */
static error_spread compare_pages(page *found, double intensity, const page *truth, double least)
{
    assert_true(found->width == truth->width && found->height == truth->height);
    double *errors = allocate(double, texel_count(truth));
    assert_non_null(errors);
    size_t count = 0;
    for (size_t i = 0; i < texel_count(truth); i++) {
        dvec3 wanted = widen(truth->texels[i]), miss = sub(scale(widen(found->texels[i]), intensity), wanted);
        if (largest(wanted) > 0) errors[count++] = largest(miss) / maxd(largest(wanted), least);
    }
    assert_true(count > 0);
    qsort(errors, count, sizeof *errors, by_size);
    error_spread spread = {errors[count / 2], errors[count * 99 / 100]};
    free(errors);
    page_free(found);
    return spread;
}

/* Most of the floor is under a low roof, and far from the sun. */
static model *porch(void)
{
    model *m = bare_floor(8);
    add_box(m, XYZ(-4, 0.3, -4), XYZ(2, 0.4, 4), "Roof");
    model_light(m, (lamp){LIGHT_SUN, 50000, .direction = {0.3, -1, 0.2}, .color = {1, 0.9, 0.7}});
    return m;
}

static void each_format_holds_sun_and_shade_in_each_of_its_layers(void **state)
{
    (void)state;
    probe p = probe_bake(porch(), (probe_options){.texel_size = 0.05,
                                                  .sky = 2500,
                                                  .formats = "rgbm,ktx2,dds",
                                                  .more = "{'layers': ['direction', 'ao']}"});
    const json_t *images = json_object_get(json_array_get(json_object_get(p.manifest, "pages"), 0), "images");
    short_text names = {""};
    for (size_t i = 0; i < json_array_size(images); i++) {
        const char *layer, *format, *name, *hash;
        double intensity;
        assert_int_equal(json_unpack(json_array_get(images, i), "{ss ss ss sF ss}", "layer", &layer, "format",
                                     &format, "file", &name, "intensity", &intensity, "sha256", &hash),
                         0);
        span file = probe_content(&p, name);
        digest found = digest_of(file);
        assert_string_equal(hash, found.hex);
        names = format_text("%s%s ", names.text, name);
        if (strcmp(format, "exr") == 0) continue;

        probe_show(&p, layer, NULL);
        bool is_rgbm = strcmp(format, "rgbm") == 0, is_dds = strcmp(format, "dds") == 0;
        page read = is_rgbm ? read_rgbm(file) : read_with_program(file, is_dds, 0, p.pages.items);
        error_spread e = compare_pages(&read, intensity, p.pages.items, strcmp(layer, "direction") == 0);
        expect(e.median <= (is_dds ? 0.03 : is_rgbm ? 0.02 : 0.005), "%s is off by %g", name, e.median);
    }
    assert_string_equal(names.text, "lightmap-0.exr lightmap-0.rgbm.png lightmap-0.ktx2 lightmap-0.dds "
                                    "direction-0.exr direction-0.dds ao-0.exr ao-0.ktx2 ao-0.dds ");
    probe_free(&p);
}

/* Linear, so that each mip level is the same slope sampled more coarsely. */
static page slope(int level, double gain)
{
    page p = blank_page(44 >> level, 24 >> level);
    for (int y = 0; y < p.height; y++)
        for (int x = 0; x < p.width; x++) {
            double lux = gain * (100 + ldexp(x + 0.5, level) + 2 * ldexp(y + 0.5, level));
            p.texels[y * p.width + x] = narrow(XYZ(lux, lux / 2, lux / 5));
        }
    return p;
}

static void expect_level(bool is_dds, int level, double gain)
{
    page top = slope(0, gain), wanted = slope(level, gain);
    pool alone = {.threads = 1};
    bytes file;
    double intensity;
    error err;
    expect_ok(is_dds ? dds_encode(&top, false, 3, &alone, &file, &intensity, &err)
                     : ktx2_encode(&top, 3, &alone, &file, &intensity, &err),
              &err);
    page read = read_with_program(span_of(&file), is_dds, level, &wanted);
    double high = compare_pages(&read, intensity, &wanted, 0).high;
    expect_near(high, 0, is_dds ? 0.025 : 0.002);
    array_free(&file);
    page_free(&top), page_free(&wanted);
}

static void mip_levels_are_means_at_any_brightness(void **state)
{
    (void)state;
    static const double gains[] = {1e-12, 1, 1e9};
    for (int level = 0; level < 3; level++) {
        expect_level(false, level, gains[level]);
        expect_level(true, level, gains[level]);
    }
}

/* Each row of blocks has twice the contrast of the one before, so that every mode of BC6H is used. */
static void blocks_of_any_contrast_and_sign_keep_their_ends(void **state)
{
    (void)state;
    for (int is_signed = 0; is_signed <= 1; is_signed++) {
        page p = blank_page(64, 64);
        uint64_t seed = 1;
        for (int y = 0; y < p.height; y += 4)
            for (int x = 0; x < p.width; x += 4) {
                dvec3 a = add(random_vector(&seed, 1), is_signed ? XYZ(0, 0, 0) : XYZ(2, 2, 2));
                dvec3 b = scale(a, ldexp(1, y / 4 - 10) * (is_signed ? -0.1 : 100) + 1);
                for (int i = 0; i < 16; i++)
                    p.texels[(y + i / 4) * p.width + x + i % 4] = narrow(random_below(&seed, 2) ? a : b);
            }
        pool alone = {.threads = 1};
        bytes file;
        double intensity;
        error err;
        expect_ok(dds_encode(&p, is_signed, 1, &alone, &file, &intensity, &err), &err);
        page read = read_with_program(span_of(&file), true, 0, &p);
        double high = compare_pages(&read, intensity, &p, is_signed).high;
        expect_near(high, 0, 0.03);
        array_free(&file);
        page_free(&p);
    }
}

static void rgbm_clips_a_hot_spot_and_keeps_the_rest(void **state)
{
    (void)state;
    page p = slope(0, 1);
    p.texels[5] = (vec3){1e12f, 1e12f, 1e12f};
    bytes file;
    double intensity;
    error err;
    expect_ok(packed_encode_rgbm(&p, &file, &intensity, &err), &err);
    page read = read_rgbm(span_of(&file));
    double high = compare_pages(&read, intensity, &p, 0).high;
    expect_near(high, 0, 0.02);
    array_free(&file);
    page_free(&p);
}

static void a_png_that_cannot_hold_its_page_names_rgbm(void **state)
{
    (void)state;
    probe_options dusk = {.texel_size = 0.25, .bounces = GIVEN(0), .sky = 10, .formats = "png"};
    expect_warnings(porch(), dusk, "png_range ", "rgbm");
    dusk.formats = "rgbm";
    expect_warnings(porch(), dusk, "", NULL);
    expect_warnings(model_floor_and_lamp(), (probe_options){.texel_size = 0.25, .formats = "png"}, "", NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_holds_sun_and_shade_in_each_of_its_layers),
        cmocka_unit_test(mip_levels_are_means_at_any_brightness),
        cmocka_unit_test(blocks_of_any_contrast_and_sign_keep_their_ends),
        cmocka_unit_test(rgbm_clips_a_hot_spot_and_keeps_the_rest),
        cmocka_unit_test(a_png_that_cannot_hold_its_page_names_rgbm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

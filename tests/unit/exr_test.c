#include "core/io/image/exr.h"
#include "core/io/image/half.h"
#include "tests/support/test.h"

static float value_of(int half)
{
    return half < 1024 ? ldexpf(half, -24) : ldexpf(1024 + half % 1024, half / 1024 - 25);
}

static void every_half_rounds_to_nearest_and_ties_to_even(void **state)
{
    (void)state;
    int half = 0;
    for (; value_of(half) < HALF_MAX; half++) {
        float tie = (value_of(half) + value_of(half + 1)) / 2;
        assert_int_equal(half_from_float(value_of(half)), half);
        assert_int_equal(half_from_float(nextafterf(tie, 0)), half);
        assert_int_equal(half_from_float(tie), half + half % 2);
        assert_int_equal(half_from_float(nextafterf(tie, INFINITY)), half + 1);
    }
    assert_int_equal(half_from_float(HALF_MAX), half);
    assert_int_equal(half_from_float(-0.0f), 0);
}

/* Expects the very same texels back. Returns the file's size. */
static size_t round_trip(const page *p, double wanted_intensity)
{
    bytes file;
    double intensity;
    error err;
    progress rows = {0};
    expect_ok(exr_encode(p, NULL, &(pool){.threads = 1}, &rows, &file, &intensity, &err), &err);
    assert_int_equal(rows.done, p->height);
    expect_near(intensity, wanted_intensity, 0);

    static const char zip[] = "compression\0compression\0\1\0\0\0\3"; /* name, type, size and value */
    assert_non_null(memmem(file.items, file.count, zip, sizeof zip - 1));

    page read; /* by OpenEXR's own decoder, which shares no code with our encoder */
    expect_ok(exr_decode(span_of(&file), intensity, &read, &err), &err);
    assert_int_equal(read.width, p->width);
    assert_int_equal(read.height, p->height);
    assert_memory_equal(read.texels, p->texels, sizeof(vec3) * p->width * p->height);

    size_t size = file.count;
    page_free(&read);
    array_free(&file);
    return size;
}

static void a_gradient_comes_back_and_is_compressed(void **state)
{
    (void)state;
    enum { WIDTH = 100, HEIGHT = 37 }; /* the last block is short */
    vec3 texels[HEIGHT][WIDTH];
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) texels[y][x] = (vec3){x, y, 0.25f * (x + y)};
    assert_in_range(round_trip(&(page){WIDTH, HEIGHT, texels[0]}, 1), 1, WIDTH * HEIGHT * 6 / 3);
}

/* Small blocks of noise deflate to about their own size: some shorter, some longer, some the same. */
static void noise_comes_back_whether_or_not_it_deflates(void **state)
{
    (void)state;
    uint64_t seed = 1;
    vec3 texels[8 * 20];
    for (int trial = 0; trial < 1000; trial++) {
        page p = {1 + trial % 8, 1 + trial / 8 % 20, texels};
        double least = 0x3c00, most = least + random_between(&seed, 1, 0x3000);
        for (int i = 0; i < p.width * p.height; i++) {
            texels[i].x = value_of((int)random_between(&seed, least, most));
            texels[i].y = value_of((int)random_between(&seed, least, most));
            texels[i].z = value_of((int)random_between(&seed, least, most));
        }
        round_trip(&p, 1);
    }
}

static void intensity_is_one_unless_precision_needs_another(void **state)
{
    (void)state;
    static const struct {
        float peak;
        double intensity;
    } cases[] = {{0, 1},      {0x1p-4f, 1},       {HALF_MAX, 1},          {65536, 2},
                 {120000, 2}, {0x1p100f, 0x1p85}, {0x1.004p-30f, 0x1p-30}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        vec3 texels[] = {{0, 0, 0}, {cases[i].peak / 256, 0, cases[i].peak}};
        round_trip(&(page){2, 1, texels}, cases[i].intensity);
    }
}

static void a_page_that_is_not_finite_is_refused(void **state)
{
    (void)state;
    const float values[] = {INFINITY, NAN};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        vec3 texels[] = {{1, values[i], 1}, {1, 1, 1}};
        bytes file;
        double intensity;
        error err;
        assert_int_equal(exr_encode(&(page){2, 1, texels}, NULL, &(pool){.threads = 1}, &(progress){0}, &file,
                                    &intensity, &err),
                         STATUS_BAD_SCENE);
        expect_text(err.message, "too bright");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_half_rounds_to_nearest_and_ties_to_even),
        cmocka_unit_test(a_gradient_comes_back_and_is_compressed),
        cmocka_unit_test(noise_comes_back_whether_or_not_it_deflates),
        cmocka_unit_test(intensity_is_one_unless_precision_needs_another),
        cmocka_unit_test(a_page_that_is_not_finite_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

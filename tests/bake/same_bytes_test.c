/* Everything but report.json depends on the scene and the settings alone. */
#include "core/base/isa.h"
#include "tests/support/probe.h"
#include "tests/support/test.h"

static probe bake_hall(probe_options options, int threads, const char *isa)
{
    model *m = model_many_lights(3);
    model_light(m, (lamp){LIGHT_SPOT, .intensity = 300, .at = {1.7, 3.5, 6}, .direction = {1, -0.6, 0.2},
                          .inner = 0.2, .outer = 0.6});
    model_light(m, (lamp){LIGHT_POINT, .intensity = 20, .at = {6, 0.01, 6}, .range = 5});

    /* A yard outside, for the sun. */
    model_place(m, model_mesh(m), (pose){.at = {-5, 0, 0}, .turn = {0.1, 0.7, 0}, .scale = {-1, 1.5, 1}});
    model_floor(m, XYZ(0, 0, 0), 6, 6);
    model_sphere(m, XYZ(0, 1, 0), 0.8, 24);
    model_light(m, (lamp){LIGHT_SUN, .intensity = 30, .direction = {0.4, -1, 0.7}});
    options.threads = threads, options.isa = isa;
    return probe_bake(m, options);
}

#define EVERY_STAGE ((probe_options){.texel_size = 0.4, .page_size = 32})
#define FINE_BEAMS                                                                                           \
    ((probe_options){                                                                                        \
        .texel_size = 0.05, .page_size = 200, .quality = GIVEN(QUALITY_EXACT), .bounces = GIVEN(0)})

/* Seven come first, because a process's first pool decides how many threads it has. */
static void expect_same_on_any_threads(probe_options options)
{
    probe seven = bake_hall(options, 7, NULL);
    expect(seven.pages.count > 1, "the hall fits one page");
    for (int threads = 1; threads <= 2; threads++) {
        probe fewer = bake_hall(options, threads, NULL);
        assert_int_equal(json_integer_value(json_object_get(fewer.report, "threads")), threads);
        probe_expect_same(&seven, &fewer);
        probe_free(&fewer);
    }
    probe_free(&seven);
}

static void threads_change_no_byte(void **state)
{
    (void)state;
    expect_same_on_any_threads(EVERY_STAGE);
    expect_same_on_any_threads(FINE_BEAMS);
}

/* One mesh that is large enough for threads to share its unwrapping, its cuts and its patches. */
static probe bake_one_mesh(int threads)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    for (int i = 0; i < 36; i++) {
        int row = i / 6;
        dvec3 at = {3 * (i % 6), 0, 3 * row};
        model_floor(m, at, 2.5, 2.5);
        model_box(m, add(at, XYZ(-1.5, -0.1, -0.55)), add(at, XYZ(1.4, 1, -0.5)));
        model_sphere(m, add(at, XYZ(0, 0.5, 0.5)), 0.4, 48);
    }
    model_light(m, (lamp){LIGHT_SUN, .intensity = 30, .direction = {0.4, -1, 0.7}});
    return probe_bake(m, (probe_options){.texel_size = 0.1, .bounces = GIVEN(0), .threads = threads});
}

static void threads_that_share_a_mesh_change_no_byte(void **state)
{
    (void)state;
    probe one = bake_one_mesh(1), three = bake_one_mesh(3);
    assert_true(one.triangles.count > 70000);
    probe_expect_same(&one, &three);
    probe_free(&one);
    probe_free(&three);
}

static void expect_same_on_both_paths(probe_options options)
{
    probe tuned = bake_hall(options, 1, NULL), portable = bake_hall(options, 2, "portable");
    assert_string_equal(json_string_value(json_object_get(tuned.report, "isa")), "avx2");
    assert_string_equal(json_string_value(json_object_get(portable.report, "isa")), "portable");
    probe_expect_same(&tuned, &portable);
    probe_free(&tuned);
    probe_free(&portable);
}

static void the_code_path_changes_no_byte(void **state)
{
    (void)state;
    isa_path fastest;
    error err;
    expect_ok(isa_choose(NULL, &fastest, &err), &err);
    if (fastest == ISA_PORTABLE) skip();

    expect_same_on_both_paths(EVERY_STAGE);
    expect_same_on_both_paths(FINE_BEAMS);
}

static bool reverses_ties;

static int compare_by(const void *left, const void *right, void *function)
{
    int (**compare)(const void *, const void *) = function;
    return (*compare)(left, right);
}

/* In the place of libc's, which keeps equal items in their order only for as long as it has the memory. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
void qsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    for (size_t i = 0; reverses_ties && i < count / 2; i++) {
        uint8_t *first = (uint8_t *)items + i * size, *last = (uint8_t *)items + (count - 1 - i) * size;
        for (size_t k = 0; k < size; k++) {
            uint8_t byte = first[k];
            first[k] = last[k], last[k] = byte;
        }
    }
    qsort_r(items, count, size, compare_by, &compare);
}

static void a_sorts_order_of_equal_items_changes_no_byte(void **state)
{
    (void)state;
    probe kept = bake_hall(EVERY_STAGE, 1, NULL);
    reverses_ties = true;
    probe reversed = bake_hall(EVERY_STAGE, 1, NULL);
    reverses_ties = false;
    probe_expect_same(&kept, &reversed);
    probe_free(&kept);
    probe_free(&reversed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_change_no_byte),
        cmocka_unit_test(threads_that_share_a_mesh_change_no_byte),
        cmocka_unit_test(the_code_path_changes_no_byte),
        cmocka_unit_test(a_sorts_order_of_equal_items_changes_no_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

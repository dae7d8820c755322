/* Glowing surfaces, against answers worked out on paper. */
#include "tests/support/gathered.h"

static void a_flush_panel_lights_the_floor_and_not_the_ceiling(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    model_floor(m, XYZ(0, 0, 0), 3, 3);
    int ceiling = start_object(m);
    add_holed_ceiling(m, 1, 1.5, 0.5);
    paint_glowing(m, 0.5, 1);
    add_ceiling(m, 1, (dvec2){-0.5, -0.5}, (dvec2){0.5, 0.5});
    probe p = probe_bake(m, DIRECT);
    /* It comes from a formula, so what is left is the blur of reading texels: (texel / height)^2. */
    const double blur = TEXEL * TEXEL + ROUNDING;
    expect_within(probe_lux(&p, XYZ(0, 0, 0)), 0.75227, blur);
    for (int i = 0; i < 28; i++)
        expect_within(probe_lux(&p, XYZ(i * 0.05, 0, 0.3)), under_square(0.5, 1, i * 0.05, 0.3), blur);
    assert_true(probe_range(&p, ceiling).most < 1e-4 * 0.75);
    assert_int_equal(warning_count(&p, "no_lights"), 0);
    probe_free(&p);
}

/* A shelf halfway up hides what is at x < 0 from straight below its edge, and all or none from 0.1 m aside.
 */
static void a_small_panel_casts_a_true_penumbra(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    model_floor(m, XYZ(0, 0, 0), 0.6, 0.3);
    add_ceiling(m, 1, (dvec2){-0.3, -0.2}, (dvec2){0, 0.2});
    paint_glowing(m, 0, 5000);
    add_ceiling(m, 2, (dvec2){-0.1, -0.1}, (dvec2){0.1, 0.1});
    probe p = probe_bake(m, (probe_options){.texel_size = 0.02});
    for (int i = -6; i <= 6; i++) {
        double x = i * 0.04, full = 5000 * under_square(0.1, 2, x, 0);
        /* The edge cuts 11 of the 128 rays' strata, for a deviation of 0.013 in a texel and half that in the
         * four that are read. This is three of those. */
        expect_near(probe_lux(&p, XYZ(x, 0, 0)), full * clampd(0.5 + 5 * x, 0, 1), 0.02 * full);
    }
    probe_free(&p);
}

static void a_glowing_ball_of_many_triangles_is_as_smooth_as_a_lamp(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    model_floor(m, XYZ(0, 0, 0), 2, 0.4);
    paint_glowing(m, 0, 1000);
    model_sphere(m, XYZ(0, 1, 0), 0.1, 40);
    probe p = probe_bake(m, COARSE);
    /* Rays find how much of the ball its own near side hides, and may be no noisier than a bounce. */
    for (int i = -9; i <= 9; i++)
        expect_within(probe_lux(&p, XYZ(i * 0.1, 0, 0)), PI * 1000 * 0.01 / pow(1 + i * i * 0.01, 1.5),
                      SMOOTHED * NOISE_MEDIUM);
    probe_free(&p);
}

/* The sun leaves the glow a thousandth of the light outside, but it is all that the hut has. */
static void a_faint_glow_still_lights_a_closed_room_in_the_sun(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    model_floor(m, XYZ(0, -0.1, 0), 6, 6);
    int hut = start_object(m);
    paint_glowing(m, 0.5, 0.01);
    model_room(m, XYZ(-0.5, 0, -0.5), XYZ(0.5, 1, 0.5));
    model_light(m, (lamp){LIGHT_SUN, .intensity = 50000, .direction = {0.3, -1, 0.2}});
    probe p = probe_bake(m, COARSE);
    expect_within(probe_range(&p, hut).least, 0.01 * PI * 1.75, EVEN);
    expect_within(probe_range(&p, hut).most, 0.01 * PI * 1.75, EVEN);
    probe_free(&p);
}

static double under_a_ball_with_glow_next_door(int neighbours)
{
    model *m = model_new();
    start_object(m);
    model_room(m, XYZ(-1, 0, -1), XYZ(1, 2, 1));
    paint_glowing(m, 0, 100);
    model_sphere(m, XYZ(0, 1, 0), 0.15, 12);
    paint_glowing(m, 0, 20000);
    uint64_t seed = 3;
    for (int i = 0; i < neighbours; i++) {
        dvec3 low = add(XYZ(3, 1, 0), random_vector(&seed, 1));
        model_box(m, low, add(low, XYZ(0.2, 0.2, 0.2)));
    }
    probe p = probe_bake(m, (probe_options){.texel_size = 0.1, .bounces = GIVEN(0)});
    double sum = 0;
    for (int i = -8; i <= 8; i++) sum += probe_lux(&p, XYZ(0.1 * i, 0, 0.3));
    probe_free(&p);
    return sum;
}

static void glow_behind_a_wall_changes_nothing(void **state)
{
    (void)state;
    expect_within(under_a_ball_with_glow_next_door(60), under_a_ball_with_glow_next_door(0),
                  SMOOTHED * NOISE_MEDIUM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flush_panel_lights_the_floor_and_not_the_ceiling),
        cmocka_unit_test(a_small_panel_casts_a_true_penumbra),
        cmocka_unit_test(a_glowing_ball_of_many_triangles_is_as_smooth_as_a_lamp),
        cmocka_unit_test(a_faint_glow_still_lights_a_closed_room_in_the_sun),
        cmocka_unit_test(glow_behind_a_wall_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

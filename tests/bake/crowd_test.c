/* Crowds of lamps that all see each other, which every quality but `exact` merges at a distance. */
#include "tests/support/memory_cache.h"
#include "tests/support/probe.h"
#include "tests/support/test.h"

#define ROWS 20
#define HALF 10.0 /* of the hall's side: lamps are 1 m apart, and 2.5 m up */
#define QUICK .texel_size = 0.1, .bounces = GIVEN(0)

static dvec3 lamp_place(int number)
{
    int row = number / ROWS;
    return XYZ(row + 0.5 - HALF, 2.5, number % ROWS + 0.5 - HALF);
}

/* Lamps west of `border` are red, and the others green. */
static model *hall(double border, double first_candela)
{
    model *m = model_new();
    int shell = model_mesh(m);
    model_room(m, XYZ(-HALF, 0, -HALF), XYZ(HALF, 3, HALF));
    model_place(m, shell, (pose){0});
    for (int i = 0; i < ROWS * ROWS; i++)
        model_light(m, (lamp){LIGHT_POINT, .intensity = i ? 30 : first_candela, .at = lamp_place(i),
                              .color = lamp_place(i).x < border ? XYZ(1, 0, 0) : XYZ(0, 1, 0)});
    return m;
}

static double lux_on_paper(dvec3 at, dvec3 normal)
{
    double sum = 0;
    for (int i = 0; i < ROWS * ROWS; i++) {
        dvec3 way = sub(lamp_place(i), at);
        sum += 10 * dot(unit(way), normal) / dot(way, way);
    }
    return sum;
}

static double largest_error(shadow_quality quality)
{
    probe p = probe_bake(hall(0, 30), (probe_options){QUICK, .quality = GIVEN(quality)});
    double most = 0;
    for (int step = -19; step <= 19; step++) {
        dvec3 floor = {step * 0.5, 0, step * 0.37}, wall = {HALF, 1, step * 0.5};
        most = maxd(most, fabs(probe_lux(&p, floor) / lux_on_paper(floor, XYZ(0, 1, 0)) - 1));
        most = maxd(most, fabs(probe_lux(&p, wall) / lux_on_paper(wall, XYZ(-1, 0, 0)) - 1));
    }
    probe_free(&p);
    return most;
}

static void merged_lamps_are_within_two_percent_and_exact_ones_are_exact(void **state)
{
    (void)state;
    double merged = largest_error(QUALITY_STANDARD);
    expect(merged > 0.002 && merged < 0.02, "standard is off by %g", merged);
    expect_near(largest_error(QUALITY_EXACT), 0, 0.002);
}

static void a_preview_of_a_crowd_is_within_a_tenth(void **state)
{
    (void)state;
    expect_near(largest_error(QUALITY_PREVIEW), 0, 0.1);
}

/* The wall has no thickness, and runs through the middle of the cells in which lamps merge. */
static void no_light_crosses_a_wall_between_two_crowds(void **state)
{
    (void)state;
    for (shadow_quality quality = QUALITY_STANDARD; quality <= QUALITY_PREVIEW; quality++) {
        model *m = hall(1, 30);
        int wall = model_mesh(m);
        model_quad(m, XYZ(1, 0, -HALF), XYZ(1, 0, HALF), XYZ(1, 3, HALF), XYZ(1, 3, -HALF));
        model_place(m, wall, (pose){0});
        probe p = probe_bake(m, (probe_options){QUICK, .quality = GIVEN(quality)});
        for (int step = 1; step < 20; step++)
            for (int z = -9; z <= 9; z += 3) {
                expect_near(probe_color(&p, XYZ(1 - step * 0.45, 0, z)).y, 0, 1e-6);
                expect_near(probe_color(&p, XYZ(1 + step * 0.45, 0, z)).x, 0, 1e-6);
            }
        probe_free(&p);
    }
}

static void a_rebake_of_merged_lamps_has_the_bytes_of_a_fresh_one(void **state)
{
    (void)state;
    memory_cache *c = memory_cache_new();
    probe before = probe_bake(hall(0, 30), (probe_options){QUICK, .cache = &c->cache}),
          again = probe_bake(hall(0, 20), (probe_options){QUICK, .cache = &c->cache}),
          fresh = probe_bake(hall(0, 20), (probe_options){QUICK, .threads = 3, .isa = "portable"});
    probe_expect_same(&again, &fresh);
    probe_free(&before);
    probe_free(&again);
    probe_free(&fresh);
    memory_cache_free(c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merged_lamps_are_within_two_percent_and_exact_ones_are_exact),
        cmocka_unit_test(a_preview_of_a_crowd_is_within_a_tenth),
        cmocka_unit_test(no_light_crosses_a_wall_between_two_crowds),
        cmocka_unit_test(a_rebake_of_merged_lamps_has_the_bytes_of_a_fresh_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

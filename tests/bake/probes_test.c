/* Light probes, against answers worked out on paper. */
#include "core/base/sampling.h"
#include "core/probes/probe_file.h"
#include "tests/support/gathered.h"

#define UP ((vec3){0, 1, 0})
#define AUTO ((probe_options){.texel_size = 0.2, .more = "{'probes': 'auto'}"})

/* Frees the model. */
static probe_set bake_probes(model *m, probe_options options)
{
    probe p = probe_bake(m, options);
    probe_set set;
    error err;
    expect_ok(probes_decode(probe_content(&p, PROBE_FILE), &set, &err), &err);
    assert_int_equal(json_integer_value(json_object_get(json_object_get(p.manifest, "probes"), "count")),
                     set.probes.count);
    probe_free(&p);
    return set;
}

static double lux_at(const probe_set *set, dvec3 at, vec3 normal)
{
    return brightnessf(probes_irradiance(set, at, normal));
}

/* What the first three bands make of one light. */
static double banded(double cosine) { return 3.0 / 32 + cosine / 2 + 15.0 / 32 * cosine * cosine; }

static model *ground(double albedo, double side)
{
    model *m = model_new();
    start_object(m);
    model_paint(m, XYZ(albedo, albedo, albedo));
    model_floor(m, XYZ(0, 0, 0), side, side);
    return m;
}

static void probes_hold_sun_sky_and_bounce(void **state)
{
    (void)state;
    model *m = ground(0.5, 200);
    model_light(m, (lamp){LIGHT_SUN, .intensity = 100});
    probe_set set =
        bake_probes(m, (probe_options){.texel_size = 2, .sky = 100, .more = "{'probes': 'auto'}"});
    double above = 100 * PI, below = 0.5 * (above + 100);
    expect_within(lux_at(&set, XYZ(1, 1, 2), UP), above + 100 * banded(1), 0.03);
    expect_within(lux_at(&set, XYZ(1, 1, 2), (vec3){0, -1, 0}), below + 100 * banded(-1), 0.03);
    expect_within(lux_at(&set, XYZ(-7, 50, 2), (vec3){1, 0, 0}), (above + below) / 2 + 100 * banded(0), 0.03);
    probe_set_free(&set);
}

/* Walls that all glow alike, with two bounces, give as much from every side wherever one stands. */
static void probes_hold_glow_and_all_its_bounces(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    paint_glowing(m, 0.5, 10);
    model_room(m, XYZ(-2, 0, -3), XYZ(2, 2.5, 3));
    probe_set set = bake_probes(m, AUTO);
    uint64_t seed = 1;
    for (int i = 0; i < 50; i++) {
        dvec3 at = add(XYZ(0, 1.25, 0), product(random_vector(&seed, 1), XYZ(1.9, 1.2, 2.9)));
        vec3 normal = narrow(unit(random_vector(&seed, 1)));
        expect_within(lux_at(&set, at, normal), 10 * PI * 1.75, 0.1);
    }
    probe_set_free(&set);
}

/* The last is higher than probes would otherwise go, and beside the floor. */
static void the_light_grows_towards_a_hanging_lamp(void **state)
{
    (void)state;
    const dvec3 lamps[] = {{0.3, 2, 0.1}, {-3, 2.7, 5}, {12, 7, 0}};
    uint64_t seed = 2;
    for (size_t k = 0; k < COUNT_OF(lamps); k++) {
        model *m = ground(0, 20);
        model_light(m, (lamp){LIGHT_POINT, 100, .at = lamps[k]});
        probe_set set = bake_probes(m, AUTO);
        double shares = 0;
        for (int i = 0; i < 40; i++) {
            dvec3 way = unit(random_vector(&seed, 1));
            double distance = 0.7 + 0.02 * i,
                   share = lux_at(&set, sub(lamps[k], scale(way, distance)), narrow(way)) * distance *
                           distance / 100;
            expect_within(share, banded(1), 0.5);
            shares += share / 40;
        }
        expect_within(shares, banded(1), 0.15);
        probe_set_free(&set);
    }
}

/* Its walls are single planes that face outward, so only its lamp shows that it is no solid. */
static void a_wide_ground_leaves_a_hut_its_probes(void **state)
{
    (void)state;
    model *m = ground(0, 600);
    model_box(m, XYZ(-2, 0, -2), XYZ(2, 3, 2));
    model_light(m, (lamp){LIGHT_POINT, 100, .at = {0, 2.5, 0}});
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1000});
    probe_set set =
        bake_probes(m, (probe_options){.texel_size = 0.5, .bounces = GIVEN(0), .more = "{'probes': 'auto'}"});
    for (int i = -5; i <= 5; i++) {
        dvec3 way = {i * 0.34, 1.5, 0}; /* here they are 0.8 m apart, over which the light doubles */
        expect_within(lux_at(&set, sub(XYZ(0, 2.5, 0), way), UP), 100 * banded(unit(way).y) / dot(way, way),
                      0.3);
    }
    expect_within(lux_at(&set, XYZ(200, 1, 100), UP), 1000 * banded(1), EVEN);
    probe_set_free(&set);
}

static void a_crowd_of_lamps_adds_up(void **state)
{
    (void)state;
    enum { SIDE = 40 };
    model *m = ground(0, 4);
    double wanted = 0;
    for (int i = 0; i < SIDE * SIDE; i++) {
        dvec2 u = stratum(i, SIDE);
        dvec3 way = {20 * u.x - 10, 5, 20 * u.y - 10};
        model_light(m, (lamp){LIGHT_POINT, 1, .at = add(way, XYZ(0, 1, 0))});
        wanted += banded(unit(way).y) / dot(way, way);
    }
    probe_set set =
        bake_probes(m, (probe_options){.texel_size = 0.5, .bounces = GIVEN(0), .more = "{'probes': 1}"});
    expect_within(lux_at(&set, XYZ(0, 1, 0), UP), wanted, 0.02);
    probe_set_free(&set);
}

/* Its walls are 10 cm thick, or have no thickness, and it stands at any angle in bright sun. */
static void no_light_gets_into_a_sealed_room(void **state)
{
    (void)state;
    for (uint64_t run = 0, seed = 5; run < (uint64_t)seed_count("PROBE_SEEDS", 4); run++) {
        dvec3 half = add(XYZ(1.5, 1.2, 1.5), random_vector(&seed, 0.6)),
              at = add(XYZ(0, 1.6, 0), random_vector(&seed, 0.5));
        double turn = random_between(&seed, 0, PI), wall = run % 2 ? 0 : 0.1;
        model *m = ground(0.3, 30);
        model_place(m, model_mesh(m), (pose){.at = at, .turn = {0, turn, 0}});
        model_material(m, wall > 0 ? "{}" : "{'doubleSided': true}");
        if (wall > 0) model_room(m, scale(half, -1), half);
        model_box(m, sub(scale(half, -1), XYZ(wall, wall, wall)), add(half, XYZ(wall, wall, wall)));
        model_light(m, (lamp){LIGHT_SUN, 1000, .direction = {0.3, -1, 0.2}});
        probe_set set =
            bake_probes(m, (probe_options){.texel_size = 0.2,
                                           .sky = 100,
                                           .bounces = GIVEN(0),
                                           .more = run % 4 < 2 ? "{'probes': 'auto'}" : "{'probes': 1.4}"});
        for (int i = 0; i < 500; i++) {
            dvec3 p = random_vector(&seed, 1.5);
            p = product(mostd(leastd(p, XYZ(1, 1, 1)), XYZ(-1, -1, -1)),
                        sub(half, scale(XYZ(1, 1, 1), run % 4 < 2 ? 0.15 : 0.3)));
            p = add(at, XYZ(p.x * cos(turn) + p.z * sin(turn), p.y, p.z * cos(turn) - p.x * sin(turn)));
            if (p.y > 0.15)
                expect(lux_at(&set, p, UP) < 5, "seed %d: %g lux at (%g, %g, %g)", (int)run,
                       lux_at(&set, p, UP), p.x, p.y, p.z);
        }
        expect_within(lux_at(&set, add(at, XYZ(0, half.y + 0.3, 0)), UP), 100 * PI + 1000 * banded(0.94),
                      0.05);
        probe_set_free(&set);
    }
}

/* It is narrower than the probes' spacing, and holds no cell's centre. */
static void a_lit_closet_has_probes_of_its_own(void **state)
{
    (void)state;
    model *m = ground(0, 12);
    model_paint(m, XYZ(0, 0, 0));
    model_box(m, XYZ(-0.9, 0, -2), XYZ(0.9, 3, 2));
    paint_glowing(m, 0, 10);
    model_room(m, XYZ(-0.8, 0.1, -1.9), XYZ(0.8, 2.9, 1.9));
    probe_set set = bake_probes(m, (probe_options){.texel_size = 0.2, .more = "{'probes': 2}"});
    for (int i = -4; i <= 4; i++) {
        double z = i * 0.4;
        expect_within(lux_at(&set, XYZ(0.5, 1.3, z), UP), 10 * PI, 0.1);
        expect_near(lux_at(&set, XYZ(1.1, 1.3, z), UP), 0, 0.1);
    }
    probe_set_free(&set);
}

static void they_are_dense_near_surfaces_and_never_in_solids(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    model_room(m, XYZ(-8, 0, -8), XYZ(8, 16, 8));
    model_box(m, XYZ(-7, -1, -7), XYZ(-4, 3, -4));
    model_light(m, (lamp){LIGHT_POINT, 100, .at = {0, 15, 0}});
    probe_set set =
        bake_probes(m, (probe_options){.texel_size = 0.2, .bounces = GIVEN(0), .more = "{'probes': 'auto'}"});
    int low = 0, high = 0;
    for (size_t i = 0; i < set.probes.count; i++) {
        dvec3 p = probe_position(&set, i);
        assert_false(maxd(fabs(p.x + 5.5), fabs(p.z + 5.5)) < 1.5 && fabs(p.y - 1) < 2);
        if (maxd(fabs(p.x), fabs(p.z)) < 4) low += p.y < 2, high += fabs(p.y - 8) < 4;
    }
    expect(high > 0 && low > 2 * high, "%d in the lowest 2 m, and %d in the middle 8 m", low, high);
    probe_set_free(&set);
}

static void groups_and_mixed_lights_stay_apart(void **state)
{
    (void)state;
    model *m = ground(0, 8);
    model_box(m, XYZ(-4, 3, -4), XYZ(0, 3.1, 4));
    model_extras(m, model_light(m, (lamp){LIGHT_SUN, .intensity = 10}), "{'bake_group': 'sun'}");
    model_extras(m, model_light(m, (lamp){LIGHT_SUN, .intensity = 1000}), "{'bake_mode': 'shadowmask'}");
    probe_set set = bake_probes(
        m, (probe_options){.texel_size = 0.2, .more = "{'probes': 1, 'sky': [1, 1, 1], 'sky_group': 'sky'}"});
    assert_int_equal(set.group_count, 3);
    for (size_t i = 0; i < set.probes.count; i++) {
        dvec3 p = probe_position(&set, i);
        double sun = p.x < 0 && p.x > -4 && fabs(p.z) < 4 && p.y < 3 ? 0 : 1;
        if (p.y < 0) continue;
        expect_near(set.probes.items[i].mask[0], sun, 0);
        expect_near(harmonics_fluence(&probe_group_light(&set, 0)[i]).x, 0, 0);
        expect_near(harmonics_fluence(&probe_group_light(&set, 1)[i]).x, 10 * sun, 1e-3);
        if (p.y > 3.1) expect_within(harmonics_irradiance(&probe_group_light(&set, 2)[i], UP).x, PI, 0.1);
    }
    probe_set_free(&set);
}

static void the_file_is_in_the_scenes_units(void **state)
{
    (void)state;
    model *m = ground(0, 800);
    model_light(m, (lamp){LIGHT_POINT, 100, .at = {0, 500, 0}});
    probe_set set =
        bake_probes(m, (probe_options){.texel_size = 0.2, .more = "{'probes': 'auto', 'scale': 0.01}"});
    expect_within(lux_at(&set, XYZ(0, 50, 0), UP), 100 / (4.5 * 4.5) * banded(1), 0.03);
    probe_set_free(&set);
}

static void too_many_are_refused(void **state)
{
    (void)state;
    probe p;
    error err;
    assert_int_equal(
        probe_try(ground(0, 1000), (probe_options){.texel_size = 50, .more = "{'probes': 0.5}"}, &p, &err),
        STATUS_LIMIT);
    expect_text(err.message, "give a wider spacing, or auto");
    probe_free(&p);
}

static void a_damaged_file_is_refused_or_harmless(void **state)
{
    (void)state;
    probe p = probe_bake(model_floor_and_lamp(), (probe_options){.texel_size = 0.5, .more = "{'probes': 2}"});
    span whole = probe_content(&p, PROBE_FILE);
    bytes copy = {0};
    assert_true(bytes_append(&copy, whole.data, whole.size));
    for (size_t i = 0; i < whole.size; i++) {
        probe_set set;
        assert_int_equal(probes_decode((span){whole.data, i}, &set, &(error){0}), STATUS_BAD_SCENE);
        probe_set_free(&set);
        copy.items[i] ^= 0xC1;
        if (probes_decode(span_of(&copy), &set, &(error){0}) == STATUS_OK)
            assert_true(isfinite(lux_at(&set, XYZ(0, 1, 0), UP)));
        probe_set_free(&set);
        copy.items[i] = whole.data[i];
    }
    array_free(&copy);
    probe_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(probes_hold_sun_sky_and_bounce),
        cmocka_unit_test(probes_hold_glow_and_all_its_bounces),
        cmocka_unit_test(the_light_grows_towards_a_hanging_lamp),
        cmocka_unit_test(a_wide_ground_leaves_a_hut_its_probes),
        cmocka_unit_test(a_crowd_of_lamps_adds_up),
        cmocka_unit_test(no_light_gets_into_a_sealed_room),
        cmocka_unit_test(a_lit_closet_has_probes_of_its_own),
        cmocka_unit_test(they_are_dense_near_surfaces_and_never_in_solids),
        cmocka_unit_test(groups_and_mixed_lights_stay_apart),
        cmocka_unit_test(the_file_is_in_the_scenes_units),
        cmocka_unit_test(too_many_are_refused),
        cmocka_unit_test(a_damaged_file_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

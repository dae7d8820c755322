/* The double_sided setting's `front` and `brighter`. backs_test.c has its default. */
#include "tests/support/probe.h"
#include "tests/support/test.h"

#define TEXEL 0.05
#define DOUBLE_SIDED "{'doubleSided': true}"
#define BRIGHTER ((probe_options){.texel_size = TEXEL, .double_sided = "brighter"})
#define OVER ((dvec3){PI, 0, 0})

/* A box of 4 m that faces out, with 100 cd inside it, off centre. */
static model *inside_out_room(const char *material)
{
    model *m = model_new();
    int room = model_mesh(m);
    model_material(m, material);
    model_box(m, XYZ(-2, 0, -2), XYZ(2, 4, 2));
    model_place(m, room, (pose){0});
    model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {1, 2, 0.5}});
    return m;
}

static void walls_that_face_away_are_lit_from_within(void **state)
{
    (void)state;
    const int page_sizes[] = {2048, 32}; /* the second cuts every triangle */
    for (size_t i = 0; i < COUNT_OF(page_sizes); i++) {
        probe p = probe_bake(inside_out_room(DOUBLE_SIDED), (probe_options){.texel_size = TEXEL,
                                                                            .bounces = GIVEN(0),
                                                                            .double_sided = "brighter",
                                                                            .page_size = page_sizes[i]});
        expect_near(probe_lux(&p, XYZ(1, 0, 0.5)), 25, 0.25);
        expect_near(probe_lux(&p, XYZ(2, 2, 0.5)), 100, 1);
        expect_near(probe_lux(&p, XYZ(-2, 2, 0.5)), 100.0 / 9, 0.1);
        probe_free(&p);
    }
}

static void it_takes_both_the_setting_and_the_material(void **state)
{
    (void)state;
    probe front = probe_bake(inside_out_room(DOUBLE_SIDED),
                             (probe_options){.texel_size = TEXEL, .double_sided = "front"});
    probe single = probe_bake(inside_out_room("{}"), BRIGHTER);
    expect_near(probe_range(&front, 0).most, 0, 0);
    expect_near(probe_range(&single, 0).most, 0, 0);

    probe turned = probe_bake(inside_out_room(DOUBLE_SIDED), BRIGHTER);
    span a = probe_content(&front, "scene.glb"), b = probe_content(&turned, "scene.glb");
    assert_int_equal(a.size, b.size);
    assert_memory_equal(a.data, b.data, a.size);
    probe_free(&front);
    probe_free(&single);
    probe_free(&turned);
}

static void each_instance_and_chart_chooses_for_itself(void **state)
{
    (void)state;
    const dvec3 down[] = {{0, -1, 0}, {0, -1, 0}, {0, -1, 0}};
    model *m = model_new();
    int pair = model_mesh(m);
    model_material(m, DOUBLE_SIDED);
    model_floor(m, XYZ(-1, 0, 0), 1, 1);
    model_polygon(m, 3, (dvec3[]){{0, 0, -1}, {2, 0, -1}, {1, 0, 1}}, down);
    for (int i = 0; i < 4; i++) model_place(m, pair, (pose){.at = {0, 0, 3 * i}, .turn = scale(OVER, i % 2)});
    model_light(m, (lamp){LIGHT_SUN, .intensity = 3});
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1, .direction = {0, 1, 0}});
    probe p = probe_bake(m, BRIGHTER);
    for (int node = 0; node < 4; node++) {
        lux_range found = probe_range(&p, node);
        expect_near(found.least, 3, 0.01);
        expect_near(found.most, 3, 0.01);
    }
    probe_free(&p);
}

static void the_sky_and_glow_choose_a_side_too(void **state)
{
    (void)state;
    for (int glows = 0; glows < 2; glows++) {
        model *m = model_new();
        int sheet = model_place(m, model_mesh(m), (pose){.at = {0, 0.1, 0}, .turn = OVER});
        model_material(m, DOUBLE_SIDED);
        model_floor(m, XYZ(0, 0, 0), 0.4, 0.4);
        model_place(m, model_mesh(m), (pose){0});
        model_material(m, "{}");
        model_floor(m, XYZ(0, 0, 0), 2, 2);
        if (glows) {
            model_place(m, model_mesh(m), (pose){.at = {0, 4.1, 0}, .turn = OVER});
            model_material(m, "{'emissiveFactor': [1, 1, 1]}");
            model_floor(m, XYZ(0, 0, 0), 0.4, 0.4);
        }
        probe p =
            probe_bake(m, (probe_options){.texel_size = TEXEL, .double_sided = "brighter", .sky = !glows});
        expect_near(probe_range(&p, sheet).least / (glows ? 0.01 : PI), 1, 0.03);
        probe_free(&p);
    }
}

/* The lamp shines straight down, on the floor alone. */
static void a_wall_that_no_lamp_reaches_faces_the_bounce(void **state)
{
    (void)state;
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_material(m, DOUBLE_SIDED);
    model_box(m, XYZ(-1, 0, -1), XYZ(1, 1, 1));
    model_light(m, (lamp){LIGHT_SPOT, .intensity = 100, .at = {0, 0.9, 0}, .outer = 0.7});
    probe p = probe_bake(m, (probe_options){.double_sided = "brighter", .texel_size = 0.1});
    expect(probe_lux(&p, XYZ(0, 1, 0)) > 5 && probe_lux(&p, XYZ(1, 0.5, 0)) > 2, "the room is dark");
    probe_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(walls_that_face_away_are_lit_from_within),
        cmocka_unit_test(it_takes_both_the_setting_and_the_material),
        cmocka_unit_test(each_instance_and_chart_chooses_for_itself),
        cmocka_unit_test(the_sky_and_glow_choose_a_side_too),
        cmocka_unit_test(a_wall_that_no_lamp_reaches_faces_the_bounce),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

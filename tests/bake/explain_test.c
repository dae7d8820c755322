/* Each dark result gets its warning, and its sound look-alike gets none. */
#include "tests/support/test.h"
#include "tests/support/warned.h"

static void case_22_an_export_without_lights(void **state)
{
    (void)state;
    expect_warnings(bare_floor(4), COARSE, "no_lights ", "\"Punctual Lights\"");
    expect_warnings(bare_floor(4), (probe_options){.texel_size = 0.25, .sky = 1}, "", NULL);
}

static void case_23_a_light_inside_a_solid(void **state)
{
    (void)state;
    for (int standing = 0; standing < 2; standing++) {
        model *m = model_floor_and_lamp();
        add_box(m, XYZ(0.5, standing ? 0 : 0.05, 0.5), XYZ(1.5, 1, 1.5), "Crate");
        add_lamp(m, XYZ(1, 0.2, 1));
        expect_warnings(m, COARSE, "light_inside_solid ",
                        "\"Torch\" at (1, 0.2, 1): This light is shut inside node 2 \"Crate\"");
    }
}

static void case_23_a_room_that_faces_outward(void **state)
{
    (void)state;
    for (int far = 0; far < 2; far++) {
        model *m = model_new();
        add_box(m, XYZ(-2, 0, -2), XYZ(2, 3, 2), "Room");
        add_lamp(m, XYZ(0, 2, 0));
        model_wrap(m, (pose){.at = {far * 1e5, 0, 0}});
        expect_warnings(m, (probe_options){.texel_size = 0.25, .bounces = GIVEN(far)},
                        "light_inside_solid lit_from_behind all_black ", "node 0 \"Room\" at (");
    }
}

static void a_bulb_that_casts_no_shadow_hides_nothing(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    int bulb = add_box(m, XYZ(-0.1, 1.9, -0.1), XYZ(0.1, 2.1, 0.1), "Bulb");
    model_extras(m, bulb, "{'bake_cast_shadow': false, 'bake_receive_light': false}");
    expect_warnings(m, COARSE, "", NULL);
}

static void lights_that_reach_nothing_are_told_why(void **state)
{
    (void)state;
    const struct {
        lamp light;
        const char *cause;
    } cases[] = {
        {{LIGHT_POINT, 100, .at = {0, 2, 0}, .range = 1}, "Its range is 1 m, and node 0"},
        {{LIGHT_POINT, 100, .at = {0, -1, 0}}, "only the backs of faces"},
        {{LIGHT_POINT, 100, .at = {0, 90, 0}, .range = 5}, "Its range is 5 m"},
        {{LIGHT_POINT, 100, .at = {0, -90, 0}}, "only the backs of faces"},
        {{LIGHT_POINT, 0, .at = {0, 2, 0}}, "intensity or its colour is 0"},
        {{LIGHT_SPOT, 100, .at = {0, 2, 0}, .direction = {0, 1, 0}, .outer = 0.5}, "-Z axis"},
        {{LIGHT_SUN, 1, .direction = {0, 1, 0}}, "raise it above the horizon"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        model *m = model_floor_and_lamp();
        model_light(m, cases[i].light);
        expect_warnings(m, COARSE, "light_reaches_nothing ", cases[i].cause);
    }
}

static void lights_that_barely_reach_are_sound(void **state)
{
    (void)state;
    model *m = bare_floor(0.5);
    model_light(m, (lamp){LIGHT_POINT, 100, .at = {0, 30, 0}});
    model_light(m, (lamp){LIGHT_POINT, 100, .at = {0, 2, 0}, .range = 2.001});
    model_light(m, (lamp){LIGHT_SPOT, 100, .at = {0, 9, 0}, .outer = 0.01});
    expect_warnings(m, COARSE, "", NULL);
}

static void extras_that_are_not_read_are_named(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    model_extras(m, 0, "{'bake_cast_shadows': false, 'bake_detail': 0, 'bake_target': 1, 'bake': 1}");
    expect_warnings(m, COARSE, "ignored_feature ",
                    "\"bake_cast_shadows\" in its extras is ignored. Set bake_cast_shadow on");

    m = model_floor_and_lamp();
    json_object_set_new(json_array_get(json_object_get(model_json(m), "meshes"), 0), "extras",
                        json_pack("{si}", "bake_texel_scale", 2));
    expect_warnings(m, COARSE, "ignored_feature ", "mesh 0: \"bake_texel_scale\"");
}

/* Around a floor. It faces in or out. */
static model *under_a_dome(double radius, bool faces_in, const char *material, const char *extras)
{
    model *m = bare_floor(2);
    int mesh = model_mesh(m);
    model_material(m, material);
    (faces_in ? model_room : model_box)(m, XYZ(-radius, -1, -radius), XYZ(radius, radius, radius));
    model_extras(m, named(m, model_place(m, mesh, (pose){0}), "Dome"), extras);
    return m;
}

static void a_dome_that_shuts_out_the_day_is_told_its_cure(void **state)
{
    (void)state;
    probe_options by_sky = {.texel_size = 0.5, .sky = 1},
                  by_sun = {.texel_size = 0.5, .more = "{'sun': [0, 50, 9]}"};
    expect_warnings(under_a_dome(3, true, "{}", "{}"), by_sky, "sky_reaches_nothing all_black ",
                    "\"Dome\" at (");
    expect_warnings(under_a_dome(3, true, "{}", "{}"), by_sun, "light_reaches_nothing all_black ",
                    "\"Dome\". If that is a sky dome, set its bake_role to backdrop");
    expect_warnings(under_a_dome(3, false, "{}", "{}"), by_sky, "sky_reaches_nothing ", "but the outside");
    expect_warnings(under_a_dome(3, true, "{'doubleSided': true}", "{}"), by_sky, "sky_reaches_nothing ",
                    "set its bake_role to backdrop");
    expect_warnings(under_a_dome(3, true, "{'doubleSided': true}", "{}"), by_sun, "light_reaches_nothing ",
                    "only the outside of node 1 \"Dome\"");
    for (int faces_in = 0; faces_in < 2; faces_in++) {
        expect_warnings(under_a_dome(3, faces_in, "{}", "{'bake_role': 'backdrop'}"), by_sky, "", NULL);
        expect_warnings(under_a_dome(3, faces_in, "{}", "{'bake_role': 'backdrop'}"), by_sun, "", NULL);
    }
}

static void a_dome_is_found_over_lamps_and_wider_ground(void **state)
{
    (void)state;
    model *m = under_a_dome(15, true, "{}", "{}");
    add_lamp(m, XYZ(0, 2, 0));
    expect_warnings(m, (probe_options){.texel_size = 1, .more = "{'sun': [0, 50, 9]}"},
                    "light_reaches_nothing ", "\"Dome\"");

    m = under_a_dome(15, true, "{}", "{}");
    int mesh = model_mesh(m);
    model_floor(m, XYZ(0, -0.5, 0), 60, 60);
    model_place(m, mesh, (pose){0});
    expect_warnings(m, (probe_options){.texel_size = 1, .sky = 1}, "sky_reaches_nothing ", "\"Dome\"");
}

static model *lit_room(void)
{
    model *m = model_new();
    named(m, model_place(m, model_mesh(m), (pose){0}), "Room");
    model_room(m, XYZ(-2, 0, -2), XYZ(2, 3, 2));
    add_lamp(m, XYZ(0, 2, 0));
    return m;
}

static void a_closed_room_may_have_the_sun_outside_but_has_no_use_for_a_sky(void **state)
{
    (void)state;
    probe_options by_sky = {.texel_size = 0.25, .sky = 1000};
    expect_warnings(lit_room(), (probe_options){.texel_size = 0.25, .more = "{'sun': [30, 50, 100000]}"}, "",
                    NULL);
    expect_warnings(lit_room(), by_sky, "sky_reaches_nothing ", "\"Room\" at (");

    /* A house has an outside to light. */
    model *m = lit_room();
    model_box(m, XYZ(-2.2, -0.2, -2.2), XYZ(2.2, 3.2, 2.2));
    add_box(m, XYZ(-1, 0, -1), XYZ(1, 1, 1), "Table");
    expect_warnings(m, by_sky, "", NULL);
}

static void a_yard_is_no_shell_for_having_a_sealed_cellar(void **state)
{
    (void)state;
    model *m = bare_floor(12);
    model_room(m, XYZ(-3, 0.1, -3), XYZ(0, 3, 0));
    add_box(m, XYZ(-2, 0.1, -2), XYZ(-1, 1.5, -1), "Barrel");
    expect_warnings(m, (probe_options){.texel_size = 0.25, .sky = 100, .more = "{'sun': [30, 50, 1000]}"}, "",
                    NULL);
}

static void a_small_window_lets_the_sky_in(void **state)
{
    (void)state;
    model *m = bare_floor(4);
    model_place(m, model_mesh(m), (pose){0});
    const dvec3 corner[] = {{-2, 0, -2}, {2, 0, -2}, {2, 0, 2}, {-2, 0, 2}}, up = {0, 3, 0};
    for (int i = 0; i < 4; i++)
        model_quad(m, corner[i], corner[(i + 1) % 4], add(corner[(i + 1) % 4], up), add(corner[i], up));
    model_quad(m, XYZ(-2, 3, -2), XYZ(2, 3, -2), XYZ(2, 3, 1.9), XYZ(-2, 3, 1.9));
    expect_warnings(m, (probe_options){.texel_size = 0.25, .sky = 1000}, "", NULL);
}

static void bulbs_of_every_kind_are_sound(void **state)
{
    (void)state;
    const char *materials[] = {"{}", "{'doubleSided': true}", "{'emissiveFactor': [1, 1, 1]}",
                               "{'extensions': {'KHR_materials_transmission': {'transmissionFactor': 1}},"
                               " 'pbrMetallicRoughness': {'metallicFactor': 0}}"};
    for (size_t i = 0; i < 2 * COUNT_OF(materials); i++) {
        model *m = model_floor_and_lamp();
        model_place(m, model_mesh(m), (pose){0});
        model_material(m, materials[i / 2]);
        model_sphere(m, XYZ(0, 2, 0), i % 2 ? 0.18 : 0.03, 12);
        expect_warnings(m, COARSE, "", NULL);
    }
}

static void a_light_may_be_for_what_moves_or_for_a_level_of_detail(void **state)
{
    (void)state;
    const lamp lights[] = {{LIGHT_POINT, 100, .at = {9, 2, 0}, .range = 1.5},
                           {LIGHT_SPOT, 100, .at = {9, 5, 0}, .outer = 0.01},
                           {LIGHT_SUN, 100, .direction = {-1, 0, 0}}};
    for (size_t i = 0; i < 2 * COUNT_OF(lights); i++) {
        model *m = bare_floor(4);
        model_extras(m, add_box(m, XYZ(8.5, 0, -0.5), XYZ(9.5, 1, 0.5), "Cart"),
                     i % 2 ? "{'bake_role': 'moving'}" : "{'bake_role': 'lod'}");
        model_light(m, lights[i / 2]);
        expect_warnings(m, COARSE, "", NULL);
    }
}

static void a_shadowless_lamp_shines_out_of_a_solid(void **state)
{
    (void)state;
    model *m = bare_floor(4);
    add_box(m, XYZ(-1, 1, -1), XYZ(1, 3, 1), "Crate");
    model_extras(m, add_lamp(m, XYZ(0, 2, 0)), "{'bake_cast_shadow': false}");
    expect_warnings(m, COARSE, "", NULL);
}

static void an_emissive_thing_that_moves_is_a_light(void **state)
{
    (void)state;
    for (int kind = 0; kind < 3; kind++) {
        model *m = kind > 0 ? bare_floor(4) : model_new();
        model_extras(m, model_place(m, model_mesh(m), (pose){0}), "{'bake_role': 'moving'}");
        model_material(m, "{'emissiveFactor': [1, 1, 1]}");
        model_box(m, XYZ(0, 1, 0), XYZ(1, 2, 1));
        if (kind < 2)
            expect_warnings(m, COARSE, "", NULL); /* the floor returns some of its light */
        else
            expect_warnings(m, (probe_options){.texel_size = 0.25, .bounces = GIVEN(0)}, "all_black ",
                            "bake_role is set to static");
    }
}

static void a_room_in_centimetres_is_told_from_a_large_scene(void **state)
{
    (void)state;
    model *m = model_new();
    int mesh = model_mesh(m);
    model_room(m, XYZ(0, 0, 0), XYZ(500, 260, 400));
    model_place(m, mesh, (pose){0});
    add_lamp(m, XYZ(250, 230, 200));
    expect_warnings(m, (probe_options){.texel_size = 25}, "scene_scale ", "500 x 260 x 400 m");

    m = bare_floor(1000);
    add_box(m, XYZ(2, 0, 2), XYZ(8, 6, 8), "House");
    add_lamp(m, XYZ(0, 8, 0));
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1000});
    expect_warnings(m, (probe_options){.texel_size = 25}, "", NULL);
}

static void a_sound_hall_gets_none(void **state)
{
    (void)state;
    expect_warnings(model_many_lights(2), COARSE, "", NULL);
    expect_warnings(model_many_lights(2), (probe_options){.texel_size = 0.5, .bounces = GIVEN(0)}, "", NULL);
}

/* A metre is `k` units. */
static model *room_in(double k, bool has_lamp)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_room(m, XYZ(0, 0, 0), XYZ(5 * k, 2.6 * k, 4 * k));
    if (has_lamp) add_lamp(m, XYZ(2.5 * k, 2.3 * k, 2 * k));
    return m;
}

static void the_scale_warning_names_the_unit_until_it_is_given(void **state)
{
    (void)state;
    probe_options o = {.more = "{'page_size': 64}"};
    expect_warnings(room_in(100, true), o, "scene_scale ", "in centimetres. A lamp 100 times as far");
    expect_warnings(room_in(1000, true), o, "scene_scale ", "bake with --scale 0.001.");
    expect_warnings(room_in(1000, false), o, "scene_scale no_lights ", "in millimetres");
    o.more = "{'page_size': 64, 'scale': 0.001}";
    expect_warnings(room_in(1000, true), o, "", NULL);
    model *m = room_in(1000, true);
    add_box(m, XYZ(500, 0, 500), XYZ(1500, 1000, 1500), "Crate");
    add_lamp(m, XYZ(1000, 200, 1000));
    expect_warnings(m, o, "light_inside_solid ", "at (1000, 200, 1000)");
    o.more = "{'page_size': 64, 'scale': 100}";
    expect_warnings(room_in(1, true), o, "scene_scale ", "bake with --scale 1.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(case_22_an_export_without_lights),
        cmocka_unit_test(case_23_a_light_inside_a_solid),
        cmocka_unit_test(case_23_a_room_that_faces_outward),
        cmocka_unit_test(a_bulb_that_casts_no_shadow_hides_nothing),
        cmocka_unit_test(lights_that_reach_nothing_are_told_why),
        cmocka_unit_test(lights_that_barely_reach_are_sound),
        cmocka_unit_test(extras_that_are_not_read_are_named),
        cmocka_unit_test(a_dome_that_shuts_out_the_day_is_told_its_cure),
        cmocka_unit_test(a_dome_is_found_over_lamps_and_wider_ground),
        cmocka_unit_test(a_closed_room_may_have_the_sun_outside_but_has_no_use_for_a_sky),
        cmocka_unit_test(a_yard_is_no_shell_for_having_a_sealed_cellar),
        cmocka_unit_test(a_small_window_lets_the_sky_in),
        cmocka_unit_test(bulbs_of_every_kind_are_sound),
        cmocka_unit_test(a_light_may_be_for_what_moves_or_for_a_level_of_detail),
        cmocka_unit_test(a_shadowless_lamp_shines_out_of_a_solid),
        cmocka_unit_test(an_emissive_thing_that_moves_is_a_light),
        cmocka_unit_test(a_room_in_centimetres_is_told_from_a_large_scene),
        cmocka_unit_test(a_sound_hall_gets_none),
        cmocka_unit_test(the_scale_warning_names_the_unit_until_it_is_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

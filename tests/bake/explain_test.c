/* Each dark result gets its warning, and its sound look-alike gets none. */
#include "tests/support/probe.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define COARSE ((probe_options){.texel_size = 0.25})

static int named(model *m, int node, const char *name)
{
    json_object_set_new(json_array_get(json_object_get(model_json(m), "nodes"), (size_t)node), "name",
                        json_string(name));
    return node;
}

static int add_box(model *m, dvec3 low, dvec3 high, const char *name)
{
    int mesh = model_mesh(m);
    model_box(m, low, high);
    return named(m, model_place(m, mesh, (pose){0}), name);
}

static int add_lamp(model *m, dvec3 at)
{
    return named(m, model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = at}), "Torch");
}

static model *bare_floor(double side)
{
    model *m = model_new();
    int mesh = model_mesh(m);
    model_floor(m, XYZ(0, 0, 0), side, side);
    named(m, model_place(m, mesh, (pose){0}), "Floor");
    return m;
}

/* `codes` has a space after each. `part` is in some message, and may be NULL. */
static void expect_warnings(model *m, probe_options options, const char *codes, const char *part)
{
    probe p = probe_bake(m, options);
    expect(json_equal(p.warnings, json_object_get(p.manifest, "warnings")),
           "the manifest has other warnings");
    short_text found = {""};
    bool has_part = !part;
    for (size_t i = 0; i < json_array_size(p.warnings); i++) {
        const char *code, *message;
        assert_int_equal(
            json_unpack(json_array_get(p.warnings, i), "{ss ss}", "code", &code, "message", &message), 0);
        found = format_text("%s%s ", found.text, code);
        has_part = has_part || strstr(message, part);
    }
    assert_string_equal(found.text, codes);
    expect(has_part, "\"%s\" is not in %s", part, json_dumps(p.warnings, 0));
    probe_free(&p);
}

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

static model *with_a_flipped_panel(void)
{
    model *m = model_floor_and_lamp();
    int mesh = model_mesh(m);
    model_material(m, "{'doubleSided': true}");
    model_floor(m, XYZ(0, 0, 0), 1, 1);
    named(m, model_place(m, mesh, (pose){.at = {1, 0.5, 1}, .turn = {PI, 0, 0}}), "Table");
    return m;
}

static void a_flipped_mesh_is_named(void **state)
{
    (void)state;
    expect_warnings(with_a_flipped_panel(), (probe_options){.texel_size = 0.25, .bounces = GIVEN(0)},
                    "lit_from_behind ", "node 2 \"Table\" at (");
    expect_warnings(with_a_flipped_panel(), (probe_options){.texel_size = 0.25, .double_sided = "brighter"},
                    "", NULL);
}

static void bounces_and_sky_do_not_hide_a_flipped_mesh(void **state)
{
    (void)state;
    expect_warnings(with_a_flipped_panel(), COARSE, "lit_from_behind ", "node 2 \"Table\" at (");
    expect_warnings(with_a_flipped_panel(), (probe_options){.texel_size = 0.25, .sky = 1}, "lit_from_behind ",
                    "is dim");

    model *m = with_a_flipped_panel();
    add_lamp(m, XYZ(0, 0.2, 0));
    expect_warnings(m, COARSE, "", NULL);
}

static void normals_against_the_winding_are_named(void **state)
{
    (void)state;
    for (int bounces = 0; bounces < 2; bounces++) {
        model *m = model_floor_and_lamp();
        int mesh = model_mesh(m);
        dvec3 down = XYZ(0, -1, 0);
        model_polygon(m, 3, (dvec3[]){{0, 1, 0}, {0, 1, 1}, {1, 1, 0}}, (dvec3[]){down, down, down});
        model_place(m, mesh, (pose){0});
        expect_warnings(m, (probe_options){.texel_size = 0.25, .bounces = GIVEN(bounces)}, "lit_from_behind ",
                        "vertex normals point to the backs");
    }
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

static model *under_a_dome(const char *extras)
{
    model *m = bare_floor(2);
    int mesh = model_mesh(m);
    model_room(m, XYZ(-3, -1, -3), XYZ(3, 3, 3));
    model_extras(m, named(m, model_place(m, mesh, (pose){0}), "Dome"), extras);
    return m;
}

static void a_dome_that_shuts_out_the_day_is_told_its_cure(void **state)
{
    (void)state;
    probe_options by_sky = {.texel_size = 0.5, .sky = 1},
                  by_sun = {.texel_size = 0.5, .more = "{'sun': [0, 50, 9]}"};
    expect_warnings(under_a_dome("{}"), by_sky, "lit_from_behind all_black ", "If it is a sky dome");
    expect_warnings(under_a_dome("{}"), by_sun, "light_reaches_nothing lit_from_behind all_black ",
                    "\"Dome\". If that is a sky dome");
    const char *cure = "{'bake_cast_shadow': false, 'bake_receive_light': false}";
    expect_warnings(under_a_dome(cure), by_sky, "", NULL);
    expect_warnings(under_a_dome(cure), by_sun, "", NULL);
}

static void a_ceiling_may_have_the_sun_on_its_back(void **state)
{
    (void)state;
    model *m = bare_floor(6);
    int mesh = model_mesh(m);
    model_floor(m, XYZ(0, 0, 0), 4, 4);
    model_place(m, mesh, (pose){.at = {0, 3, 0}, .turn = {PI, 0, 0}});
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1000});
    expect_warnings(m, COARSE, "", NULL);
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
        cmocka_unit_test(a_flipped_mesh_is_named),
        cmocka_unit_test(bounces_and_sky_do_not_hide_a_flipped_mesh),
        cmocka_unit_test(normals_against_the_winding_are_named),
        cmocka_unit_test(extras_that_are_not_read_are_named),
        cmocka_unit_test(a_dome_that_shuts_out_the_day_is_told_its_cure),
        cmocka_unit_test(a_ceiling_may_have_the_sun_on_its_back),
        cmocka_unit_test(a_room_in_centimetres_is_told_from_a_large_scene),
        cmocka_unit_test(a_sound_hall_gets_none),
        cmocka_unit_test(the_scale_warning_names_the_unit_until_it_is_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

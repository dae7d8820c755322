/* The camera setting: lights that cannot reach what it sees are skipped, and what it sees is unchanged. */
#include "tests/support/probe.h"
#include "tests/support/test.h"

/* Two rooms along x with a doorway between them, and a sealed one beyond. Only the first has no lamp. */
static model *three_rooms(void)
{
    model *m = model_new();
    int mesh = model_mesh(m);
    model_room(m, XYZ(0, 0, 0), XYZ(9, 3, 4));
    model_box(m, XYZ(4, 0, 0), XYZ(5, 3, 1.5));
    model_box(m, XYZ(4, 0, 2.5), XYZ(5, 3, 4));
    model_room(m, XYZ(10, 0, 0), XYZ(14, 3, 4));
    model_place(m, mesh, (pose){0});
    model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {8, 2, 2}}); /* shines through the doorway */
    model_light(m,
                (lamp){LIGHT_POINT, .intensity = 100, .at = {5.2, 2, 0.3}}); /* around the corner from it */
    model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {12, 2, 2}});
    model_light(m, (lamp){LIGHT_SUN, .intensity = 100});

    int eye =
        model_group(m, (pose){.at = {3, 1.5, 2}, .turn = {0, PI / 2, 0}}); /* with its back to the doorway */
    json_t *node = json_array_get(json_object_get(model_json(m), "nodes"), (size_t)eye);
    json_object_update_new(node, json_pack("{ss si}", "name", "main", "camera", 0));
    json_object_set_new(
        model_json(m), "cameras",
        json_pack("[{ss s{sf sf}}]", "type", "perspective", "perspective", "yfov", 1.0, "znear", 0.1));
    return m;
}

static json_int_t skipped(const probe *p)
{
    return json_integer_value(json_object_get(json_object_get(p->report, "lights"), "skipped"));
}

static void only_lights_that_reach_the_view_are_traced(void **state)
{
    (void)state;
    probe full = probe_bake(three_rooms(), (probe_options){.texel_size = 0.1, .bounces = GIVEN(0)});
    static const struct {
        const char *camera;
        int skipped;
        dvec3 seen;
    } views[] = {
        {"main", 3, {0, 1.5, 2}},
        {"3,1.5,2,0,1.5,2,60", 3, {0, 1, 1.5}},
        {"1,1.5,2,9,1.5,2,60", 1, {9, 1.5, 2}}, /* the sun lights the tops of the walls in view */
        {"11,1.5,2,14,1.5,2", 3, {14, 1.5, 2}},
    };
    assert_int_equal(skipped(&full), 0);
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        probe p = probe_bake(three_rooms(),
                             (probe_options){.texel_size = 0.1, .threads = 2, .camera = views[i].camera});
        assert_int_equal(skipped(&p), views[i].skipped);
        assert_true(probe_lux(&full, views[i].seen) > 1);
        expect_near(probe_lux(&p, views[i].seen), probe_lux(&full, views[i].seen), 0);
        span glb = probe_content(&p, "scene.glb"), same = probe_content(&full, "scene.glb");
        assert_int_equal(glb.size, same.size);
        assert_memory_equal(glb.data, same.data, same.size);
        probe_free(&p);
    }
    probe_free(&full);
}

static void a_sun_in_view_is_traced(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    model_light(m, (lamp){LIGHT_SUN, .intensity = 100});
    probe p = probe_bake(m, (probe_options){.camera = "0,1,0,0,0,0,20"});
    expect_near(probe_lux(&p, XYZ(0, 0, 0)), 125, 0.5);
    probe_free(&p);

    p = probe_bake(model_floor_and_lamp(), (probe_options){.camera = "0,1,0,0,2,0,20"});
    assert_int_equal(skipped(&p), 1); /* it sees nothing */
    probe_free(&p);
}

static void bad_cameras_are_refused(void **state)
{
    (void)state;
    probe p;
    error err;
    assert_int_equal(probe_try(three_rooms(), (probe_options){.camera = "mian"}, &p, &err), STATUS_USAGE);
    expect_text(err.message, "the nearest is \"main\"");
    probe_free(&p);

    static const char *const bad[] = {"1,2,3", "1,2,3,1,2,3", "0,0,0,1,0,0,180", "", "\xff"};
    settings s = settings_defaults();
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(settings_set_text(&s, "camera", bad[i], &err), STATUS_USAGE);
    expect_ok(settings_set_text(&s, "camera", "2", &err), &err);
    assert_string_equal(s.camera.node, "2");
}

static void a_camera_means_no_bounces(void **state)
{
    (void)state;
    error err;
    settings s = settings_defaults(), back = s;
    expect_ok(settings_set_text(&s, "camera", "1,2,3,4,5,6,70", &err), &err);
    assert_int_equal(s.bounces, 0);
    settings bouncing = s;
    expect_ok(settings_set_text(&bouncing, "bounces", "1", &err), &err);
    assert_int_equal(settings_check(&bouncing, &err), STATUS_USAGE);

    json_t *json = settings_to_json(&s);
    expect_ok(settings_set_json(&back, json, &err), &err);
    assert_true(back.camera.target.z == 6 && back.camera.fov_degrees == 70 && back.bounces == 0);
    json_decref(json);
}

/* The ball fills the view, and the second lamp's range ends short of the floor. */
static model *ball_over_a_floor(void)
{
    model *m = model_floor_and_lamp();
    int mesh = model_mesh(m);
    model_sphere(m, XYZ(0, 1, 0), 0.25, 32);
    model_place(m, mesh, (pose){0});
    model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {0, 2.5, 0.5}, .range = 2});
    model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {4, 0.5, 0}, .range = 1});
    return m;
}

static void a_prop_in_view_is_lit_as_in_a_full_bake(void **state)
{
    (void)state;
    const dvec3 top = {0, 1.25, 0};
    for (shadow_quality q = QUALITY_EXACT; q <= QUALITY_PREVIEW; q++) {
        probe full =
            probe_bake(ball_over_a_floor(),
                       (probe_options){.texel_size = 0.05, .quality = GIVEN(q), .bounces = GIVEN(0)});
        probe p = probe_bake(
            ball_over_a_floor(),
            (probe_options){.texel_size = 0.05, .quality = GIVEN(q), .camera = "0,1.6,0,0,1,0,10"});
        assert_int_equal(skipped(&p), 1);
        assert_true(probe_lux(&full, top) > 100);
        expect_near(probe_lux(&p, top), probe_lux(&full, top), 0);
        probe_free(&p);
        probe_free(&full);
    }
}

/* A spot's pool of light ends just outside the view, on open ground whose texels are far wider than that. */
static model *field_with_a_spot(void)
{
    model *m = model_new();
    int mesh = model_mesh(m);
    model_floor(m, XYZ(0, 0, 0), 1000, 1000);
    model_box(m, XYZ(-1, 0, -1), XYZ(1, 2, 1));
    model_place(m, mesh, (pose){0});
    model_light(m, (lamp){LIGHT_SPOT, .intensity = 100, .at = {50.65, 1, 50}, .inner = 0.2, .outer = 0.3});
    return m;
}

static void a_light_that_shares_a_large_texel_with_the_view_is_traced(void **state)
{
    (void)state;
    const dvec3 seen = {50.05, 0, 50};
    probe full = probe_bake(field_with_a_spot(), (probe_options){.bounces = GIVEN(0)});
    probe p = probe_bake(field_with_a_spot(), (probe_options){.camera = "50,1,50.001,50,0,50,4"});
    assert_true(probe_lux(&full, seen) > 0);
    expect_near(probe_lux(&p, seen), probe_lux(&full, seen), 0);
    probe_free(&p);
    probe_free(&full);
}

static void a_light_that_only_bounces_is_skipped_without_bounces(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    model_extras(m, model_light(m, (lamp){LIGHT_POINT, 100, .at = {1, 1, 1}}), "{'bake_mode': 'indirect'}");
    probe p = probe_bake(m, (probe_options){.texel_size = 0.2, .bounces = GIVEN(0)});
    assert_int_equal(skipped(&p), 1);
    probe_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_lights_that_reach_the_view_are_traced),
        cmocka_unit_test(a_sun_in_view_is_traced),
        cmocka_unit_test(a_light_that_shares_a_large_texel_with_the_view_is_traced),
        cmocka_unit_test(a_light_that_only_bounces_is_skipped_without_bounces),
        cmocka_unit_test(bad_cameras_are_refused),
        cmocka_unit_test(a_camera_means_no_bounces),
        cmocka_unit_test(a_prop_in_view_is_lit_as_in_a_full_bake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

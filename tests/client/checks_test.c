/* What a build script uses to check a scene: --strict, inspect and diff. */
#include "core/io/image/decode.h"
#include "host/files.h"
#include "tests/support/client.h"
#include "tests/support/daemon.h"
#include "tests/support/model.h"
#include "tests/support/test.h"

#define BAKE(scene, ...) CLIENT("bake", scene, "--bounces", "0", "--texel-size", "0.1", "-o", __VA_ARGS__)

/* A floor of 16 by 4 m with a crate, and a lamp at each end. */
static void save_yard(const char *path, double east_candela, dvec3 crate_at)
{
    model *m = model_new();
    int floor = model_mesh(m);
    model_floor(m, XYZ(0, 0, 0), 16, 4);
    model_place(m, floor, (pose){0});
    int crate = model_mesh(m);
    model_box(m, XYZ(-0.5, 0, -0.5), XYZ(0.5, 1, 0.5));
    model_place(m, crate, (pose){.at = crate_at, .turn = {0, 0.4, 0}});
    model_light(m, (lamp){LIGHT_POINT, 100, .at = {-6, 2, 0}});
    model_light(m, (lamp){LIGHT_POINT, east_candela, .at = {6, 0.7, 0}, .range = 2});
    model_save(m, path);
}

static void strict_fails_here_and_on_a_server(void **state)
{
    (void)state;
    save_yard("buried.glb", 100, XYZ(6, 0, 0));
    expect_exit(0, "[light_inside_solid]", BAKE("buried.glb", "out"));
    expect_exit(0, "1 light", BAKE("lamp.glb", "out", "--strict"));
    expect_exit(5, "1 warning: light_inside_solid", BAKE("buried.glb", "none", "--strict"));
    expect_listing(".", "buried.glb lamp.glb out");

    test_daemon server = daemon_start("data", NULL);
    expect_exit(5, "node 3 at (6, 0.7, 0)", BAKE("buried.glb", "none", "--strict", "--server", server.url));
    json_t *list = expect_answer(0, CLIENT("jobs", "--json", "--server", server.url));
    const char *job_state, *cause, *code;
    assert_int_equal(json_unpack(list, "{s[{ss s{ss} s[{ss}!]}]}", "jobs", "state", &job_state, "error",
                                 "code", &cause, "warnings", "code", &code),
                     0);
    assert_string_equal(format_text("%s %s %s", job_state, cause, code).text,
                        "failed strict light_inside_solid");
    json_decref(list);
    daemon_stop(&server);
}

static void inspect_foretells_the_bake(void **state)
{
    (void)state;
    save_yard("buried.glb", 100, XYZ(6, 0, 0));
    json_t *told = expect_answer(
        0, CLIENT("inspect", "buried.glb", "--bounces=0", "--texel-size=0.1", "--page-size=64", "--json"));
    json_t *baked = expect_answer(0, BAKE("buried.glb", "out", "--page-size=64", "--json"));
    assert_true(json_equal(json_object_get(told, "warnings"), json_object_get(baked, "warnings")));
    assert_true(json_equal(json_object_get(told, "settings"), json_object_get(baked, "settings")));
    json_t *pages = json_object_get(baked, "pages"), *foretold = json_object_get(told, "pages");
    assert_true(json_array_size(pages) > 1 && json_array_size(pages) == json_array_size(foretold));
    assert_true(json_equal(json_object_get(json_array_get(pages, 1), "height"),
                           json_object_get(json_array_get(foretold, 1), "height")));

    int triangles, lights;
    double right, top, area;
    assert_int_equal(json_unpack(told, "{s{si si} s{s[FF]} sF}", "counts", "triangles", &triangles, "lights",
                                 &lights, "bounds", "max", &right, &top, "area", &area),
                     0);
    assert_true(triangles == 14 && lights == 2 && right == 8 && top == 1);
    expect_near(area, 70, 1e-6);
    json_decref(told);
    json_decref(baked);

    expect_exit(0, "warnings   none", CLIENT("inspect", "lamp.glb", "--strict"));
    expect_exit(5, "[light_inside_solid]", CLIENT("inspect", "buried.glb", "--strict", "--texel-size=0.1"));
    expect_exit(4, "would fit", CLIENT("inspect", "lamp.glb", "--texel-size=0.0001"));
    expect_exit(3, "missing.glb", CLIENT("inspect", "missing.glb"));
}

static void inspect_names_the_largest_objects(void **state)
{
    (void)state;
    save_yard("yard.glb", 100, XYZ(-4, 0, 0));
    json_t *told = expect_answer(0, CLIENT("inspect", "yard.glb", "--texel-size=0.1", "--json"));
    int first, second, texels;
    double share;
    assert_int_equal(json_unpack(told, "{s[{si si sF} {si}!]}", "largest_objects", "node", &first, "texels",
                                 &texels, "share", &share, "node", &second),
                     0);
    assert_true(first == 0 && second == 1);
    expect_near(texels, 6400, 200); /* the crate stands on 100 */
    expect_near(share, 64.0 / 70, 0.02);
    json_decref(told);
    expect_exit(0, "largest    node 0 takes 9", CLIENT("inspect", "yard.glb", "--texel-size=0.1"));
}

static void inspect_gives_the_area_whatever_the_texel_scale(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    model_extras(m, 0, "{'bake_texel_scale': 2}");
    model_save(m, "fine.glb");
    json_t *told = expect_answer(0, CLIENT("inspect", "fine.glb", "--texel-size=0.2", "--json"));
    expect_near(json_number_value(json_object_get(told, "area")), 16, 1e-6);
    json_decref(told);
}

static void settings_are_held_against_each_other_only_at_the_end(void **state)
{
    (void)state;
    const char *camera = "--camera=0,1,1,0,0,0";
    write_text(".", "bouncing.json", "{\"bounces\": 2, \"texel_size\": 0.2}");
    expect_exit(2, "bounces must be 0", CLIENT("inspect", "lamp.glb", "--settings=bouncing.json", camera));
    expect_exit(0, "", CLIENT("inspect", "lamp.glb", "--settings=bouncing.json", camera, "--bounces=0"));
}

static void white_space_does_not_hide_deep_json(void **state)
{
    (void)state;
    write_text(".", "deep.gltf", "\r\n {\"extras\": [[[[0]]]]}");
    expect_exit(4, "--max-json-depth", CLIENT("inspect", "deep.gltf", "--max-json-depth=4"));
}

static void inspect_estimates_more_for_more_effort(void **state)
{
    (void)state;
    static const char *const efforts[] = {"--bounces=0", "--indirect-quality=low", "--indirect-quality=high"};
    model *m = model_floor_and_lamp();
    int shelves = model_mesh(m);
    for (int i = 1; i <= 40; i++) model_box(m, XYZ(-0.5, i * 0.2, -0.5), XYZ(0.5, i * 0.2 + 0.01, 0.5));
    model_place(m, shelves, (pose){0});
    model_save(m, "shelves.glb");
    json_int_t less = 0;
    for (size_t i = 0; i < COUNT_OF(efforts); i++) {
        json_t *told =
            expect_answer(0, CLIENT("inspect", "shelves.glb", "--texel-size=0.012", efforts[i], "--json"));
        json_int_t memory = json_integer_value(json_object_get(told, "memory_bytes"));
        expect(memory > less + (20 << 20), "%lld bytes with %s, after %lld", memory, efforts[i], less);
        less = memory;
        assert_true(json_is_real(json_object_get(json_object_get(told, "cpu_seconds"), "indirect")));
        json_decref(told);
    }
}

static void odd_names_stay_text(void **state)
{
    (void)state;
    static const char odd[] = "\033[2J<b>\n%s\0hidden",
                      accents[] = "xéééééééééééééééééééééééééééééééééééééééé";
    model *m = model_floor_and_lamp();
    for (int k = 0; k < 2; k++) {
        size_t node = (size_t)model_light(m, (lamp){LIGHT_POINT, 100, .at = {0, -1, 0}});
        json_object_set_new(json_array_get(json_object_get(model_json(m), "nodes"), node), "name",
                            k ? json_string(accents) : json_stringn(odd, sizeof odd - 1));
    }
    int hidden = model_place(m, 0, (pose){.at = {9, 0, 0}});
    model_extras(m, hidden, "{'bake_role': 'hidden'}");
    json_object_set_new(json_array_get(json_object_get(model_json(m), "nodes"), (size_t)hidden), "name",
                        json_stringn(odd, sizeof odd - 1));
    model_save(m, "odd.glb");
    expect_exit(0, "node 2 \"?[2J<b>?%s\" at", BAKE("odd.glb", "out"));
    expect_exit(0, "éé...\" at", BAKE("odd.glb", "out"));
    expect_exit(0, "largest", CLIENT("diff", "out", "out"));
}

static void keep_says_when_there_is_nothing_to_keep(void **state)
{
    (void)state;
    expect_exit(5, "mesh 0: it has no TEXCOORD_1", BAKE("lamp.glb", "out", "--uv=keep", "--strict"));
}

static void diff_takes_instances_and_added_lights(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    int crate = model_mesh(m);
    model_box(m, XYZ(-0.2, 0, -0.2), XYZ(0.2, 0.4, 0.2));
    model_multiply(m, model_place(m, crate, (pose){0}), 2, (vec3[]){{-1, 0, 0}, {1, 0, 1}});
    model_save(m, "crates.glb");
    expect_exit(0, "a:", BAKE("crates.glb", "a", "--sun=30,50,100"));
    expect_exit(0, "b:", BAKE("crates.glb", "b", "--sun=30,50,100", "--page-size=32"));
    expect_exit(0, "c:", BAKE("crates.glb", "c", "--sun=30,50,80"));
    expect_exit(0, "largest", CLIENT("diff", "a", "b"));
    expect_exit(5, "differ by 0.1", CLIENT("diff", "a", "c"));
}

static void diff_survives_repacking(void **state)
{
    (void)state;
    save_yard("yard.glb", 10, XYZ(-4, 0, 0));
    expect_exit(0, "a:", BAKE("yard.glb", "a"));
    expect_exit(0, "b:", BAKE("yard.glb", "b", "--page-size=32", "--padding=5"));
    expect_exit(0, "c:", BAKE("yard.glb", "c", "--texel-size=0.07"));
    expect_exit(0, "largest difference 0.0000", CLIENT("diff", "a", "a", "--threshold", "0"));
    expect_exit(0, "largest", CLIENT("diff", "a", "b", "--threshold", "0.01"));
    expect_exit(0, "largest", CLIENT("diff", "a", "c", "--threshold", "0.02"));
    expect_exit(5, "the texels are 0.1 m and 0.07 m", CLIENT("diff", "a", "c", "--threshold", "0"));

    expect_exit(0, "d:", BAKE("yard.glb", "d", "--texel-size=0.1000001", "--sun=0,45,9"));
    outcome rounded = process_run(CLIENT("diff", "a", "d"));
    expect(rounded.exit_status == 5 && !strstr(rounded.out, "the texels are"), "%s", rounded.out);
    outcome_free(&rounded);
}

static void bake_room(const char *folder, double candela, double crate_x, const char *padding)
{
    model *m = model_new();
    int room = model_mesh(m);
    model_room(m, XYZ(-2, 0, -2), XYZ(2, 2, 2));
    model_place(m, room, (pose){0});
    int crate = model_mesh(m);
    model_box(m, XYZ(-0.4, 0, -0.4), XYZ(0.4, 1.5, 0.4));
    model_place(m, crate, (pose){.at = {crate_x, 0, 0}});
    model_light(m, (lamp){LIGHT_POINT, candela, .at = {-1.7, 0.4, 0}});
    model_save(m, "room.glb");
    expect_exit(0, "1 light",
                CLIENT("bake", "room.glb", "-o", folder, "--texel-size=0.08", "--bounces=1",
                       "--indirect-quality=low", "--padding", padding));
}

static void diff_tells_the_noise_of_bounces_from_a_change(void **state)
{
    (void)state;
    bake_room("a", 100, 0, "2");
    bake_room("repacked", 100, 0, "3");
    bake_room("dimmed", 90, 0, "3");
    bake_room("moved", 100, 0.2, "2");
    bake_room("touched", 99, 0, "2");
    expect_exit(0, "counts as noise", CLIENT("diff", "a", "repacked"));
    expect_exit(5, "counts as noise", CLIENT("diff", "a", "dimmed"));
    expect_exit(5, "counts as noise", CLIENT("diff", "a", "moved"));
    json_t *d = expect_answer(5, CLIENT("diff", "a", "touched", "--threshold=0.005", "--json"));
    const json_t *noise = json_object_get(d, "noise_allowance");
    assert_true(json_is_real(noise) && json_real_value(noise) == 0);
    json_decref(d);
}

static void one_odd_reading_fails_no_place(void **state)
{
    (void)state;
    for (int texels = 0; texels < 3; texels++) {
        model *m = model_floor_and_lamp();
        model_floor(m, XYZ(0, 0, 20), 8, 8); /* enough for a reading to stand for a texel */
        if (texels) model_floor(m, XYZ(0, -1, 0), 0.1 * texels, 0.1 * texels);
        model_save(m, "speck.glb");
        expect_exit(0, "1 light", BAKE("speck.glb", format_text("%d", texels).text));
    }
    expect_exit(0, "are only in 1", CLIENT("diff", "0", "1", "--threshold", "0.005"));
    expect_exit(5, "are only in 2", CLIENT("diff", "0", "2", "--threshold", "0.005"));
}

static void expect_red_only_in_the_east(const char *path)
{
    bytes file = {0};
    bitmap map;
    error err;
    expect_ok(file_read(path, &file, &err), &err);
    expect_ok(bitmap_decode(span_of(&file), &map, &err), &err);
    assert_true(map.width == 1024 && map.height == 256);
    const uint8_t *row = (const uint8_t *)map.pixels + (size_t)4 * 1024 * 128, *west = row + (size_t)4 * 128,
                  *east = row + (size_t)4 * 896;
    assert_true(west[0] == west[2] && east[0] == 255 && east[2] == 0);
    bitmap_free(&map);
    array_free(&file);
}

static void diff_names_what_changed(void **state)
{
    (void)state;
    save_yard("yard.glb", 10, XYZ(-4, 0, 0));
    save_yard("dim.glb", 8, XYZ(-4, 0, 0));
    save_yard("moved.glb", 10, XYZ(-4, 0, 1.2));
    expect_exit(0, "a:", BAKE("yard.glb", "a"));
    expect_exit(0, "b:", BAKE("dim.glb", "b", "--page-size=32"));
    expect_exit(0, "c:", BAKE("moved.glb", "c"));

    json_t *found = expect_answer(5, CLIENT("diff", "a", "b", "--json", "-o", "heat.png"));
    double largest, x, before, after;
    assert_int_equal(json_unpack(found, "{sF s[{s[F] s[FF]}]}", "largest", &largest, "places", "position", &x,
                                 "lux", &before, &after),
                     0);
    expect(largest > 0.1 && largest <= 0.2, "a fifth less light gave %g", largest);
    expect_near(x, 6, 0.8);
    expect_near(after / before, 0.8, 0.01);
    json_decref(found);
    expect_red_only_in_the_east("heat.png");

    expect_exit(0, "largest", CLIENT("diff", "a", "b", "--threshold", "0.25"));
    expect_exit(5, "are only in c", CLIENT("diff", "a", "c"));
    expect_exit(2, "diff needs two", CLIENT("diff", "a"));
    expect_exit(2, "--threshold must be", CLIENT("diff", "a", "b", "--threshold", "5%"));
    expect_exit(3, "gone holds no finished bake", CLIENT("diff", "a", "gone"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        client_test(strict_fails_here_and_on_a_server),
        client_test(inspect_foretells_the_bake),
        client_test(inspect_names_the_largest_objects),
        client_test(inspect_estimates_more_for_more_effort),
        client_test(inspect_gives_the_area_whatever_the_texel_scale),
        client_test(settings_are_held_against_each_other_only_at_the_end),
        client_test(white_space_does_not_hide_deep_json),
        client_test(odd_names_stay_text),
        client_test(keep_says_when_there_is_nothing_to_keep),
        client_test(diff_takes_instances_and_added_lights),
        client_test(diff_survives_repacking),
        client_test(diff_tells_the_noise_of_bounces_from_a_change),
        client_test(one_odd_reading_fails_no_place),
        client_test(diff_names_what_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

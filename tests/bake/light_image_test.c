/* Lights that an IES profile or a cookie shapes, from the file to the page. */
#include "tests/support/memory_cache.h"
#include "tests/support/picture.h"
#include "tests/support/probe.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#include <nettle/base64.h>

#define DOWN "[-0.7071067811865476, 0, 0, 0.7071067811865476]" /* its +x stays, and its +y goes to -z */

/* At any angle under the horizon: 100, 200, 300 and 400 cd toward +x, +y, -x and -y. */
#define QUARTERS                                                                                             \
    "TILT=NONE\n1 -1 1 2 5 1 2 0 0 0 1 1 1 0 90 0 90 180 270 360 100 100 200 200 300 300 400 400 100 100"

static const probe_options direct = {.texel_size = 0.02, .bounces = {true, 0}};

static model *floor_of(double side)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), side, side);
    return m;
}

/* 1 m up, and 10 in its node's link. The profile is a data URI. */
static int add_ies_light(model *m, const char *profile)
{
    char uri[512] = "data:application/x-ies-lm-63;base64,";
    base64_encode_raw(uri + strlen(uri), strlen(profile), (const uint8_t *)profile);
    json_object_set_new(model_json(m), "extensions",
                        json_pack("{s{s[{ss}]}}", "EXT_lights_ies", "lights", "uri", uri));
    json_object_set_new(model_json(m), "extensionsUsed", json_pack("[s]", "EXT_lights_ies"));
    int node = model_group(m, (pose){.at = {0, 1, 0}});
    model_set(m, node, "rotation", DOWN);
    model_set(m, node, "extensions",
              "{'EXT_lights_ies': {'light': 0, 'multiplier': 10, 'color': [1, 2, 0]}}");
    return node;
}

/* Of the floor 1 m toward +x, -z, -x and +z. */
static void expect_candela(const probe *p, double first, double second, double third, double fourth)
{
    const dvec3 places[] = {{1, 0, 0}, {0, 0, -1}, {-1, 0, 0}, {0, 0, 1}};
    const double wanted[] = {first, second, third, fourth};
    for (int i = 0; i < 4; i++)
        expect_near(probe_color(p, places[i]).y * sqrt(8), wanted[i], 0.02 * wanted[i]);
}

static void a_profile_turns_and_mirrors_with_its_node(void **state)
{
    (void)state;
    static const struct {
        const char *scale;
        double candela[4];
    } cases[] = {
        {"[3, 2, 5]", {1000, 2000, 3000, 4000}},
        {"[-1, 1, 1]", {3000, 2000, 1000, 4000}},
        {"[1, -1, 1]", {1000, 4000, 3000, 2000}},
        {"[-1, -1, 1]", {3000, 4000, 1000, 2000}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        model *m = floor_of(3);
        model_set(m, add_ies_light(m, QUARTERS), "scale", cases[i].scale);
        probe p = probe_bake(m, direct);
        const double *c = cases[i].candela;
        expect_candela(&p, c[0], c[1], c[2], c[3]);
        dvec3 color = probe_color(&p, XYZ(1, 0, 0));
        expect(color.x == color.y && color.z == 0, "its colour is not clamped to yellow");
        assert_int_equal(json_array_size(p.warnings), 0);
        probe_free(&p);
    }
}

static void a_bad_profile_is_refused_with_its_line(void **state)
{
    (void)state;
    model *m = floor_of(3);
    add_ies_light(m, "IESNA91\nTILT=NONE\n1 1 1 two");
    probe p;
    error err;
    assert_int_equal(probe_try(m, direct, &p, &err), STATUS_BAD_SCENE);
    expect_text(err.message, "IES profile 0: line 3: \"two\"");
    probe_free(&p);
}

/* Red and green above; below, blue at half alpha and a grey that is 21.6% in linear light. */
static bytes quarters_png(int side)
{
    const rgba8 colors[] = {RGBA(255, 0, 0, 255), RGBA(0, 255, 0, 255), RGBA(0, 0, 255, 128),
                            RGBA(128, 128, 128, 255)};
    bitmap image = {side, 16, allocate(rgba8, side * 16)};
    assert_non_null(image.pixels);
    for (int i = 0; i < side * 16; i++) image.pixels[i] = colors[2 * (i / side / 8) + 2 * (i % side) / side];
    bytes file = picture_png(image);
    bitmap_free(&image);
    return file;
}

/* `right` and `up` lead from the centre to the middles of the quarters, where a white cookie gives `lux`. */
static void expect_quarters(const probe *p, dvec3 centre, dvec3 right, dvec3 up, double lux)
{
    const dvec3 shares[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 0.502}, {0.216, 0.216, 0.216}};
    for (int i = 0; i < 4; i++) {
        dvec3 color =
            probe_color(p, add(centre, add(scale(right, i % 2 ? 1 : -1), scale(up, i < 2 ? 1 : -1))));
        expect_near(length(sub(color, scale(shares[i], lux))), 0, 0.01 * lux);
    }
}

static void a_spot_projects_its_cookie(void **state)
{
    (void)state;
    for (int is_mirrored = 0; is_mirrored < 2; is_mirrored++) {
        model *m = floor_of(3);
        model_texture(m, quarters_png(is_mirrored ? 3000 : 16));
        int spot = model_light(m, (lamp){LIGHT_SPOT, 100, .at = {0, 1, 0}, .inner = 0.75, .outer = PI / 4});
        model_set(m, spot, "rotation", DOWN);
        model_set(m, spot, "scale", is_mirrored ? "[-1, 1, 1]" : "[1, 1, 1]");
        model_extras(m, spot, "{'bake_cookie': 0}");
        probe p = probe_bake(m, direct);
        expect_quarters(&p, XYZ(0, 0, 0), XYZ(is_mirrored ? -0.5 : 0.5, 0, 0), XYZ(0, 0, -0.5),
                        100 / pow(1.5, 1.5));
        assert_int_equal(json_array_size(p.warnings), 0);
        probe_free(&p);
    }
}

static void a_sun_tiles_its_cookie_from_its_node(void **state)
{
    (void)state;
    static const struct {
        const char *extras, *settings;
        double side; /* of a tile, in the file's units */
    } cases[] = {
        {"{'bake_cookie': 0}", "{}", 10},
        {"{'bake_cookie': 0}", "{'scale': 2}", 5},
        {"{'bake_cookie': 0, 'bake_cookie_size': 4}", "{'scale': 2}", 4},
        {"{}", "{'objects': [{'name': 'Sun', 'bake_cookie': 0, 'bake_cookie_size': 8}]}", 8},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        model *m = floor_of(30);
        model_texture(m, quarters_png(16));
        int sun = model_light(m, (lamp){LIGHT_SUN, 1000, .at = {1, 7, 2}});
        model_set(m, sun, "rotation", DOWN);
        model_name(m, sun, "Sun");
        model_extras(m, sun, cases[i].extras);
        probe p =
            probe_bake(m, (probe_options){.texel_size = 0.2, .bounces = GIVEN(0), .more = cases[i].settings});
        double side = cases[i].side;
        for (int tile = -1; tile <= 1; tile++)
            expect_quarters(&p, XYZ(1 + tile * side, 0, 2 - tile * side), XYZ(side / 4, 0, 0),
                            XYZ(0, 0, -side / 4), 1000);
        probe_free(&p);
    }
}

static void a_cookie_that_cannot_be_read_is_told_of(void **state)
{
    (void)state;
    for (int texture = 0; texture < 2; texture++) {
        model *m = floor_of(3);
        bytes file = quarters_png(16);
        file.count = 40;
        model_texture(m, file);
        model_extras(m, model_light(m, (lamp){LIGHT_SUN, .intensity = 10}),
                     texture ? "{'bake_cookie': 1}" : "{'bake_cookie': 0}");
        probe p;
        error err;
        assert_int_equal(probe_try(m, direct, &p, &err), texture ? STATUS_BAD_SCENE : STATUS_OK);
        if (texture) {
            expect_text(err.message, "bake_cookie's texture 1 does not exist");
        } else {
            expect_text(json_string_value(json_object_get(json_array_get(p.warnings, 0), "message")),
                        "no cookie");
            expect_near(probe_lux(&p, XYZ(1, 0, 1)), 10, 0.01);
        }
        probe_free(&p);
    }
}

#define ADDED                                                                                                \
    "{'lights': [{'ies': 'lamp.ies', 'position': [0, 1, 0], 'intensity': 10},"                               \
    " {'type': 'spot', 'cookie': 'cookie.png', 'position': [4, 1, 0], 'up': [1, 0, 0], 'intensity': 1e7,"    \
    " 'spot': {'innerConeAngle': 0.75}},"                                                                    \
    " {'type': 'rect', 'position': [-4, 0.5, 0], 'size': 0.1, 'intensity': 1}]}"

static probe_options with_added_lights(const bytes *cookie)
{
    return (probe_options){.texel_size = 0.04,
                           .bounces = GIVEN(0),
                           .more = ADDED,
                           .ies = {(const uint8_t *)QUARTERS, strlen(QUARTERS)},
                           .cookie = span_of(cookie)};
}

static void added_lights_go_into_the_result_with_their_files(void **state)
{
    (void)state;
    bytes cookie = quarters_png(16);
    probe_options options = with_added_lights(&cookie);
    probe first = probe_bake(floor_of(11), options), again;
    json_t *lights = json_object_get(json_object_get(first.manifest, "settings"), "lights");
    assert_string_equal(json_string_value(json_object_get(json_array_get(lights, 0), "ies")),
                        digest_of(options.ies).hex);
    assert_string_equal(json_string_value(json_object_get(json_array_get(lights, 1), "cookie")),
                        digest_of(options.cookie).hex);
    error err;
    options.more = NULL;
    expect_ok(probe_try_file(probe_content(&first, "scene.glb"), options, &again, &err), &err);
    for (int i = 0; i < 2; i++) {
        expect_candela(i ? &again : &first, 1000, 2000, 3000, 4000);
        expect_quarters(i ? &again : &first, XYZ(4, 0, 0), XYZ(0, 0, 0.5), XYZ(0.5, 0, 0),
                        1e7 / pow(1.5, 1.5));
    }
    probe_free(&first), probe_free(&again);
    array_free(&cookie);
}

/* Nodes 1, 2 and 3 are the added lights. */
static void edits_reach_each_kind_and_give_a_fresh_bakes_bytes(void **state)
{
    (void)state;
    static const char *const edits[] = {
        "[{'node': 1, 'intensity': 20, 'color': [0, 0.25, 1]}]",
        "[{'node': 2, 'rotation': [-0.6, 0.1, 0.2, 0.7], 'color': [1, 1, 0]}]",
        "[{'node': 2, 'scale': [-1, 1, 1]}, {'node': 3, 'scale': [2, 2, 2], 'intensity': 3}]",
        "[{'node': 2, 'translation': [4, 0.5, 1], 'intensity': 5}]",
        "[{'node': 3, 'rotation': [-0.7, 0.2, 0.2, 0.7], 'color': [0, 0, 1], 'intensity': 100}]",
        "[{'node': 1, 'scale': [-1, 1, 1]}]",
        "[{'node': 1, 'rotation': [-0.5, 0.5, 0.5, 0.5]}]",
    };
    bytes cookie = quarters_png(16);
    probe_options options = with_added_lights(&cookie), cached = options;
    memory_cache *kept = memory_cache_new();
    cached.cache = &kept->cache;
    probe_baker b = probe_open(floor_of(11), cached);
    probe p = probe_bake_open(&b);
    for (size_t count = 1; count <= COUNT_OF(edits); count++) {
        probe_baker anew = probe_open(floor_of(11), options);
        for (size_t i = 0; i < count; i++) assert_int_equal(probe_edit(&anew, edits[i]), STATUS_OK);
        assert_int_equal(probe_edit(&b, edits[count - 1]), STATUS_OK);
        probe fresh = probe_bake_open(&anew);
        assert_false(
            span_equals(probe_content(&p, "lightmap-0.exr"), probe_content(&fresh, "lightmap-0.exr")));
        probe_free(&p);
        p = probe_bake_open(&b);
        probe_expect_same(&p, &fresh);
        probe_free(&fresh);
        probe_close(&anew);
    }
    expect_candela(&p, 2000, 1500, 1000, 500);
    probe_free(&p);
    probe_close(&b);
    memory_cache_free(kept);
    array_free(&cookie);
}

/* The profile and the cookie change places, one named as the settings do and one by its hash. */
static void edits_move_files_between_lights_as_a_saved_file_would(void **state)
{
    (void)state;
    bytes cookie = quarters_png(16);
    probe_options options = with_added_lights(&cookie);
    probe_baker b = probe_open(floor_of(11), options);
    short_text edits = format_text(
        "[{'node': 1, 'remove': true}, {'node': 2, 'cookie': null, 'intensity': 0},"
        " {'node': 3, 'ies': 'lamp.ies', 'intensity': 10, 'translation': [0, 1, 0]},"
        " {'add': {'type': 'spot', 'cookie': '%s', 'position': [4, 1, 0], 'up': [1, 0, 0], 'intensity': 1e7,"
        " 'spot': {'innerConeAngle': 0.75}}}]",
        digest_of(options.cookie).hex);
    assert_int_equal(probe_edit(&b, edits.text), STATUS_OK);
    probe edited = probe_bake_open(&b), saved;
    error err;
    options.more = NULL;
    span glb = probe_content(&edited, "scene.glb");
    expect_ok(probe_try_file(glb, options, &saved, &err), &err);
    for (int i = 0; i < 2; i++) {
        expect_candela(i ? &saved : &edited, 1000, 2000, 3000, 4000);
        expect_quarters(i ? &saved : &edited, XYZ(4, 0, 0), XYZ(0, 0, 0.5), XYZ(0.5, 0, 0),
                        1e7 / pow(1.5, 1.5));
    }
    json_t *document = json_loadb((const char *)glb.data + 20, glb.size - 20, JSON_DISABLE_EOF_CHECK, NULL);
    const json_t *extensions = json_object_get(document, "extensions");
    assert_int_equal(json_array_size(json_object_get(document, "images")), 1);
    assert_int_equal(
        json_array_size(json_object_get(json_object_get(extensions, "EXT_lights_ies"), "lights")), 1);
    assert_null(json_object_get(extensions, "EXT_lights_area"));
    json_decref(document);
    probe_free(&edited), probe_free(&saved);
    probe_close(&b);
    array_free(&cookie);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_profile_turns_and_mirrors_with_its_node),
        cmocka_unit_test(a_bad_profile_is_refused_with_its_line),
        cmocka_unit_test(a_spot_projects_its_cookie),
        cmocka_unit_test(a_sun_tiles_its_cookie_from_its_node),
        cmocka_unit_test(added_lights_go_into_the_result_with_their_files),
        cmocka_unit_test(edits_reach_each_kind_and_give_a_fresh_bakes_bytes),
        cmocka_unit_test(edits_move_files_between_lights_as_a_saved_file_would),
        cmocka_unit_test(a_cookie_that_cannot_be_read_is_told_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

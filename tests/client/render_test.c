/* beambake render, judged by the pictures that it writes. */
#include "host/files.h"
#include "tests/support/client.h"
#include "tests/support/model.h"
#include "tests/support/test.h"

#include <spng.h>

enum { SIDE = 96 };

#define RENDER(source, ...) CLIENT("render", source, "--width", "96", "--height", "96", "-o", __VA_ARGS__)
#define BAKE(scene, ...) CLIENT("bake", scene, "--texel-size", "0.04", "--bounces", "0", "-o", __VA_ARGS__)

/* From 3 m above the floor, with x to the right: the floor's x = 0 is at column 48, and a metre is 16 more.
 */
#define FROM_ABOVE "--camera", "0,3,0.0001,0,0,0,90"

typedef struct {
    uint8_t rgb[SIDE][SIDE][3];
} picture;

static picture read_picture(const char *path)
{
    picture p;
    bytes file = {0};
    error err;
    expect_ok(file_read(path, &file, &err), &err);
    spng_ctx *png = spng_ctx_new(0);
    assert_int_equal(spng_set_png_buffer(png, file.items, file.count), 0);
    assert_int_equal(spng_decode_image(png, p.rgb, sizeof p.rgb, SPNG_FMT_RGB8, 0), 0);
    spng_ctx_free(png);
    array_free(&file);
    return p;
}

static double mean_difference(const picture *a, const picture *b)
{
    double sum = 0;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) sum += abs(a->rgb[y][x][1] - b->rgb[y][x][1]);
    return sum / (SIDE * SIDE);
}

/* A plate 1 m up, whose shadow on the floor runs from x = 1 to 2 when the light, node 2, is at rest. */
static model *plate(light_kind kind, double intensity)
{
    model *m = model_new();
    int floor = model_mesh(m);
    model_floor(m, XYZ(0, 0, 0), 8, 8);
    int slab = model_mesh(m);
    model_floor(m, XYZ(0, 1, 0), kind == LIGHT_SUN ? 1 : 0.5, 1);
    model_place(m, floor, (pose){0});
    model_place(m, slab, (pose){0});
    model_light(m, (lamp){kind, intensity, .at = {-1.5, 2, 0}, .direction = {1.5, -1, 0}, .inner = 0.7,
                          .outer = 0.9});
    return m;
}

static void depth_maps_agree_with_a_bake(void **state)
{
    (void)state;
    for (light_kind kind = LIGHT_POINT; kind <= LIGHT_SUN; kind++) {
        model_save(plate(kind, 100), "plate.glb");
        expect_exit(0, "1 light", BAKE("plate.glb", "out"));
        expect_exit(0, "baked.png: 96 x 96", RENDER("out", "baked.png", FROM_ABOVE));
        expect_exit(0, "live.png: 96 x 96", RENDER("plate.glb", "live.png", FROM_ABOVE));
        picture baked = read_picture("baked.png"), live = read_picture("live.png");
        assert_int_equal(baked.rgb[48][72][1], 0);
        assert_int_equal(live.rgb[48][72][1], 0);
        assert_in_range(live.rgb[48][88][1], 20, 250);
        expect_near(mean_difference(&baked, &live), 0, 3); /* of 255, nearly all along the shadow's edge */
    }
}

static void exposure_follows_the_light(void **state)
{
    (void)state;
    model_save(plate(LIGHT_POINT, 0.01), "dim.glb");
    model_save(plate(LIGHT_POINT, 1e6), "bright.glb");
    expect_exit(0, "", RENDER("dim.glb", "dim.png", FROM_ABOVE));
    expect_exit(0, "", RENDER("bright.glb", "bright.png", FROM_ABOVE));
    picture dim = read_picture("dim.png"), bright = read_picture("bright.png");
    assert_in_range(dim.rgb[10][48][1], 70, 180);
    expect_near(mean_difference(&dim, &bright), 0, 0.1);
}

/* Under 100 lux a white floor has 100 / pi nits, and the curve takes 0.2 to 122 of 255. */
static void a_fixed_exposure_shows_how_much_light_there_is(void **state)
{
    (void)state;
    const double facing = sqrt(1 + 1.5 * 1.5);
    model_save(plate(LIGHT_SUN, 100 * facing), "day.glb");
    model_save(plate(LIGHT_SUN, 1e-6), "night.glb");
    expect_exit(0, "", BAKE("day.glb", "day"));
    expect_exit(0, "", BAKE("night.glb", "night"));
    static const char *const lit[] = {"day", "day.glb"}, *const dark[] = {"night", "night.glb"};
    for (size_t i = 0; i < COUNT_OF(lit); i++) {
        expect_exit(0, "at exposure 0.00628",
                    RENDER(lit[i], "lit.png", FROM_ABOVE, "--light-only", "--exposure", "0.006283"));
        expect_exit(0, "\"exposure\": 0.5",
                    RENDER(dark[i], "dark.png", FROM_ABOVE, "--exposure", "0.5", "--json"));
        assert_in_range(read_picture("lit.png").rgb[10][48][1], 121, 123);
        assert_int_equal(read_picture("dark.png").rgb[10][48][1], 0);
    }
}

static void light_only_hides_colour_and_glow(void **state)
{
    (void)state;
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_material(m, "{'pbrMetallicRoughness': {'baseColorFactor': [0.9, 0.1, 0.1, 1]}}");
    model_floor(m, XYZ(-2, 0, 0), 4, 8);
    model_material(m, "{'emissiveFactor': [0, 0, 1]}");
    model_floor(m, XYZ(2, 0, 0), 4, 8);
    model_light(m, (lamp){LIGHT_SUN, 1, .direction = {0, -1, 0}});
    model_save(m, "painted.glb");
    expect_exit(0, "", BAKE("painted.glb", "out"));
    expect_exit(0, "", RENDER("out", "painted.png", FROM_ABOVE));
    expect_exit(0, "", RENDER("out", "white.png", FROM_ABOVE, "--light-only"));
    picture painted = read_picture("painted.png"), white = read_picture("white.png");
    assert_true(painted.rgb[48][24][0] > painted.rgb[48][24][2] &&
                painted.rgb[48][72][2] > painted.rgb[48][72][0]);
    for (int k = 0; k < 3; k++) {
        assert_in_range(white.rgb[48][24][k], 121, 123);
        assert_in_range(white.rgb[48][72][k], 121, 123);
    }
}

static void the_background_is_the_sky_and_leaves_the_exposure_alone(void **state)
{
    (void)state;
    static const char level[] = "0,0.5,1,0,0.5,0,90";
    expect_exit(0, "", BAKE("lamp.glb", "out", "--sky", "0,0.2,1e4"));
    expect_exit(0, "", RENDER("out", "baked.png", "--camera", level, "--exposure", "1"));
    assert_memory_equal(read_picture("baked.png").rgb[2][2], ((uint8_t[]){0, 122, 255}), 3);

    expect_exit(0, "", RENDER("lamp.glb", "black.png", "--camera", level));
    expect_exit(0, "", RENDER("lamp.glb", "blue.png", "--camera", level, "--sky", "0,0,1e6"));
    picture black = read_picture("black.png"), blue = read_picture("blue.png");
    assert_true(black.rgb[2][2][2] == 0 && blue.rgb[2][2][2] == 255 && blue.rgb[90][48][1] > 0);
    assert_memory_equal(black.rgb[90], blue.rgb[90], sizeof blue.rgb[90]);
}

/* Four quarters: red and green either side of +x, with green towards +z, and black behind. */
static void write_sky(const char *name, uint8_t exponent)
{
    bytes file = {0};
    error err;
    assert_true(bytes_append_text(&file, "#?RADIANCE\n\n-Y 1 +X 4\n"));
    const uint8_t pixels[] = {0, 0, 0, 0, 128, 0, 0, exponent, 0, 128, 0, exponent, 0, 0, 0, 0};
    for (size_t i = 0; i < sizeof pixels; i++) assert_true(array_push(&file, pixels[i]));
    expect_ok(file_publish(".", name, span_of(&file), &err), &err);
    array_free(&file);
}

static void a_sky_image_is_drawn_as_the_bake_had_it(void **state)
{
    (void)state;
    static const char north[] = "0,0.5,0,0,0.5,-1,90"; /* where a quarter turn takes +x */
    write_sky("sky.hdr", 129);
    write_sky("other.hdr", 130);
    expect_exit(
        0, "",
        BAKE("lamp.glb", "out", "--sky-image", "sky.hdr", "--sky-rotation", "90", "--sky-intensity", "0.2"));
    expect_exit(0, "",
                RENDER("out", "sky.png", "--camera", north, "--exposure", "1", "--sky-image", "sky.hdr"));
    picture sky = read_picture("sky.png");
    assert_true(abs(sky.rgb[10][0][0] - 122) <= 2 && sky.rgb[10][0][1] < 10);
    assert_true(abs(sky.rgb[10][95][1] - 122) <= 2 && sky.rgb[10][95][0] < 10);

    expect_exit(0, "Name its file with --sky-image", RENDER("out", "bare.png", "--camera", north));
    assert_int_equal(read_picture("bare.png").rgb[10][0][0], 0);
    expect_exit(2, "the bake had another sky image", RENDER("out", "a.png", "--sky-image", "other.hdr"));
    expect_exit(0, "", BAKE("lamp.glb", "out"));
    expect_exit(2, "the bake had no sky image", RENDER("out", "a.png", "--sky-image", "sky.hdr"));
    expect_exit(3, "sky_image is not a Radiance", RENDER("lamp.glb", "a.png", "--sky-image", "lamp.glb"));
}

static void the_view_is_from_inside_and_the_same_on_any_threads(void **state)
{
    (void)state;
    model_save(model_many_lights(2), "hall.glb");
    expect_exit(0, "", RENDER("hall.glb", "one.png", "--threads", "1"));
    setenv("BEAMBAKE_ISA", "portable", 1);
    expect_exit(0, "", RENDER("hall.glb", "three.png", "--threads", "3"));
    picture one = read_picture("one.png"), three = read_picture("three.png");
    assert_memory_equal(&one, &three, sizeof one);
    int black = 0;
    for (int i = 0; i < SIDE * SIDE; i++) black += one.rgb[i / SIDE][i % SIDE][1] == 0;
    assert_in_range(black, 0, SIDE * SIDE / 20);
}

static void the_view_is_from_eye_height_in_any_unit(void **state)
{
    (void)state;
    model_save(model_many_lights(2), "m.glb");
    model *m = model_many_lights(2);
    model_wrap(m, (pose){.scale = {128, 128, 128}});
    model_save(m, "small_units.glb");
    expect_exit(0, "", BAKE("m.glb", "m"));
    expect_exit(0, "", BAKE("small_units.glb", "small_units", "--scale", "0.0078125"));
    expect_exit(0, "", RENDER("m", "m.png"));
    expect_exit(0, "", RENDER("small_units", "small_units.png"));
    picture in_metres = read_picture("m.png"), in_others = read_picture("small_units.png");
    expect_near(mean_difference(&in_metres, &in_others), 0, 1);
}

static void a_light_with_a_size_blurs_its_shadow(void **state)
{
    (void)state;
    model_save(plate(LIGHT_POINT, 100), "plate.glb");
    expect_exit(0, "", RENDER("plate.glb", "hard.png", FROM_ABOVE));
    expect_exit(0, "", RENDER("plate.glb", "soft.png", FROM_ABOVE, "--light-radius", "0.4"));
    picture hard = read_picture("hard.png"), soft = read_picture("soft.png");
    assert_true(hard.rgb[35][72][1] == 0 && soft.rgb[35][72][1] > 10); /* 0.2 m inside the shadow's side */
    assert_true(soft.rgb[29][72][1] < hard.rgb[29][72][1]);
    assert_in_range(soft.rgb[48][72][1], 0, soft.rgb[29][72][1] / 2);
}

/* Half way through, the camera has made half a turn. */
static void frames_turn_and_shadows_move(void **state)
{
    (void)state;
    model_save(plate(LIGHT_POINT, 100), "still.glb");
    model *m = plate(LIGHT_POINT, 100);
    model_slide(m, 2, XYZ(-1.5, 2, 0), XYZ(4.5, 2, 0));
    model_save(m, "light.glb");
    m = plate(LIGHT_POINT, 100);
    model_slide(m, 1, XYZ(0, 0, 0), XYZ(6, 0, 0));
    model_save(m, "prop.glb");

    expect_exit(0, "2 frames", RENDER("still.glb", "still.png", FROM_ABOVE, "--frames", "2"));
    expect_exit(0, "frames_per_second",
                RENDER("light.glb", "light.png", FROM_ABOVE, "--frames", "2", "--json"));
    expect_exit(0, "2 frames", RENDER("prop.glb", "prop.png", FROM_ABOVE, "--frames", "2"));
    picture first = read_picture("light-0000.png"), still = read_picture("still-0001.png"),
            light = read_picture("light-0001.png"), prop = read_picture("prop-0001.png");
    assert_true(first.rgb[48][72][1] == 0 && first.rgb[48][24][1] > 0);
    assert_true(still.rgb[48][72][1] > 0 && still.rgb[48][24][1] == 0);
    assert_true(light.rgb[48][72][1] == 0 && light.rgb[48][24][1] > 0);
    assert_true(prop.rgb[48][72][1] > 0 && prop.rgb[48][24][1] > 0);
}

/* Above the plate: a collider, a coarser level, and a primitive of the plate's mesh for a rule to hide. */
static model *cluttered_plate(void)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), 8, 8);
    model_name(m, model_place(m, model_mesh(m), (pose){0}), "Plate_LOD0");
    model_material(m, "{'name': 'Trigger'}");
    model_floor(m, XYZ(0, 1.5, -0.6), 1, 0.5);
    model_material(m, "{}");
    model_floor(m, XYZ(0, 1, 0), 0.5, 1);
    model_light(m, (lamp){LIGHT_POINT, 100, .at = {-1.5, 2, 0}});
    model_name(m, model_place(m, model_mesh(m), (pose){0}), "Plate_LOD1");
    model_floor(m, XYZ(0, 1.2, 0), 1, 1);
    model_name(m, model_place(m, model_mesh(m), (pose){0}), "UCX_Plate");
    model_floor(m, XYZ(0, 1.5, 0.6), 1, 0.5);
    return m;
}

static void a_result_is_drawn_by_the_roles_that_its_bake_gave(void **state)
{
    (void)state;
    model_save(plate(LIGHT_POINT, 100), "plain.glb");
    model_save(cluttered_plate(), "cluttered.glb");
    write_text(".", "rules.json", "[{\"material\": \"Trigger\", \"bake_role\": \"hidden\"}]");
    expect_exit(0, "", BAKE("plain.glb", "plain"));
    expect_exit(0, "", BAKE("cluttered.glb", "unruled"));
    expect_exit(0, "", BAKE("cluttered.glb", "ruled", "--objects", "rules.json"));
    expect_exit(0, "", RENDER("plain", "plain.png", FROM_ABOVE));
    expect_exit(0, "", RENDER("unruled", "unruled.png", FROM_ABOVE));
    expect_exit(0, "", RENDER("ruled", "ruled.png", FROM_ABOVE));
    picture plain = read_picture("plain.png"), unruled = read_picture("unruled.png"),
            ruled = read_picture("ruled.png");
    expect_near(mean_difference(&ruled, &plain), 0, 0.2);
    assert_true(mean_difference(&unruled, &plain) > 3);
}

/* 300 m across, and much dimmer than the floor. */
static model *under_dome(model *m)
{
    model_place(m, model_mesh(m), (pose){0});
    model_material(m, "{'emissiveFactor': [1e-6, 1e-6, 1e-6]}");
    model_room(m, XYZ(-150, -150, -150), XYZ(150, 150, 150));
    return m;
}

static picture preview(model *m, const char *camera)
{
    model_save(m, "preview.glb");
    expect_exit(0, "", RENDER("preview.glb", "preview.png", "--camera", camera));
    return read_picture("preview.png");
}

/* The second view has the dome in it, to which the sun's map must not spread. */
static void a_dome_neither_shadows_a_preview_nor_blurs_its_shadows(void **state)
{
    (void)state;
    static const char *const cameras[] = {"0,3,0.0001,0,0,0,90", "1.5,1.2,2,1.5,0,0,90"};
    for (size_t i = 0; i < COUNT_OF(cameras); i++) {
        picture open = preview(plate(LIGHT_SUN, 100), cameras[i]);
        picture domed = preview(under_dome(plate(LIGHT_SUN, 100)), cameras[i]);
        int differing = 0;
        for (int k = 0; k < SIDE * SIDE; k++)
            differing += (open.rgb[k / SIDE][k % SIDE][1] < 30) != (domed.rgb[k / SIDE][k % SIDE][1] < 30);
        assert_in_range(differing, 0, 40);
    }
}

static void the_view_is_not_chosen_by_a_dome(void **state)
{
    (void)state;
    model_save(under_dome(plate(LIGHT_SUN, 100)), "domed.glb");
    expect_exit(0, "", BAKE("domed.glb", "out"));
    expect_exit(0, "", RENDER("out", "chosen.png"));
    picture chosen = read_picture("chosen.png");
    assert_true(chosen.rgb[56][40][1] > 50 && chosen.rgb[2][48][1] < 10); /* the floor, from above */
}

static void outlines_bulbs_and_shadowless_lights_cast_no_shadow_in_a_preview(void **state)
{
    (void)state;
    static const char above[] = "0,3,0.0001,0,0,0,90";
    model *m = plate(LIGHT_POINT, 100);
    model_extras(m, 2, "{'bake_cast_shadow': false}");
    assert_true(preview(m, above).rgb[48][72][1] > 20);

    m = plate(LIGHT_POINT, 100);
    model_place(m, model_mesh(m), (pose){0});
    model_sphere(m, XYZ(-1.5, 2, 0), 0.05, 8);
    picture bulb = preview(m, above);
    assert_true(bulb.rgb[48][88][1] > 20 && bulb.rgb[48][72][1] == 0);

    m = model_floor_and_lamp();
    model_place(m, model_mesh(m), (pose){0});
    model_box(m, XYZ(-0.5, 0.1, -0.5), XYZ(0.5, 1, 0.5));
    model_paint(m, XYZ(0, 0, 0));
    model_room(m, XYZ(-0.53, 0.07, -0.53), XYZ(0.53, 1.03, 0.53));
    assert_true(preview(m, above).rgb[48][48][1] > 100); /* the top of the crate */
}

static void refusals_name_the_cause(void **state)
{
    (void)state;
    expect_exit(2, "-o FILE.png", CLIENT("render", "lamp.glb"));
    expect_exit(2, "from 1 to 10000", RENDER("lamp.glb", "a.png", "--frames", "0"));
    expect_exit(2, "--exposure must be auto, or", RENDER("lamp.glb", "a.png", "--exposure", "0"));
    expect_exit(2, "no camera node named \"main\"", RENDER("lamp.glb", "a.png", "--camera", "main"));
    expect_exit(3, "holds no finished bake", RENDER(".", "a.png"));
    expect_exit(0, "", BAKE("lamp.glb", "out"));
    write_text("out", "lightmap-0.exr", "not a picture");
    expect_exit(3, "lightmap-0.exr: it cannot be read", RENDER("out", "a.png"));
    expect_listing(".", "lamp.glb out");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        client_test(depth_maps_agree_with_a_bake),
        client_test(exposure_follows_the_light),
        client_test(a_fixed_exposure_shows_how_much_light_there_is),
        client_test(light_only_hides_colour_and_glow),
        client_test(the_background_is_the_sky_and_leaves_the_exposure_alone),
        client_test(a_sky_image_is_drawn_as_the_bake_had_it),
        client_test(the_view_is_from_inside_and_the_same_on_any_threads),
        client_test(the_view_is_from_eye_height_in_any_unit),
        client_test(a_light_with_a_size_blurs_its_shadow),
        client_test(frames_turn_and_shadows_move),
        client_test(a_result_is_drawn_by_the_roles_that_its_bake_gave),
        client_test(a_dome_neither_shadows_a_preview_nor_blurs_its_shadows),
        client_test(the_view_is_not_chosen_by_a_dome),
        client_test(outlines_bulbs_and_shadowless_lights_cast_no_shadow_in_a_preview),
        client_test(refusals_name_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

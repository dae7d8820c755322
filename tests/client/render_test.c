/* beambake render, judged by the pictures that it writes. */
#include "host/files.h"
#include "tests/support/client.h"
#include "tests/support/model.h"
#include "tests/support/test.h"

#include <spng.h>

enum { SIDE = 96 };

#define RENDER(source, ...) CLIENT("render", source, "--width", "96", "--height", "96", "-o", __VA_ARGS__)
#define BAKE(scene, folder) CLIENT("bake", scene, "--texel-size", "0.04", "--bounces", "0", "-o", folder)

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

static void refusals_name_the_cause(void **state)
{
    (void)state;
    expect_exit(2, "-o FILE.png", CLIENT("render", "lamp.glb"));
    expect_exit(2, "from 1 to 10000", RENDER("lamp.glb", "a.png", "--frames", "0"));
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
        client_test(the_view_is_from_inside_and_the_same_on_any_threads),
        client_test(a_light_with_a_size_blurs_its_shadow),
        client_test(frames_turn_and_shadows_move),
        client_test(refusals_name_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What diff, render and inspect make of groups, mixed lights and layers. */
#include "core/io/image/decode.h"
#include "host/files.h"
#include "tests/support/client.h"
#include "tests/support/model.h"
#include "tests/support/picture.h"
#include "tests/support/test.h"

enum { SIDE = 96 };

#define BAKE(scene, ...) CLIENT("bake", scene, "--texel-size=0.04", "--bounces=0", "-o", __VA_ARGS__)

/* From 3 m above the floor, with x to the right: its origin is at pixel (48, 48), and a metre is 16 more. */
#define RENDER(...)                                                                                          \
    CLIENT("render", "--width=96", "--height=96", "--camera=0,3,0.0001,0,0,0,90", "--exposure=0.02", "-o",   \
           "view.png", __VA_ARGS__)

typedef struct {
    rgba8 at[SIDE][SIDE];
} view_pixels;

static view_pixels draw(const char *const argv[])
{
    expect_exit(0, "", argv);
    bytes file = {0};
    bitmap image;
    error err;
    expect_ok(file_read("view.png", &file, &err), &err);
    expect_ok(bitmap_decode(span_of(&file), &image, &err), &err);
    view_pixels v;
    memcpy(&v, image.pixels, sizeof v);
    bitmap_free(&image);
    array_free(&file);
    return v;
}

/* In red, of 255. */
static double mean_difference(const view_pixels *a, const view_pixels *b)
{
    double sum = 0;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) sum += abs(a->at[y][x].red - b->at[y][x].red);
    return sum / (SIDE * SIDE);
}

/* Node 2 is a lamp, whose shadow of a plate lies from x = 1 to 2. Node 3 is another, and 4 a ball. */
static void save_yard(const char *path, const char *first, const char *second)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), 7, 7);
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 1, 0), 0.5, 1);
    model_extras(m, model_light(m, (lamp){LIGHT_POINT, 200, .at = {-1.5, 2, 0}}), first);
    model_extras(m, model_light(m, (lamp){LIGHT_POINT, 50, .at = {2, 1.5, 2}}), second);
    model_name(m, 2, "Lantern");
    model_extras(m, model_place(m, model_mesh(m), (pose){0}), "{'bake_detail': true}");
    model_sphere(m, XYZ(-1, 0.4, -1.5), 0.4, 32);
    model_save(m, path);
}

#define DAY "{'bake_group': 'day'}"
#define NIGHT "{'bake_group': 'night'}"
#define MASKED "{'bake_mode': 'shadowmask'}"
#define OFF "{'bake_mode': 'none'}"

/* diff --------------------------------------------------------------------------------------------------- */

static void diff_sees_groups_change_places(void **state)
{
    (void)state;
    save_yard("a.glb", DAY, NIGHT);
    save_yard("b.glb", NIGHT, DAY);
    save_yard("plain.glb", "{}", "{}");
    expect_exit(0, "", BAKE("a.glb", "a", "--layers=direction,ao"));
    expect_exit(0, "", BAKE("a.glb", "repacked", "--layers=direction,ao", "--page-size=128"));
    expect_exit(0, "", BAKE("b.glb", "b"));
    expect_exit(0, "", BAKE("plain.glb", "plain"));
    expect_exit(0, "0.0000  direction of group \"night\"", CLIENT("diff", "a", "a"));
    expect_exit(0, "  ao\n", CLIENT("diff", "a", "repacked"));
    expect_exit(5, "0.0000  irradiance\n", CLIENT("diff", "a", "b"));
    expect_exit(5, "only a has the ao", CLIENT("diff", "a", "b", "-o", "heat.png"));
    expect_exit(0, "only b has the irradiance of group \"day\"", CLIENT("diff", "plain", "b"));

    outcome o = process_run(CLIENT("diff", "b", "a", "--json"));
    json_t *found = json_loads(o.out, 0, NULL), *layers, *only;
    const char *worst;
    assert_int_equal(json_unpack(found, "{s{ss} so s[[!] o]}", "worst_layer", "layer", &worst, "layers",
                                 &layers, "unmatched_layers", &only),
                     0);
    assert_string_equal(worst, "group");
    assert_true(json_array_size(layers) == 4 && json_array_size(only) == 5);
    json_decref(found);
    outcome_free(&o);
}

/* Its normal map leans by 30 degrees: towards +u in red, and up the image in green. */
static void save_ribbed(const char *path, rgba8 normal, dvec3 shining, const char *extras)
{
    model *m = model_new();
    model_texture(m, picture_png((bitmap){1, 1, &normal}));
    model_place(m, model_mesh(m), (pose){0});
    model_material(m, "{'normalTexture': {'index': 0}}");
    model_quad(m, XYZ(-4, 0, -4), XYZ(-4, 0, 4), XYZ(4, 0, 4), XYZ(4, 0, -4)); /* u along x, and v along z */
    model_extras(m, model_light(m, (lamp){LIGHT_SUN, 40, .direction = shining}), extras);
    model_save(m, path);
}

#define LEANS_EAST RGBA(191, 128, 238, 255)
#define LEANS_NORTH RGBA(128, 191, 238, 255)

static void diff_sees_a_direction_or_a_mask_change_alone(void **state)
{
    (void)state;
    save_ribbed("east.glb", LEANS_EAST, XYZ(-1, -1, 0), "{}");
    save_ribbed("west.glb", LEANS_EAST, XYZ(1, -1, 0), "{}");
    expect_exit(0, "", BAKE("east.glb", "east", "--layers=direction"));
    expect_exit(0, "", BAKE("west.glb", "west", "--layers=direction"));
    expect_exit(5, "0.0000  irradiance\n", CLIENT("diff", "east", "west"));
    expect_exit(5, "in the direction, which differs most", CLIENT("diff", "east", "west"));

    save_yard("a.glb", MASKED, OFF);
    save_yard("b.glb", OFF, MASKED);
    expect_exit(0, "", BAKE("a.glb", "a"));
    expect_exit(0, "", BAKE("b.glb", "b"));
    expect_exit(5, "in the shadowmask channel 0, which", CLIENT("diff", "a", "b"));
}

/* render ------------------------------------------------------------------------------------------------- */

static void live_lights_look_as_baked_ones_do(void **state)
{
    (void)state;
    static const char *const flags[] = {"--scale=1", "--scale=1.5", "--detail-lighting=vertex"};
    save_yard("baked.glb", "{}", "{}");
    save_yard("masked.glb", MASKED, MASKED);
    save_yard("indirect.glb", "{'bake_mode': 'indirect'}", "{}");
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        expect_exit(0, "", BAKE("baked.glb", "baked", flags[i]));
        view_pixels baked = draw(RENDER("baked"));
        assert_in_range(baked.at[48][88].red, 30, 200);
        for (int is_masked = 0; is_masked < 2; is_masked++) {
            expect_exit(0, "", BAKE(is_masked ? "masked.glb" : "indirect.glb", "mixed", flags[i]));
            view_pixels mixed = draw(RENDER("mixed"));
            expect_near(mixed.at[48][72].red, baked.at[48][72].red, 1);
            expect_near(mixed.at[20][29].red, baked.at[20][29].red, 3); /* on the ball */
            expect_near(mean_difference(&mixed, &baked), 0, 1);
        }
    }
}

/* 40 lux at 45 degrees: a normal that leans towards the sun gets cos 15, and one that leans aside cos 45
 * cos 30. */
static void normal_maps_answer_baked_and_live_light(void **state)
{
    (void)state;
    const struct {
        dvec3 shining;
        rgba8 normal;
        int wanted; /* of 255, after the curve */
    } cases[] = {{{-1, -1, 0}, LEANS_EAST, 134},
                 {{1, -1, 0}, LEANS_EAST, 73},
                 {{0, -1, 1}, LEANS_NORTH, 134},
                 {{1, -1, 0}, LEANS_NORTH, 109}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (int is_live = 0; is_live < 2; is_live++) {
            save_ribbed("ribbed.glb", cases[i].normal, cases[i].shining, is_live ? MASKED : "{}");
            expect_exit(0, "",
                        BAKE("ribbed.glb", "out", "--texel-size=0.5",
                             is_live ? "--layers=none" : "--layers=direction"));
            expect_near(draw(RENDER("out")).at[40][50].red, cases[i].wanted, 1);
        }
}

static void a_group_looks_as_its_own_bake_does(void **state)
{
    (void)state;
    save_yard("both.glb", DAY, "{'bake_group': 'night', 'bake_mode': 'shadowmask'}");
    expect_exit(0, "", BAKE("both.glb", "both", "--detail-lighting=vertex", "--layers=direction"));
    for (int is_night = 0; is_night < 2; is_night++) {
        save_yard("alone.glb", is_night ? OFF : "{}", is_night ? MASKED : OFF);
        expect_exit(0, "", BAKE("alone.glb", "alone", "--detail-lighting=vertex"));
        view_pixels alone = draw(RENDER("alone")),
                    group = draw(RENDER("both", is_night ? "--group=night" : "--group=day"));
        assert_in_range(alone.at[70][70].red, 30, 250);
        expect_near(mean_difference(&alone, &group), 0, 0.1);
    }
    assert_int_equal(draw(RENDER("both", "--group=night", "--layer=irradiance")).at[70][70].red, 0);
    expect_exit(2, "no light group \"noon\"", RENDER("both", "--group=noon"));
    expect_exit(2, "belongs to no group", RENDER("both", "--group=day", "--layer=shadowmask"));
    expect_exit(2, "has no ao layer", RENDER("both", "--layer=ao"));
    expect_exit(2, "--layer must be", RENDER("both", "--layer=normal"));
    expect_exit(2, "only a result folder", RENDER("both.glb", "--group=day"));
}

static void expect_pixel(rgba8 found, int red, int green, int blue)
{
    expect(abs(found.red - red) <= 1 && abs(found.green - green) <= 1 && abs(found.blue - blue) <= 1,
           "it is %d, %d, %d", found.red, found.green, found.blue);
}

static void each_layer_can_be_shown_alone(void **state)
{
    (void)state;
    save_ribbed("sunny.glb", LEANS_EAST, XYZ(3, -4, 0), "{}");
    expect_exit(0, "", BAKE("sunny.glb", "sunny", "--layers=direction"));
    expect_pixel(draw(RENDER("sunny", "--layer=direction")).at[40][50], 51, 230, 128);

    save_yard("yard.glb", MASKED, MASKED);
    expect_exit(0, "", BAKE("yard.glb", "two", "--layers=ao", "--ao-distance=0.5"));
    view_pixels mask = draw(RENDER("two", "--layer=shadowmask")), ao = draw(RENDER("two", "--layer=ao"));
    expect_pixel(mask.at[48][72], 0, 255, 0);
    expect_pixel(mask.at[80][72], 255, 255, 0);
    expect_pixel(ao.at[80][72], 255, 255, 255);

#define ABOVE(x)                                                                                             \
    "{\"type\": \"point\", \"intensity\": 1, \"position\": [" x                                              \
    ", 2, 0], \"extras\": {\"bake_mode\": \"shadowmask\"}}"
    write_text(".", "more.json", "[" ABOVE("1.5") ", " ABOVE("1.6") "]");
    expect_exit(0, "", BAKE("yard.glb", "four", "--lights=more.json"));
    expect_pixel(draw(RENDER("four", "--layer=shadowmask")).at[48][72], 85, 255, 255);
}

/* inspect ------------------------------------------------------------------------------------------------ */

static json_int_t foreseen_bytes(const char *const argv[])
{
    outcome o = process_run(argv);
    json_t *told = json_loads(o.out, 0, NULL);
    json_int_t size = json_integer_value(json_object_get(told, "memory_bytes"));
    json_decref(told);
    outcome_free(&o);
    return size;
}

static void inspect_lists_what_the_lights_ask_for(void **state)
{
    (void)state;
    save_yard("plain.glb", "{}", "{}");
    save_yard("yard.glb", "{'bake_mode': 'shadowmask', 'bake_group': 'night'}", DAY);
    write_text(
        ".", "more.json",
        "{\"layers\": [\"direction\", \"ao\"], \"probes\": 1, \"sky_group\": \"dusk\", \"texel_size\": 0.01,"
        " \"objects\": [{\"name\": \"Torch\", \"bake_mode\": \"indirect\", \"bake_group\": \"fire\"}],"
        " \"lights\": [{\"type\": \"rect\", \"name\": \"Torch\", \"position\": [0, 3, 0]},"
        " {\"type\": \"disk\", \"position\": [0, 3, 0], \"extras\": {\"bake_mode\": \"none\", "
        "\"bake_group\": \"unused\"}}]}");
    outcome o = process_run(CLIENT("inspect", "yard.glb", "--settings=more.json"));
    expect_text(o.out, "modes      1 baked, 1 indirect, 1 shadowmask, 1 none\n"
                       "groups     \"\", \"night\", \"day\", \"fire\", \"dusk\"\n"
                       "shadowmask channel 0: \"Lantern\"\n"
                       "layers     irradiance, group, direction, group_direction, shadowmask, ao\n"
                       "probes     about ");
    outcome_free(&o);
    json_int_t plain = foreseen_bytes(CLIENT("inspect", "plain.glb", "--texel-size=0.01", "--json"));
    assert_true(plain > 0 && foreseen_bytes(CLIENT("inspect", "yard.glb", "--settings=more.json", "--json")) >
                                 plain + (100 << 20));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        client_test(diff_sees_groups_change_places),
        client_test(diff_sees_a_direction_or_a_mask_change_alone),
        client_test(live_lights_look_as_baked_ones_do),
        client_test(normal_maps_answer_baked_and_live_light),
        client_test(a_group_looks_as_its_own_bake_does),
        client_test(each_layer_can_be_shown_alone),
        client_test(inspect_lists_what_the_lights_ask_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

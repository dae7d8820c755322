/* The sky, against answers worked out on paper. */
#include "tests/support/gathered.h"

#include "core/lights/sky.h"

static void a_closed_room_under_a_bright_sky_is_black(void **state)
{
    (void)state;
    for (int bounces = 0; bounces <= 2; bounces += 2) {
        model *m = model_new();
        int room = start_object(m);
        model_room(m, XYZ(-0.5, 0.1, -0.6), XYZ(0.52, 1, 0.41));
        start_object(m);
        model_floor(m, XYZ(3, -1, 0), 1, 1);
        model_wrap(m, (pose){.turn = {0, 0.4, 0}});
        probe p =
            probe_bake(m, (probe_options){.texel_size = TEXEL, .bounces = GIVEN(bounces), .sky = 10000});
        assert_true(probe_range(&p, room).most == 0);
        /* The room hides up to 2% of the sky from there. */
        expect_within(probe_lux(&p, XYZ(3 * cos(0.4), -1, -3 * sin(0.4))), PI * 10000, 0.02 + EVEN);
        assert_int_equal(warning_count(&p, "no_lights"), 0);
        probe_free(&p);
    }
}

#define GAUZE "{'alphaMode': 'BLEND', 'pbrMetallicRoughness': {'baseColorFactor': [1, 1, 1, 0.75]}}"
#define CUT_OUT "{'alphaMode': 'MASK', 'pbrMetallicRoughness': {'baseColorTexture': {'index': 0}}}"

static void a_decal_lets_no_sky_through_its_wall(void **state)
{
    (void)state;
    for (int i = 0; i < 4; i++) {
        model *m = model_new();
        add_halved_texture(m, (rgba8){0, 0, 0, 0}, (rgba8){255, 255, 255, 255});
        int room = start_object(m);
        model_room(m, XYZ(-0.5, 0, -0.5), XYZ(0.5, 1, 0.5));
        int ball = start_object(m);
        model_sphere(m, XYZ(0, 0.5, 0), 0.05, 8);
        model_extras(m, ball, "{'bake_detail': true}");
        start_object(m);
        model_material(m, i % 2 ? CUT_OUT : GAUZE);
        add_ceiling(m, i < 2 ? 1 : 1 - 5e-5, (dvec2){-0.3, -0.3}, (dvec2){0.3, 0.3});
        probe p =
            probe_bake(m, (probe_options){.texel_size = 0.1, .sky = 10000, .detail_lighting = "vertex"});
        assert_true(probe_range(&p, room).most == 0);
        assert_true(probe_most_at_vertices(&p, ball) == 0);
        probe_free(&p);
    }
}

static void the_sky_passes_each_pane_by_its_share(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    model_floor(m, XYZ(0, 0, 0), 0.4, 0.4);
    int ball = start_object(m);
    model_sphere(m, XYZ(0, 0.3, 0.4), 0.01, 8);
    model_extras(m, ball, "{'bake_detail': true}");
    start_object(m);
    model_material(m, GAUZE);
    model_room(m, XYZ(-0.5, -0.1, -0.5), XYZ(0.5, 0.5, 0.5));
    model_material(m, "{'pbrMetallicRoughness': {'baseColorFactor': [1, 0.5, 0, 1], 'metallicFactor': 0},"
                      " 'extensions': {'KHR_materials_transmission': {'transmissionFactor': 0.8}}}");
    model_room(m, XYZ(-0.6, -0.2, -0.6), XYZ(0.6, 0.6, 0.6));
    probe p = probe_bake(
        m, (probe_options){.texel_size = 0.1, .bounces = GIVEN(0), .sky = 100, .detail_lighting = "vertex"});
    dvec3 lux = probe_color(&p, XYZ(0, 0, 0));
    expect_within(lux.x, 100 * PI * 0.25 * 0.8, EVEN);
    expect_within(lux.y, lux.x / 2, 2 * ROUNDING);
    assert_true(lux.z == 0);
    expect_within(probe_most_at_vertices(&p, ball), 100 * PI * 0.25 * 0.8, EVEN);
    probe_free(&p);
}

static void a_room_lit_through_a_small_skylight_is_clean(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    model_floor(m, XYZ(0, 0, 0), 3, 3);
    add_holed_ceiling(m, 2, 1.5, 0.2);
    for (int i = 0; i < 4; i++) {
        model_place(m, model_mesh(m), (pose){.turn = {0, i * PI / 2, 0}});
        model_quad(m, XYZ(-1.6, -0.1, -1.5), XYZ(1.6, -0.1, -1.5), XYZ(1.6, 2.1, -1.5), XYZ(-1.6, 2.1, -1.5));
    }
    probe p = probe_bake(m, (probe_options){.texel_size = TEXEL, .bounces = GIVEN(0), .sky = 1000});
    double sum = 0, worst = 0;
    for (int i = -13; i <= 13; i++)
        for (int k = -13; k <= 13; k++) {
            double miss = fabs(probe_lux(&p, XYZ(i * 0.1, 0, k * 0.1)) /
                                   (1000 * under_square(0.2, 2, i * 0.1, k * 0.1)) -
                               1);
            sum += miss, worst = maxd(worst, miss);
        }
    /* The worst of 729 points is within four deviations. */
    expect(sum / (27 * 27) < NOISE_SKY && worst < 4 * NOISE_SKY,
           "the floor is off by %g on average and %g at worst", sum / (27 * 27), worst);
    probe_free(&p);
}

/* Strips of floor, each with texels twice as large as the last, under a black roof. */
static void coarser_texels_show_no_step(void **state)
{
    (void)state;
    model *m = model_new();
    for (int octave = 0; octave < 4; octave++) {
        char extras[64];
        snprintf(extras, sizeof extras, "{'bake_texel_scale': %g}", 1.0 / (1 << octave));
        model_extras(m, start_object(m), extras);
        model_floor(m, XYZ(1.5 * (1 << octave), 0, 0), 1 << octave, 2 << octave);
    }
    model_extras(m, start_object(m), "{'bake_receive_light': false}");
    add_ceiling(m, 3, (dvec2){-4, -4}, (dvec2){4, 4});
    probe p = probe_bake(m, (probe_options){.texel_size = 0.02, .bounces = GIVEN(0), .sky = 100});
    for (int x = 2; x <= 8; x *= 2)
        for (int i = -4; i <= 4; i++) {
            double z = 0.1 * i * x, lux = 100 * (PI - under_square(4, 3, x, z));
            double fine = probe_lux(&p, XYZ(x - 1e-3, 0, z)), coarse = probe_lux(&p, XYZ(x + 1e-3, 0, z));
            expect_within(fine, lux, SMOOTHED * NOISE_SKY);
            expect_within(coarse, fine, EVEN);
        }
    probe_free(&p);
}

enum { SKY_WIDTH = 126, SKY_HEIGHT = 62, SUN_COLUMN = 94, SUN_ROW = 15 }; /* towards +z, and 45 degrees up */

/* Run-length encoded: 1 nit of blue everywhere, and one red pixel of 2^14 nits. */
static bytes sunny_sky(void)
{
    static const char header[] = "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 62 +X 126\n";
    static const uint8_t blue[4] = {0, 0, 128, 129}, sun[4] = {128, 0, 0, 143};
    bytes file = {0};
    assert_true(bytes_append(&file, header, strlen(header)));
    for (int y = 0; y < SKY_HEIGHT; y++) {
        assert_true(bytes_append(&file, (uint8_t[]){2, 2, 0, SKY_WIDTH}, 4));
        for (int k = 0; k < 4; k++) {
            uint8_t runs[] = {
                128 + SUN_COLUMN, blue[k], 1, y == SUN_ROW ? sun[k] : blue[k], 127 + SKY_WIDTH - SUN_COLUMN,
                blue[k]};
            assert_true(bytes_append(&file, runs, sizeof runs));
        }
    }
    return file;
}

static void the_sun_of_a_sky_image_stays_sharp(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    model_floor(m, XYZ(0, 0, 0), 1, 1);
    add_ceiling(m, 5, (dvec2){-0.3, 5}, (dvec2){0.3, 5.4});
    bytes file = sunny_sky();
    probe p = probe_bake(m, (probe_options){.texel_size = TEXEL, .sky_image = span_of(&file)});
    double sun = 0x1p14 * (2 * PI / SKY_WIDTH) * (PI / SKY_HEIGHT) / 2;
    expect_within(probe_color(&p, XYZ(0, 0, -0.06)).x, sun, EVEN);
    expect_near(probe_color(&p, XYZ(0, 0, 0.06)).x, 0, 1e-4 * sun);
    expect_within(probe_color(&p, XYZ(0, 0, 0.06)).z, PI, EVEN);

    const json_t *named = json_object_get(json_object_get(p.manifest, "settings"), "sky_image");
    assert_string_equal(json_string_value(named), digest_of(span_of(&file)).hex);
    assert_int_equal(json_array_size(json_object_get(p.manifest, "lights")), 0);
    probe_free(&p);
    array_free(&file);
}

/* 1 nit, but for a sun of 3 by 3 pixels, and one brighter pixel near the pole, where it covers too little of
 * the sky to be another. */
static void a_brighter_speck_does_not_hide_a_sun(void **state)
{
    (void)state;
    enum { WIDTH = 512, HEIGHT = 256, ROW = 64, COLUMN = 384 };
    bytes file = {0};
    assert_true(bytes_append_text(&file, "#?RGBE\n\n-Y 256 +X 512\n"));
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            uint8_t doublings = abs(y - ROW) <= 1 && abs(x - COLUMN) <= 1 ? 13
                                : y == HEIGHT - 1 && x == 9               ? 14
                                                                          : 0;
            assert_true(bytes_append(&file, (uint8_t[]){128, 128, 128, 129 + doublings}, 4));
        }
    sky loaded = {0};
    scene_limits limits = limits_highest();
    error err;
    expect_ok(sky_read_image(&loaded, span_of(&file), &limits, &err), &err);
    assert_int_equal(loaded.suns.count, 1);
    expect_within(loaded.suns.items[0].color.x, 9 * 0x1p13 * (2 * PI / WIDTH) * (PI / HEIGHT) / sqrt(2),
                  0.02);
    sky_free(&loaded);
    array_free(&file);
}

/* Flat, and two pixels: the half towards +z is bright. */
static void a_sky_image_lights_what_faces_its_bright_side(void **state)
{
    (void)state;
    static const char file[] = "#?RGBE\n\n-Y 1 +X 2\n\0\0\0\0\x80\x80\x80\x82";
    model *m = model_new();
    start_object(m);
    model_box(m, XYZ(-0.3, -0.3, -0.3), XYZ(0.3, 0.3, 0.3));
    probe p = probe_bake(m, (probe_options){.texel_size = TEXEL,
                                            .sky = 1,
                                            .sky_image = {(const uint8_t *)file, sizeof file - 1}});
    expect_within(probe_lux(&p, XYZ(0, 0, 0.3)), 3 * PI, EVEN);
    expect_within(probe_lux(&p, XYZ(0, 0.3, 0)), 2 * PI, EVEN);
    expect_within(probe_lux(&p, XYZ(0, 0, -0.3)), PI, EVEN);
    probe_free(&p);
}

static void a_sky_image_that_is_cut_short_is_refused(void **state)
{
    (void)state;
    bytes file = sunny_sky();
    for (size_t size = 0; size < file.count; size += size < 90 ? 1 : 199) {
        probe p;
        error err;
        assert_int_equal(
            probe_try(model_floor_and_lamp(), (probe_options){.sky_image = {file.items, size}}, &p, &err),
            STATUS_BAD_SCENE);
        expect_text(err.message, "sky_image");
        probe_free(&p);
    }
    array_free(&file);
}

/* A black room whose east wall ends 10 cm above the floor. */
static void sky_under_a_curtain_neither_spreads_nor_rings(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    model_paint(m, XYZ(0, 0, 0));
    model_floor(m, XYZ(0, 0, 0), 8, 8);
    add_ceiling(m, 2, (dvec2){-2, -2}, (dvec2){2, 2});
    for (int i = 0; i < 4; i++) {
        double hem = i ? -0.1 : 0.1;
        model_place(m, model_mesh(m), (pose){.turn = {0, i * PI / 2, 0}});
        model_paint(m, XYZ(0, 0, 0));
        model_quad(m, XYZ(2, hem, -2.1), XYZ(2, hem, 2.1), XYZ(2, 2.1, 2.1), XYZ(2, 2.1, -2.1));
    }
    probe p = probe_bake(m, (probe_options){.texel_size = TEXEL, .sky = 1000});
    for (int i = 0; i < 8; i++) {
        /* Lambert's formula, for the gap's lower edge and its upper one; its ends add nothing to a floor. */
        double away = 0.25 * (i + 1), slant = hypot(away, 0.1);
        expect_within(probe_lux(&p, XYZ(2 - away, 0, 0)),
                      1000 * (atan(2 / away) - away / slant * atan(2 / slant)), 0.1);
    }
    probe_free(&p);
}

/* Flat: 1 nit, with so many pixels of 2^12 nits on a spiral. *lux is what a floor gets. */
static bytes night_sky(int lamps, double *lux)
{
    enum { WIDTH = 256, HEIGHT = 128 };
    static const char header[] = "#?RADIANCE\n\n-Y 128 +X 256\n";
    bytes file = {0};
    assert_true(bytes_append(&file, header, strlen(header)));
    size_t first = file.count;
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        assert_true(bytes_append(&file, (uint8_t[]){128, 128, 128, 129}, 4));
    *lux = PI;
    for (int i = 0; i < lamps; i++) {
        int row = 16 + i * 36 / lamps;
        file.items[first + 4 * (size_t)(row * WIDTH + i * 97 % WIDTH) + 3] += 12;
        *lux += (0x1p12 - 1) * sin(2 * PI * (row + 0.5) / HEIGHT) / 2 * (2 * PI / WIDTH) * (PI / HEIGHT);
    }
    return file;
}

/* A few become lights, and many are too faint for that. */
static void street_lamps_in_a_sky_image_leave_no_fireflies(void **state)
{
    (void)state;
    for (int lamps = 12; lamps <= 192; lamps *= 4) {
        model *m = model_new();
        int ground = start_object(m);
        model_floor(m, XYZ(0, 0, 0), 4, 4);
        double lux;
        bytes file = night_sky(lamps, &lux);
        probe p = probe_bake(m, (probe_options){.texel_size = TEXEL, .sky_image = span_of(&file)});
        expect_within(probe_range(&p, ground).least, lux, NOISE_SKY);
        expect_within(probe_range(&p, ground).most, lux, NOISE_SKY);
        probe_free(&p);
        array_free(&file);
    }
}

/* Under a black slat 2 cm up, the sky returns within a few centimetres of its edge. */
static void sky_shadows_follow_the_texel_scale(void **state)
{
    (void)state;
    model *m = model_new();
    model_extras(m, start_object(m), "{'bake_texel_scale': 16}");
    model_floor(m, XYZ(0, 0, 0), 0.6, 0.3);
    start_object(m);
    model_paint(m, XYZ(0, 0, 0));
    add_ceiling(m, 0.02, (dvec2){-2, -2}, (dvec2){0, 2});
    probe p = probe_bake(m, (probe_options){.texel_size = 0.08, .sky = 1 / PI});
    for (int i = -4; i <= 4; i++) {
        double x = i * 0.01;
        expect_near(probe_lux(&p, XYZ(x, 0, 0)), (1 + x / hypot(x, 0.02)) / 2, NOISE_SKY);
    }
    probe_free(&p);
}

/* So far from the scene's middle, floats are coarser than texels. */
static void a_stray_object_far_away_stops_nothing(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    model_floor(m, XYZ(0, 0, 0), 2, 2);
    model_box(m, XYZ(0.5, 0, 0.5), XYZ(0.7, 0.2, 0.7));
    model_place(m, model_mesh(m), (pose){.at = {1e6, 0, 0}});
    model_floor(m, XYZ(0, 0, 0), 1, 1);
    probe p = probe_bake(m, (probe_options){.texel_size = 0.02, .sky = 100});
    expect_within(probe_lux(&p, XYZ(-0.8, 0, -0.8)), 100 * PI, EVEN);
    probe_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_closed_room_under_a_bright_sky_is_black),
        cmocka_unit_test(a_decal_lets_no_sky_through_its_wall),
        cmocka_unit_test(the_sky_passes_each_pane_by_its_share),
        cmocka_unit_test(a_room_lit_through_a_small_skylight_is_clean),
        cmocka_unit_test(coarser_texels_show_no_step),
        cmocka_unit_test(the_sun_of_a_sky_image_stays_sharp),
        cmocka_unit_test(a_brighter_speck_does_not_hide_a_sun),
        cmocka_unit_test(a_sky_image_lights_what_faces_its_bright_side),
        cmocka_unit_test(a_sky_image_that_is_cut_short_is_refused),
        cmocka_unit_test(sky_under_a_curtain_neither_spreads_nor_rings),
        cmocka_unit_test(street_lamps_in_a_sky_image_leave_no_fireflies),
        cmocka_unit_test(sky_shadows_follow_the_texel_scale),
        cmocka_unit_test(a_stray_object_far_away_stops_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Bounces, glowing surfaces and the sky, against answers worked out on paper. */
#include "tests/support/picture.h"
#include "tests/support/probe.h"
#include "tests/support/test.h"

#define TEXEL 0.05
#define COARSE ((probe_options){.texel_size = TEXEL})
#define DIRECT ((probe_options){.texel_size = TEXEL, .bounces = GIVEN(0)})
#define expect_within(value, wanted, share) expect_near(value, wanted, (share) * (wanted))

/* Bounds, as shares of the right value. The noise that each effort aims for is in docs/settings.md. */
#define NOISE_LOW 0.1
#define NOISE_MEDIUM 0.05
#define NOISE_HIGH 0.015
#define NOISE_SKY (0.6 * NOISE_MEDIUM)
#define SMOOTHED                                                                                             \
    0.6           /* of that noise: what is left in a mean of three clusters, the least to ask of smoothing */
#define EVEN 0.01 /* where all rays find the same there is no noise, so it is as for direct light */
#define ROUNDING 1e-3 /* a half float's step */

static void paint_glowing(model *m, double albedo, double nits)
{
    json_t *doc = model_json(m);
    model_paint(m, XYZ(albedo, albedo, albedo));
    json_t *materials = json_object_get(doc, "materials");
    json_t *glow = json_pack("{s[iii] s{s{sf}}}", "emissiveFactor", 1, 1, 1, "extensions",
                             "KHR_materials_emissive_strength", "emissiveStrength", nits);
    assert_int_equal(json_object_update_new(json_array_get(materials, json_array_size(materials) - 1), glow),
                     0);
}

static int start_object(model *m) { return model_place(m, model_mesh(m), (pose){0}); }

/* Facing down, at height y, between two corners in x and z. */
static void add_ceiling(model *m, double y, dvec2 low, dvec2 high)
{
    model_quad(m, XYZ(low.x, y, low.y), XYZ(high.x, y, low.y), XYZ(high.x, y, high.y), XYZ(low.x, y, high.y));
}

/* A square ceiling about the y axis, with a square hole. */
static void add_holed_ceiling(model *m, double y, double half, double hole)
{
    add_ceiling(m, y, (dvec2){-half, -half}, (dvec2){half, -hole});
    add_ceiling(m, y, (dvec2){-half, hole}, (dvec2){half, half});
    add_ceiling(m, y, (dvec2){-half, -hole}, (dvec2){-hole, hole});
    add_ceiling(m, y, (dvec2){hole, -hole}, (dvec2){half, hole});
}

/* The lux on a floor at (x, z) from a square of 1 nit about the y axis, by the parallel-plate form factor. */
static double under_square(double half, double height, double x, double z)
{
    double sum = 0;
    for (int i = -1; i <= 1; i += 2)
        for (int k = -1; k <= 1; k += 2) {
            double a = half + i * x, b = half + k * z, p = hypot(a, height), q = hypot(b, height);
            sum += (a / p * atan(b / p) + b / q * atan(a / q)) / 2;
        }
    return sum;
}

static size_t warning_count(const probe *p, const char *code)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(p->warnings); i++)
        count +=
            strcmp(json_string_value(json_object_get(json_array_get(p->warnings, i), "code")), code) == 0;
    return count;
}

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

/* On a floor, the first half of the texture lies at x < 0. */
static void add_halved_texture(model *m, rgba8 first, rgba8 second)
{
    rgba8 pixels[32];
    for (size_t i = 0; i < COUNT_OF(pixels); i++) pixels[i] = i < COUNT_OF(pixels) / 2 ? first : second;
    model_texture(m, picture_png((bitmap){COUNT_OF(pixels), 1, pixels}));
}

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

/* The floor's texels along the walls are half in the sun, but no bounce may bring that inside. */
static void no_bounce_leaks_under_a_wall(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    model_floor(m, XYZ(0, 0, 0), 2, 2);
    int roof = start_object(m);
    add_ceiling(m, 0.59, (dvec2){-0.5, -0.5}, (dvec2){0.5, 0.5});
    start_object(m);
    model_room(m, XYZ(-0.52, -0.1, -0.53), XYZ(0.535, 0.6, 0.51));
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1000, .direction = {0.3, -1, 0.2}});
    probe p = probe_bake(m, (probe_options){.texel_size = TEXEL, .sky = 100});
    assert_true(probe_range(&p, roof).most == 0);
    for (int i = -9; i <= 9; i++) assert_true(probe_lux(&p, XYZ(i * 0.05, 0, 0.45)) == 0);
    probe_free(&p);
}

static void a_flush_panel_lights_the_floor_and_not_the_ceiling(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    model_floor(m, XYZ(0, 0, 0), 3, 3);
    int ceiling = start_object(m);
    add_holed_ceiling(m, 1, 1.5, 0.5);
    paint_glowing(m, 0.5, 1);
    add_ceiling(m, 1, (dvec2){-0.5, -0.5}, (dvec2){0.5, 0.5});
    probe p = probe_bake(m, DIRECT);
    /* It comes from a formula, so what is left is the blur of reading texels: (texel / height)^2. */
    const double blur = TEXEL * TEXEL + ROUNDING;
    expect_within(probe_lux(&p, XYZ(0, 0, 0)), 0.75227, blur);
    for (int i = 0; i < 28; i++)
        expect_within(probe_lux(&p, XYZ(i * 0.05, 0, 0.3)), under_square(0.5, 1, i * 0.05, 0.3), blur);
    assert_true(probe_range(&p, ceiling).most < 1e-4 * 0.75);
    assert_int_equal(warning_count(&p, "no_lights"), 0);
    probe_free(&p);
}

/* A shelf halfway up hides what is at x < 0 from straight below its edge, and all or none from 0.1 m aside.
 */
static void a_small_panel_casts_a_true_penumbra(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    model_floor(m, XYZ(0, 0, 0), 0.6, 0.3);
    add_ceiling(m, 1, (dvec2){-0.3, -0.2}, (dvec2){0, 0.2});
    paint_glowing(m, 0, 5000);
    add_ceiling(m, 2, (dvec2){-0.1, -0.1}, (dvec2){0.1, 0.1});
    probe p = probe_bake(m, (probe_options){.texel_size = 0.02});
    for (int i = -6; i <= 6; i++) {
        double x = i * 0.04, full = 5000 * under_square(0.1, 2, x, 0);
        /* The edge cuts 11 of the 128 rays' strata, for a deviation of 0.013 in a texel and half that in the
         * four that are read. This is three of those. */
        expect_near(probe_lux(&p, XYZ(x, 0, 0)), full * clampd(0.5 + 5 * x, 0, 1), 0.02 * full);
    }
    probe_free(&p);
}

static void a_glowing_ball_of_many_triangles_is_as_smooth_as_a_lamp(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    model_floor(m, XYZ(0, 0, 0), 2, 0.4);
    paint_glowing(m, 0, 1000);
    model_sphere(m, XYZ(0, 1, 0), 0.1, 40);
    probe p = probe_bake(m, COARSE);
    /* Rays find how much of the ball its own near side hides, and may be no noisier than a bounce. */
    for (int i = -9; i <= 9; i++)
        expect_within(probe_lux(&p, XYZ(i * 0.1, 0, 0)), PI * 1000 * 0.01 / pow(1 + i * i * 0.01, 1.5),
                      SMOOTHED * NOISE_MEDIUM);
    probe_free(&p);
}

static void a_furnace_gains_half_as_much_with_each_bounce(void **state)
{
    (void)state;
    for (int bounces = 0; bounces <= 3; bounces++) {
        model *m = model_new();
        int furnace = model_place(m, model_mesh(m),
                                  (pose){.at = {bounces == 3 ? 1e5 : 0, 0, 0},
                                         .turn = {0.2, 0, 0.1},
                                         .scale = {bounces % 2 ? -1 : 1, 1, 1}});
        paint_glowing(m, 0.5, 1);
        model_room(m, XYZ(0, 0, 0), XYZ(0.61, 0.5, 0.73));
        probe p = probe_bake(m, (probe_options){.texel_size = TEXEL, .bounces = GIVEN(bounces)});
        lux_range range = probe_range(&p, furnace);
        expect_within(range.least, PI * (2 - pow(0.5, bounces)), EVEN);
        expect_within(range.most, PI * (2 - pow(0.5, bounces)), EVEN);
        probe_free(&p);
    }
}

/* A sunlit square of floor is a panel of albedo times lux over pi nits. */
static void a_bounce_takes_the_colour_of_its_surface(void **state)
{
    (void)state;
    static const char *const levels[] = {"low", "medium", "high"};
    const double noise[] = {NOISE_LOW, NOISE_MEDIUM, NOISE_HIGH};
    for (int i = 0; i < 3; i++) {
        model *m = model_new();
        start_object(m);
        add_ceiling(m, 1, (dvec2){-0.3, -0.3}, (dvec2){0.3, 0.3});
        model_paint(m, XYZ(0.8, 0.4, 0));
        model_floor(m, XYZ(0, 0, 0), 1, 1);
        model_light(m, (lamp){LIGHT_SUN, .intensity = 100 * sqrt(2), .direction = {1, -1, 0}});
        probe p = probe_bake(
            m, (probe_options){.texel_size = 0.02, .bounces = GIVEN(1), .indirect_quality = levels[i]});
        dvec3 lux = probe_color(&p, XYZ(0, 1, 0));
        expect_within(lux.x, 80 / PI * under_square(0.5, 1, 0, 0), SMOOTHED * noise[i]);
        expect_within(lux.y, lux.x / 2, 2 * ROUNDING);
        assert_true(lux.z == 0);
        probe_free(&p);
    }
}

/* On a ceiling over sunlit tiles. Noise counts, and so does the blur that could hide it. */
static double mean_error(const char *level)
{
    model *m = model_new();
    start_object(m);
    add_ceiling(m, 1, (dvec2){-0.5, -0.5}, (dvec2){0.5, 0.5});
    for (int i = 0; i < 16; i++) {
        int row = i / 4;
        model_floor(m, XYZ(i % 4 - 1.5, 0, row - 1.5), 0.3, 0.3);
    }
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1000, .direction = {4, -1, 0}});
    probe p =
        probe_bake(m, (probe_options){.texel_size = 0.02, .bounces = GIVEN(1), .indirect_quality = level});
    double sum = 0;
    for (int i = -9; i <= 9; i++)
        for (int k = -9; k <= 9; k++) {
            double truth = 0;
            for (int row = 0; row < 4; row++)
                for (int column = 0; column < 4; column++)
                    truth += under_square(0.15, 1, i * 0.05 + column - 1.5, k * 0.05 + row - 1.5);
            sum += fabs(probe_lux(&p, XYZ(i * 0.05, 1, k * 0.05)) / (1000 / sqrt(17) / PI * truth) - 1);
        }
    probe_free(&p);
    return sum / (19 * 19);
}

static void more_effort_gives_less_error(void **state)
{
    (void)state;
    double low = mean_error("low"), medium = mean_error("medium"), high = mean_error("high");
    /* Noise falls by half or more, and blur with the clusters, which are 12, 8 and 6 texels across. */
    expect(high / 6 < medium / 8 && medium / 8 < low / 12, "the error is %g, %g and %g", low, medium, high);
}

/* A square of floor, red at x < 0 and green beyond, gives off 100 / pi nits. */
static void expect_red_and_green_halves(const char *material, int bounces, double share)
{
    model *m = model_new();
    add_halved_texture(m, (rgba8){255, 0, 0, 255}, (rgba8){0, 255, 0, 255});
    start_object(m);
    add_ceiling(m, 1, (dvec2){-0.45, -0.2}, (dvec2){0.45, 0.2});
    model_material(m, material);
    model_quad(m, XYZ(-0.5, 0, -0.5), XYZ(-0.5, 0, 0.5), XYZ(0.5, 0, 0.5), XYZ(0.5, 0, -0.5));
    if (bounces) model_light(m, (lamp){LIGHT_SUN, .intensity = 100 * sqrt(2), .direction = {0, -1, 1}});
    probe p = probe_bake(
        m, (probe_options){.texel_size = 0.02, .bounces = GIVEN(bounces), .indirect_quality = "high"});
    for (int side = -1; side <= 1; side += 2) {
        double x = side * 0.25, red = 0, green = 0;
        for (int k = -1; k <= 1; k += 2) {
            red += 100 / PI * under_square(0.25, 1, x + 0.25, k * 0.25);
            green += 100 / PI * under_square(0.25, 1, x - 0.25, k * 0.25);
        }
        dvec3 lux = probe_color(&p, XYZ(x, 1, 0));
        expect_within(lux.x, red, share);
        expect_within(lux.y, green, share);
        assert_true(lux.z == 0);
    }
    probe_free(&p);
}

static void a_texture_colours_the_bounce(void **state)
{
    (void)state;
    expect_red_and_green_halves(
        "{'pbrMetallicRoughness': {'baseColorTexture': {'index': 0}, 'metallicFactor': 0}}", 1,
        2 * NOISE_HIGH); /* the worst of four values */
}

/* If the border between the colours is within half a texel, each half is within 0.01 m of its 0.5. */
static void a_texture_colours_the_glow(void **state)
{
    (void)state;
    expect_red_and_green_halves("{'emissiveFactor': [1, 1, 1], 'emissiveTexture': {'index': 0}, 'extensions':"
                                " {'KHR_materials_emissive_strength': {'emissiveStrength': 31.831}}}",
                                0, 0.01 / 0.5);
}

static void an_object_with_no_texels_still_blocks_and_reflects(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    add_ceiling(m, 1, (dvec2){-0.3, -0.3}, (dvec2){0.3, 0.3});
    size_t ground = (size_t)start_object(m);
    model_paint(m, XYZ(0.5, 0.5, 0.5));
    model_floor(m, XYZ(0, 0, 0), 1, 1);
    model_light(m, (lamp){LIGHT_SUN, .intensity = 100 * sqrt(2), .direction = {1, -1, 0}});
    json_t *node = json_array_get(json_object_get(model_json(m), "nodes"), ground);
    assert_int_equal(json_object_set_new(node, "extras", json_pack("{sb}", "bake_receive_light", 0)), 0);
    probe p = probe_bake(m, (probe_options){.texel_size = 0.02, .bounces = GIVEN(1), .sky = 4});
    double share = under_square(0.5, 1, 0, 0), on_ground = 100 + 4 * (PI - under_square(0.3, 1, 0, 0));
    expect_within(probe_lux(&p, XYZ(0, 1, 0)), 4 * (PI - share) + 0.5 * on_ground / PI * share, NOISE_SKY);
    assert_int_equal(p.pages.count, 1);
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

/* All its light comes from a small patch of floor, which few rays hit. */
static void a_room_lit_by_a_sunbeam_has_no_fireflies(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    model_floor(m, XYZ(0, 0, 0), 3, 3);
    add_holed_ceiling(m, 2, 1.5, 0.1);
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1000});
    probe p = probe_bake(m, (probe_options){.texel_size = TEXEL, .bounces = GIVEN(1)});
    double sum = 0, roughest = 0;
    for (int i = -13; i <= 13; i++)
        for (int k = 3; k <= 13; k++) {
            double x = i * 0.1, z = k * 0.1, truth = 1000 / PI * under_square(0.1, 2, x, z);
            double lux = probe_lux(&p, XYZ(x, 2, z)),
                   beside = (probe_lux(&p, XYZ(x - 0.15, 2, z)) + probe_lux(&p, XYZ(x + 0.15, 2, z))) / 2;
            sum += fabs(lux / truth - 1), roughest = maxd(roughest, fabs(lux - beside) / truth);
        }
    /* Such light may miss the aim for noise, but must look as smooth. Of a cluster's 2048 rays 6.5 would hit
     * the patch unaimed, and it is smoothed with up to 24 neighbours. */
    expect(sum / (27 * 11) < 1 / sqrt(6.5 * 25) && roughest < SMOOTHED * NOISE_MEDIUM,
           "the ceiling is off by %g, with blotches of %g", sum / (27 * 11), roughest);
    probe_free(&p);
}

/* A sunlit tile far below lights the underside of a ball by the cosine of its normal. */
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

static void a_small_ball_shows_no_clusters(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    model_floor(m, XYZ(0, -3, 0), 1, 1);
    int ball = start_object(m);
    model_sphere(m, XYZ(0, 0, 0), 0.3, 24);
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1000 * sqrt(2), .direction = {1, -1, 0}});
    probe p = probe_bake(m, COARSE);
    double worst = 0, head_on = 1000 / PI * under_square(0.5, 2.7, 0, 0);
    for (const probe_triangle *t = p.triangles.items; t < p.triangles.items + p.triangles.count; t++) {
        dvec3 at = t->world[0], toward = sub(XYZ(0, -3, 0), at);
        if (t->node != ball || at.y > -0.1 || at.x < at.y + 0.1) continue;
        double truth = head_on * dot(unit(at), unit(toward)) * 2.7 * 2.7 / dot(toward, toward);
        worst = maxd(worst, fabs(probe_lux(&p, at) - truth) / head_on);
    }
    /* Three deviations. A cluster spans about a radian, so one that was lit flat would be off by 0.4. */
    expect(worst < 3 * NOISE_MEDIUM, "it is off by %g", worst);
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

static probe bake_everything(double x, probe_options options)
{
    model *m = model_floor_and_lamp();
    int ball = model_mesh(m);
    model_sphere(m, XYZ(0, 0, 0), 0.5, 8);
    model_place(m, ball, (pose){.at = {1, 0.4, 0}});
    model_place(m, ball, (pose){.at = {-1, 0.7, 0.3}, .scale = {-1, 1, 1}});
    start_object(m);
    paint_glowing(m, 0.5, 20);
    add_ceiling(m, 1.5, (dvec2){0.5, 0.5}, (dvec2){1, 1});
    model_wrap(m, (pose){.at = {x, 0, 0}});
    options.sky = 3, options.page_size = 32;
    return probe_bake(m, options);
}

/* The manifest holds each page's hash. */
static void threads_path_and_place_change_nothing(void **state)
{
    (void)state;
    probe many = bake_everything(0, (probe_options){.texel_size = 0.15, .threads = 5, .isa = "portable"}),
          one = bake_everything(0, (probe_options){.texel_size = 0.15});
    assert_true(one.pages.count > 1);
    assert_true(json_equal(many.manifest, one.manifest));
    /* Another place has other clusters and other noise, so both must be fine. */
    const probe_options fine = {.texel_size = 0.1, .indirect_quality = "high"};
    probe near = bake_everything(0, fine), far = bake_everything(1e5, fine);
    for (int i = -9; i <= 9; i++)
        expect_within(probe_lux(&far, XYZ(1e5 + i * 0.2, 0, 0.7)), probe_lux(&near, XYZ(i * 0.2, 0, 0.7)),
                      EVEN);
    probe_free(&many);
    probe_free(&one);
    probe_free(&near);
    probe_free(&far);
}

/* A room with a lamp near its wall and a glowing panel, and perhaps a slab outside that comes first. */
static probe bake_room_after(double slab_side, const char *more)
{
    model *m = model_new();
    if (slab_side > 0) {
        start_object(m);
        model_floor(m, XYZ(9.3, -1.7, 4.1), slab_side, slab_side);
    }
    start_object(m);
    model_room(m, XYZ(-1, 0, -1.5), XYZ(1, 1.25, 1.5));
    model_box(m, XYZ(0, 0.5, 0), XYZ(0.5, 0.75, 0.5));
    paint_glowing(m, 0.5, 200);
    add_ceiling(m, 1, (dvec2){0, 0}, (dvec2){0.5, 0.5});
    model_light(m, (lamp){LIGHT_POINT, 10, .at = {-0.9, 0.3, 0}});
    return probe_bake(m, (probe_options){.texel_size = 0.0625, .more = more});
}

static void repacking_leaves_the_noise_as_it_was(void **state)
{
    (void)state;
    probe first = bake_room_after(0, NULL), second = bake_room_after(5, "{'padding': 3, 'page_size': 100}");
    for (int i = -8; i <= 8; i++)
        for (int k = -8; k <= 8; k++) {
            dvec3 at = XYZ(0.1 * i, 0, 0.15 * k);
            expect_within(probe_lux(&second, at), probe_lux(&first, at), 2 * ROUNDING);
        }
    probe_free(&first);
    probe_free(&second);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            threads_path_and_place_change_nothing), /* first: the first pool sets the process's threads */
        cmocka_unit_test(a_closed_room_under_a_bright_sky_is_black),
        cmocka_unit_test(a_decal_lets_no_sky_through_its_wall),
        cmocka_unit_test(the_sky_passes_each_pane_by_its_share),
        cmocka_unit_test(no_bounce_leaks_under_a_wall),
        cmocka_unit_test(a_flush_panel_lights_the_floor_and_not_the_ceiling),
        cmocka_unit_test(a_small_panel_casts_a_true_penumbra),
        cmocka_unit_test(a_glowing_ball_of_many_triangles_is_as_smooth_as_a_lamp),
        cmocka_unit_test(a_furnace_gains_half_as_much_with_each_bounce),
        cmocka_unit_test(a_bounce_takes_the_colour_of_its_surface),
        cmocka_unit_test(more_effort_gives_less_error),
        cmocka_unit_test(a_texture_colours_the_bounce),
        cmocka_unit_test(a_texture_colours_the_glow),
        cmocka_unit_test(an_object_with_no_texels_still_blocks_and_reflects),
        cmocka_unit_test(a_room_lit_through_a_small_skylight_is_clean),
        cmocka_unit_test(a_room_lit_by_a_sunbeam_has_no_fireflies),
        cmocka_unit_test(coarser_texels_show_no_step),
        cmocka_unit_test(repacking_leaves_the_noise_as_it_was),
        cmocka_unit_test(a_small_ball_shows_no_clusters),
        cmocka_unit_test(the_sun_of_a_sky_image_stays_sharp),
        cmocka_unit_test(a_sky_image_lights_what_faces_its_bright_side),
        cmocka_unit_test(a_sky_image_that_is_cut_short_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

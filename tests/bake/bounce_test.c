/* Bounces, against answers worked out on paper. */
#include "core/base/sampling.h"
#include "tests/support/gathered.h"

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
    /* A scene this small gets so much spare effort that `medium` is already close to `high`. */
    expect(high < medium && medium < low / 2 && medium < EVEN, "the error is %g, %g and %g", low, medium,
           high);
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
    expect(sum / (27 * 11) < SMOOTHED * NOISE_MEDIUM && roughest < SMOOTHED * NOISE_MEDIUM,
           "the ceiling is off by %g, with blotches of %g", sum / (27 * 11), roughest);
    probe_free(&p);
}

/* A sunlit tile far below lights the underside of a ball by the cosine of its normal. */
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

/* The lamp is 3 cm from a white card and shines only at that, so the room gets all its light from a hot spot
 * that one ray in thousands would find. The room is its own mirror image about z = 0. */
static void a_hot_spot_leaves_no_beads_along_a_rooms_edges(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    model_paint(m, XYZ(0.7, 0.7, 0.7));
    model_room(m, XYZ(-2, 0, -2), XYZ(2, 2.5, 2));
    start_object(m);
    model_floor(m, XYZ(0, 1, 0), 0.2, 0.2);
    model_light(m, (lamp){LIGHT_SPOT, 1000, .at = {0, 1.03, 0}, .direction = {0, -1, 0}, .outer = 1});
    probe p = probe_bake(m, (probe_options){.texel_size = 0.02});
    for (int i = 1; i < 48; i++)
        for (int k = 0; k < 3; k++) {
            dvec3 at = {-2, 0.02 + 1.23 * k, 0.04 * i};
            assert_true(probe_lux(&p, at) > 0);
            expect_within(probe_lux(&p, at), probe_lux(&p, XYZ(at.x, at.y, -at.z)), 0.08);
        }
    probe_free(&p);
}

/* All that a lamp gives lands on the walls of a closed room, and half of that again with each bounce. */
static void bounces_from_a_hot_spot_keep_their_energy(void **state)
{
    (void)state;
    double direct = 0;
    for (int bounces = 0; bounces <= 4; bounces += 2) {
        model *m = model_new();
        start_object(m);
        model_paint(m, XYZ(0.5, 0.5, 0.5));
        model_room(m, XYZ(-1, -1, -1), XYZ(1, 1, 1));
        model_light(m, (lamp){LIGHT_POINT, 10, .at = {0.85, 0.1, 0.2}});
        probe p = probe_bake(m, (probe_options){.texel_size = 0.04, .bounces = GIVEN(bounces)});
        double sum = 0;
        for (int side = 0; side < 6; side++)
            for (int i = 0; i < 25 * 25; i++) {
                dvec2 on = stratum(i, 25);
                const double at[] = {side % 2 ? 1 : -1, 2 * on.x - 1, 2 * on.y - 1};
                sum += probe_lux(&p, XYZ(at[side / 2], at[(side / 2 + 1) % 3], at[(side / 2 + 2) % 3]));
            }
        if (bounces == 0) direct = sum;
        expect_within(sum, direct * (2 - pow(0.5, bounces)), EVEN);
        probe_free(&p);
    }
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
        cmocka_unit_test(threads_path_and_place_change_nothing), /* first: it sets the process's threads */
        cmocka_unit_test(no_bounce_leaks_under_a_wall),
        cmocka_unit_test(a_furnace_gains_half_as_much_with_each_bounce),
        cmocka_unit_test(a_bounce_takes_the_colour_of_its_surface),
        cmocka_unit_test(more_effort_gives_less_error),
        cmocka_unit_test(a_texture_colours_the_bounce),
        cmocka_unit_test(a_texture_colours_the_glow),
        cmocka_unit_test(an_object_with_no_texels_still_blocks_and_reflects),
        cmocka_unit_test(a_room_lit_by_a_sunbeam_has_no_fireflies),
        cmocka_unit_test(a_small_ball_shows_no_clusters),
        cmocka_unit_test(a_hot_spot_leaves_no_beads_along_a_rooms_edges),
        cmocka_unit_test(bounces_from_a_hot_spot_keep_their_energy),
        cmocka_unit_test(repacking_leaves_the_noise_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

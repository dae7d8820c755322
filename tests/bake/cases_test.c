/* Faults that lightmap bakers are known for, each in the smallest scene that would show it. Every wanted
 * value is worked out on paper. */
#include "tests/support/probe.h"
#include "tests/support/test.h"

#define TEXEL 0.05
#define COARSE ((probe_options){.texel_size = TEXEL})
#define DIRECT ((probe_options){.texel_size = TEXEL, .bounces = GIVEN(0)})
#define ORIGIN XYZ(0, 0, 0)
#define SUN ((lamp){LIGHT_SUN, .intensity = 1})

/* Within 1%; or, of darkness, under a ten-thousandth of the least light that these scenes use. */
#define expect_lux(value, wanted) expect_near(value, wanted, maxd(0.01 * (wanted), 1e-4))

#define expect_lux_all_over(p, node, wanted)                                                                 \
    do {                                                                                                     \
        lux_range found = probe_range(p, node);                                                              \
        expect_lux(found.least, wanted);                                                                     \
        expect_lux(found.most, wanted);                                                                      \
    } while (0)

static int square_mesh(model *m, double side)
{
    int mesh = model_mesh(m);
    model_floor(m, ORIGIN, side, side);
    return mesh;
}

/* On a floor, `out` metres from the point below the lamp. */
static double lamp_lux(double candela, double height, double out)
{
    return candela * height / pow(hypot(height, out), 3);
}

static void a_texel_is_irradiance_in_lux(void **state)
{
    (void)state;
    probe p = probe_bake(model_floor_and_lamp(), DEFAULTS);
    expect_lux(probe_lux(&p, ORIGIN), 25);
    expect_lux(probe_lux(&p, XYZ(1.2, 0, -1.6)), lamp_lux(100, 2, 2));
    probe_free(&p);
}

static void surfaces_smaller_than_a_texel_are_fully_lit(void **state)
{
    (void)state;
    model *m = model_new();
    int strip = model_place(m, model_mesh(m), (pose){0});
    model_floor(m, ORIGIN, 2, 0.005);
    int speck = model_place(m, model_mesh(m), (pose){.at = {0, 0, 1}});
    model_triangle(m, ORIGIN, XYZ(0, 0, 0.01), XYZ(0.01, 0, 0));
    model_light(m, SUN);

    probe p = probe_bake(m, COARSE);
    expect_lux_all_over(&p, strip, 1);
    expect_lux_all_over(&p, speck, 1);
    probe_free(&p);
}

static void a_mirrored_quad_is_lit_like_its_twin(void **state)
{
    (void)state;
    model *m = model_new();
    int mesh = square_mesh(m, 2);
    int plain = model_place(m, mesh, (pose){0});
    int mirrored = model_place(m, mesh, (pose){.at = {3, 0, 0}, .scale = {-1, 1, 1}});
    model_light(m, SUN);

    probe p = probe_bake(m, COARSE);
    expect_near(probe_texels(&p, mirrored) / probe_texels(&p, plain), 1, 0.01);
    expect_lux_all_over(&p, mirrored, 1);
    probe_free(&p);
}

static void texels_follow_a_nodes_scale(void **state)
{
    (void)state;
    model *m = model_new();
    int mesh = square_mesh(m, 2);
    int small = model_place(m, mesh, (pose){0});
    int large = model_place(m, mesh, (pose){.at = {10, 0, 0}, .scale = {4, 4, 4}});
    model_light(m, SUN);

    probe p = probe_bake(m, COARSE);
    expect_near(probe_texels(&p, small), 40 * 40, 0.05 * 40 * 40);
    expect_near(probe_texels(&p, large) / probe_texels(&p, small), 16, 0.16);
    probe_free(&p);
}

static void nodes_that_share_a_mesh_do_not_share_its_light(void **state)
{
    (void)state;
    model *m = model_new();
    int mesh = square_mesh(m, 2);
    int open = model_place(m, mesh, (pose){0});
    int sheltered = model_place(m, mesh, (pose){.at = {5, 0, 0}});
    model_place(m, square_mesh(m, 3), (pose){.at = {5, 2, 0}});
    model_light(m, SUN);

    probe p = probe_bake(m, COARSE);
    expect_lux_all_over(&p, open, 1);
    expect_lux_all_over(&p, sheltered, 0);
    probe_free(&p);
}

static const dvec3 SQUARE[] = {{-1, 0, -1}, {-1, 0, 1}, {1, 0, 1}, {1, 0, -1}};

static void normals_lean_against_an_uneven_scale(void **state)
{
    (void)state;
    model *m = model_new();
    int node = model_place(m, model_mesh(m), (pose){.scale = {2, 1, 1}});
    dvec3 n = unit(XYZ(1, 1, 0));
    model_polygon(m, 4, SQUARE, (dvec3[]){n, n, n, n});
    model_light(m, SUN);

    probe p = probe_bake(m, DEFAULTS);
    expect_lux_all_over(&p, node, 2 / sqrt(5));
    probe_free(&p);
}

/* Reading a page back fails on a texel that is not finite. */
static void empty_triangles_and_normals_change_nothing(void **state)
{
    (void)state;
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){.scale = {2, 1, 2}});
    model_polygon(m, 4, SQUARE, (dvec3[]){ORIGIN, ORIGIN, ORIGIN, ORIGIN});
    model_triangle(m, XYZ(-1, 1, 0), XYZ(0, 1, 0), XYZ(1, 1, 0));
    model_triangle(m, SQUARE[0], SQUARE[2], SQUARE[2]);
    model_place(m, model_mesh(m), (pose){.at = {0, 1, 0}});
    model_triangle(m, ORIGIN, ORIGIN, ORIGIN);
    model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {0, 2, 0}});

    probe p = probe_bake(m, COARSE);
    for (int i = -15; i <= 15; i++) expect_lux(probe_lux(&p, XYZ(0.1 * i, 0, 0)), lamp_lux(100, 2, 0.1 * i));
    probe_free(&p);
}

static probe bake_shadows_at(dvec3 at)
{
    model *m = model_floor_and_lamp();
    model_place(m, model_mesh(m), (pose){.at = {0.3, 0.6, 0.1}, .turn = {0.2, 0.5, 0}});
    model_box(m, XYZ(-0.2, -0.2, -0.2), XYZ(0.2, 0.2, 0.2));
    model_light(m, (lamp){LIGHT_SUN, .intensity = 10, .direction = {-1, -2, 0.3}});
    model_wrap(m, (pose){.at = at});
    return probe_bake(m, DIRECT);
}

static void a_scene_far_from_the_origin_is_lit_the_same(void **state)
{
    (void)state;
    dvec3 away = {100e3, -100e3, 100e3};
    probe here = bake_shadows_at(ORIGIN), there = bake_shadows_at(away);
    expect(probe_range(&here, 0).least < 1, "the box casts no shadow");
    for (int x = -50; x <= 50; x++) {
        for (int z = -50; z <= 50; z++) {
            dvec3 at = {0.03 * x, 0, 0.03 * z};
            double wanted = probe_lux(&here, at);
            expect_near(probe_lux(&there, add(at, away)), wanted, 0.01 * wanted + 25e-4);
        }
    }
    probe_free(&here);
    probe_free(&there);
}

/* A model's faces share no vertices. */
static void no_sun_leaks_into_a_closed_room(void **state)
{
    (void)state;
    const dvec3 directions[] = {{1, -1, 1}, {1, -1, 0}, {0.3, -0.8, -0.52}, {1, -0.01, 0.02}};
    for (size_t i = 0; i < 2 * COUNT_OF(directions); i++) {
        model *m = model_new();
        int room = model_place(m, model_mesh(m), (pose){.turn = {0, 0.4 * (i % 2), 0}});
        model_room(m, XYZ(-1, 0, -1), XYZ(1, 2, 1));
        model_light(m, (lamp){LIGHT_SUN, .intensity = 1, .direction = directions[i / 2]});

        probe p = probe_bake(m, COARSE);
        expect_lux_all_over(&p, room, 0);
        probe_free(&p);
    }
}

static void decals_and_doubled_faces_are_all_lit(void **state)
{
    (void)state;
    model *m = model_new();
    int floor = model_place(m, square_mesh(m, 4), (pose){0});
    model_floor(m, ORIGIN, 4, 4);
    int decal = square_mesh(m, 1);
    int flush = model_place(m, decal, (pose){.at = {-1, 0, 0}, .turn = {0, 0.5, 0}});
    int raised = model_place(m, decal, (pose){.at = {1, SCENE_CONTACT / 2, 0}});
    model_light(m, SUN);

    probe p = probe_bake(m, COARSE);
    expect_lux_all_over(&p, floor, 1);
    expect_lux_all_over(&p, flush, 1);
    expect_lux_all_over(&p, raised, 1);
    probe_free(&p);
}

static void daylight_and_starlight_both_fit_a_half_float(void **state)
{
    (void)state;
    const double levels[] = {120000, 1e-7};
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        model *m = model_new();
        model_place(m, square_mesh(m, 1), (pose){0});
        model_light(m, (lamp){LIGHT_SUN, .intensity = levels[i]});

        probe p = probe_bake(m, DEFAULTS);
        expect_near(probe_lux(&p, ORIGIN), levels[i], 0.001 * levels[i]);
        probe_free(&p);
    }
}

static void too_many_texels_are_refused_with_a_size_that_fits(void **state)
{
    (void)state;
    model *m = model_new();
    model_place(m, square_mesh(m, 100), (pose){0});
    model_light(m, SUN);

    probe p;
    error err;
    assert_int_equal(probe_try(m, (probe_options){.texel_size = 0.001}, &p, &err), STATUS_LIMIT);
    assert_int_equal(p.files.count, 0);

    double smallest = 100 / sqrt(0x1p28);
    bool offered = false;
    for (const char *word = err.message; word; word = strchr(word + 1, ' ')) {
        double size = strtod(word, NULL);
        offered |= size >= smallest && size < 2 * smallest;
    }
    expect(offered, "no size that fits is in \"%s\"", err.message);
    probe_free(&p);
}

static void a_spot_fades_between_its_cones(void **state)
{
    (void)state;
    const double inner = 0.3, outer = 0.7;
    model *m = model_new();
    model_place(m, square_mesh(m, 4), (pose){0});
    model_light(m, (lamp){LIGHT_SPOT, .intensity = 100, .at = {0, 2, 0}, .inner = inner, .outer = outer});

    probe p = probe_bake(m, (probe_options){.texel_size = 0.02});
    const double angles[] = {0, 0.25, 0.4, 0.5, 0.6, 0.75};
    for (size_t i = 0; i < COUNT_OF(angles); i++) {
        double out = 2 * tan(angles[i]),
               t = clampd((cos(angles[i]) - cos(outer)) / (cos(inner) - cos(outer)), 0, 1);
        expect_lux(probe_lux(&p, XYZ(0.6 * out, 0, -0.8 * out)), lamp_lux(100, 2, out) * t * t);
    }
    probe_free(&p);
}

/* The light on the floor adds up to the spot's flux, even when its pool is smaller than a texel. */
static void a_narrow_spot_gives_its_flux(void **state)
{
    (void)state;
    const double texel = 0.2, outers[] = {0.05, 0.1, 0.2, 0.4};
    for (size_t i = 0; i < COUNT_OF(outers); i++) {
        model *m = model_new();
        model_place(m, square_mesh(m, 4), (pose){0});
        model_light(m, (lamp){LIGHT_SPOT, .intensity = 100, .at = {0.07, 2, 0.04}, .outer = outers[i]});
        probe p = probe_bake(m, (probe_options){.texel_size = texel});
        double lumens = 0, wanted = 100 * 2 * PI * (1 - cos(outers[i])) / 3;
        for (int k = 0; k < p.pages.items[0].width * p.pages.items[0].height; k++)
            lumens += p.pages.items[0].texels[k].x * texel * texel;
        expect_near(lumens, wanted, 0.02 * wanted);
        probe_free(&p);
    }
}

static void a_range_fades_a_light_to_nothing(void **state)
{
    (void)state;
    model *m = model_new();
    model_place(m, square_mesh(m, 6), (pose){0});
    model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {0, 2, 0}, .range = 3});

    probe p = probe_bake(m, COARSE);
    for (int i = 0; i <= 5; i++) {
        double out = 0.5 * i, window = clampd(1 - pow(hypot(2, out) / 3, 4), 0, 1);
        expect_lux(probe_lux(&p, XYZ(out, 0, 0)), lamp_lux(100, 2, out) * window);
    }
    probe_free(&p);
}

static void lights_add_up_channel_by_channel(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    model_light(m, (lamp){LIGHT_SUN, .intensity = 40, .color = {1, 0.5, 0}});
    model_light(m, (lamp){LIGHT_POINT, .intensity = 1000, .at = {0, -1, 0}}); /* behind the floor */

    probe p = probe_bake(m, DEFAULTS);
    dvec3 color = probe_color(&p, ORIGIN);
    expect_lux(color.x, 65);
    expect_lux(color.y, 45);
    expect_lux(color.z, 25);
    probe_free(&p);
}

/* If each texel is the mean over its square, the lumens on the wall are right wherever the lamp is.
 * With the light taken at texels' centres they would be from half of that to four times it. */
static void a_lamp_a_centimetre_from_a_wall_keeps_its_lumens(void **state)
{
    (void)state;
    const double gap = 0.01, step = 0.0125;
    for (int shift = 0; shift < 4; shift++) {
        model *m = model_new();
        model_place(m, square_mesh(m, 2), (pose){.turn = {PI / 2, 0, 0}});
        model_light(m, (lamp){LIGHT_POINT, .intensity = 1, .at = {step * shift, step * shift, gap}});

        probe p = probe_bake(m, COARSE);
        double lumens = 0;
        for (int x = -80; x < 80; x++)
            for (int y = -80; y < 80; y++)
                lumens += probe_lux(&p, XYZ((x + 0.5) * step, (y + 0.5) * step, 0)) * step * step;
        double solid_angle = 4 * asin(1 / (1 + gap * gap));
        expect_near(lumens, solid_angle, 0.01 * solid_angle);
        probe_free(&p);
    }
}

static void a_triangle_larger_than_a_page_is_cut_and_lit_throughout(void **state)
{
    (void)state;
    model *m = model_new();
    int node = model_place(m, model_mesh(m), (pose){0});
    model_triangle(m, ORIGIN, XYZ(0, 0, 10), XYZ(10, 0, 0));
    model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {3, 8, 3}});

    probe p = probe_bake(m, (probe_options){.texel_size = TEXEL, .page_size = 64});
    expect(p.pages.count >= 5, "20,000 texels are on %zu pages", p.pages.count);
    for (size_t i = 0; i < p.pages.count; i++)
        assert_in_range(maxi(p.pages.items[i].width, p.pages.items[i].height), 1, 64);
    expect_near(probe_texels(&p, node), 20000, 1000);
    for (int x = 0; x <= 100; x++)
        for (int z = 0; x + z <= 100; z++)
            expect_lux(probe_lux(&p, XYZ(0.1 * x, 0, 0.1 * z)),
                       lamp_lux(100, 8, hypot(0.1 * x - 3, 0.1 * z - 3)));
    probe_free(&p);
}

/* Filtering at a chart's edge reads its padding, which must be neither black nor a neighbour's. */
static void padding_carries_each_charts_own_light(void **state)
{
    (void)state;
    enum { SHARDS = 60 };
    uint64_t seed = 7;
    model *m = model_new();
    for (int i = 0; i < SHARDS; i++) {
        model_place(m, model_mesh(m), (pose){.at = {3 * i, 0, 0}, .turn = {PI * (i % 2), 0, 0}});
        model_triangle(m, ORIGIN, XYZ(random_between(&seed, -1, 1), 0, random_between(&seed, 0.02, 1)),
                       XYZ(random_between(&seed, 0.02, 1), 0, 0));
    }
    model_light(m, SUN);

    probe p = probe_bake(m, COARSE);
    for (int i = 0; i < SHARDS; i++) expect_lux_all_over(&p, i, i % 2 ? 0 : 1); /* odd ones face down */
    probe_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_texel_is_irradiance_in_lux),
        cmocka_unit_test(surfaces_smaller_than_a_texel_are_fully_lit),
        cmocka_unit_test(a_mirrored_quad_is_lit_like_its_twin),
        cmocka_unit_test(texels_follow_a_nodes_scale),
        cmocka_unit_test(nodes_that_share_a_mesh_do_not_share_its_light),
        cmocka_unit_test(normals_lean_against_an_uneven_scale),
        cmocka_unit_test(empty_triangles_and_normals_change_nothing),
        cmocka_unit_test(a_scene_far_from_the_origin_is_lit_the_same),
        cmocka_unit_test(no_sun_leaks_into_a_closed_room),
        cmocka_unit_test(decals_and_doubled_faces_are_all_lit),
        cmocka_unit_test(daylight_and_starlight_both_fit_a_half_float),
        cmocka_unit_test(too_many_texels_are_refused_with_a_size_that_fits),
        cmocka_unit_test(a_spot_fades_between_its_cones),
        cmocka_unit_test(a_narrow_spot_gives_its_flux),
        cmocka_unit_test(a_range_fades_a_light_to_nothing),
        cmocka_unit_test(lights_add_up_channel_by_channel),
        cmocka_unit_test(a_lamp_a_centimetre_from_a_wall_keeps_its_lumens),
        cmocka_unit_test(a_triangle_larger_than_a_page_is_cut_and_lit_throughout),
        cmocka_unit_test(padding_carries_each_charts_own_light),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

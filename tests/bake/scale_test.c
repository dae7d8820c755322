/* The settings that multiply or turn what a file states: its units, its sky, its glow and its albedo. */
#include "tests/support/memory_cache.h"
#include "tests/support/probe.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define WITH(settings) ((probe_options){.texel_size = 0.05, .more = (settings)})

/* Frees the model. */
static double lux_of(model *m, probe_options options, dvec3 at)
{
    probe p = probe_bake(m, options);
    double lux = probe_lux(&p, at);
    probe_free(&p);
    return lux;
}

/* A lamp with a range and a radius, over a slab that shades a floor. A metre is `k` units. */
static model *yard(double k)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){.at = {k, 0, 0}});
    model_floor(m, XYZ(-k, 0, 0), 4 * k, 4 * k);
    model_floor(m, XYZ(0, k, 0), k, k);
    int light = model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {0, 2 * k, 0}, .range = 4 * k});
    model_extras(m, light, format_text("{'bake_radius': %g}", 0.3 * k).text);
    return m;
}

static void a_file_in_millimetres_is_lit_as_in_metres_and_keeps_its_units(void **state)
{
    (void)state;
    probe metres = probe_bake(yard(1), DEFAULTS);
    probe small = probe_bake(yard(1000), (probe_options){.more = "{'scale': 0.001, 'strict': true}"});
    expect_near(probe_lux(&small, XYZ(0, 0, 0)), 25 * (1 - 1.0 / 16), 0.1);
    for (int i = 0; i < 10; i++)
        expect_near(probe_lux(&small, XYZ(200 * i, 0, 0)), probe_lux(&metres, XYZ(0.2 * i, 0, 0)), 0.1);
    expect_near(probe_texels(&small, 0) / probe_texels(&metres, 0), 1, 0.01);
    probe_free(&metres);
    probe_free(&small);
}

static void added_lights_cameras_and_edits_are_in_the_files_units(void **state)
{
    (void)state;
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(1000, 0, 0), 400, 400);
    probe_baker b = probe_open(m, WITH("{'scale': 0.01, 'camera': [1000, 300, 1, 1000, 0, 0, 30], 'lights': ["
                                       "{'type': 'point', 'intensity': 100, 'position': [1000, 200, 0]}]}"));
    for (int lowered = 0; lowered < 2; lowered++) {
        if (lowered)
            assert_int_equal(probe_edit(&b, "[{'node': 0, 'translation': [0, -200, 0]}]"), STATUS_OK);
        probe p = probe_bake_open(&b);
        expect_near(probe_lux(&p, XYZ(1000, -200 * lowered, 0)), lowered ? 6.25 : 25, 0.05);
        probe_free(&p);
    }
    probe_close(&b);
}

static void what_a_scale_makes_too_large_is_refused(void **state)
{
    (void)state;
    probe p;
    error err;
    assert_int_equal(probe_try(yard(1000), DEFAULTS, &p, &err), STATUS_BAD_SCENE);
    expect_text(err.message, "bake_radius comes to 300 m");
    probe_free(&p);
    model *m = model_floor_and_lamp();
    model_wrap(m, (pose){.at = {1e4, 0, 0}});
    assert_int_equal(probe_try(m, WITH("{'scale': 1e6}"), &p, &err), STATUS_LIMIT);
    expect_text(err.message, "from the origin");
    probe_free(&p);
}

/* Each wall gives 1 nit, and reflects a quarter. */
static model *glowing_room(void)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_material(
        m,
        "{'emissiveFactor': [1, 1, 1], 'pbrMetallicRoughness': {'baseColorFactor': [0.25, 0.25, 0.25, 1]}}");
    model_room(m, XYZ(-0.5, 0, -0.5), XYZ(0.5, 1, 0.5));
    return m;
}

static void glow_and_albedo_are_multiplied_whatever_is_cached(void **state)
{
    (void)state;
    static const struct {
        const char *settings;
        double nits;
    } cases[] = {{"{}", 1 + 0.25 + 0.0625},    {"{'emission_scale': 8}", 8 + 2 + 0.5},
                 {"{'emission_scale': 0}", 0}, {"{'bounce_scale': 2}", 1 + 0.5 + 0.25},
                 {"{'bounce_scale': 0}", 1},   {"{'bounce_scale': 50}", 1 + 1 + 1}};
    memory_cache *kept = memory_cache_new();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        probe_options options = WITH(cases[i].settings);
        options.cache = &kept->cache;
        expect_near(lux_of(glowing_room(), options, XYZ(0, 0, 0)) / PI, cases[i].nits, 0.02 * cases[i].nits);
    }
    memory_cache_free(kept);
}

static void bounce_scale_does_not_tint_glass(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    model_place(m, model_mesh(m), (pose){0});
    model_material(m, "{'pbrMetallicRoughness': {'baseColorFactor': [0.2, 0.2, 0.2, 1], 'metallicFactor': 0},"
                      " 'extensions': {'KHR_materials_transmission': {'transmissionFactor': 1}}}");
    model_floor(m, XYZ(0, 1, 0), 1, 1);
    expect_near(lux_of(m, WITH("{'bounce_scale': 4}"), XYZ(0, 0, 0)), 5, 0.02);
}

/* The half towards +z gives 1 nit of blue. Level with the horizon in its middle is a red sun. */
static bytes half_lit_sky(void)
{
    static const uint8_t dark[4] = {0}, blue[4] = {0, 0, 128, 129}, sun[4] = {128, 0, 0, 139};
    bytes file = {0};
    assert_true(bytes_append_text(&file, "#?RADIANCE\n\n-Y 63 +X 126\n"));
    for (int y = 0; y < 63; y++)
        for (int x = 0; x < 126; x++)
            assert_true(bytes_append(&file, x == 94 && y == 31 ? sun : x < 63 ? dark : blue, 4));
    return file;
}

static void a_sky_and_its_sun_are_multiplied_and_turned_together(void **state)
{
    (void)state;
    static const struct {
        const char *settings;
        dvec3 lit;
        double times;
    } cases[] = {{"{}", {0, 0, 0.25}, 1},
                 {"{'sky_intensity': 30}", {0, 0, 0.25}, 30},
                 {"{'sky_intensity': 0}", {0, 0, 0.25}, 0},
                 {"{'sky_rotation': 90}", {0.25, 0, 0}, 1},
                 {"{'sky_rotation': -90, 'sky_intensity': 2}", {-0.25, 0, 0}, 2}};
    bytes file = half_lit_sky();
    double sun = 0x1p10 * (2 * PI / 126) * (PI / 63);
    memory_cache *kept = memory_cache_new();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        model *m = model_new();
        model_place(m, model_mesh(m), (pose){0});
        model_box(m, XYZ(-0.25, -0.25, -0.25), XYZ(0.25, 0.25, 0.25));
        probe_options options = WITH(cases[i].settings);
        options.sky_image = span_of(&file), options.cache = &kept->cache;
        probe p = probe_bake(m, options);
        double times = cases[i].times;
        expect_near(probe_color(&p, cases[i].lit).x, sun * times, 0.02 * sun * times);
        expect_near(probe_color(&p, cases[i].lit).z, PI * times, 0.02 * PI * times);
        expect_near(probe_lux(&p, scale(cases[i].lit, -1)), 0, 0.01 * times);
        probe_free(&p);
    }
    memory_cache_free(kept);
    array_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_in_millimetres_is_lit_as_in_metres_and_keeps_its_units),
        cmocka_unit_test(added_lights_cameras_and_edits_are_in_the_files_units),
        cmocka_unit_test(what_a_scale_makes_too_large_is_refused),
        cmocka_unit_test(glow_and_albedo_are_multiplied_whatever_is_cached),
        cmocka_unit_test(bounce_scale_does_not_tint_glass),
        cmocka_unit_test(a_sky_and_its_sun_are_multiplied_and_turned_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* At the default `double_sided`, each side that can be seen has its own light. */
#include "tests/support/memory_cache.h"
#include "tests/support/probe.h"
#include "tests/support/test.h"

#define ORIGIN XYZ(0, 0, 0)
#define UP XYZ(0, 1, 0)
#define DOWN XYZ(0, -1, 0)
#define EAST XYZ(1, 0, 0)
#define WEST XYZ(-1, 0, 0)
#define COARSE ((probe_options){.texel_size = 0.05})

#define BLACK "'pbrMetallicRoughness': {'baseColorFactor': [0, 0, 0, 1]}"
#define ONE_SIDED "{" BLACK "}"
#define TWO_SIDED "{" BLACK ", 'doubleSided': true}"
#define GLOWING                                                                                              \
    "'emissiveFactor': [1, 1, 1], 'extensions': {'KHR_materials_emissive_strength': {'emissiveStrength': "   \
    "100}}"

/* What a square of side 1 and 100 nits gives to a point 1 m under its middle. */
#define UNDER_PANEL 75.227

static int start(model *m, const char *material, pose where)
{
    int node = model_place(m, model_mesh(m), where);
    model_material(m, material);
    return node;
}

/* A metre square, in the plane x = 0. `normals` may be NULL. */
static void add_sheet(model *m, double z, bool faces_east, const dvec3 *normals)
{
    double other = faces_east ? 1 : -1, from = z - other / 2;
    model_polygon(m, 4, (dvec3[]){{0, 0, from}, {0, 1, from}, {0, 1, from + other}, {0, 0, from + other}},
                  normals);
}

static void a_curtain_has_each_sides_own_light(void **state)
{
    (void)state;
    const probe_options all[] = {DEFAULTS,
                                 {.texel_size = 0.02, .page_size = 32},
                                 {.texel_size = 0.05, .light_radius = 0.05},
                                 {.texel_size = 0.05, .quality = GIVEN(QUALITY_PREVIEW)}};
    for (size_t i = 0; i < 2 * COUNT_OF(all); i++) {
        model *m = model_new();
        start(m, TWO_SIDED, (pose){.scale = {i % 2 ? -1 : 1, 1, 1}});
        add_sheet(m, 0, true, NULL);
        model_light(m, (lamp){LIGHT_POINT, 100, .at = {2, 0.3, 0.1}});
        model_light(m, (lamp){LIGHT_POINT, 8, .at = {-2, 0.3, 0.1}});
        probe p = probe_bake(m, all[i / 2]);
        expect_near(probe_lux_from(&p, XYZ(0, 0.3, 0.1), EAST, 0), 25, 0.3);
        expect_near(probe_lux_from(&p, XYZ(0, 0.3, 0.1), WEST, 0), 2, 0.03);
        assert_int_equal(json_array_size(p.warnings), 0);
        probe_free(&p);
    }
}

static void a_cube_is_a_room_once_a_light_is_in_it(void **state)
{
    (void)state;
    for (int is_panel = 0; is_panel < 2; is_panel++) {
        model *m = model_new();
        start(m, TWO_SIDED, (pose){0});
        model_box(m, XYZ(-1.5, 0, -1.5), XYZ(1.5, 2.5, 1.5));
        if (is_panel) { /* and it faces the ceiling, in the same mesh */
            model_material(m, "{" BLACK ", 'doubleSided': true, " GLOWING "}");
            model_floor(m, UP, 1, 1);
        } else {
            model_light(m, (lamp){LIGHT_POINT, UNDER_PANEL, .at = UP});
        }
        model_light(m, (lamp){LIGHT_SUN, .intensity = 1000});
        probe p = probe_bake(m, COARSE);
        expect_near(probe_lux_from(&p, ORIGIN, UP, 0), UNDER_PANEL, 2);
        expect_near(probe_lux_from(&p, XYZ(1.4, 2.5, 1.4), UP, 0), 1000, 1);
        expect(probe_lux_from(&p, XYZ(1.4, 2.5, 1.4), DOWN, 0) < 20, "the sun is on the ceiling");
        probe_free(&p);
    }
}

static model *crates_and_a_screen(const char *material)
{
    model *m = model_new();
    start(m, ONE_SIDED, (pose){0});
    model_floor(m, ORIGIN, 6, 6);
    start(m, material, (pose){0});
    model_box(m, XYZ(1, 0, 1), XYZ(2, 1, 2));
    model_box(m, XYZ(1.5, -0.5, -2.5), XYZ(2.5, 0.5, -1.5)); /* sunk into the floor */
    model_sphere(m, XYZ(-2, 0.5, 0), 0.5, 16);
    add_sheet(m, 0, true, NULL);
    model_light(m, (lamp){LIGHT_POINT, 100, .at = {0.5, 2, 0}});
    return m;
}

/* All are one primitive, and only the screen's square metre is added. */
static void the_inside_of_a_solid_gets_no_texels(void **state)
{
    (void)state;
    probe one = probe_bake(crates_and_a_screen(ONE_SIDED), COARSE),
          two = probe_bake(crates_and_a_screen(TWO_SIDED), COARSE);
    assert_int_equal(two.triangles.count, one.triangles.count + 2);
    expect_near(probe_texels(&two, 1) - probe_texels(&one, 1), 400, 20);
    expect_near(probe_lux_from(&two, XYZ(0, 0.5, 0), WEST, 1), 0, 0);
    probe_free(&one);
    probe_free(&two);
}

static void a_room_may_share_its_mesh_with_many_crates(void **state)
{
    (void)state;
    model *m = model_new();
    int cube = model_mesh(m);
    model_material(m, TWO_SIDED);
    model_box(m, XYZ(-1, -1, -1), XYZ(1, 1, 1));
    for (int i = 0; i < 50; i++) model_place(m, cube, (pose){.at = {5 + i, 0, 0}, .scale = {0.1, 0.1, 0.1}});
    int room = model_place(m, cube, (pose){.scale = {2, 2, 2}});
    model_light(m, (lamp){LIGHT_POINT, .intensity = 100});
    probe p = probe_bake(m, (probe_options){.texel_size = 0.1});
    const dvec3 sides[] = {UP, DOWN, EAST, WEST, {0, 0, 1}, {0, 0, -1}};
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        expect_near(probe_lux_from(&p, scale(sides[i], -2), sides[i], room), 25, 0.2);
    probe_free(&p);
}

static void a_back_reflects(void **state)
{
    (void)state;
    double lux[2];
    for (int is_back = 0; is_back < 2; is_back++) {
        model *m = model_new();
        start(m, "{'doubleSided': true}", (pose){.turn = {PI * is_back, 0, 0}});
        model_floor(m, ORIGIN, 1, 1);
        start(m, ONE_SIDED, (pose){.at = {0.6, 0.4, 0}, .turn = {PI, 0, 0}});
        model_floor(m, ORIGIN, 0.1, 0.1);
        model_light(m, (lamp){LIGHT_SUN, .intensity = 1000});
        probe p = probe_bake(m, DEFAULTS);
        lux[is_back] = probe_lux_from(&p, XYZ(0.6, 0.4, 0), DOWN, 1);
        probe_free(&p);
    }
    expect(lux[0] > 100, "the front reflects only %g lux", lux[0]);
    expect_near(lux[1], lux[0], 0.04 * lux[0]);
}

/* Under a sky too, where each side sees half of what normals that point up do. */
static void foliage_is_even_however_it_is_wound(void **state)
{
    (void)state;
    const dvec3 up[] = {UP, UP, UP, UP};
    for (int is_grass = 0; is_grass < 2; is_grass++) {
        model *m = model_new();
        start(m, TWO_SIDED, (pose){0});
        add_sheet(m, 0, true, is_grass ? up : NULL);
        add_sheet(m, 2, false, is_grass ? up : NULL);
        model_light(m, (lamp){LIGHT_SUN, 1000, .direction = {-0.6, -0.8, 0}});
        probe p = probe_bake(m, (probe_options){.texel_size = 0.05, .sky = 100 / PI});
        for (int card = 0; card < 2; card++) {
            expect_near(probe_lux_from(&p, XYZ(0, 0.99, 2 * card), EAST, 0), is_grass ? 900 : 700, 10);
            expect_near(probe_lux_from(&p, XYZ(0, 0.5, 2 * card), WEST, 0), is_grass ? 900 : 100, 10);
        }
        probe_free(&p);
    }
}

static void a_panel_that_is_there_twice_shines_once(void **state)
{
    (void)state;
    model *m = model_new();
    start(m, ONE_SIDED, (pose){0});
    model_floor(m, ORIGIN, 1, 1);
    for (int i = 0; i < 2; i++) {
        start(m, "{" BLACK ", 'doubleSided': true, " GLOWING "}", (pose){.at = {0, 1 + 2e-5 * i, 0}});
        model_floor(m, ORIGIN, 1, 1);
    }
    probe p = probe_bake(m, COARSE);
    expect_near(probe_lux(&p, ORIGIN), UNDER_PANEL, 1.5);
    probe_free(&p);
}

static void a_lights_strength_leaves_the_atlas_alone(void **state)
{
    (void)state;
    probe_baker b = probe_open(crates_and_a_screen(TWO_SIDED), COARSE);
    probe lit = probe_bake_open(&b);
    probe_close(&b);
    b = probe_open(crates_and_a_screen(TWO_SIDED), COARSE);
    assert_int_equal(probe_edit(&b, "[{'node': 2, 'intensity': 0}]"), STATUS_OK);
    probe dark = probe_bake_open(&b);
    assert_int_equal(dark.triangles.count, lit.triangles.count);
    for (size_t i = 0; i < lit.triangles.count; i++)
        assert_memory_equal(dark.triangles.items[i].texel, lit.triangles.items[i].texel,
                            sizeof lit.triangles.items[i].texel);
    probe_free(&lit);
    probe_free(&dark);
    probe_close(&b);
}

static void threads_and_caches_change_no_byte(void **state)
{
    (void)state;
    memory_cache *c = memory_cache_new();
    probe_options options = {.texel_size = 0.1};
    probe fresh = probe_bake(crates_and_a_screen("{'doubleSided': true}"), options);
    options.cache = &c->cache, options.threads = 3, options.isa = "portable";
    for (int round = 0; round < 2; round++) {
        probe again = probe_bake(crates_and_a_screen("{'doubleSided': true}"), options);
        probe_expect_same(&fresh, &again);
        probe_free(&again);
    }
    probe_free(&fresh);
    memory_cache_free(c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_and_caches_change_no_byte), /* first, for it has the most threads */
        cmocka_unit_test(a_curtain_has_each_sides_own_light),
        cmocka_unit_test(a_cube_is_a_room_once_a_light_is_in_it),
        cmocka_unit_test(the_inside_of_a_solid_gets_no_texels),
        cmocka_unit_test(a_room_may_share_its_mesh_with_many_crates),
        cmocka_unit_test(a_back_reflects),
        cmocka_unit_test(foliage_is_even_however_it_is_wound),
        cmocka_unit_test(a_panel_that_is_there_twice_shines_once),
        cmocka_unit_test(a_lights_strength_leaves_the_atlas_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

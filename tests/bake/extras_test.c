/* What nodes' extras do to a bake. */
#include "tests/support/probe.h"
#include "tests/support/test.h"

#define TEXEL 0.05
#define COARSE ((probe_options){.texel_size = TEXEL})

enum { FLOOR, LEFT, RIGHT };

/* Two slabs of one mesh, over a floor, in the sun. The left one has the extras. */
static model *slabs(const char *extras)
{
    model *m = model_new();
    int ground = model_mesh(m);
    model_floor(m, XYZ(0, 0, 0), 4, 2);
    int slab = model_mesh(m);
    model_floor(m, XYZ(0, 0, 0), 1, 1);
    model_place(m, ground, (pose){0});
    model_extras(m, model_place(m, slab, (pose){.at = {-1, 1, 0}}), extras);
    model_place(m, slab, (pose){.at = {1, 1, 0}});
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1});
    return m;
}

static void an_object_may_cast_no_shadow(void **state)
{
    (void)state;
    probe p = probe_bake(slabs("{'bake_cast_shadow': 0}"), DEFAULTS);
    expect_near(probe_lux(&p, XYZ(-1, 0, 0)), 1, 1e-3);
    expect_near(probe_lux(&p, XYZ(-1, 1, 0)), 1, 1e-3);
    expect_near(probe_lux(&p, XYZ(1, 0, 0)), 0, 1e-4);
    probe_free(&p);
}

static void an_object_with_no_texels_keeps_its_shadow_and_its_mesh(void **state)
{
    (void)state;
    probe p = probe_bake(slabs("{'bake_receive_light': false}"), COARSE);
    expect_near(probe_lux(&p, XYZ(-1, 0, 0)), 0, 1e-4);
    expect_near(probe_lux(&p, XYZ(1, 1, 0)), 1, 1e-3);
    int first, second;
    assert_int_equal(json_unpack(p.manifest, "{s[{si}{si}!]}", "surfaces", "node", &first, "node", &second),
                     0);
    assert_true(first == FLOOR && second == RIGHT);

    gltf *doc;
    scene s;
    error err;
    expect_ok(gltf_parse(&(gltf_source){.file = probe_content(&p, "scene.glb")}, &doc, &err), &err);
    expect_ok(gltf_read_scene(doc, &s, &err), &err);
    assert_int_not_equal(s.instances.items[LEFT].mesh, s.instances.items[RIGHT].mesh);
    s.instances.items[LEFT].receives_no_light = false;
    expect_near(scene_area(&s), 10, 1e-6);
    scene_free(&s);
    gltf_free(doc);
    probe_free(&p);
}

static void something_must_receive_light(void **state)
{
    (void)state;
    model *m = slabs("{}");
    model_extras(m, model_wrap(m, (pose){0}), "{'bake_receive_light': 0}");
    probe p;
    error err;
    assert_int_equal(probe_try(m, DEFAULTS, &p, &err), STATUS_BAD_SCENE);
    expect_text(err.message, "bake_receive_light");
    probe_free(&p);
}

static void texel_scale_multiplies_texels_to_the_metre(void **state)
{
    (void)state;
    probe p = probe_bake(slabs("{'bake_texel_scale': 3}"), COARSE);
    expect_near(probe_texels(&p, RIGHT), 20 * 20, 4);
    expect_near(probe_texels(&p, LEFT), 60 * 60, 36);
    expect_near(probe_range(&p, LEFT).least, 1, 1e-3);
    probe_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_object_may_cast_no_shadow),
        cmocka_unit_test(an_object_with_no_texels_keeps_its_shadow_and_its_mesh),
        cmocka_unit_test(something_must_receive_light),
        cmocka_unit_test(texel_scale_multiplies_texels_to_the_metre),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "core/scene/material.h"
#include "tests/support/gltf_sample.h"
#include "tests/support/test.h"

#define ANYWHERE ((dvec2){0.25, 0.25})
#define expect_color(value, r, g, b) expect_near(length(sub(value, (dvec3){r, g, b})), 0, 1e-6)

static sample quad_of(const char *material)
{
    sample d = sample_quad();
    sample_set(&d, "materials", "[{}]");
    sample_set(&d, "materials/0", material);
    sample_set(&d, "meshes/0/primitives/0/material", "0");
    return d;
}

/* Frees the sample. */
static scene scene_of(sample d)
{
    scene s;
    error err;
    expect_ok(scene_from_source(sample_save_glb(&d), &s, &err), &err);
    sample_free(&d);
    return s;
}

static void no_material_is_white_and_opaque(void **state)
{
    (void)state;
    scene s = scene_of(sample_quad());
    expect_color(material_albedo(&s, 0, 1, ANYWHERE), 1, 1, 1);
    expect_color(material_emission(&s, 0, 1, ANYWHERE), 0, 0, 0);
    expect_color(material_transmittance(&s, 0, 1, ANYWHERE), 0, 0, 0);
    scene_free(&s);
}

static void factors_share_out_the_light(void **state)
{
    (void)state;
    scene s = scene_of(quad_of("{'pbrMetallicRoughness': {'baseColorFactor': [1, 0.5, 0, 0.5]},"
                               " 'alphaMode': 'BLEND', 'emissiveFactor': [0, 1, 0.5], 'extensions': {"
                               " 'KHR_materials_emissive_strength': {'emissiveStrength': 8},"
                               " 'KHR_materials_transmission': {'transmissionFactor': 0.2}}}"));
    expect_color(material_albedo(&s, 0, 0, ANYWHERE), 0.4, 0.2, 0);
    expect_color(material_emission(&s, 0, 0, ANYWHERE), 0, 4, 2);
    expect_color(material_transmittance(&s, 0, 0, ANYWHERE), 0.6, 0.55, 0.5);
    scene_free(&s);
}

static void children_inherit_extras(void **state)
{
    (void)state;
    sample d = sample_quad();
    sample_set(&d, "nodes",
               "[{'extras': {'bake_cast_shadow': 0, 'bake_detail': true}, 'children': [1, 2]}, {'mesh': 0},"
               " {'mesh': 0, 'extras': {'bake_cast_shadow': 1.0, 'bake_detail': false}},"
               " {'mesh': 0, 'extras': 'any value is allowed'}]");
    sample_set(&d, "scenes/0/nodes", "[0, 3]");
    scene s = scene_of(d);
    const scene_instance *placed = s.instances.items;
    assert_true(placed[0].casts_no_shadow && placed[0].detail == DETAIL_YES);
    assert_true(!placed[1].casts_no_shadow && placed[1].detail == DETAIL_NO);
    assert_true(!placed[2].casts_no_shadow && placed[2].detail == DETAIL_AUTO);
    scene_free(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_material_is_white_and_opaque),
        cmocka_unit_test(factors_share_out_the_light),
        cmocka_unit_test(children_inherit_extras),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A warning about a mesh, a material, an image or a light says where in the scene that is. */
#include "tests/support/gltf_sample.h"
#include "tests/support/test.h"
#include "tests/support/warned.h"

/* Node 2 is at the origin. Its mesh, the second, is a painted square about (1, 1, -1). */
static model *floor_and_far_square(void)
{
    model *m = model_floor_and_lamp();
    int square = model_mesh(m);
    model_paint(m, XYZ(0.5, 0.5, 0.5));
    model_floor(m, XYZ(1, 1, -1), 0.5, 0.5);
    named(m, model_place(m, square, (pose){0}), "Square");
    return m;
}

static json_t *last_of(const json_t *owner, const char *list)
{
    const json_t *items = json_object_get(owner, list);
    return json_array_get(items, json_array_size(items) - 1);
}

static json_t *misspelt(void) { return json_pack("{si}", "bake_radios", 1); }

static bytes damaged_png(void)
{
    bytes file = {0};
    expect(bytes_append(&file, "\x89PNG, but no more", 17), "no memory");
    return file;
}

static void a_mesh_and_a_material_are_where_they_are_used(void **state)
{
    (void)state;
    static const char *const lists[] = {"meshes", "materials"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        model *m = floor_and_far_square();
        json_object_set_new(last_of(model_json(m), lists[i]), "extras", misspelt());
        expect_warnings(m, COARSE, "ignored_feature ", "node 2 \"Square\" at (1, 1, -1): m");
    }
    model *m = floor_and_far_square();
    json_object_set_new(last_of(model_json(m), "materials"), "extensions",
                        json_pack("{s{si}}", "KHR_materials_volume", "attenuationDistance", 1));
    expect_warnings(m, COARSE, "ignored_feature ", "node 2 \"Square\" at (1, 1, -1): material");
}

static void an_unused_material_is_nowhere(void **state)
{
    (void)state;
    model *m = floor_and_far_square();
    json_array_append_new(json_object_get(model_json(m), "materials"),
                          json_pack("{so}", "extras", misspelt()));
    probe p = probe_bake(m, COARSE);
    assert_int_equal(json_array_size(p.warnings), 1);
    assert_null(json_at(p.warnings, "0/node"));
    assert_null(json_at(p.warnings, "0/position"));
    probe_free(&p);
}

static void an_unreadable_image_is_where_it_is_used(void **state)
{
    (void)state;
    model *m = floor_and_far_square();
    json_t *map = json_pack("{si}", "index", model_texture(m, damaged_png()));
    json_object_set_new(json_object_get(last_of(model_json(m), "materials"), "pbrMetallicRoughness"),
                        "baseColorTexture", map);
    expect_warnings(m, COARSE, "unreadable_image ", "node 2 \"Square\" at (1, 1, -1): image 0");

    m = model_floor_and_lamp();
    model_texture(m, damaged_png());
    model_extras(m, model_light(m, (lamp){LIGHT_SPOT, 100, .at = {1, 3, 0}, .outer = 0.5}),
                 "{'bake_cookie': 0}");
    expect_warnings(m, COARSE, "unreadable_image ", "node 2 at (1, 3, 0): image 0");
}

static void a_light_is_at_its_node(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    add_lamp(m, XYZ(1, 3, 0));
    json_object_set_new(last_of(json_at(model_json(m), "extensions/KHR_lights_punctual"), "lights"), "extras",
                        misspelt());
    expect_warnings(m, COARSE, "ignored_feature ", "node 2 \"Torch\" at (1, 3, 0): ");

    m = bare_floor(4);
    for (int i = 0; i < 5; i++) model_extras(m, add_lamp(m, XYZ(1, 3, 0)), "{'bake_mode': 'shadowmask'}");
    expect_warnings(m, COARSE, "shadowmask_full ", "\"Torch\" at (1, 3, 0): ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mesh_and_a_material_are_where_they_are_used),
        cmocka_unit_test(an_unused_material_is_nowhere),
        cmocka_unit_test(an_unreadable_image_is_where_it_is_used),
        cmocka_unit_test(a_light_is_at_its_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

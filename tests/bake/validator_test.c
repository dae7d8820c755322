/* Puts scene.glb to Khronos's glTF validator, which `make test` installs from npm. */
#include "core/io/gltf/document.h"
#include "core/io/gltf/glb.h"
#include "host/files.h"
#include "tests/support/gltf_sample.h"
#include "tests/support/picture.h"
#include "tests/support/probe.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define COARSE ((probe_options){.texel_size = 0.2})

static outcome validate(span glb)
{
    short_text folder = scratch_create(), path = format_text("%s/scene.glb", folder.text);
    error err;
    expect_ok(file_publish(folder.text, "scene.glb", glb, &err), &err);
    outcome verdict = process_run(ARGS("node", "tests/validator/validate.js", path.text));
    scratch_remove(folder.text);
    return verdict;
}

static void expect_valid(span glb)
{
    outcome verdict = validate(glb);
    expect(verdict.exit_status == 0, "%s%s", verdict.out, verdict.err);
    outcome_free(&verdict);
}

static void expect_valid_result(model *m, probe_options options)
{
    probe p = probe_bake(m, options);
    expect_valid(probe_content(&p, "scene.glb"));
    probe_free(&p);
}

static void the_validator_notices_a_fault(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    model_place(m, 99, (pose){0});
    bytes glb = model_finish(m);
    outcome verdict = validate(span_of(&glb));
    assert_int_equal(verdict.exit_status, 1);
    expect_text(verdict.out, "UNRESOLVED_REFERENCE");
    outcome_free(&verdict);
    array_free(&glb);
}

static void a_hall_of_shared_meshes_is_valid(void **state)
{
    (void)state;
    expect_valid_result(model_many_lights(2), COARSE);
}

static void meshes_that_are_cut_across_pages_are_valid(void **state)
{
    (void)state;
    model *m = model_many_lights(2);
    model_place(m, model_mesh(m), (pose){0});
    model_sphere(m, XYZ(-10, 0, 0), 6, 6); /* new vertices need normals of unit length */
    expect_valid_result(m, (probe_options){.texel_size = 0.2, .page_size = 16});
}

static void copies_for_other_scales_are_valid(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    int prop = model_mesh(m);
    model_paint(m, XYZ(0.8, 0.2, 0.2));
    model_box(m, XYZ(-0.2, 0, -0.2), XYZ(0.2, 0.3, 0.2));
    model_triangle(m, XYZ(0, 0, 0), XYZ(0, 1, 0), XYZ(0, 1, 0));
    model_paint(m, XYZ(0.2, 0.2, 0.8));
    model_sphere(m, XYZ(0, 0.5, 0), 0.2, 16);

    int parent = model_place(m, prop, (pose){.at = {1, 0, 0}, .turn = {0, 1, 0}});
    model_adopt(m, parent, model_place(m, prop, (pose){.at = {0, 1, 0}, .scale = {-1, 1, 1}}));
    model_adopt(m, parent, model_place(m, prop, (pose){.at = {3, 0, 0}, .scale = {5, 1, 0.5}}));
    model_light(m, (lamp){LIGHT_SPOT, .intensity = 50, .at = {0, 3, 1}, .outer = 0.5, .range = 9});
    model_light(m, (lamp){LIGHT_SUN, .intensity = 3});
    expect_valid_result(m, COARSE);
}

static void added_lights_and_their_files_are_valid(void **state)
{
    (void)state;
    static const char profile[] = "TILT=NONE\n1 -1 1 2 1 1 2 0 0 0 1 1 1 0 90 0 100 0";
    bytes cookie = picture_jpeg((bitmap){2, 1, (rgba8[]){RGBA(200, 90, 40, 255), RGBA(0, 0, 0, 255)}});
    probe_options options = COARSE;
    options.ies = (span){(const uint8_t *)profile, strlen(profile)}, options.cookie = span_of(&cookie);
    options.more =
        "{'lights': [{'type': 'point', 'ies': 'lamp.ies', 'position': [0, 1, 0], 'color': [1, 0, 0]},"
        " {'type': 'spot', 'cookie': 'cookie.png', 'position': [0, 1, 0], 'intensity': 1},"
        " {'type': 'disk', 'position': [0, 1, 0], 'direction': [1, -2, 3], 'up': [1, 0, 0]}]}";
    expect_valid_result(model_floor_and_lamp(), options);
    array_free(&cookie);
}

static void light_at_vertices_is_valid(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    int ball = model_mesh(m);
    model_sphere(m, XYZ(0, 0, 0), 0.25, 32);
    model_place(m, ball, (pose){.at = {0, 0.5, 0}});
    model_place(m, ball, (pose){.at = {1, 0.5, 0}, .scale = {-1, 1, 1}});
    probe p = probe_bake(m, (probe_options){.texel_size = 0.2, .detail_lighting = "vertex"});
    span glb = probe_content(&p, "scene.glb");
    expect(memmem(glb.data, glb.size, "_IRRADIANCE", 11), "no vertex is lit");
    expect_valid(glb);
    probe_free(&p);
}

/* Backs -------------------------------------------------------------------------------------------------- */

#define PRIMITIVE "meshes/0/primitives/0/"
#define ADD(d, path, shape, type, values) sample_add_accessor(d, path, shape, type, values, sizeof(values))

static const float sheet_uv[] = {0.1f, 0.1f, 0.9f, 0.1f, 0.9f, 0.9f, 0.1f, 0.9f};

/* A double-sided square with a normal map, and a lamp behind it. */
static sample sheet(void)
{
    static const sample_edit edits[] = {
        {"accessors/0/min", "[0, 0, 0]"},
        {"accessors/0/max", "[1, 1, 0]"},
        {"nodes/1/translation", "[0.5, 0.5, -1]"},
        {"materials", "[{'doubleSided': true, 'normalTexture': {'index': 0, 'scale': 0.5}}]"},
        {"textures", "[{'source': 0}]"},
        {"images", "[{'mimeType': 'image/png'}]"},
        {PRIMITIVE "material", "0"},
    };
    sample d = sample_quad();
    sample_apply(&d, edits, COUNT_OF(edits));
    ADD(&d, PRIMITIVE "attributes/TEXCOORD_0", "VEC2", COMPONENT_FLOAT, sheet_uv);
    bytes png = picture_png((bitmap){1, 1, &RGBA(128, 128, 255, 255)});
    sample_add_view(&d, "images/0/bufferView", png.items, png.count);
    array_free(&png);
    return d;
}

static void use_extension(sample *d, const char *name)
{
    sample_set(d, "extensionsUsed/99", format_text("'%s'", name).text);
}

static void set_on_last_accessor(sample *d, const char *key, const char *json)
{
    size_t last = json_array_size(json_at(d->root, "accessors")) - 1;
    sample_set(d, format_text("accessors/%zu/%s", last, key).text, json);
}

/* Bakes it, checks the source and the result, and returns the result's JSON. */
static json_t *valid_result_of(sample *d, probe_options options)
{
    probe p;
    error err;
    span source = sample_save_glb(d).file, text, chunk;
    expect_valid(source);
    expect_ok(probe_try_file(source, options, &p, &err), &err);
    expect_valid(probe_content(&p, "scene.glb"));
    expect_ok(glb_split(probe_content(&p, "scene.glb"), &text, &chunk, &err), &err);
    json_t *root = json_loadb((const char *)text.data, text.size, 0, NULL);
    probe_free(&p);
    return root;
}

/* Both whole and cut across small pages. Frees the sample. */
static void expect_valid_with_backs(sample *d)
{
    for (int cut = 0; cut < 2; cut++) {
        json_t *root = valid_result_of(
            d, (probe_options){.texel_size = 0.05, .page_size = cut ? 16 : 0, .bounces = GIVEN(0)});
        const json_t *primitives = json_at(root, "meshes/0/primitives");
        assert_in_range(json_array_size(primitives), cut ? 4 : 2, cut ? 100 : 2);
        for (size_t i = 0; i < json_array_size(primitives); i++)
            expect(json_integer_value(json_at(json_array_get(primitives, i), "material")) > 0,
                   "primitive %zu is still double-sided", i);
        json_decref(root);
    }
    sample_free(d);
}

static void backs_of_a_skin_are_valid(void **state)
{
    (void)state;
    static const uint8_t joints[4][4] = {{0}, {0, 1}, {1}, {1, 0}};
    static const float weights[4][4] = {{1}, {0.5f, 0.5f}, {1}, {0.75f, 0.25f}};
    static const sample_edit edits[] = {{"nodes/0/skin", "0"},
                                        {"nodes/2", "{'children': [3]}"},
                                        {"nodes/3", "{}"},
                                        {"scenes/0/nodes/2", "2"},
                                        {"skins", "[{'joints': [2, 3]}]"}};
    sample d = sheet();
    sample_apply(&d, edits, COUNT_OF(edits));
    ADD(&d, PRIMITIVE "attributes/JOINTS_0", "VEC4", COMPONENT_U8, joints);
    ADD(&d, PRIMITIVE "attributes/WEIGHTS_0", "VEC4", COMPONENT_FLOAT, weights);
    expect_valid_with_backs(&d);
}

static void backs_with_morph_targets_are_valid(void **state)
{
    (void)state;
    static const float tangents[4][4] = {{1, 0, 0, 1}, {0.8f, 0.6f, 0, 1}, {1, 0, 0, 1}, {0.6f, 0.8f, 0, 1}};
    static const vec3 deltas[] = {{0, 0, 0}, {0, 0.5f, 0}, {0, 0, 0.25f}, {0, 0, 0}};
    sample d = sheet();
    sample_set(&d, PRIMITIVE "targets", "[{}]");
    sample_set(&d, "meshes/0/weights", "[0.5]");
    ADD(&d, PRIMITIVE "attributes/TANGENT", "VEC4", COMPONENT_FLOAT, tangents);
    ADD(&d, PRIMITIVE "targets/0/NORMAL", "VEC3", COMPONENT_FLOAT, deltas);
    ADD(&d, PRIMITIVE "targets/0/TANGENT", "VEC3", COMPONENT_FLOAT, deltas);
    ADD(&d, PRIMITIVE "targets/0/POSITION", "VEC3", COMPONENT_FLOAT, deltas);
    set_on_last_accessor(&d, "min", "[0, 0, 0]");
    set_on_last_accessor(&d, "max", "[0, 0.5, 0.25]");
    expect_valid_with_backs(&d);
}

static void quantized_backs_are_valid(void **state)
{
    (void)state;
    /* A byte of -128 has no negative. */
    static const int8_t directions[4][4] = {
        {-128, 0, 0, 127}, {-90, 90, 0, 127}, {-127, 0, 0, -128}, {-90, -90, 0, -127}};
    static const int8_t normals[4][4] = {{0, 0, 127}, {20, 0, 125}, {0, 20, 125}, {0, 0, 127}};
    sample d = sheet();
    use_extension(&d, "KHR_mesh_quantization");
    sample_set(&d, "extensionsRequired", "['KHR_mesh_quantization']");
    ADD(&d, PRIMITIVE "attributes/TANGENT", "VEC4", COMPONENT_I8, directions);
    set_on_last_accessor(&d, "normalized", "true");
    ADD(&d, PRIMITIVE "attributes/NORMAL", "VEC4", COMPONENT_I8, normals);
    set_on_last_accessor(&d, "normalized", "true");
    set_on_last_accessor(&d, "type", "'VEC3'");
    size_t view = json_array_size(json_at(d.root, "bufferViews")) - 1;
    sample_set(&d, format_text("bufferViews/%zu/byteStride", view).text, "4");
    expect_valid_with_backs(&d);
}

static void backs_of_gpu_instances_are_valid(void **state)
{
    (void)state;
    static const vec3 places[] = {{0, 0, 0}, {2, 0, 0}, {4, 0, 0}};
    sample d = sheet();
    use_extension(&d, "EXT_mesh_gpu_instancing");
    ADD(&d, "nodes/0/extensions/EXT_mesh_gpu_instancing/attributes/TRANSLATION", "VEC3", COMPONENT_FLOAT,
        places);
    expect_valid_with_backs(&d);
}

static void backs_of_a_mesh_that_keeps_its_coordinates_are_valid(void **state)
{
    (void)state;
    sample d = sheet();
    ADD(&d, PRIMITIVE "attributes/TEXCOORD_1", "VEC2", COMPONENT_FLOAT, sheet_uv);
    json_t *root = valid_result_of(&d, (probe_options){.texel_size = 0.05, .more = "{'uv': 'keep'}"});
    assert_int_equal(json_array_size(json_at(root, "meshes/0/primitives")), 2);
    json_decref(root);
    sample_free(&d);
}

static void a_set_that_makes_way_for_the_lightmap_is_valid(void **state)
{
    (void)state;
    for (int reads_first = 0; reads_first < 2; reads_first++) {
        sample d = sheet();
        ADD(&d, PRIMITIVE "attributes/TEXCOORD_1", "VEC2", COMPONENT_FLOAT, sheet_uv);
        sample_set(&d, "materials/0/normalTexture/texCoord", "1");
        if (reads_first) sample_set(&d, "materials/0/emissiveTexture", "{'index': 0}");
        json_t *root = valid_result_of(
            &d, (probe_options){.texel_size = 0.1, .more = "{'engine_layout': true, 'uv': 'keep'}"});
        for (int copy = 1; copy <= 2; copy++) /* the front's and the back's */
            assert_int_equal(json_integer_value(json_at(
                                 root, format_text("materials/%d/normalTexture/texCoord", copy).text)),
                             2 * reads_first);
        json_decref(root);
        sample_free(&d);
    }
}

static void backs_of_strips_and_fans_are_valid(void **state)
{
    (void)state;
    static const uint8_t strip[] = {1, 2, 0, 3};
    sample d = sheet();
    sample_set(&d, PRIMITIVE "mode", "5");
    ADD(&d, PRIMITIVE "indices", "SCALAR", COMPONENT_U8, strip);
    expect_valid_with_backs(&d);

    d = sheet();
    sample_set(&d, PRIMITIVE "mode", "6");
    sample_set(&d, PRIMITIVE "indices", NULL);
    expect_valid_with_backs(&d);
}

static json_t *material_at(json_t *root, const char *owner)
{
    const json_t *number = json_at(root, format_text("meshes/0/primitives/%s/material", owner).text);
    return json_array_get(json_at(root, "materials"), (size_t)json_integer_value(number));
}

#define MAPPING "/extensions/KHR_materials_variants/mappings/"

static void a_back_shows_only_in_variants_that_are_double_sided(void **state)
{
    (void)state;
    static const sample_edit edits[] = {
        {"extensions/KHR_materials_variants/variants", "[{'name': 'a'}, {'name': 'b'}]"},
        {"materials/1", "{'name': 'two', 'doubleSided': true}"},
        {"materials/2", "{'name': 'one'}"},
        {"meshes/0/primitives/0/extensions/KHR_materials_variants/mappings",
         "[{'material': 1, 'variants': [0]}, {'material': 2, 'variants': [1]}]"},
    };
    sample d = sheet();
    use_extension(&d, "KHR_materials_variants");
    sample_apply(&d, edits, COUNT_OF(edits));
    json_t *root = valid_result_of(&d, COARSE), *two = material_at(root, "1" MAPPING "0");
    assert_ptr_equal(two, material_at(root, "0" MAPPING "0"));
    assert_string_equal(json_string_value(json_at(two, "name")), "two");
    assert_null(json_at(two, "doubleSided"));

    json_t *absent = material_at(root, "1" MAPPING "1");
    assert_ptr_equal(material_at(root, "0" MAPPING "1"), json_at(root, "materials/2"));
    assert_string_equal(json_string_value(json_at(absent, "alphaMode")), "MASK");
    assert_true(json_is_number(json_at(absent, "pbrMetallicRoughness/baseColorFactor/3")));
    expect_near(json_number_value(json_at(absent, "pbrMetallicRoughness/baseColorFactor/3")), 0, 0);
    json_decref(root);
    sample_free(&d);
}

/* The last value that the first animation gives the scale of a primitive's normal map. */
static double animated_scale(span glb, int primitive)
{
    gltf *doc;
    error err;
    expect_ok(gltf_parse(&(gltf_source){.file = glb}, &doc, &err), &err);
    const json_t *material =
        json_at(doc->root, format_text("meshes/0/primitives/%d/material", primitive).text);
    short_text wanted = format_text("/materials/%d/normalTexture/scale", (int)json_integer_value(material));
    json_t *channels = json_at(doc->root, "animations/0/channels");
    double value = NAN;
    for (size_t i = 0; i < json_array_size(channels); i++) {
        json_t *channel = json_array_get(channels, i);
        const json_t *pointer = json_at(channel, "target/extensions/KHR_animation_pointer/pointer");
        if (strcmp(json_string_value(pointer), wanted.text) != 0) continue;
        int sampler = (int)json_integer_value(json_at(channel, "sampler"));
        const json_t *values =
            json_at(doc->root, format_text("animations/0/samplers/%d/output", sampler).text);
        accessor_read(&doc->accessors.items[json_integer_value(values)], 1, &value);
    }
    gltf_free(doc);
    return value;
}

static void an_animated_normal_map_stays_turned_on_a_back(void **state)
{
    (void)state;
    static const float seconds[] = {0, 1}, scales[] = {0.5f, 2};
    sample d = sheet();
    use_extension(&d, "KHR_animation_pointer");
    sample_set(&d, "animations",
               "[{'samplers': [{}], 'channels': [{'sampler': 0, 'target': {'path': 'pointer', 'extensions':"
               " {'KHR_animation_pointer': {'pointer': '/materials/0/normalTexture/scale'}}}}]}]");
    ADD(&d, "animations/0/samplers/0/output", "SCALAR", COMPONENT_FLOAT, scales);
    ADD(&d, "animations/0/samplers/0/input", "SCALAR", COMPONENT_FLOAT, seconds);
    set_on_last_accessor(&d, "min", "[0]");
    set_on_last_accessor(&d, "max", "[1]");

    probe p;
    error err;
    expect_ok(probe_try_file(sample_save_glb(&d).file, COARSE, &p, &err), &err);
    expect_near(animated_scale(probe_content(&p, "scene.glb"), 0), 2, 0);
    expect_near(animated_scale(probe_content(&p, "scene.glb"), 1), -2, 0);
    probe_free(&p);
    expect_valid_with_backs(&d);
}

static void parts_and_levels_are_valid(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    int fitting = model_mesh(m);
    model_material(m, "{'doubleSided': true}");
    model_sphere(m, XYZ(0, 2, 0), 0.05, 8); /* the lamp's bulb */
    model_floor(m, XYZ(1, 1, 0), 1, 1);
    model_material(m, "{'name': 'Collider'}");
    model_box(m, XYZ(-1, 0, -1), XYZ(-0.5, 1, -0.5));
    for (int level = 0; level < 2; level++)
        model_extras(m, model_place(m, fitting, (pose){0}), level ? "{'bake_role': 'lod'}" : "{}");
    expect_valid_result(
        m, (probe_options){.texel_size = 0.2,
                           .more = "{'objects': [{'material': 'Collider', 'bake_role': 'hidden'}]}"});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_validator_notices_a_fault),
        cmocka_unit_test(a_hall_of_shared_meshes_is_valid),
        cmocka_unit_test(meshes_that_are_cut_across_pages_are_valid),
        cmocka_unit_test(copies_for_other_scales_are_valid),
        cmocka_unit_test(added_lights_and_their_files_are_valid),
        cmocka_unit_test(light_at_vertices_is_valid),
        cmocka_unit_test(backs_of_a_skin_are_valid),
        cmocka_unit_test(backs_with_morph_targets_are_valid),
        cmocka_unit_test(quantized_backs_are_valid),
        cmocka_unit_test(backs_of_gpu_instances_are_valid),
        cmocka_unit_test(backs_of_a_mesh_that_keeps_its_coordinates_are_valid),
        cmocka_unit_test(a_set_that_makes_way_for_the_lightmap_is_valid),
        cmocka_unit_test(backs_of_strips_and_fans_are_valid),
        cmocka_unit_test(a_back_shows_only_in_variants_that_are_double_sided),
        cmocka_unit_test(an_animated_normal_map_stays_turned_on_a_back),
        cmocka_unit_test(parts_and_levels_are_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

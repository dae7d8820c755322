/* Files as real tools save them, files that are no glTF, and lights that the settings add. */
#include "host/files.h"
#include "tests/support/gltf_sample.h"
#include "tests/support/probe.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define TEXEL 0.05
#define COARSE ((probe_options){.texel_size = TEXEL})
#define DIRECT ((probe_options){.texel_size = TEXEL, .bounces = GIVEN(0)})

static bytes fixture(const char *name)
{
    bytes file = {0};
    error err;
    expect_ok(file_read(format_text("tests/fixtures/%s.glb", name).text, &file, &err), &err);
    return file;
}

static void expect_valid(const probe *p)
{
    short_text folder = scratch_create();
    error err;
    expect_ok(file_publish(folder.text, "scene.glb", probe_content(p, "scene.glb"), &err), &err);
    outcome o = process_run(
        ARGS("node", "tests/validator/validate.js", format_text("%s/scene.glb", folder.text).text));
    expect(o.exit_status == 0, "%s%s", o.out, o.err);
    outcome_free(&o);
    scratch_remove(folder.text);
}

/* Quantizing moves a surface a little, so the point is dropped onto the highest one. */
static double lux_from_above(const probe *p, double x, double z)
{
    double top = -INFINITY;
    for (const probe_triangle *t = p->triangles.items; t < p->triangles.items + p->triangles.count; t++) {
        bool inside = area_normal(t->world[0], t->world[1], t->world[2]).y > 0.01;
        for (int k = 0; k < 3; k++)
            inside &= area_normal(t->world[k], t->world[(k + 1) % 3], XYZ(x, 0, z)).y >= 0;
        if (inside) top = maxd(top, t->world[0].y);
    }
    return probe_lux(p, XYZ(x, top, z));
}

static double stated_candela(span glb)
{
    const char *at = memmem(glb.data, glb.size, "\"intensity\":", 12);
    expect(at, "the file states no intensity");
    return strtod(at + 12, NULL);
}

static void every_form_of_the_yard_gives_the_lux_that_it_states(void **state)
{
    (void)state;
    static const char *const forms[][2] = {
        {"blender", "TEXCOORD_1"},
        {"quantized", "KHR_mesh_quantization"},
        {"meshopt", "EXPONENTIAL"},
        {"meshopt-khr", "KHR_meshopt_compression"},
        {"instanced", "EXT_mesh_gpu_instancing"},
        {"draco", "KHR_draco_mesh_compression"},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        bytes file = fixture(forms[i][0]);
        assert_non_null(memmem(file.items, file.count, forms[i][1], strlen(forms[i][1])));
        probe p;
        error err;
        expect_ok(probe_try_file(span_of(&file), DIRECT, &p, &err), &err);
        assert_int_equal(json_array_size(p.warnings), 0); /* so the crates' coordinates are usable */
        size_t of_crates = 0; /* which keep their coordinates, and so are not cut as the ground is */
        for (size_t k = 0; k < p.triangles.count; k++)
            of_crates += p.triangles.items[k].node != p.triangles.items[0].node;
        assert_int_equal(of_crates, 3 * 12);

        double candela = stated_candela(span_of(&file));
        expect_near(lux_from_above(&p, 0, 0) / candela, 0.25, 0.0025);
        expect_near(lux_from_above(&p, 1, 0) / candela, 1.5 / pow(3.25, 1.5), 0.0025);
        expect_near(lux_from_above(&p, -1, 1) / candela, 1.5 / pow(4.25, 1.5), 0.0017);
        expect_near(lux_from_above(&p, 1.45, 0), 0, 0);
        if (i >= 4) expect_valid(&p);
        probe_free(&p);
        array_free(&file);
    }
}

static void damaged_compression_is_read_or_refused(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int form = 0; form < 2; form++) {
        bytes file = fixture(form ? "draco" : "instanced");
        uint32_t json_size;
        memcpy(&json_size, file.items + 12, sizeof json_size);
        size_t refused = 0;
        for (size_t at = 28 + json_size; at < file.count; at++) {
            uint8_t was = file.items[at];
            file.items[at] = (uint8_t)random_between(&seed, 0, 256);
            scene s;
            error err;
            refused += scene_from_source((gltf_source){.file = span_of(&file)}, &s, &err) != STATUS_OK;
            scene_free(&s);
            file.items[at] = was;
        }
        assert_true(refused > 20);
        array_free(&file);
    }
}

static void expect_refusal(gltf_source source, status wanted, const char *part)
{
    scene s;
    error err;
    assert_int_equal(scene_from_source(source, &s, &err), wanted);
    expect_text(err.message, part);
}

static void sizes_are_checked_before_they_are_allocated(void **state)
{
    (void)state;
    static const uint8_t billions[] = "DRACO\2\2\1\0\0\0\xFF\xFF\xFF\xFF\7\3";
    sample d = sample_quad();
    sample_add_view(&d, "meshes/0/primitives/0/extensions/KHR_draco_mesh_compression/bufferView", billions,
                    sizeof billions);
    expect_refusal(sample_save_glb(&d), STATUS_LIMIT, "triangles");
    sample_free(&d);

    static const char *const streams[][2] = {
        {"'mode': 'ATTRIBUTES', 'byteStride': 4, 'count': 1e9", "cut short"},
        {"'mode': 'ATTRIBUTES', 'byteStride': 4, 'count': 3", "comes to 12 bytes"},
        {"'mode': 'ATTRIBUTES', 'byteStride': 2, 'count': 2e9", "no mode"},
        {"'mode': 'TRIANGLES', 'byteStride': 4, 'count': 1e9", "no mode"},
        {"'mode': 'ATTRIBUTES', 'byteStride': 4, 'count': 1e9, 'filter': 'QUATERNION'", "no filter"},
    };
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        d = sample_quad();
        sample_set(&d, "extensionsUsed", "['EXT_meshopt_compression']");
        sample_set(&d, "buffers/1", "{'byteLength': 4e9}");
        sample_set(&d, "bufferViews/3", "{'buffer': 1, 'byteLength': 4e9}");
        sample_set(&d, "bufferViews/3/extensions/EXT_meshopt_compression",
                   format_text("{'buffer': 0, 'byteLength': 48, %s}", streams[i][0]).text);
        expect_refusal(sample_save_glb(&d), STATUS_BAD_SCENE, streams[i][1]);
        sample_free(&d);
    }

    d = sample_quad();
    sample_set(&d, "accessors/3", "{'type': 'VEC3', 'componentType': 5126, 'count': 60000}");
    for (int i = 2; i < 20; i++) {
        sample_set(&d, format_text("nodes/%d", i).text,
                   "{'mesh': 0, 'extensions': {'EXT_mesh_gpu_instancing': {'attributes': {'SCALE': 3}}}}");
        sample_set(&d, format_text("scenes/0/nodes/%d", i).text, format_text("%d", i).text);
    }
    expect_refusal(sample_save_glb(&d), STATUS_LIMIT, "1000000 instances");
    sample_free(&d);
}

static void other_formats_are_told_how_to_become_gltf(void **state)
{
    (void)state;
    static const char *const files[][2] = {
        {"# Blender 3.4.1\r\no Cube\r\nv 1 1 -1\r\n", "an OBJ file"},
        {"Kaydara FBX Binary  ", "an FBX file"},
        {"; FBX 7.4.0 project file", "FBX file"},
        {"<?xml version=\"1.0\"?>\n<COLLADA>", "COLLADA"},
        {"PXR-USDC", "a USD file"},
        {"BLENDER-v304REND", "a .blend file"},
        {"\x28\xB5\x2F\xFD", "a .blend file"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        gltf_source source = {.file = {(const uint8_t *)files[i][0], strlen(files[i][0])}};
        expect_refusal(source, STATUS_BAD_SCENE, files[i][1]);
        expect_refusal(source, STATUS_BAD_SCENE, "Punctual Lights");
    }
}

static void what_bears_on_light_is_followed_or_told(void **state)
{
    (void)state;
    static const struct {
        const char *warning;
        sample_edit edit;
    } cases[] = {
        {"EXT_lights_image_based", {"extensionsUsed/1", "'EXT_lights_image_based'"}},
        {"bake_cookie is ignored", {"nodes/1/extras/bake_cookie", "0"}},
        {"Set bake_cookie_size", {"nodes/1/extras/bake_cookie_sise", "1"}},
        {"OMI_environment_sky", {"extensionsUsed/1", "'OMI_environment_sky'"}},
        {"ADOBE_", {"materials/0/extensions/ADOBE_materials_thin_transparency/transmissionFactor", "1"}},
        {"none is on a visible node", {"scenes/0/nodes", "[0]"}},
        {"none is on a visible node", {"nodes/1/extensions/KHR_node_visibility/visible", "false"}},
        {"material 0 \"Wax\"", {"materials/0/extensions/KHR_materials_volume/attenuationDistance", "1"}},
        {"blocks light",
         {"materials/0/extensions/KHR_materials_diffuse_transmission/diffuseTransmissionFactor", "1"}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sample d = sample_quad();
        sample_set(&d, "materials", "[{'name': 'Wax'}]");
        sample_set(&d, "meshes/0/primitives/0/material", "0");
        sample_apply(&d, &cases[i].edit, 1);
        probe p;
        error err;
        expect_ok(
            probe_try_file(sample_save_glb(&d).file, (probe_options){.texel_size = 0.5, .sky = 1}, &p, &err),
            &err);
        assert_string_equal(json_string_value(json_at(p.warnings, "0/code")), "ignored_feature");
        expect_text(json_string_value(json_at(p.warnings, "0/message")), cases[i].warning);
        probe_free(&p), sample_free(&d);
    }

    sample d = sample_quad();
    sample_set(
        &d, "materials",
        "[{'extensions': {'KHR_materials_pbrSpecularGlossiness': {'diffuseFactor': [0.5, 0, 0, 1]}}}]");
    scene s;
    error err;
    expect_ok(scene_from_source(sample_save_glb(&d), &s, &err), &err);
    expect_near(s.materials.items[0].color.x, 0.5, 0);
    scene_free(&s), sample_free(&d);
}

static model *floor_and_post(void)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), 4, 4);
    model_box(m, XYZ(0.8, 0, 0.8), XYZ(1.2, 0.5, 1.2));
    return m;
}

static void a_sun_shines_from_its_azimuth(void **state)
{
    (void)state;
    probe east = probe_bake(
        floor_and_post(),
        (probe_options){.texel_size = TEXEL, .bounces = GIVEN(0), .more = "{'sun': [90, 30, 1000]}"});
    expect_near(probe_lux(&east, XYZ(1.6, 0, 1)), 500, 1);
    expect_near(probe_lux(&east, XYZ(0.4, 0, 1)), 0, 0);
    probe north =
        probe_bake(floor_and_post(),
                   (probe_options){.texel_size = TEXEL, .bounces = GIVEN(0), .more = "{'sun': [0, 0, 8]}"});
    expect_near(probe_lux(&north, XYZ(1, 0.25, 0.8)), 8, 0.01);
    probe_free(&east), probe_free(&north);
}

static void added_lights_are_baked_and_are_in_the_result(void **state)
{
    (void)state;
    probe p =
        probe_bake(model_floor_and_lamp(),
                   (probe_options){
                       .texel_size = TEXEL,
                       .more = "{'sun': [0, 90, 3], 'lights': ["
                               "{'type': 'point', 'intensity': 8, 'position': [0, 1, 0], 'color': [1, 0, 0]},"
                               "{'type': 'spot', 'intensity': 45, 'position': [0, 3, 0]}]}"});
    expect_near(probe_color(&p, XYZ(0, 0, 0)).x, 25 + 3 + 8 + 5, 0.2);
    expect_near(probe_color(&p, XYZ(0, 0, 0)).y, 25 + 3 + 5, 0.2);
    assert_int_equal(json_array_size(json_at(p.manifest, "lights")), 4);
    expect_valid(&p);

    probe again;
    error err;
    expect_ok(probe_try_file(probe_content(&p, "scene.glb"), COARSE, &again, &err), &err);
    expect_near(probe_lux(&again, XYZ(0.5, 0, 1)), probe_lux(&p, XYZ(0.5, 0, 1)), 0.01);
    probe_free(&p), probe_free(&again);
}

static void a_lamp_very_far_away_still_lights_and_shadows(void **state)
{
    (void)state;
    static const double distances[] = {2e3, 4e3, 1e6, 1e8, 5e8};
    for (size_t i = 0; i < 2 * COUNT_OF(distances); i++) {
        model *m = floor_and_post();
        double d = distances[i / 2];
        model_light(m, (lamp){LIGHT_POINT, .intensity = d * d, .at = {0.8 * d, 0.6 * d, 0}});
        probe p = probe_bake(m, (probe_options){.texel_size = TEXEL,
                                                .quality = GIVEN(i % 2 ? QUALITY_STANDARD : QUALITY_EXACT),
                                                .bounces = GIVEN(0)});
        expect_near(probe_lux(&p, XYZ(-1, 0, -1)), 0.6, 0.003);
        expect_near(probe_lux(&p, XYZ(0.5, 0, 1)), 0, 0);
        probe_free(&p);
    }
}

/* By a text of the same length. */
static void replace(bytes *file, const char *old, const char *new)
{
    uint8_t *at = memmem(file->items, file->count, old, strlen(old));
    expect(at && strlen(old) == strlen(new), "cannot replace %s", old);
    for (size_t i = 0; new[i]; i++) at[i] = (uint8_t) new[i];
}

static void draco_primitives_that_share_accessors_keep_their_own_data(void **state)
{
    (void)state;
    bytes file = fixture("draco");
    probe own, shared;
    error err;
    expect_ok(probe_try_file(span_of(&file), COARSE, &own, &err), &err);
    replace(&file, "\"indices\":4", "\"indices\":0");
    replace(&file, "\"NORMAL\":8", "\"NORMAL\":3");
    expect_ok(probe_try_file(span_of(&file), COARSE, &shared, &err), &err);
    assert_int_equal(shared.triangles.count, own.triangles.count);
    for (size_t i = 0; i < own.triangles.count; i++)
        assert_memory_equal(shared.triangles.items[i].world, own.triangles.items[i].world, 3 * sizeof(dvec3));
    assert_string_equal(digest_of(probe_content(&shared, "lightmap-0.exr")).hex,
                        digest_of(probe_content(&own, "lightmap-0.exr")).hex);
    expect_valid(&shared);
    probe_free(&own);
    probe_free(&shared);
    array_free(&file);
}

static void a_repeated_key_takes_its_last_value(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    json_object_set_new(json_at(model_json(m), "extensions/KHR_lights_punctual/lights/0"), "INTENSITY",
                        json_integer(200));
    bytes file = model_finish(m);
    replace(&file, "INTENSITY", "intensity");
    probe p;
    error err;
    expect_ok(probe_try_file(span_of(&file), COARSE, &p, &err), &err);
    expect_near(probe_lux(&p, XYZ(0, 0, 0)), 50, 0.1);
    expect_valid(&p);
    probe_free(&p);
    array_free(&file);
}

static void a_cone_may_open_past_a_right_angle(void **state)
{
    (void)state;
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), 6, 6);
    model_light(m, (lamp){LIGHT_SPOT, 100, .at = {0, 1, 0}, .direction = {1, 0, 0}, .inner = PI / 2,
                          .outer = 5 * PI / 6});
    probe p = probe_bake(m, DEFAULTS);
    double ramp = 1 - sqrt(0.5) / sqrt(0.75); /* at 135 degrees */
    expect_near(probe_lux(&p, XYZ(1, 0, 0)), 100 / pow(2, 1.5), 0.1);
    expect_near(probe_lux(&p, XYZ(-1, 0, 0)), 100 / pow(2, 1.5) * ramp * ramp, 0.01);
    expect_near(probe_lux(&p, XYZ(-2, 0, 0)), 0, 0);
    probe_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_the_yard_gives_the_lux_that_it_states),
        cmocka_unit_test(damaged_compression_is_read_or_refused),
        cmocka_unit_test(sizes_are_checked_before_they_are_allocated),
        cmocka_unit_test(other_formats_are_told_how_to_become_gltf),
        cmocka_unit_test(what_bears_on_light_is_followed_or_told),
        cmocka_unit_test(a_sun_shines_from_its_azimuth),
        cmocka_unit_test(added_lights_are_baked_and_are_in_the_result),
        cmocka_unit_test(a_lamp_very_far_away_still_lights_and_shadows),
        cmocka_unit_test(draco_primitives_that_share_accessors_keep_their_own_data),
        cmocka_unit_test(a_repeated_key_takes_its_last_value),
        cmocka_unit_test(a_cone_may_open_past_a_right_angle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

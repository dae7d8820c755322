/* What the writer keeps, adds and leaves out. */
#include "core/io/gltf/document.h"
#include "core/io/gltf/json.h"
#include "tests/support/gltf_sample.h"
#include "tests/support/test.h"

#define PRIMITIVE "meshes/0/primitives/0/"

typedef struct {
    bytes glb;
    gltf_surfaces surfaces;
    gltf *doc; /* the GLB, parsed again */
} result;

static result write_source(gltf_source source, bool cut)
{
    gltf *doc;
    scene before, after;
    result r;
    error err;
    expect_ok(gltf_parse(&source, &doc, &err), &err);
    expect_ok(gltf_read_scene(doc, &before, &err), &err);
    atlas a = plain_atlas(&before, cut);
    expect_ok(gltf_write(doc, &before, &a, &(vertex_light){0}, &r.glb, &r.surfaces, &err), &err);

    expect_ok(gltf_parse(&(gltf_source){.file = span_of(&r.glb)}, &r.doc, &err), &err);
    expect_ok(gltf_read_scene(r.doc, &after, &err), &err);
    expect_near(scene_area(&after), scene_area(&before), 1e-6);
    atlas_free(&a);
    scene_free(&before);
    scene_free(&after);
    gltf_free(doc);
    return r;
}

/* Frees the sample. */
static result write_sample(sample *d, bool cut)
{
    result r = write_source(sample_save_gltf(d), cut);
    sample_free(d);
    return r;
}

static void result_free(result *r)
{
    gltf_free(r->doc);
    array_free(&r->glb);
    array_free(&r->surfaces);
}

static const accessor *accessor_at(const result *r, const char *path)
{
    const json_t *number = json_at(r->doc->root, path);
    expect(json_is_integer(number), "there is no %s", path);
    return &r->doc->accessors.items[json_integer_value(number)];
}

static void expect_element(const result *r, const char *path, uint32_t index, const double wanted[4])
{
    const accessor *a = accessor_at(r, path);
    double found[4];
    accessor_read(a, index, found);
    for (uint32_t i = 0; i < a->width; i++) expect_near(found[i], wanted[i], 1e-6);
}

static void expect_json(const result *r, const char *path, const char *wanted)
{
    bytes text = {0};
    json_t *value = json_at(r->doc->root, path);
    expect(value && gltf_json_print(value, &text) && array_push(&text, 0), "there is no %s", path);
    assert_string_equal((const char *)text.items, wanted);
    array_free(&text);
}

static bool holds(const result *r, const char *text)
{
    return memmem(r->glb.items, r->glb.count, text, strlen(text));
}

static void gives_a_second_layout_a_mesh_of_its_own(void **state)
{
    (void)state;
    sample d = sample_quad();
    sample_set(&d, "nodes/1/mesh", "0");
    result r = write_sample(&d, false);
    expect_json(&r, "nodes/0/mesh", "0");
    expect_json(&r, "nodes/1/mesh", "1");
    expect_json(&r, "meshes/1/name", "\"Quad\"");
    expect_json(&r, "accessors/0/max", "[1.0,1.0,0.0]");

    assert_int_equal(r.surfaces.count, 2);
    gltf_surface second = r.surfaces.items[1];
    assert_true(second.node == 1 && second.primitive == 0 && second.texcoord == 1);
    assert_true(second.scale.x == 16.0 / 256 && second.scale.y == 32.0 / 128);
    assert_true(second.offset.x == 16.0 / 256 && second.offset.y == 0);
    assert_int_equal(accessor_at(&r, PRIMITIVE "attributes/TEXCOORD_1")->count, 4);
    expect_element(&r, PRIMITIVE "attributes/TEXCOORD_1", 2, (double[4]){8.0 / 16, 8.0 / 32});
    assert_ptr_equal(accessor_at(&r, PRIMITIVE "attributes/TEXCOORD_0"),
                     accessor_at(&r, PRIMITIVE "attributes/TEXCOORD_1"));
    result_free(&r);
}

static uint32_t set_chosen_with(const char *materials, const char *primitive_extensions)
{
    static const float uv[4][2] = {{5, 6}};
    sample d = sample_quad();
    sample_add_accessor(&d, PRIMITIVE "attributes/TEXCOORD_0", "VEC2", COMPONENT_FLOAT, uv, sizeof uv);
    sample_set(&d, PRIMITIVE "attributes/TEXCOORD_1", "3");
    sample_set(&d, PRIMITIVE "material", "0");
    sample_set(&d, PRIMITIVE "extensions", primitive_extensions);
    sample_set(&d, "materials", materials);
    result r = write_sample(&d, false);
    uint32_t set = r.surfaces.items[0].texcoord;
    expect_element(&r, PRIMITIVE "attributes/TEXCOORD_0", 0, (double[4]){5, 6});
    expect_element(&r, PRIMITIVE "attributes/TEXCOORD_1", 0,
                   set == 1 ? (double[4]){0, 0} : (double[4]){5, 6});
    result_free(&r);
    return set;
}

static void leaves_materials_their_coordinates(void **state)
{
    (void)state;
    assert_int_equal(
        set_chosen_with("[{'extras': {'texCoord': 1}}, {'normalTexture': {'texCoord': 1}}]", NULL), 1);
    assert_int_equal(set_chosen_with("[{'normalTexture': {'texCoord': 1}}]", NULL), 2);
    assert_int_equal(set_chosen_with("[{'normalTexture': {'texCoord': 2, 'extensions':"
                                     " {'KHR_texture_transform': {'texCoord': 1}}}}]",
                                     NULL),
                     3);
    assert_int_equal(set_chosen_with("[{}, {'normalTexture': {'texCoord': 1}}]",
                                     "{'KHR_materials_variants': {'mappings': [{'material': 1}]}}"),
                     2);
}

static void blends_the_vertices_of_cut_pieces(void **state)
{
    (void)state;
    static const uint8_t colors[4][4] = {{0}, {255, 0, 0, 255}, {0, 255, 0, 255}},
                         joints[4][4] = {{0}, {7}, {5, 7}};
    static const float weights[4][4] = {{1}, {1}, {0.5f, 0.5f}, {1}};
    static const vec3 normals[4] = {{0, 0, 1}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    sample d = sample_quad();
    sample_add_accessor(&d, PRIMITIVE "attributes/COLOR_0", "VEC4", COMPONENT_U8, colors, sizeof colors);
    sample_set(&d, "accessors/3/normalized", "true");
    sample_add_accessor(&d, PRIMITIVE "attributes/JOINTS_0", "VEC4", COMPONENT_U8, joints, sizeof joints);
    sample_add_accessor(&d, PRIMITIVE "attributes/WEIGHTS_0", "VEC4", COMPONENT_FLOAT, weights,
                        sizeof weights);
    sample_add_accessor(&d, PRIMITIVE "attributes/NORMAL", "VEC3", COMPONENT_FLOAT, normals, sizeof normals);
    sample_set(&d, PRIMITIVE "targets", "[{'NORMAL': 6}]");
    sample_set(&d, PRIMITIVE "extras", "{'kept': true}");
    sample_set(&d, "meshes/0/primitives/1", "{'attributes': {'POSITION': 0}, 'mode': 0}");
    result r = write_sample(&d, true);

    expect_element(&r, PRIMITIVE "attributes/POSITION", 2, (double[4]){1, 0.5, 0});
    expect_element(&r, PRIMITIVE "attributes/NORMAL", 2, (double[4]){sqrt(0.5), sqrt(0.5), 0});
    expect_element(&r, PRIMITIVE "attributes/COLOR_0", 2, (double[4]){0.5, 0.5, 0, 1});
    expect_element(&r, PRIMITIVE "attributes/JOINTS_0", 2, (double[4]){7, 5});
    expect_element(&r, PRIMITIVE "attributes/WEIGHTS_0", 2, (double[4]){0.75, 0.25});
    expect_element(&r, PRIMITIVE "targets/0/NORMAL", 2, (double[4]){0.5, 0.5, 0});

    expect_json(&r, "meshes/0/primitives/1", "{\"attributes\":{\"POSITION\":0},\"mode\":0}");
    expect_element(&r, "meshes/0/primitives/1/attributes/POSITION", 2, (double[4]){1, 1, 0});
    expect_json(&r, "meshes/0/primitives/2/extras", "{\"kept\":true}");
    assert_int_equal(r.surfaces.items[1].primitive, 2);
    assert_true(r.surfaces.items[1].offset.y == 32.0 / 128);
    result_free(&r);
}

static void gives_a_normal_of_no_length_its_face(void **state)
{
    (void)state;
    sample d = sample_quad();
    sample_set(&d, "accessors/1/bufferView", NULL);
    result r = write_sample(&d, false);
    for (uint32_t v = 0; v < 6; v++)
        expect_element(&r, PRIMITIVE "attributes/NORMAL", v, (double[4]){0, 0, 1});
    result_free(&r);
}

static component_type index_type_for(uint32_t vertex_count)
{
    vec3 *positions = allocate(vec3, vertex_count);
    expect(positions, "out of memory");
    sample d = sample_quad();
    sample_set(&d, "meshes/0/primitives/0", "{'mode': 5}");
    sample_add_accessor(&d, PRIMITIVE "attributes/POSITION", "VEC3", COMPONENT_FLOAT, positions,
                        vertex_count * sizeof(vec3));
    free(positions);
    result r = write_sample(&d, false);
    component_type type = accessor_at(&r, PRIMITIVE "indices")->type;
    assert_null(json_at(r.doc->root, PRIMITIVE "mode"));
    result_free(&r);
    return type;
}

static void never_writes_the_restart_index(void **state)
{
    (void)state;
    assert_int_equal(index_type_for(65535), COMPONENT_U16);
    assert_int_equal(index_type_for(65536), COMPONENT_U32);
}

static void keeps_what_it_does_not_understand(void **state)
{
    (void)state;
    static const char extras[] =
        "\"extras\":[0.1,6378137.123456,1.0,-0.0,1e+300,9223372036854775807,"
        "9223372036854775808,-123456789012345678901234567890,\"\\u0000\",\"\\u00001\","
        "\"a \\\"99999999999999999999\\\" \\\\ \xE2\x9D\xA4\\u000a\",null,{}]";
    sample d = sample_quad();
    sample_set(&d, "nodes/0/extensions/ACME_tag", "{'a': [1]}");
    sample_set(&d, "accessors/0/name", "'corners'");
    gltf_source source = sample_save_gltf(&d);
    d.file.items[d.file.count - 1] = ',';
    assert_true(bytes_append(&d.file, extras, strlen(extras)) && array_push(&d.file, '}'));
    source.file = span_of(&d.file);

    result r = write_source(source, false);
    assert_true(holds(&r, extras));
    expect_json(&r, "nodes/0/extensions/ACME_tag", "{\"a\":[1]}");
    expect_json(&r, "accessors/0/name", "\"corners\"");
    result_free(&r);
    sample_free(&d);
}

/* Whether the bytes of an unused vertex are still in the file after this edit. */
static bool keeps_old_geometry(const char *path, const char *json)
{
    sample d = sample_quad();
    sample_set(&d, "accessors/2/count", "3");
    memcpy(d.data.items + 3 * sizeof(vec3), "dead weight", sizeof(vec3));
    sample_set(&d, path, json);
    result r = write_sample(&d, false);
    bool kept = holds(&r, "dead weight");
    result_free(&r);
    return kept;
}

static void drops_replaced_geometry_that_nothing_needs(void **state)
{
    (void)state;
    assert_false(keeps_old_geometry("extensionsUsed/1", "'KHR_materials_sheen'"));
    assert_false(keeps_old_geometry("extensionsUsed/1", "'EXT_meshopt_compression'"));
    assert_true(keeps_old_geometry("extensionsUsed/1", "'ACME_physics'"));
    assert_true(keeps_old_geometry("meshes/1", "{'primitives': [{'attributes': {'POSITION': 0}}]}"));
    assert_true(keeps_old_geometry("animations", "[{'samplers': [{'output': 0}]}]"));
    assert_true(keeps_old_geometry("bufferViews/3", "{'buffer': 0, 'byteOffset': 30, 'byteLength': 40}"));
}

static void a_packed_scene_gives_the_same_bytes(void **state)
{
    (void)state;
    sample d = sample_quad();
    bytes packed;
    error err;
    gltf_source source = sample_save_glb(&d);
    expect_ok(gltf_pack(&source, &packed, &err), &err);
    assert_int_equal(packed.count, 0);

    sample_set(&d, "images",
               "[{'uri': 'wall.png'}, {'uri': 'data:;base64,/9j/'}, {'uri': 'wall%2Epng'},"
               " {'uri': 'https://example.invalid/far.png'}]");
    sample_set(&d, "buffers/1", "{'byteLength': 9, 'uri': 'data:;base64,YSBzZWNvbmQh'}");
    sample_set(&d, "bufferViews/3", "{'buffer': 1, 'byteOffset': 2, 'byteLength': 6}");
    source = sample_save_gltf(&d);
    expect_ok(gltf_pack(&source, &packed, &err), &err);

    result direct = write_source(source, true),
           sent = write_source((gltf_source){.file = span_of(&packed)}, true);
    assert_int_equal(direct.glb.count, sent.glb.count);
    assert_memory_equal(direct.glb.items, sent.glb.items, sent.glb.count);
    assert_true(holds(&sent, "PNG wall") && holds(&sent, "second"));
    expect_json(&sent, "images/0", "{\"bufferView\":4,\"mimeType\":\"image/png\"}");
    expect_json(&sent, "images/1/mimeType", "\"image/jpeg\"");
    expect_json(&sent, "images/3/uri", "\"https://example.invalid/far.png\"");
    assert_int_equal(sent.doc->views.items[4].offset, sent.doc->views.items[6].offset);
    assert_int_equal(sent.doc->views.items[3].offset % 4, 2);
    result_free(&direct);
    result_free(&sent);
    array_free(&packed);
    sample_free(&d);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_a_second_layout_a_mesh_of_its_own),
        cmocka_unit_test(leaves_materials_their_coordinates),
        cmocka_unit_test(blends_the_vertices_of_cut_pieces),
        cmocka_unit_test(gives_a_normal_of_no_length_its_face),
        cmocka_unit_test(never_writes_the_restart_index),
        cmocka_unit_test(keeps_what_it_does_not_understand),
        cmocka_unit_test(drops_replaced_geometry_that_nothing_needs),
        cmocka_unit_test(a_packed_scene_gives_the_same_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

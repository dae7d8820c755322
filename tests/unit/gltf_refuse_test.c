/* Bad scenes are refused by name, and no damage to a file can do more than get it refused. */
#include "tests/support/gltf_sample.h"
#include "tests/support/test.h"

#define PRIMITIVE "meshes/0/primitives/0/"
#define LIGHT "extensions/KHR_lights_punctual/lights/0"

typedef struct {
    const char *message;
    sample_edit edits[2];
} fault;

static const fault bad_scenes[] = {
    {"no asset.version", {{"asset", NULL}}},
    {"glTF 1.0", {{"asset/version", "'1.0'"}}},
    {"it has no scene", {{"scenes", NULL}}},
    {"scene 4 does not exist", {{"scene", "4"}}},
    {"no triangles", {{"scenes/0/nodes", "[1]"}}},
    {"nodes[1] must be an object", {{"nodes/1", "7"}}},
    {"node 0 \"Floor\": mesh 1 does not exist", {{"nodes/0/mesh", "1"}}},
    {"mesh must be a whole number", {{"nodes/0/mesh", "0.5"}}},
    {"mesh must be a whole number", {{"nodes/0/mesh", "-1"}}},
    {"cycle", {{"nodes/2", "{'children': [3]}"}, {"nodes/3", "{'children': [2]}"}}},
    {"node 0 \"Floor\": it is its own ancestor", {{"nodes/0/children", "[0]"}}},
    {"node 2: it has two parents", {{"nodes", "[{'children': [2]}, {'children': [2]}, {}]"}}},
    {"both a root of the scene and a child", {{"nodes/0/children", "[1]"}}},
    {"lists it twice", {{"scenes/0/nodes", "[0, 0]"}}},
    {"scale must be a list of 3 numbers", {{"nodes/0/scale", "[1, 1]"}}},
    {"not a unit quaternion", {{"nodes/0/rotation", "[0, 0, 0, 0]"}}},
    {"bottom row", {{"nodes/0/matrix", "[1,0,0,1, 0,1,0,0, 0,0,1,0, 0,0,0,1]"}}},
    {"transform is not finite", {{"nodes/0/scale", "[1e300, 1e300, 1]"}}},
    {"mesh 0 \"Quad\", primitive 0: there is no mode 7", {{PRIMITIVE "mode", "7"}}},
    {"material 0 does not exist", {{PRIMITIVE "material", "0"}}},
    {"POSITION is accessor 2, which has the wrong type", {{PRIMITIVE "attributes/POSITION", "2"}}},
    {"NORMAL is accessor 1, which has 3 elements", {{"accessors/1/count", "3"}}},
    {"which has 6 elements", {{PRIMITIVE "targets", "[{'POSITION': 2}]"}}},
    {"accessor 2 holds the index 3", {{"accessors/0/count", "3"}, {"accessors/1/count", "3"}}},
    {"5 corners", {{"accessors/2/count", "5"}}},
    {"must be unsigned integers", {{"accessors/2/componentType", "5122"}}},
    {"accessor 0: there is no componentType 5124", {{"accessors/0/componentType", "5124"}}},
    {"accessor 0: it ends at byte 52 of bufferView 0", {{"accessors/0/byteOffset", "4"}}},
    {"accessor 0: it ends at byte 48000000000", {{"accessors/0/count", "4000000000"}}},
    {"more than a GLB can hold", {{"accessors/0/byteOffset", "4294967296"}}},
    {"overlap at a byteStride of 4", {{"bufferViews/0/byteStride", "4"}}},
    {"sparse indices must rise",
     {{"accessors/0/sparse",
       "{'count': 4, 'indices': {'bufferView': 2, 'componentType': 5123}, 'values': {'bufferView': 1}}"}}},
    {"bufferView 2: it ends at byte 4294967302", {{"bufferViews/2/byteOffset", "4294967290"}}},
    {"buffer 0: it has only 108 of its 112 bytes", {{"buffers/0/byteLength", "112"}}},
    {"buffer 1: it has no uri", {{"buffers/1", "{'byteLength': 4}"}}},
    {"buffer 0: cannot open gone.bin", {{"buffers/0/uri", "'gone.bin'"}}},
    {"image 0: cannot open gone.png", {{"images", "[{'uri': 'gone.png'}]"}}},
    {"not a path relative to the scene", {{"buffers/0/uri", "'%2Fdata.bin'"}}},
    {"not a path relative to the scene", {{"buffers/0/uri", "'my data.bin%00.txt'"}}},
    {"not a path relative to the scene", {{"buffers/0/uri", "'file:data.bin'"}}},
    {"not valid base64", {{"buffers/0/uri", "'data:;base64,****'"}}},
    {"light 1 does not exist", {{"nodes/1/extensions/KHR_lights_punctual/light", "1"}}},
    {"light 0 \"Lamp\": its type is \"area\"", {{LIGHT, "{'name': 'Lamp', 'type': 'area'}"}}},
    {"must not be negative", {{LIGHT "/intensity", "-1"}}},
    {"range must be more than 0", {{LIGHT "/range", "0"}}},
    {"cone angles", {{LIGHT, "{'type': 'spot', 'spot': {'outerConeAngle': 45}}"}}},
    {"no direction", {{LIGHT "/type", "'directional'"}, {"nodes/1/scale", "[0, 0, 0]"}}},
    {"skin 0: joint 9 does not exist", {{"nodes/0/skin", "0"}, {"skins", "[{'joints': [9]}]"}}},
    {"ACME_displacement", {{"extensionsRequired", "['KHR_texture_basisu', 'ACME_displacement']"}}},
    {"KHR_gaussian_splatting,",
     {{"extensionsRequired", "['KHR_audio_emitter', 'KHR_physics_rigid_bodies', 'KHR_gaussian_splatting']"}}},
    {"primitive 0: its Draco data, in bufferView 0, is damaged",
     {{PRIMITIVE "extensions/KHR_draco_mesh_compression", "{'bufferView': 0}"}}},
    {"_ID is accessor 2, which has 6 elements for 4 instances",
     {{"nodes/0/extensions/EXT_mesh_gpu_instancing/attributes", "{'SCALE': 0, '_ID': 2}"}}},
};

static const fault over_limits[] = {
    {"accessor 0: it has 4000000000 elements and no data",
     {{"accessors/0/bufferView", NULL}, {"accessors/0/count", "4000000000"}}},
    {"from the origin", {{"nodes/0/translation", "[1e12, 0, 0]"}}},
    {"from the origin", {{"nodes/0/scale", "[1e12, 1, 1]"}}},
    {"intensity is over", {{LIGHT "/intensity", "1e300"}}},
};

static void expect_refusal(gltf_source source, status wanted, const char *message)
{
    scene s;
    error err = {"no error"};
    status st = scene_from_source(source, &s, &err);
    expect_text(err.message, message);
    assert_int_equal(st, wanted);
    assert_null(s.meshes.items);
}

static void expect_faults(const fault *faults, size_t count, status wanted)
{
    for (const fault *f = faults; f < faults + count; f++) {
        sample d = sample_quad();
        sample_apply(&d, f->edits, COUNT_OF(f->edits));
        expect_refusal(sample_save_gltf(&d), wanted, f->message);
        sample_free(&d);
    }
}

static void names_the_fault(void **state)
{
    (void)state;
    expect_faults(bad_scenes, COUNT_OF(bad_scenes), STATUS_BAD_SCENE);
    expect_faults(over_limits, COUNT_OF(over_limits), STATUS_LIMIT);
}

static void refuses_outside_files_without_a_way_to_them(void **state)
{
    (void)state;
    sample d = sample_quad();
    expect_refusal((gltf_source){.file = sample_save_gltf(&d).file}, STATUS_BAD_SCENE, "\"my data.bin\"");
    sample_free(&d);
}

static void refuses_vertices_that_are_not_finite(void **state)
{
    (void)state;
    sample d = sample_quad();
    memcpy(d.data.items + 5 * sizeof(vec3), &(float){INFINITY}, sizeof(float));
    expect_refusal(sample_save_glb(&d), STATUS_BAD_SCENE, "NORMAL of vertex 1");
    memcpy(d.data.items, &(float){NAN}, sizeof(float));
    expect_refusal(sample_save_glb(&d), STATUS_BAD_SCENE, "POSITION of vertex 0");
    sample_free(&d);
}

static void counts_instanced_triangles(void **state)
{
    (void)state;
    sample d = sample_quad();
    sample_set(&d, "accessors/2", "{'type': 'SCALAR', 'componentType': 5125, 'count': 60000}");
    for (int i = 2; i < 5002; i++) {
        json_array_append_new(json_at(d.root, "nodes"), json_pack("{si}", "mesh", 0));
        json_array_append_new(json_at(d.root, "scenes/0/nodes"), json_integer(i));
    }
    expect_refusal(sample_save_glb(&d), STATUS_LIMIT, "100000000 triangles");
    sample_free(&d);
}

/* A scene that takes most paths through the reader and the writer. */
static sample busy_sample(void)
{
    static const uint8_t joints[4][4] = {{0}, {0}, {0, 1}, {1}};
    static const float weights[4][4] = {{1}, {1}, {0.5f, 0.5f}, {1}};
    static const sample_edit edits[] = {
        {"nodes/1/children", "[2]"},
        {"nodes/2", "{'mesh': 0, 'skin': 0, 'rotation': [0, 1, 0, 0], 'weights': [0.5]}"},
        {"skins", "[{'joints': [0, 1]}]"},
        {"materials", "[{'occlusionTexture': {'index': 0, 'texCoord': 1}}]"},
        {"images", "[{'uri': 'data:image/png;base64,AAAA'}]"},
        {LIGHT, "{'type': 'spot', 'spot': {'outerConeAngle': 1}}"},
        {PRIMITIVE "material", "0"},
        {PRIMITIVE "mode", "5"},
        {PRIMITIVE "targets", "[{'POSITION': 0, 'NORMAL': 1}]"},
        {"accessors/1/sparse",
         "{'count': 2, 'indices': {'bufferView': 2, 'componentType': 5123}, 'values': {'bufferView': 1}}"},
    };
    sample d = sample_quad();
    sample_apply(&d, edits, COUNT_OF(edits));
    sample_add_accessor(&d, PRIMITIVE "attributes/JOINTS_0", "VEC4", COMPONENT_U8, joints, sizeof joints);
    sample_add_accessor(&d, PRIMITIVE "attributes/WEIGHTS_0", "VEC4", COMPONENT_FLOAT, weights,
                        sizeof weights);
    sample_set(&d, PRIMITIVE "attributes/TANGENT", "4");
    return d;
}

static status write_plainly(const gltf *doc, const scene *s, error *err)
{
    atlas a = plain_atlas(s, true);
    bytes glb;
    gltf_surfaces surfaces;
    status st = gltf_write(doc, s, &a, &(vertex_light){0}, &glb, &surfaces, err);
    array_free(&glb);
    array_free(&surfaces);
    atlas_free(&a);
    return st;
}

/* Works on a copy of just the file's size, so that a sanitizer sees any read past its end. */
static status read_and_write(span file)
{
    uint8_t *copy = allocate(uint8_t, file.size);
    expect(copy, "out of memory");
    memcpy(copy, file.data, file.size);

    gltf *doc;
    scene s = {0};
    error err;
    status st = gltf_parse(&(gltf_source){.file = {copy, file.size}}, &doc, &err);
    if (st == STATUS_OK) st = gltf_read_scene(doc, &s, &err);
    if (st == STATUS_OK) st = write_plainly(doc, &s, &err);
    expect(status_public(st) != STATUS_INTERNAL, "%s", err.message);
    scene_free(&s);
    gltf_free(doc);
    free(copy);
    return st;
}

static void refuses_every_truncation(void **state)
{
    (void)state;
    sample d = busy_sample();
    span file = sample_save_glb(&d).file;
    assert_int_equal(read_and_write(file), STATUS_OK);
    for (uint32_t size = file.size; size-- > 0;) {
        assert_int_equal(read_and_write((span){file.data, size}), STATUS_BAD_SCENE);
        memcpy(d.file.items + 8, &size, sizeof size); /* and with a header that agrees */
        assert_int_equal(read_and_write((span){file.data, size}), STATUS_BAD_SCENE);
    }
    sample_free(&d);
}

static void survives_corruption(void **state)
{
    (void)state;
    uint64_t seed = 1;
    size_t accepted = 0;
    sample d = busy_sample();
    for (int round = 0; round < 4000; round++) {
        span file = sample_save_glb(&d).file;
        for (int hits = 1 + round % 3; hits > 0;) {
            /* Most rounds change only digits, which keeps the JSON whole and so gets further. */
            uint8_t *at = &d.file.items[(size_t)random_between(&seed, 0, file.size)];
            bool only_digits = round % 4;
            if (only_digits && (*at < '0' || *at > '9')) continue;
            *at =
                (uint8_t)(only_digits ? random_between(&seed, '0', '9' + 1) : random_between(&seed, 0, 256));
            hits--;
        }
        accepted += read_and_write(file) == STATUS_OK;
    }
    assert_in_range(accepted, 100, 3000);
    sample_free(&d);
}

/* Tries each of `values` in place of every value below `parent`. */
static void replace_each(sample *d, json_t *parent, json_t *values)
{
    const char *key;
    json_t *member;
    for (size_t i = 0; i < json_array_size(parent); i++) replace_each(d, json_array_get(parent, i), values);
    json_object_foreach (parent, key, member) {
        replace_each(d, member, values);
        json_incref(member);
        for (size_t i = 0; i < json_array_size(values); i++) {
            json_object_set(parent, key, json_array_get(values, i));
            read_and_write(sample_save_glb(d).file);
        }
        json_object_set_new(parent, key, member);
    }
}

static void survives_values_of_the_wrong_kind(void **state)
{
    (void)state;
    sample d = busy_sample();
    json_t *values =
        json_loads("[null, true, -1, 0, 3, 1e300, 4294967294, \"\", [], [[]], [{}], {}]", 0, NULL);
    replace_each(&d, d.root, values);
    json_decref(values);
    sample_free(&d);
}

static long allocations_left;
static void *failing_malloc(size_t size) { return allocations_left-- == 0 ? NULL : malloc(size); }

static void writing_survives_each_failed_json_allocation(void **state)
{
    (void)state;
    sample d = busy_sample();
    gltf_source source = sample_save_glb(&d);
    gltf *doc;
    scene s;
    error err;
    expect_ok(gltf_parse(&source, &doc, &err), &err);
    expect_ok(gltf_read_scene(doc, &s, &err), &err);

    json_set_alloc_funcs(failing_malloc, free);
    for (long n = 0; allocations_left <= 0; n++) {
        allocations_left = n;
        status st = write_plainly(doc, &s, &err);
        assert_int_equal(st, allocations_left < 0 ? STATUS_NO_MEMORY : STATUS_OK);
    }
    json_set_alloc_funcs(malloc, free);
    scene_free(&s);
    gltf_free(doc);
    sample_free(&d);
}

static void a_glb_that_lost_its_zero_bytes_says_how_to_send_it(void **state)
{
    (void)state;
    static const uint8_t as_text[] = "glTF\x02\x36\x2C\x33\x40\x01JSON{}";
    expect_refusal((gltf_source){.file = {as_text, sizeof as_text - 1}}, STATUS_BAD_SCENE, "--data-binary");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_the_fault),
        cmocka_unit_test(refuses_outside_files_without_a_way_to_them),
        cmocka_unit_test(refuses_vertices_that_are_not_finite),
        cmocka_unit_test(counts_instanced_triangles),
        cmocka_unit_test(refuses_every_truncation),
        cmocka_unit_test(survives_corruption),
        cmocka_unit_test(survives_values_of_the_wrong_kind),
        cmocka_unit_test(writing_survives_each_failed_json_allocation),
        cmocka_unit_test(a_glb_that_lost_its_zero_bytes_says_how_to_send_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

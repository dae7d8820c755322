/* What the reader makes of good scenes. */
#include "tests/support/gltf_sample.h"
#include "tests/support/test.h"

#include <nettle/base64.h>
#include <stdio.h>

#define PRIMITIVE "meshes/0/primitives/0/"
#define LIGHT "extensions/KHR_lights_punctual/lights/0"

#define expect_vector(value, ...) expect_near(length(sub(value, (dvec3){__VA_ARGS__})), 0, 1e-6)

static scene read_source(gltf_source source)
{
    scene s;
    error err;
    expect_ok(scene_from_source(source, &s, &err), &err);
    return s;
}

/* Frees the sample. */
static scene read_sample(sample *d)
{
    scene s = read_source(sample_save_glb(d));
    sample_free(d);
    return s;
}

static void expect_area(scene s, double area)
{
    expect_near(scene_area(&s), area, 1e-6);
    scene_free(&s);
}

static dvec3 world_position(const scene *s, size_t instance, size_t vertex)
{
    const scene_instance *placed = &s->instances.items[instance];
    return affine_point(&placed->world, widen(s->meshes.items[placed->mesh].positions[vertex]));
}

static void reads_every_container(void **state)
{
    (void)state;
    sample d = sample_quad();
    expect_area(read_source(sample_save_glb(&d)), 1);
    expect_area(read_source(sample_save_gltf(&d)), 1);

    char encoded[256] = "", uri[320];
    base64_encode_raw(encoded, d.data.count, d.data.items);
    snprintf(uri, sizeof uri, "'data:application/octet-stream;base64,%s'", encoded);
    sample_set(&d, "buffers/0/uri", uri);
    sample_set(&d, "accessors/0/count", "4.0");
    sample_set(&d, "nodes/0/mesh", "0.0");
    span text = sample_save_gltf(&d).file;
    bytes padded = {0};
    assert_true(bytes_append(&padded, "\xEF\xBB\xBF", 3) && bytes_append(&padded, text.data, text.size) &&
                bytes_append(&padded, "\0\0", 2));
    expect_area(read_source((gltf_source){.file = span_of(&padded)}), 1);
    array_free(&padded);
    sample_free(&d);
}

static void composes_transforms(void **state)
{
    (void)state;
    sample d = sample_quad();
    sample_set(&d, "scenes", "[{'nodes': [1]}, {'nodes': [2]}]");
    sample_set(&d, "scene", "1");
    sample_set(&d, "nodes/0/matrix", "[-2,0,0,0, 0,3,0,0, 0,0,1,0, 0,0,5,1]");
    sample_set(&d, "nodes/2",
               "{'children': [3, 0], 'translation': [1e5, 0, 0], 'rotation': [0, 0, 0.7, 0.7]}");
    sample_set(&d, "nodes/3", "{'mesh': 0, 'scale': [1, 1, 0]}");
    scene s = read_sample(&d);
    assert_int_equal(s.lights.count, 0);
    assert_int_equal(s.meshes.count, 1);
    assert_int_equal(s.instances.items[1].node, 3);
    assert_true(s.instances.items[0].mirrored && !s.instances.items[1].mirrored);
    expect_vector(world_position(&s, 0, 2), 1e5 - 3, -2, 5);
    expect_area(s, 7);
}

static void reads_a_deep_hierarchy(void **state)
{
    (void)state;
    enum { DEPTH = 50000 };
    sample d = sample_quad();
    json_t *nodes = json_at(d.root, "nodes");
    for (int i = 2; i <= DEPTH; i++)
        json_array_append_new(
            nodes, json_pack("{s[i] s[iii]}", "children", i == 2 ? 0 : i - 1, "translation", 1, 0, 0));
    json_array_set_new(json_at(d.root, "scenes/0/nodes"), 0, json_integer(DEPTH));
    scene s = read_sample(&d);
    expect_vector(world_position(&s, 0, 0), DEPTH - 1, 0, 0);
    scene_free(&s);
}

static void turns_every_mode_into_triangles(void **state)
{
    (void)state;
    static const uint8_t strip[] = {0, 1, 3, 2};
    sample d = sample_quad();
    sample_set(&d, "meshes/0/primitives",
               "[{'attributes': {'POSITION': 0}, 'mode': 1}, {'attributes': {'POSITION': 0}, 'mode': 5},"
               " {'attributes': {'NORMAL': 1}}, {'attributes': {'POSITION': 0}, 'mode': 6}]");
    sample_add_accessor(&d, "meshes/0/primitives/1/indices", "SCALAR", COMPONENT_U8, strip, sizeof strip);
    scene s = read_sample(&d);

    const scene_mesh *mesh = &s.meshes.items[0];
    assert_int_equal(mesh->primitive_count, 2);
    assert_int_equal(mesh->primitives[1].number, 3);
    assert_int_equal(mesh->primitives[1].first_triangle, 2);
    for (uint32_t t = 0; t < mesh->triangle_count; t++) {
        const uint32_t *v = mesh->triangles[t].vertex;
        const vec3 *p = mesh->positions;
        expect_vector(area_normal(widen(p[v[0]]), widen(p[v[1]]), widen(p[v[2]])), 0, 0, 1);
        expect_vector(widen(mesh->normals[v[0]]), 0, 0, 0);
    }
    expect_area(s, 2);
}

static void reads_interleaved_quantized_and_sparse_data(void **state)
{
    (void)state;
    static const int16_t vertices[4][8] = {{0, 0, 0, 0, 0, 0, 32767},
                                           {2, 0, 0, 0, -32768, 0, 0},
                                           {9, 9, 9, 0, 0, 0, 0},
                                           {0, 2, 0, 0, 0, 100, 0}};
    sample d = sample_quad();
    sample_set(&d, "accessors/0",
               "{'type': 'VEC3', 'componentType': 5122, 'count': 4,"
               " 'sparse': {'count': 1, 'indices': {'componentType': 5121}}}");
    sample_set(&d, "accessors/1",
               "{'type': 'VEC3', 'componentType': 5122, 'count': 4, 'normalized': true,"
               " 'bufferView': 3, 'byteOffset': 8}");
    sample_add_view(&d, "accessors/0/bufferView", vertices, sizeof vertices);
    sample_set(&d, "bufferViews/3/byteStride", "16");
    sample_add_view(&d, "accessors/0/sparse/indices/bufferView", (uint8_t[]){2}, 1);
    sample_add_view(&d, "accessors/0/sparse/values/bufferView", (int16_t[]){2, 2, 0}, 6);
    scene s = read_sample(&d);
    expect_vector(widen(s.meshes.items[0].normals[1]), -1, 0, 0);
    expect_vector(widen(s.meshes.items[0].normals[2]), 0, 0, 0);
    expect_vector(widen(s.meshes.items[0].normals[3]), 0, 1, 0);
    expect_area(s, 4);
}

static void copies_only_the_vertices_in_use(void **state)
{
    (void)state;
    sample d = sample_quad();
    sample_set(&d, "accessors/2/count", "3");
    scene s = read_sample(&d);
    assert_int_equal(s.meshes.items[0].vertex_count, 3);
    expect_area(s, 0.5);
}

static void applies_default_morph_weights(void **state)
{
    (void)state;
    sample d = sample_quad();
    sample_set(&d, PRIMITIVE "targets", "[{'POSITION': 0}]"); /* a weight of 1 doubles the size */
    sample_set(&d, "meshes/0/weights", "[1]");
    sample_set(&d, "nodes/1", "{'mesh': 0, 'weights': [2]}");
    expect_area(read_sample(&d), 4 + 9);
}

static void poses_a_skin_at_rest(void **state)
{
    (void)state;
    static const uint8_t joints[4][4] = {{0}, {0}, {0, 1}, {1}};
    static const float weights[4][4] = {{1}, {1}, {0.5f, 0.5f}, {1}};
    static const float binds[2][16] = {{1, [5] = 1, [10] = 1, [15] = 1},
                                       {1, [5] = 1, [10] = 1, [13] = -1, [15] = 1}};
    sample d = sample_quad();
    sample_set(&d, "nodes",
               "[{'mesh': 0, 'skin': 0, 'scale': [9, 9, 9]},"
               " {'translation': [1e5, 0, 0], 'children': [2]}, {'translation': [0, 3, 0]}]");
    sample_set(&d, "skins", "[{'joints': [1, 2]}]");
    sample_add_accessor(&d, "skins/0/inverseBindMatrices", "MAT4", COMPONENT_FLOAT, binds, sizeof binds);
    sample_add_accessor(&d, PRIMITIVE "attributes/JOINTS_0", "VEC4", COMPONENT_U8, joints, sizeof joints);
    sample_add_accessor(&d, PRIMITIVE "attributes/WEIGHTS_0", "VEC4", COMPONENT_FLOAT, weights,
                        sizeof weights);
    scene s = read_sample(&d);
    expect_vector(world_position(&s, 0, 1), 1e5 + 1, 0, 0);
    expect_vector(world_position(&s, 0, 2), 1e5 + 1, 2, 0);
    expect_vector(world_position(&s, 0, 3), 1e5, 3, 0);
    scene_free(&s);
}

static scene_light read_light(const char *definition)
{
    sample d = sample_quad();
    sample_set(&d, LIGHT, definition);
    sample_set(&d, "nodes/1/translation", "[1, 2, 3]");
    sample_set(&d, "nodes/1/rotation", "[-0.707, 0, 0, 0.707]");
    sample_set(&d, "nodes/1/scale", "[5, 5, 5]");
    scene s = read_sample(&d);
    scene_light light = s.lights.items[0];
    scene_free(&s);
    return light;
}

static void reads_lights(void **state)
{
    (void)state;
    scene_light point = read_light("{'type': 'point', 'color': [1, 0.5, 0], 'intensity': 100, 'range': 7}");
    assert_true(point.kind == LIGHT_POINT && point.node == 1 && point.range == 7);
    expect_vector(point.position, 1, 2, 3);
    expect_vector(point.color, 100, 50, 0);

    scene_light spot = read_light("{'type': 'spot', 'spot': {}}");
    assert_true(spot.kind == LIGHT_SPOT && isinf(spot.range) && spot.cos_inner == 1);
    expect_near(spot.cos_outer, sqrt(0.5), 1e-12);
    expect_vector(spot.color, 1, 1, 1);

    scene_light sun = read_light("{'type': 'directional', 'range': 7}");
    assert_true(sun.kind == LIGHT_SUN && isinf(sun.range));
    expect_vector(sun.direction, 0, -1, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_container),
        cmocka_unit_test(composes_transforms),
        cmocka_unit_test(reads_a_deep_hierarchy),
        cmocka_unit_test(turns_every_mode_into_triangles),
        cmocka_unit_test(reads_interleaved_quantized_and_sparse_data),
        cmocka_unit_test(copies_only_the_vertices_in_use),
        cmocka_unit_test(applies_default_morph_weights),
        cmocka_unit_test(poses_a_skin_at_rest),
        cmocka_unit_test(reads_lights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

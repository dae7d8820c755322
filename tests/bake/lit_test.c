/* lit.glb, held against the other files of its result and put to Khronos's validator. */
#include "core/io/gltf/extension.h"
#include "core/io/gltf/glb.h"
#include "core/io/gltf/json.h"
#include "core/io/gltf/output.h"
#include "core/io/gltf/texcoord.h"
#include "core/io/image/decode.h"
#include "host/files.h"
#include "tests/support/gltf_sample.h"
#include "tests/support/picture.h"
#include "tests/support/process.h"
#include "tests/support/test.h"
#include "tests/support/warned.h"

typedef struct {
    probe result;
    bytes file;
    gltf *lit, *plain; /* lit.glb, decompressed, and scene.glb */
} opened_result;

static void expect_valid(span glb)
{
    short_text folder = scratch_create(), path = format_text("%s/lit.glb", folder.text);
    error err;
    expect_ok(file_publish(folder.text, "lit.glb", glb, &err), &err);
    outcome verdict = process_run(ARGS("node", "tests/validator/validate.js", path.text));
    expect(verdict.exit_status == 0, "%s%s", verdict.out, verdict.err);
    outcome_free(&verdict);
    scratch_remove(folder.text);
}

/* Our reader refuses the extensions that hold light, as it should, so this stops requiring them. */
static bytes readable_copy(span glb)
{
    span text, chunk;
    json_t *root;
    bytes changed = {0}, copy;
    uint8_t *room;
    error err;
    expect_ok(glb_split(glb, &text, &chunk, &err), &err);
    expect_ok(gltf_json_parse(text, &(scene_limits){0}, &root, &err), &err);
    json_t *required = json_object_get(root, "extensionsRequired");
    for (size_t i = json_array_size(required); i-- > 0;)
        if (strstr(json_string_value(json_array_get(required, i)), "_light")) json_array_remove(required, i);
    assert_true(gltf_json_print(root, &changed));
    expect_ok(glb_join(span_of(&changed), chunk.size, &copy, &room, &err), &err);
    memcpy(room, chunk.data, chunk.size);
    array_free(&changed);
    json_decref(root);
    return copy;
}

/* The validator cannot see into compressed data, so it is shown the file both ways. */
static opened_result bake_and_open(model *m, probe_options options)
{
    options.formats = "glb";
    opened_result r = {.result = probe_bake(m, options)};
    span glb = probe_content(&r.result, "lit.glb");
    digest hash = digest_of(glb);
    assert_string_equal(json_string_value(json_at(r.result.manifest, "glb/sha256")), hash.hex);
    expect_valid(glb);

    error err;
    output out;
    bytes expanded;
    r.file = readable_copy(glb);
    expect_ok(gltf_parse(&(gltf_source){.file = span_of(&r.file)}, &r.lit, &err), &err);
    expect_ok(gltf_parse(&(gltf_source){.file = probe_content(&r.result, "scene.glb")}, &r.plain, &err),
              &err);
    expect_ok(output_begin(&out, r.lit, &err), &err);
    expect_ok(output_finish(&out, &expanded, &err), &err);
    expect_valid(span_of(&expanded));
    array_free(&expanded);
    output_free(&out);
    return r;
}

static void close_result(opened_result *r)
{
    gltf_free(r->lit), gltf_free(r->plain);
    array_free(&r->file);
    probe_free(&r->result);
}

static double number_at(const json_t *root, const char *path)
{
    const json_t *value = json_at((json_t *)root, path);
    expect(json_is_number(value), "there is no number at %s", path);
    return json_number_value(value);
}

static int whole_at(const json_t *root, const char *path) { return (int)number_at(root, path); }

static dvec2 pair_at(const json_t *root, const char *path)
{
    return (dvec2){number_at(root, format_text("%s/0", path).text),
                   number_at(root, format_text("%s/1", path).text)};
}

static json_t *node_at(const gltf *doc, int node) { return json_array_get(doc->nodes, (size_t)node); }

static json_t *primitive_at(const gltf *doc, int node, int part)
{
    return json_at(doc->meshes,
                   format_text("%d/primitives/%d", whole_at(node_at(doc, node), "mesh"), part).text);
}

static dvec3 read_at(const gltf *doc, const json_t *attributes, const char *name, uint32_t index)
{
    double v[4] = {0};
    accessor_read(&doc->accessors.items[whole_at(attributes, name)], index, v);
    return XYZ(v[0], v[1], v[2]);
}

static json_t *binding_of(const gltf *doc, int node, int part)
{
    const json_t *all = json_at(node_at(doc, node), "extensions/KHR_lightmap/lightmaps");
    for (size_t i = 0; i < json_array_size(all); i++)
        if (whole_at(json_array_get(all, i), "primitive") == part) return json_array_get(all, i);
    return NULL;
}

static json_t *material_of(const gltf *doc, int node, int part)
{
    return json_array_get(doc->materials, (size_t)whole_at(primitive_at(doc, node, part), "material"));
}

static json_t *instances_of(const gltf *doc, int node)
{
    return json_at(node_at(doc, node), "extensions/EXT_mesh_gpu_instancing/attributes");
}

/* The node, or the child of it, that has one of its instances. *instance becomes its number there. */
static int holder_of(const gltf *doc, int node, int *instance)
{
    for (int holder = node, child = 0;;
         holder = whole_at(node_at(doc, node), format_text("children/%d", child++).text)) {
        int count = (int)doc->accessors.items[whole_at(instances_of(doc, holder), "TRANSLATION")].count;
        if (*instance < count) return holder;
        *instance -= count;
    }
}

/* A triangle may start at another corner. */
static void expect_same_triangles(const opened_result *r, const json_t *lit, const json_t *plain)
{
    uint32_t count = r->plain->accessors.items[whole_at(plain, "indices")].count;
    assert_int_equal(r->lit->accessors.items[whole_at(lit, "indices")].count, count);
    for (uint32_t first = 0; first < count; first += 3) {
        int matches = 0;
        for (uint32_t turn = 0; turn < 3 && matches < 3; turn++) {
            matches = 0;
            for (uint32_t k = 0; k < 3; k++)
                matches += read_at(r->lit, lit, "indices", first + (k + turn) % 3).x ==
                           read_at(r->plain, plain, "indices", first + k).x;
        }
        assert_int_equal(matches, 3);
    }
}

/* Its vertices are where scene.glb and the manifest have them, in the world and in the page. */
static void expect_surface(const opened_result *r, const json_t *surface)
{
    int source = whole_at(surface, "node"), node = source, part = whole_at(surface, "primitive");
    dvec3 shift = {0, 0, 0};
    if (json_object_get(surface, "instance")) {
        int instance = whole_at(surface, "instance");
        node = holder_of(r->lit, source, &instance);
        shift = read_at(r->lit, instances_of(r->lit, node), "_LIGHTMAP_OFFSET", (uint32_t)instance);
    }
    const json_t *binding = binding_of(r->lit, node, part);
    const json_t *listed = json_at(extension_in(r->lit->root, "BEAMBAKE_lighting"),
                                   format_text("pages/%d", whole_at(surface, "page")).text);
    int set = whole_at(surface, "texcoord");
    assert_int_equal(whole_at(binding, "lightmapTexture/index"), whole_at(listed, "images/0/texture"));
    expect_near(number_at(binding, "intensity"), number_at(listed, "images/0/intensity"), 0);
    assert_int_equal(whole_at(binding, "lightmapTexture/texCoord"), set);
    assert_int_equal(
        whole_at(material_of(r->lit, node, part), "extensions/KHR_lightmap/lightmapTexture/texCoord"), set);

    const json_t *transform = json_at((json_t *)binding, "lightmapTexture/extensions/KHR_texture_transform");
    dvec2 size = pair_at(surface, "scale"),
          offset = add2(pair_at(transform, "offset"), (dvec2){shift.x, shift.y});
    expect_near(length2(sub2(pair_at(transform, "scale"), size)), 0, 1e-9);
    expect_near(length2(sub2(offset, pair_at(surface, "offset"))), 0, 1e-7);

    const json_t *lit = primitive_at(r->lit, node, part), *plain = primitive_at(r->plain, source, part);
    expect_same_triangles(r, lit, plain);
    lit = json_object_get(lit, "attributes"), plain = json_object_get(plain, "attributes");
    texcoord_key key = texcoord_key_of((uint32_t)set);
    for (uint32_t i = 0; i < r->plain->accessors.items[whole_at(plain, "POSITION")].count; i++) {
        dvec3 miss = sub(read_at(r->lit, lit, key.text, i), read_at(r->plain, plain, key.text, i));
        expect_near(miss.x * size.x * number_at(listed, "width"), 0, 1.0 / 256);
        expect_near(miss.y * size.y * number_at(listed, "height"), 0, 1.0 / 256);
        expect_near(length(sub(read_at(r->lit, lit, "POSITION", i), read_at(r->plain, plain, "POSITION", i))),
                    0, 0.00022);
        if (json_object_get(plain, "NORMAL"))
            expect_near(length(sub(read_at(r->lit, lit, "NORMAL", i), read_at(r->plain, plain, "NORMAL", i))),
                        0, 0.025);
    }
}

static void expect_all_surfaces(const opened_result *r)
{
    const json_t *surfaces = json_object_get(r->result.manifest, "surfaces");
    assert_true(json_array_size(surfaces) > 0);
    for (size_t i = 0; i < json_array_size(surfaces); i++) expect_surface(r, json_array_get(surfaces, i));
}

static span image_of(const gltf *doc, int texture)
{
    int image = whole_at(doc->root, format_text("textures/%d/source", texture).text);
    return gltf_view_content(doc,
                             (uint32_t)whole_at(doc->root, format_text("images/%d/bufferView", image).text));
}

static void geometry_and_textures_are_those_of_the_scene(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    rgba8 pixels[] = {RGBA(200, 90, 40, 255), RGBA(10, 20, 30, 255)};
    model_texture(m, picture_png((bitmap){2, 1, pixels}));
    int ball = model_mesh(m);
    model_material(m, "{'pbrMetallicRoughness': {'baseColorTexture': {'index': 0}}}");
    model_sphere(m, XYZ(0, 0.5, 0), 0.4, 24);
    model_place(m, ball, (pose){.at = {1, 0, 1}});
    model_slide(m, model_place(m, ball, (pose){0}), XYZ(-1, 0, 1), XYZ(-1, 0, -1));
    add_box(m, XYZ(0.123, 0, -1.234), XYZ(1.111, 0.777, -0.3), "Crate");

    opened_result r = bake_and_open(m, (probe_options){.texel_size = 0.05, .page_size = 64});
    assert_true(r.result.pages.count > 1);
    expect_all_surfaces(&r);
    assert_true(span_equals(image_of(r.lit, 0), image_of(r.plain, 0)));
    assert_false(extension_is_used(r.lit, "KHR_lights_punctual"));
    assert_null(extension_in(r.lit->root, "KHR_lights_punctual"));
    close_result(&r);
}

static dvec3 decode_texel(const char *encoding, rgba8 c)
{
    dvec3 rgb = scale(XYZ(c.red, c.green, c.blue), 1.0 / 255), root = scale(rgb, 8.0 * c.alpha / 255);
    if (strcmp(encoding, "rgbm") == 0) return product(root, root);
    if (strcmp(encoding, "linear") == 0) return rgb;
    assert_string_equal(encoding, "vector");
    return scale(XYZ(c.red - 128, c.green - 128, c.blue - 128), 255.0 / 128 / c.alpha);
}

static void expect_image(opened_result *r, const json_t *listed)
{
    int texture = whole_at(listed, "texture");
    const char *layer = json_string_value(json_object_get(listed, "layer")),
               *encoding = json_string_value(
                   json_at(r->lit->root,
                           format_text("textures/%d/extensions/BEAMBAKE_lighting/encoding", texture).text));
    bitmap image;
    error err;
    expect_ok(bitmap_decode(image_of(r->lit, texture), &image, &err), &err);
    probe_show(&r->result, layer, json_string_value(json_object_get(listed, "group")));
    const page *exr = r->result.pages.items;
    assert_true(image.width == exr->width && image.height == exr->height);
    double intensity = number_at(listed, "intensity");
    for (int i = 0; i < image.width * image.height; i++) {
        dvec3 found = scale(decode_texel(encoding, image.pixels[i]), intensity),
              wanted = widen(exr->texels[i]);
        expect(length(sub(found, wanted)) <= 0.015 * length(wanted) + 0.004 * intensity, "%s has %g for %g",
               layer, length(found), length(wanted));
    }
    bitmap_free(&image);
}

static void it_has_every_layer_the_probes_and_only_live_lights(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    int crate = add_box(m, XYZ(0, 0, 0), XYZ(1, 1, 1), "Crate"),
        door = add_box(m, XYZ(-1, 0, -1), XYZ(-0.9, 1, 0), "Door");
    int baked = add_lamp(m, XYZ(-1.5, 0.2, 1));
    int masked = model_light(m, (lamp){LIGHT_SUN, 7, .direction = {1, -1, 0}});
    int left_out = model_light(m, (lamp){LIGHT_POINT, 9, .at = {0, 3, 0}});
    model_extras(m, door, "{'bake_role': 'moving'}");
    model_extras(m, masked, "{'bake_mode': 'shadowmask', 'bake_group': 'day'}");
    model_extras(m, left_out, "{'bake_mode': 'none'}");
    opened_result r = bake_and_open(
        m, (probe_options){.texel_size = 0.1, .more = "{'layers': ['direction', 'ao'], 'probes': 1}"});

    json_t *lighting = extension_in(r.lit->root, "BEAMBAKE_lighting"),
           *images = json_at(lighting, "pages/0/images");
    assert_int_equal(json_array_size(images), 8);
    for (size_t i = 0; i < json_array_size(images); i++) expect_image(&r, json_array_get(images, i));
    assert_string_equal(json_string_value(json_at(lighting, "groups/1")), "day");
    const accessor *probes = &r.lit->accessors.items[whole_at(lighting, "probes/accessor")];
    assert_true(span_equals((span){probes->data, probes->count}, probe_content(&r.result, "probes.bin")));

    const json_t *lights = json_at(r.lit->root, "extensions/KHR_lights_punctual/lights");
    assert_int_equal(json_array_size(lights), 2);
    expect_near(number_at(lights, "0/intensity"), 7, 0);
    assert_int_equal(whole_at(node_at(r.lit, masked), "extensions/KHR_lights_punctual/light"), 0);
    assert_int_equal(whole_at(node_at(r.lit, left_out), "extensions/KHR_lights_punctual/light"), 1);
    assert_null(json_object_get(node_at(r.lit, baked), "extensions"));
    json_t *mixed = json_pack("{ss ss si}", "mode", "shadowmask", "group", "day", "channel", 0);
    assert_true(json_equal(extension_in(node_at(r.lit, masked), "BEAMBAKE_lighting"), mixed));
    json_decref(mixed);
    assert_string_equal(json_string_value(json_at(node_at(r.lit, door), "extensions/BEAMBAKE_lighting/role")),
                        "moving");
    assert_null(extension_in(node_at(r.lit, crate), "BEAMBAKE_lighting"));
    close_result(&r);
}

static void what_has_no_texels_gets_no_light(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    int box = model_mesh(m);
    model_paint(m, XYZ(1, 0, 0));
    model_box(m, XYZ(0, 0.1, 0), XYZ(0.5, 0.5, 0.5));
    int lit = model_place(m, box, (pose){0}), dark = model_place(m, box, (pose){.at = {1, 0, 0}});
    int plate = model_mesh(m);
    model_floor(m, XYZ(-1, 1, -1), 0.5, 0.5);
    model_lightmap_uvs(m);
    model_place(m, plate, (pose){0});
    int dark_plate = model_place(m, plate, (pose){.at = {0, 0, 1}});
    int sign = model_place(m, model_mesh(m), (pose){0});
    model_material(m, "{'extensions': {'KHR_materials_unlit': {}}}");
    model_floor(m, XYZ(1, 1, -1), 0.5, 0.5);
    assert_true(gltf_append(model_json(m), "extensionsUsed", json_string("KHR_materials_unlit")));
    model_extras(m, dark, "{'bake_receive_light': false}");
    model_extras(m, dark_plate, "{'bake_receive_light': false}");

    opened_result r = bake_and_open(m, (probe_options){.texel_size = 0.05, .more = "{'uv': 'keep'}"});
    assert_non_null(extension_in(material_of(r.lit, lit, 0), "KHR_lightmap"));
    assert_null(extension_in(material_of(r.lit, dark, 0), "KHR_lightmap"));
    assert_null(binding_of(r.lit, dark, 0));
    assert_true(json_equal(json_object_get(material_of(r.lit, lit, 0), "pbrMetallicRoughness"),
                           json_object_get(material_of(r.lit, dark, 0), "pbrMetallicRoughness")));
    expect_near(number_at(binding_of(r.lit, dark_plate, 0), "intensity"), 0, 0);
    assert_null(binding_of(r.lit, sign, 0));
    assert_null(extension_in(material_of(r.lit, sign, 0), "KHR_lightmap"));
    close_result(&r);
}

static void gpu_instances_keep_their_attributes_on_several_pages(void **state)
{
    (void)state;
    static const vec3 places[] = {{0, 0, 0}, {2, 0, 0}, {0, 0, 2}, {2, 0, 2}, {4, 0, 0}};
    for (int is_small = 0; is_small <= 1; is_small++) {
        model *m = model_new();
        int tiles = model_place(m, model_mesh(m), (pose){0});
        model_floor(m, XYZ(0, 0, 0), 1, 1);
        model_multiply(m, tiles, COUNT_OF(places), places);
        json_t *each = json_at(
            model_json(m), format_text("nodes/%d/extensions/EXT_mesh_gpu_instancing/attributes", tiles).text);
        json_object_set(each, "_COLOR_0", json_object_get(each, "TRANSLATION"));
        add_lamp(m, XYZ(1, 2, 1));
        opened_result r =
            bake_and_open(m, (probe_options){.texel_size = 0.05, .page_size = is_small ? 32 : 512});
        expect_all_surfaces(&r);
        assert_int_equal(json_array_size(json_object_get(node_at(r.lit, tiles), "children")),
                         is_small ? COUNT_OF(places) - 1 : 0);
        for (int i = 0; i < (int)COUNT_OF(places); i++) {
            int number = i;
            const json_t *held = instances_of(r.lit, holder_of(r.lit, tiles, &number));
            dvec3 place = XYZ(places[i].x, places[i].y, places[i].z);
            expect_near(length(sub(read_at(r.lit, held, "TRANSLATION", (uint32_t)number), place)), 0, 0);
            expect_near(length(sub(read_at(r.lit, held, "_COLOR_0", (uint32_t)number), place)), 0, 0);
        }
        close_result(&r);
    }
}

static void divided_instances_all_follow_their_weights(void **state)
{
    (void)state;
    model *m = model_new();
    int tiles = model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), 1, 1);
    model_multiply(m, tiles, 3, (vec3[]){{0, 0, 0}, {2, 0, 0}, {4, 0, 0}});
    model_slide(m, tiles, XYZ(0, 0, 0), XYZ(1, 0, 0));
    add_lamp(m, XYZ(1, 2, 1));

    /* The slide becomes a morph. */
    json_t *root = model_json(m), *part = json_at(root, "meshes/0/primitives/0"),
           *sampler = json_at(root, "animations/0/samplers/0");
    json_object_set_new(part, "targets",
                        json_pack("[{sO}]", "POSITION", json_at(part, "attributes/POSITION")));
    json_t *weights = json_array_get(json_at(root, "accessors"), (size_t)whole_at(sampler, "output"));
    json_object_set_new(weights, "type", json_string("SCALAR"));
    json_object_del(weights, "min"), json_object_del(weights, "max");
    json_object_set_new(json_at(root, "animations/0/channels/0/target"), "path", json_string("weights"));

    opened_result r = bake_and_open(m, (probe_options){.texel_size = 0.05, .page_size = 32});
    for (int i = 0; i < 3; i++)
        assert_int_equal(whole_at(r.lit->root, format_text("animations/0/channels/%d/target/node", i).text),
                         holder_of(r.lit, tiles, &(int){i}));
    close_result(&r);
}

static void a_decal_stays_off_its_floor(void **state)
{
    (void)state;
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), 8, 8);
    int decal = model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0.0001, 0), 6, 6);
    add_lamp(m, XYZ(1, 2, 1));
    opened_result r = bake_and_open(m, (probe_options){.texel_size = 0.5});
    const json_t *attributes = json_object_get(primitive_at(r.lit, decal, 0), "attributes");
    expect_near(read_at(r.lit, attributes, "POSITION", 0).y, 0.0001, 0.00001);
    close_result(&r);
}

static void an_unknown_extension_keeps_its_views(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    rgba8 pixel = RGBA(1, 2, 3, 255);
    model_texture(m, picture_png((bitmap){1, 1, &pixel}));
    assert_true(gltf_append(model_json(m), "extensionsUsed", json_string("VENDOR_thing")));
    opened_result r = bake_and_open(m, COARSE);
    expect_all_surfaces(&r);
    uint32_t view = (uint32_t)whole_at(r.plain->root, "images/0/bufferView");
    assert_true(span_equals(gltf_view_content(r.lit, view), gltf_view_content(r.plain, view)));
    close_result(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(geometry_and_textures_are_those_of_the_scene),
        cmocka_unit_test(it_has_every_layer_the_probes_and_only_live_lights),
        cmocka_unit_test(what_has_no_texels_gets_no_light),
        cmocka_unit_test(gpu_instances_keep_their_attributes_on_several_pages),
        cmocka_unit_test(divided_instances_all_follow_their_weights),
        cmocka_unit_test(a_decal_stays_off_its_floor),
        cmocka_unit_test(an_unknown_extension_keeps_its_views),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

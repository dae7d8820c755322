/* What `engine_layout` promises, and which set of coordinates the lightmap gets without it. */
#include "core/io/gltf/document.h"
#include "tests/support/gltf_sample.h"
#include "tests/support/picture.h"
#include "tests/support/probe.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define FOR_ENGINES "{'engine_layout': true}"

static bool agree_on(const json_t *a, const json_t *b, const char *key)
{
    const json_t *first = json_object_get(a, key), *second = json_object_get(b, key);
    return first == second || json_equal(first, second);
}

static void expect_engine_layout(const probe *p)
{
    for (const page *g = p->pages.items; g < p->pages.items + p->pages.count; g++)
        expect(g->width == p->pages.items->width && g->height == p->pages.items->height, "the pages differ");
    json_t *surfaces = json_at(p->manifest, "surfaces");
    for (size_t i = 0; i < json_array_size(surfaces); i++) {
        json_t *a = json_array_get(surfaces, i);
        assert_int_equal(json_integer_value(json_at(a, "texcoord")), 1);
        for (size_t k = 0; k < i; k++) {
            const json_t *b = json_array_get(surfaces, k);
            expect(!agree_on(a, b, "node") || !agree_on(a, b, "instance") ||
                       (agree_on(a, b, "page") && agree_on(a, b, "scale") && agree_on(a, b, "offset")),
                   "surfaces %zu and %zu are of one node, but in two rectangles", k, i);
        }
    }
}

/* Rectangles --------------------------------------------------------------------------------------------- */

enum { FLOOR, FITTING, SIGN, OTHER_SIGN, KEPT_SHEET, CRATES, DOOR, CART };

static model *yard(void)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), 8, 8);

    model_place(m, model_mesh(m), (pose){0});
    model_sphere(m, XYZ(0, 3, 0), 0.05, 8); /* the lamp's bulb */
    model_box(m, XYZ(-3, 0, -3), XYZ(-2, 1, -2));

    int sign = model_mesh(m);
    model_material(m, "{'doubleSided': true}");
    model_floor(m, XYZ(0, 0, 0), 1, 1);
    model_paint(m, XYZ(0.5, 0.2, 0.2));
    model_box(m, XYZ(0.6, 0, 0), XYZ(0.9, 0.3, 0.3));
    model_place(m, sign, (pose){.at = {2, 1, 2}});
    model_place(m, sign, (pose){.at = {2, 1, -2}});

    model_place(m, model_mesh(m), (pose){.at = {-2, 1, 2}});
    model_material(m, "{'doubleSided': true}");
    model_floor(m, XYZ(0, 0, 0), 1, 1);
    model_lightmap_uvs(m);

    model_multiply(m, model_place(m, sign, (pose){0}), 2, (vec3[]){{0, 1, 3}, {0, 1, -3}});

    model_slide(m, model_place(m, model_mesh(m), (pose){.at = {-3, 0, 0}}), XYZ(-3, 0, 0), XYZ(-3, 1, 0));
    model_box(m, XYZ(-0.2, 0, -0.2), XYZ(0.2, 1, 0.2));

    model_place(m, model_mesh(m), (pose){.at = {3, 0, 0}});
    model_box(m, XYZ(-0.2, 0, -0.2), XYZ(0.2, 1, 0.2));
    model_material(m, "{'name': 'Wheel'}");
    model_box(m, XYZ(-0.2, 0, 0.4), XYZ(0.2, 0.5, 0.8));

    model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {0, 3, 0}});
    return m;
}

static probe bake_yard(bool is_for_engines, int page_size)
{
    short_text more = format_text(
        "{'engine_layout': %s, 'layers': ['ao'], 'objects': [{'material': 'Wheel', 'bake_role': 'moving'}]}",
        is_for_engines ? "true" : "false");
    return probe_bake(
        yard(), (probe_options){0.05, .page_size = page_size, .indirect_quality = "low", .more = more.text});
}

static void each_node_has_one_rectangle_and_the_same_light(void **state)
{
    (void)state;
    static const struct {
        dvec3 at;
        double side;
    } places[] = {{{0.3, 0, 0.2}, 1},  {{-2.5, 1, -2.5}, 1}, {{2, 1, 2}, 1},      {{2, 1, 2}, -1},
                  {{2.1, 1, -2.3}, 1}, {{-2.3, 1, 2.1}, 1},  {{-1.7, 1, 1.7}, 1}, {{-2, 1, 2}, -1},
                  {{0.2, 1, -3}, 1},   {{-3, 1, 0}, 1},      {{3, 1, 0}, 1},      {{3, 0.5, 0.6}, 1}};
    probe usual = bake_yard(false, 0);
    for (int page_size = 64; page_size <= 1024; page_size *= 16) {
        probe p = bake_yard(true, page_size);
        expect(p.pages.count > 1, "the door has no page of its own");
        expect_engine_layout(&p);
        for (size_t i = 0; i < COUNT_OF(places); i++) {
            dvec3 side = {0, places[i].side, 0};
            double wanted = probe_lux_from(&usual, places[i].at, side, ANY_NODE);
            expect_near(probe_lux_from(&p, places[i].at, side, ANY_NODE), wanted, 0.1 * wanted);
        }
        probe_show(&p, "ao", NULL);
        expect_engine_layout(&p);
        probe_free(&p);
    }
    probe_free(&usual);
}

static void only_a_node_that_is_too_large_gets_coarser_texels(void **state)
{
    (void)state;
    probe usual = bake_yard(false, 128), p = bake_yard(true, 128);
    assert_in_range(probe_texels(&p, FLOOR), 128 * 128 / 2, 128 * 128);
    assert_in_range(probe_texels(&usual, FLOOR), 150 * 150, 161 * 161);
    for (int node = FITTING; node <= CART; node++)
        expect_near(probe_texels(&p, node), probe_texels(&usual, node), 0.01 * probe_texels(&usual, node));
    probe_free(&usual);
    probe_free(&p);
}

static void a_node_with_too_many_charts_is_refused(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    model_place(m, model_mesh(m), (pose){0});
    for (int i = 0; i < 40; i++) model_floor(m, XYZ(i, 1, 0), 0.5, 0.5);
    probe p;
    error err;
    assert_int_equal(probe_try(m, (probe_options){0.1, .page_size = 16, .more = FOR_ENGINES}, &p, &err),
                     STATUS_USAGE);
    expect_text(err.message, "node 2 has too many charts");
    probe_free(&p);
}

/* Sets of coordinates ------------------------------------------------------------------------------------ */

#define PRIMITIVE "meshes/0/primitives/0/"

/* All vertices of set n are at (n + 2, 0), where no lightmap is. */
static sample with_sets(int count, const char *material)
{
    static const sample_edit edits[] = {{"nodes/1/translation", "[0.5, 0.5, 1]"},
                                        {"textures", "[{'source': 0}]"},
                                        {"images", "[{'mimeType': 'image/png'}]"},
                                        {PRIMITIVE "material", "0"}};
    sample d = sample_quad();
    sample_apply(&d, edits, COUNT_OF(edits));
    sample_set(&d, "materials", format_text("[%s]", material).text);
    for (int set = 0; set < count; set++) {
        vec2 at = {(float)set + 2, 0}, uv[] = {at, at, at, at};
        sample_add_accessor(&d, format_text(PRIMITIVE "attributes/TEXCOORD_%d", set).text, "VEC2",
                            COMPONENT_FLOAT, uv, sizeof uv);
    }
    bytes png = picture_png((bitmap){1, 1, &RGBA(128, 128, 255, 255)});
    sample_add_view(&d, "images/0/bufferView", png.items, png.count);
    array_free(&png);
    return d;
}

typedef struct {
    probe probe;
    gltf *doc;
} baked_sample;

/* Frees the sample. */
static baked_sample bake_sample(sample *d, const char *more)
{
    baked_sample b;
    error err;
    expect_ok(probe_try_file(sample_save_glb(d).file,
                             (probe_options){0.25, .bounces = GIVEN(0), .more = more}, &b.probe, &err),
              &err);
    expect_ok(gltf_parse(&(gltf_source){.file = probe_content(&b.probe, "scene.glb")}, &b.doc, &err), &err);
    expect(probe_range(&b.probe, 0).least > 0, "it is not lit");
    sample_free(d);
    return b;
}

static void baked_sample_free(baked_sample *b)
{
    gltf_free(b->doc);
    probe_free(&b->probe);
}

static int whole_at(json_t *root, const char *path) { return (int)json_integer_value(json_at(root, path)); }

/* The source's number for a set of some attributes. Negative if it is the lightmap's. */
static int source_of(const baked_sample *b, const char *attributes, int set)
{
    const json_t *index = json_at(b->doc->root, format_text("%s/TEXCOORD_%d", attributes, set).text);
    expect(index, "%s has no set %d", attributes, set);
    double uv[2];
    accessor_read(&b->doc->accessors.items[json_integer_value(index)], 0, uv);
    return (int)floor(uv[0]) - 2;
}

/* The source's number for the set that a texture reads. `user` is the mesh's first primitive, or within it.
 */
static int source_read(const baked_sample *b, int mesh, const char *user, const char *texture)
{
    json_t *root = b->doc->root;
    int material = whole_at(root, format_text("meshes/%d/primitives/0/%smaterial", mesh, user).text);
    int set = whole_at(root, format_text("materials/%d/%s/texCoord", material, texture).text);
    return source_of(b, format_text("meshes/%d/primitives/0/attributes", mesh).text, set);
}

static const char *const textures[] = {"emissiveTexture", "occlusionTexture", "normalTexture",
                                       "pbrMetallicRoughness/baseColorTexture"};

static void expect_sets_kept(int count, int read, bool is_for_engines)
{
    sample d = with_sets(count, "{}");
    for (int set = 0; set < 4; set++)
        if (read >> set & 1)
            sample_set(&d, format_text("materials/0/%s", textures[set]).text,
                       set ? format_text("{'index': 0, 'texCoord': %d}", set).text : "{'index': 0}");
    baked_sample b =
        bake_sample(&d, is_for_engines ? "{'engine_layout': true, 'uv': 'unwrap'}" : "{'uv': 'unwrap'}");
    int lightmap = whole_at(b.probe.manifest, "surfaces/0/texcoord");
    assert_true(source_of(&b, PRIMITIVE "attributes", lightmap) < 0);
    expect(is_for_engines ? lightmap == 1 : lightmap < 4 || read == 15,
           "of %d sets, %#x are read, and the lightmap has set %d", count, read, lightmap);
    for (int set = 0; set < 4; set++)
        if (read >> set & 1) assert_int_equal(source_read(&b, 0, "", textures[set]), set);
    if (is_for_engines && read == 2) assert_int_equal(source_of(&b, PRIMITIVE "attributes", 0), 1);
    assert_int_equal(json_array_size(json_at(b.doc->root, "materials")), 1);
    baked_sample_free(&b);
}

static void every_texture_keeps_its_coordinates_and_the_lightmap_has_a_set_that_loads(void **state)
{
    (void)state;
    for (int count = 2; count <= 5; count++)
        for (int read = 0; read < 1 << mini(count, 4); read++)
            expect_sets_kept(count, read, false), expect_sets_kept(count, read, true);
}

#define TRANSFORM "extensions/KHR_texture_transform"
#define MAPPING "extensions/KHR_materials_variants/mappings/0/"

static void transforms_variants_targets_and_other_meshes_follow(void **state)
{
    (void)state;
    sample d = with_sets(
        2, "{'emissiveTexture': {'index': 0, 'extensions': {'KHR_texture_transform': {'texCoord': 1}}}},"
           "{'occlusionTexture': {'index': 0, 'texCoord': 1}}");
    char *unlit = json_dumps(json_at(d.root, "meshes/0"), JSON_COMPACT);
    sample_set(&d, "meshes/1", unlit);
    free(unlit);
    sample_set(&d, "nodes/2",
               "{'mesh': 1, 'translation': [3, 0, 0], 'extras': {'bake_receive_light': false}}");
    sample_set(&d, "scenes/0/nodes/2", "2");
    sample_set(&d, PRIMITIVE "extensions/KHR_materials_variants/mappings",
               "[{'material': 1, 'variants': [0]}]");
    sample_set(&d, PRIMITIVE "targets",
               format_text("[{'TEXCOORD_1': %d}]", whole_at(d.root, PRIMITIVE "attributes/TEXCOORD_0")).text);

    baked_sample b = bake_sample(&d, FOR_ENGINES);
    expect_engine_layout(&b.probe);
    assert_true(source_of(&b, PRIMITIVE "attributes", 1) < 0);
    for (int mesh = 0; mesh < 2; mesh++) {
        assert_int_equal(source_read(&b, mesh, "", "emissiveTexture"), 0);
        assert_int_equal(source_read(&b, mesh, "", "emissiveTexture/" TRANSFORM), 1);
    }
    assert_int_equal(source_read(&b, 0, MAPPING, "occlusionTexture"), 1);
    assert_null(json_at(b.doc->root, PRIMITIVE "targets/0/TEXCOORD_1"));
    assert_int_equal(source_of(&b, PRIMITIVE "targets/0", 2), 0);
    assert_int_equal(json_array_size(json_at(b.doc->root, "materials")), 3);
    baked_sample_free(&b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_node_has_one_rectangle_and_the_same_light),
        cmocka_unit_test(only_a_node_that_is_too_large_gets_coarser_texels),
        cmocka_unit_test(a_node_with_too_many_charts_is_refused),
        cmocka_unit_test(every_texture_keeps_its_coordinates_and_the_lightmap_has_a_set_that_loads),
        cmocka_unit_test(transforms_variants_targets_and_other_meshes_follow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

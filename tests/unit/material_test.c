#include "core/io/image/decode.h"
#include "core/io/image/srgb.h"
#include "core/scene/material.h"
#include "core/visibility/transmitters/paint.h"
#include "tests/support/gltf_sample.h"
#include "tests/support/picture.h"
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
static scene scene_for(sample d, bool albedo)
{
    gltf *doc;
    scene s;
    gltf_faults faults = {0};
    error err;
    gltf_source source = sample_save_glb(&d);
    expect_ok(gltf_parse(&source, &doc, &err), &err);
    expect_ok(gltf_read_scene(doc, &s, &err), &err);
    expect_ok(gltf_read_images(doc, &s, albedo, &(pool){.threads = 1}, &faults, &err), &err);
    expect(faults.count == 0, "%s", faults.items[0].what.message);
    gltf_free(doc);
    sample_free(&d);
    return s;
}

static scene scene_of(sample d) { return scene_for(d, true); }

#define TEXTURED "'pbrMetallicRoughness': {'baseColorTexture': {'index': 0}}"
#define REFERENCE "materials/0/pbrMetallicRoughness/baseColorTexture/"

/* Its texture coordinates are its x and y. Frees the file. */
static sample textured_quad(const char *material, bytes file)
{
    const float uv[] = {0, 0, 1, 0, 1, 1, 0, 1};
    sample d = quad_of(material);
    sample_add_accessor(&d, "meshes/0/primitives/0/attributes/TEXCOORD_0", "VEC2", COMPONENT_FLOAT, uv,
                        sizeof uv);
    sample_set(&d, "textures", "[{'source': 0, 'sampler': 0}]");
    sample_set(&d, "samplers", "[{}]");
    sample_set(&d, "images", "[{'mimeType': 'image/png'}]");
    sample_add_view(&d, "images/0/bufferView", file.items, file.count);
    array_free(&file);
    return d;
}

/* Red and green above blue and white. */
static bytes four_colors(void)
{
    rgba8 pixels[] = {{255, 0, 0, 255}, {0, 255, 0, 255}, {0, 0, 255, 255}, {255, 255, 255, 255}};
    return picture_png((bitmap){2, 2, pixels});
}

static dvec3 albedo_at(const scene *s, double x, double y)
{
    return x >= y ? material_albedo(s, 0, 0, (dvec2){x - y, y}) : material_albedo(s, 0, 1, (dvec2){x, y - x});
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
    scene s = scene_of(
        quad_of("{'pbrMetallicRoughness': {'baseColorFactor': [1, 0.5, 0, 0.5], 'metallicFactor': 0},"
                " 'alphaMode': 'BLEND', 'emissiveFactor': [0, 1, 0.5], 'extensions': {"
                " 'KHR_materials_emissive_strength': {'emissiveStrength': 8},"
                " 'KHR_materials_transmission': {'transmissionFactor': 0.2}}}"));
    expect_color(material_albedo(&s, 0, 0, ANYWHERE), 0.4, 0.2, 0);
    expect_color(material_emission(&s, 0, 0, ANYWHERE), 0, 4, 2);
    expect_color(material_transmittance(&s, 0, 0, ANYWHERE), 0.6, 0.55, 0.5);
    scene_free(&s);
}

static void srgb_follows_its_formula(void **state)
{
    (void)state;
    for (int code = 0; code < 256; code++) {
        double c = code / 255.0;
        expect_near(srgb_to_linear[code], c <= 0.04045 ? c / 12.92 : pow((c + 0.055) / 1.055, 2.4), 1e-7);
        assert_int_equal(srgb_from_linear(srgb_to_linear[code]), code);
    }
}

static void each_format_is_decoded_and_checked(void **state)
{
    (void)state;
    rgba8 pixels[16 * 16];
    for (size_t i = 0; i < COUNT_OF(pixels); i++) pixels[i] = RGBA(188, 128, 64, 255);
    bytes (*const encoders[])(bitmap) = {picture_png, picture_jpeg, picture_webp};
    for (size_t i = 0; i < COUNT_OF(encoders); i++) {
        bytes file = encoders[i]((bitmap){16, 16, pixels});
        bitmap image;
        error err;
        for (size_t size = 0; size + 24 < file.count; size++)
            assert_int_equal(bitmap_decode((span){file.items, size}, &image, &err), STATUS_BAD_SCENE);
        scene s = scene_of(textured_quad("{" TEXTURED "}", file));
        expect_near(length(sub(albedo_at(&s, 0.5, 0.5), (dvec3){0.503, 0.216, 0.051})), 0, 0.01);
        scene_free(&s);
    }
}

static void a_huge_image_is_refused(void **state)
{
    (void)state;
    static rgba8 row[BITMAP_MAX_SIDE + 1];
    bytes file = picture_png((bitmap){COUNT_OF(row), 1, row});
    bitmap image;
    error err;
    assert_int_equal(bitmap_measure(span_of(&file), &image, &err), STATUS_LIMIT);
    expect_text(err.message, "16385 by 1");
    array_free(&file);
}

static void a_large_image_is_averaged_in_linear_light(void **state)
{
    (void)state;
    rgba8 row[1024];
    for (size_t i = 0; i < COUNT_OF(row); i++) row[i] = RGBA(i % 2 * 255, 0, 0, 255);
    scene s = scene_of(textured_quad("{" TEXTURED "}", picture_png((bitmap){COUNT_OF(row), 1, row})));
    assert_int_equal(s.images.items[0].bitmap.width, 512);
    expect_near(albedo_at(&s, 0.3, 0.5).x, 0.5, 0.005);
    scene_free(&s);
}

static void textures_are_placed_as_gltf_says(void **state)
{
    (void)state;
    static const struct {
        const char *sampler, *transform;
        dvec3 wanted; /* at (0.25, 0.25) */
    } cases[] = {
        {"{}", "{}", {1, 0, 0}},
        {"{}", "{'offset': [0.25, 0]}", {0.5, 0.5, 0}},
        {"{'magFilter': 9728}", "{'offset': [0.3, 0]}", {0, 1, 0}},
        {"{}", "{'scale': [1, 3]}", {0, 0, 1}},
        {"{}", "{'rotation': 1.5707963268}", {0, 0, 1}}, /* to (0.25, -0.25) */
        {"{}", "{'offset': [-7, 0]}", {1, 0, 0}},
        {"{'wrapS': 33071}", "{'offset': [2, 2]}", {0, 1, 0}},
        {"{'wrapT': 33648}", "{'offset': [1, 1]}", {0, 0, 1}},
        {"{'wrapT': 33648}", "{'offset': [0, -2]}", {1, 0, 0}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sample d = textured_quad("{" TEXTURED "}", four_colors());
        sample_set(&d, "samplers/0", cases[i].sampler);
        sample_set(&d, REFERENCE "extensions/KHR_texture_transform", cases[i].transform);
        scene s = scene_of(d);
        expect(length(sub(albedo_at(&s, 0.25, 0.25), cases[i].wanted)) < 1e-5, "case %zu", i);
        dvec3 rough = material_rough_albedo(&s, 0, 0, (dvec2){0, 0.25});
        bool is_between_pixels = cases[i].wanted.x == 0.5;
        expect(is_between_pixels || length(sub(rough, cases[i].wanted)) < 1e-5, "case %zu, roughly", i);
        scene_free(&s);
    }
}

static void vertices_tint_and_fade(void **state)
{
    (void)state;
    const float colors[] = {1, 0, 0, 1, 0, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 1};
    sample d = quad_of("{'alphaMode': 'BLEND'}");
    sample_add_accessor(&d, "meshes/0/primitives/0/attributes/COLOR_0", "VEC4", COMPONENT_FLOAT, colors,
                        sizeof colors);
    scene s = scene_of(d);
    expect_color(albedo_at(&s, 0.25, 0.5), 0.75 * 0.75, 0.25 * 0.75, 0);
    assert_true(s.meshes.items[0].primitives[0].see_through);
    scene_free(&s);
}

static void images_are_decoded_only_when_needed(void **state)
{
    (void)state;
    scene s = scene_for(textured_quad("{" TEXTURED "}", four_colors()), false);
    assert_null(s.images.items[0].bitmap.pixels);
    scene_free(&s);

    s = scene_for(
        textured_quad("{'emissiveFactor': [2, 2, 2], 'emissiveTexture': {'index': 0}}", four_colors()),
        false);
    expect_color(material_emission(&s, 0, 0, (dvec2){0.5, 0.25}), 0, 2, 0);
    scene_free(&s);
}

static void lanes_read_a_texture_as_single_lookups_do(void **state)
{
    (void)state;
    const char *samplers[] = {"{}", "{'wrapS': 33071, 'wrapT': 33648}",
                              "{'wrapS': 33648, 'magFilter': 9728}"};
    rgba8 pixels[12 * 10] = {0};
    for (size_t i = 0; i < COUNT_OF(pixels); i++) pixels[i].alpha = (uint8_t)(i * i * 37);
    for (size_t i = 0; i < 2 * COUNT_OF(samplers); i++) {
        sample d = textured_quad(i % 2 ? "{'alphaMode': 'MASK', " TEXTURED "}"
                                       : "{'alphaMode': 'BLEND', " TEXTURED "}",
                                 picture_png((bitmap){12, 10, pixels}));
        sample_set(&d, "samplers/0", samplers[i / 2]);
        sample_set(&d, REFERENCE "extensions",
                   "{'KHR_texture_transform': {'offset': [-2.3, -1.9], 'scale': [5, 6]}}");
        scene s = scene_of(d);
        transmitter_paint paint = transmitter_paint_of(&s, 0, 0);
        assert_int_equal(paint.kind, PAINT_ALPHA_TEXTURE);
        for (int step = 0; step < 60; step++) {
            float breadth = (float)(step % 3) * 4;
            vf second = vf_lane_numbers() * 0.0617f + 0.0031f,
               third = vf_splat((float)step * 0.0083f + 0.0007f);
            vf found = paint_transmittance(&paint, second, third, breadth, vi_splat(-1)).x;
            for (int k = 0; k < LANES; k++) {
                dvec2 at = {second[k], third[k]};
                expect_near(found[k], material_mean_transmittance(&paint.triangle, at, breadth * MIP_BIAS).x,
                            1e-4);
            }
        }
        scene_free(&s);
    }
}

static void what_is_opaque_everywhere_is_not_see_through(void **state)
{
    (void)state;
    const char *const materials[] = {"{'alphaMode': 'MASK', " TEXTURED "}",
                                     "{'alphaMode': 'BLEND', " TEXTURED "}",
                                     "{'pbrMetallicRoughness': {'baseColorFactor': [1, 1, 1, 0]}}"};
    for (size_t i = 0; i < COUNT_OF(materials); i++) {
        scene s = scene_of(textured_quad(materials[i], four_colors()));
        assert_false(s.meshes.items[0].primitives[0].see_through);
        scene_free(&s);
    }
}

static void bad_values_are_refused_by_name(void **state)
{
    (void)state;
    static const struct {
        const char *path, *json, *message;
    } cases[] = {
        {"nodes/0/extras/bake_detail", "2", "node 0 \"Floor\": bake_detail must be"},
        {"nodes/0/extras/bake_texel_scale", "0", "bake_texel_scale must be from"},
        {"materials/0/alphaMode", "'CLIP'", "material 0: its alphaMode"},
        {"materials/0/emissiveFactor", "[-1, 0, 0]", "must not be negative"},
        {REFERENCE "index", "1", "texture 1 does not exist"},
        {"samplers/0/wrapS", "1", "sampler 0: its wrapS"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sample d = textured_quad("{" TEXTURED "}", four_colors());
        sample_set(&d, cases[i].path, cases[i].json);
        scene s;
        error err;
        assert_int_equal(scene_from_source(sample_save_glb(&d), &s, &err), STATUS_BAD_SCENE);
        expect_text(err.message, cases[i].message);
        sample_free(&d);
    }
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
    assert_true(placed[0].casts_no_shadow && placed[0].detail == CHOICE_YES);
    assert_true(!placed[1].casts_no_shadow && placed[1].detail == CHOICE_NO);
    assert_true(!placed[2].casts_no_shadow && placed[2].detail == CHOICE_AUTO);
    scene_free(&s);
}

#define GLASS "'extensions': {'KHR_materials_transmission': {'transmissionFactor': 1}}"

static void metal_is_opaque(void **state)
{
    (void)state;
    scene s = scene_of(quad_of("{" GLASS "}")); /* glTF's default is metal */
    assert_false(s.meshes.items[0].primitives[0].see_through);
    scene_free(&s);
    s = scene_of(quad_of("{'pbrMetallicRoughness': {'metallicFactor': 0.25}, " GLASS "}"));
    expect_color(material_transmittance(&s, 0, 0, ANYWHERE), 0.75, 0.75, 0.75);
    scene_free(&s);

    s = scene_for(textured_quad("{'pbrMetallicRoughness': {'metallicRoughnessTexture': {'index': 0}}, " GLASS
                                "}",
                                four_colors()),
                  false);
    expect_color(material_transmittance(&s, 0, 0, (dvec2){0.5, 0.25}), 1, 1, 1); /* green */
    expect_color(material_transmittance(&s, 0, 1, (dvec2){0.25, 0.5}), 0, 0, 0); /* blue */
    scene_free(&s);
}

static void an_unlit_material_neither_emits_nor_transmits(void **state)
{
    (void)state;
    sample d =
        quad_of("{'emissiveFactor': [1, 1, 1], 'pbrMetallicRoughness': {'metallicFactor': 0}, " GLASS "}");
    sample_set(&d, "materials/0/extensions/KHR_materials_unlit", "{}");
    scene s = scene_of(d);
    expect_color(material_emission(&s, 0, 0, ANYWHERE), 0, 0, 0);
    expect_color(material_transmittance(&s, 0, 0, ANYWHERE), 0, 0, 0);
    scene_free(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_material_is_white_and_opaque),
        cmocka_unit_test(factors_share_out_the_light),
        cmocka_unit_test(srgb_follows_its_formula),
        cmocka_unit_test(each_format_is_decoded_and_checked),
        cmocka_unit_test(a_huge_image_is_refused),
        cmocka_unit_test(a_large_image_is_averaged_in_linear_light),
        cmocka_unit_test(textures_are_placed_as_gltf_says),
        cmocka_unit_test(vertices_tint_and_fade),
        cmocka_unit_test(images_are_decoded_only_when_needed),
        cmocka_unit_test(lanes_read_a_texture_as_single_lookups_do),
        cmocka_unit_test(what_is_opaque_everywhere_is_not_see_through),
        cmocka_unit_test(bad_values_are_refused_by_name),
        cmocka_unit_test(children_inherit_extras),
        cmocka_unit_test(metal_is_opaque),
        cmocka_unit_test(an_unlit_material_neither_emits_nor_transmits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

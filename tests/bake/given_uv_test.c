/* Meshes that come with lightmap coordinates, and GPU instances: both are placed by scale and offset. */
#include "tests/support/gltf_sample.h"
#include "tests/support/memory_cache.h"
#include "tests/support/probe.h"
#include "tests/support/test.h"

#define TEXEL 0.05
#define COARSE ((probe_options){.texel_size = TEXEL})
#define ATTRIBUTES "meshes/0/primitives/0/attributes/"
#define INSTANCES "nodes/0/extensions/EXT_mesh_gpu_instancing/attributes/"

static const vec2 inset[4] = {{0.25f, 0.5f}, {0.75f, 0.5f}, {0.75f, 0.6f}, {0.25f, 0.6f}};

/* The unit square, with 100 cd 2 m in front of its corner at the origin. */
static sample lit_quad(const vec2 *uv, size_t count)
{
    sample d = sample_quad();
    sample_set(&d, "nodes/1/translation", "[0, 0, 2]");
    sample_set(&d, "extensions/KHR_lights_punctual/lights/0/intensity", "100");
    if (uv) sample_add_accessor(&d, ATTRIBUTES "TEXCOORD_1", "VEC2", COMPONENT_FLOAT, uv, count * sizeof *uv);
    return d;
}

static void expect_lit(const probe *p, double x, double y)
{
    double wanted = 200 / pow(x * x + y * y + 4, 1.5);
    expect_near(probe_lux(p, XYZ(x, y, 0)), wanted, 0.01 * wanted);
}

static probe bake(sample *d, probe_options options)
{
    probe p;
    error err;
    expect_ok(probe_try_file(sample_save_glb(d).file, options, &p, &err), &err);
    return p;
}

/* Whether the first triangle of the result's first mesh has these as TEXCOORD_1. */
static bool has_kept(const probe *p, const vec2 *uv)
{
    scene s;
    error err;
    expect_ok(scene_from_source((gltf_source){.file = probe_content(p, "scene.glb")}, &s, &err), &err);
    const vec2 *found = s.meshes.items[0].given_uv;
    bool same = true;
    for (int k = 0; k < 3; k++) same &= found[k].x == uv[k].x && found[k].y == uv[k].y;
    scene_free(&s);
    return same;
}

static void expect_warning(const probe *p, const char *part)
{
    assert_int_equal(json_array_size(p->warnings), 1);
    assert_string_equal(json_string_value(json_at(p->warnings, "0/code")), "unusable_uv");
    expect_text(json_string_value(json_at(p->warnings, "0/message")), "mesh 0 \"Quad\"");
    expect_text(json_string_value(json_at(p->warnings, "0/message")), part);
}

static void sound_coordinates_are_kept_unless_told_otherwise(void **state)
{
    (void)state;
    static const char *const modes[] = {"{}", "{'uv': 'keep'}", "{'uv': 'unwrap'}"};
    sample d = lit_quad(inset, 4);
    sample_set(&d, "nodes/2", "{'mesh': 0, 'translation': [2, 0, 0], 'scale': [4, 2, 1]}");
    sample_set(&d, "scenes/0/nodes/2", "2");
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        probe p = bake(&d, (probe_options){.texel_size = TEXEL, .more = modes[i]});
        assert_int_equal(has_kept(&p, inset), i < 2);
        assert_int_equal(json_array_size(p.warnings), 0);
        expect_near(probe_texels(&p, 0), 400, 1);
        expect_near(probe_texels(&p, 2), 3200, 1);
        expect_lit(&p, 0.1, 0.8), expect_lit(&p, 0.9, 0.2), expect_lit(&p, 2.3, 1.5);

        span glb = probe_content(&p, "scene.glb");
        assert_int_equal(memmem(glb.data, glb.size, "\"mesh\":1", 8) == NULL, i < 2);
        probe_free(&p);
    }
    sample_free(&d);
}

static void case_21_unusable_coordinates_are_replaced_or_refused(void **state)
{
    (void)state;
    static const struct {
        const char *fault;
        vec2 uv[4];
    } cases[] = {
        {"overlaps itself", {{0, 0}, {1, 0}, {1, 1}, {0.9f, 0.2f}}},
        {"no area", {{0.1f, 0.2f}, {0.2f, 0.4f}, {0.3f, 0.6f}, {0.45f, 0.9f}}},
        {"no area", {{0, 0}, {0, 0}, {0, 0}, {0, 0}}},
        {"no area", {{0, 0}, {1, 0}, {1, 1}, {1, 1}}},
        {"tiling", {{0, 0}, {8, 0}, {8, 8}, {0, 8}}},
        {"missing", {{0, 0}, {1, 0}, {1, 1}, {NAN, 1}}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sample d = lit_quad(cases[i].uv, 4);
        probe p = bake(&d, COARSE);
        expect_warning(&p, cases[i].fault);
        expect_near(probe_texels(&p, 0), 400, 1);
        expect_lit(&p, 0.1, 0.8), expect_lit(&p, 0.9, 0.2);
        probe_free(&p);

        error err;
        assert_int_equal(probe_try_file(span_of(&d.file),
                                        (probe_options){.texel_size = TEXEL, .more = "{'uv': 'keep'}"}, &p,
                                        &err),
                         STATUS_BAD_SCENE);
        expect_text(err.message, "mesh 0 \"Quad\"");
        expect_text(err.message, cases[i].fault);
        probe_free(&p);
        sample_free(&d);
    }
}

/* Two unit squares, far apart, whose islands lie side by side with a gap. */
static sample two_islands(float gap, vec2 uv[8])
{
    static const uint16_t indices[] = {0, 1, 2, 0, 2, 3, 4, 5, 6, 4, 6, 7};
    vec3 positions[8];
    for (int i = 0; i < 8; i++) {
        float x = i % 4 == 1 || i % 4 == 2, y = i % 4 >= 2, second = i >= 4;
        positions[i] = (vec3){x + 9 * second, y, 0};
        uv[i] = (vec2){(x + second * (1 + gap)) / (2 + gap), y};
    }
    sample d = lit_quad(uv, 8);
    sample_set(&d, ATTRIBUTES "NORMAL", NULL);
    sample_add_accessor(&d, ATTRIBUTES "POSITION", "VEC3", COMPONENT_FLOAT, positions, sizeof positions);
    sample_add_accessor(&d, "meshes/0/primitives/0/indices", "SCALAR", COMPONENT_U16, indices,
                        sizeof indices);
    return d;
}

static void islands_get_their_padding_or_a_warning(void **state)
{
    (void)state;
    vec2 uv[8];
    sample d = two_islands(0.06f, uv); /* just over a texel */
    probe p = bake(&d, COARSE);
    assert_true(has_kept(&p, uv) && json_array_size(p.warnings) == 0);
    assert_true(floor(p.triangles.items[2].texel[0].x) - ceil(p.triangles.items[0].texel[1].x) >= 2);
    expect_near(probe_range(&p, 0).least, 200 / pow(105, 1.5), 0.005);
    probe_free(&p), sample_free(&d);

    d = two_islands(0, uv);
    for (int keep = 0; keep < 2; keep++) {
        p = bake(&d, (probe_options){.texel_size = TEXEL, .more = keep ? "{'uv': 'keep'}" : "{}"});
        assert_int_equal(has_kept(&p, uv), keep);
        expect_warning(&p, "too close");
        probe_free(&p);
    }
    sample_free(&d);
}

static void coordinates_that_outgrow_a_page_are_told_of(void **state)
{
    (void)state;
    sample d = lit_quad(inset, 4);
    for (int keep = 0; keep < 2; keep++) {
        probe p = bake(
            &d, (probe_options){.texel_size = 0.02, .page_size = 32, .more = keep ? "{'uv': 'keep'}" : "{}"});
        expect_warning(&p, "more than a page");
        expect_near(probe_texels(&p, 0), keep ? 30 * 30 : 50 * 50, 1);
        expect_lit(&p, 0.9, 0.2);
        probe_free(&p);
    }
    sample_free(&d);
}

static void a_set_that_textures_use_is_not_taken_for_a_lightmaps(void **state)
{
    (void)state;
    sample d = lit_quad((vec2[]){{0, 0}, {8, 0}, {8, 8}, {0, 8}}, 4);
    sample_set(&d, "materials", "[{'occlusionTexture': {'index': 0, 'texCoord': 1}}]");
    sample_set(&d, "meshes/0/primitives/0/material", "0");
    probe p = bake(&d, COARSE);
    assert_int_equal(json_array_size(p.warnings), 0);
    assert_int_equal(json_integer_value(json_at(p.manifest, "surfaces/0/texcoord")), 2);
    probe_free(&p), sample_free(&d);
}

static void a_cache_tells_coordinates_and_modes_apart(void **state)
{
    (void)state;
    static const vec2 turned[4] = {{1, 0}, {1, 1}, {0, 1}, {0, 0}}, collapsed[4] = {{0, 0}};
    const vec2 *const sets[] = {inset, turned, collapsed, NULL};
    memory_cache *c = memory_cache_new();
    for (int i = 0; i < 16; i++) {
        sample d = lit_quad(sets[i % 4], 4);
        probe_options options = {.texel_size = 0.2, .more = i / 4 % 2 ? "{'uv': 'unwrap'}" : "{}"};
        probe fresh = bake(&d, options);
        options.cache = &c->cache;
        probe recalled = bake(&d, options);
        probe_expect_same(&fresh, &recalled);
        probe_free(&fresh), probe_free(&recalled), sample_free(&d);
    }
    memory_cache_free(c);
}

static void each_gpu_instance_has_its_own_light(void **state)
{
    (void)state;
    static const vec3 moves[] = {{0, 0, 0}, {2, 0, 0}, {-1, 0, 0}},
                      sizes[] = {{1, 1, 1}, {3, 1, 1}, {1, 2, 1}};
    static const int16_t turns[][4] = {{0, 0, 0, 32767}, {0, 0, 0, 32767}, {0, 0, 23170, 23170}};
    for (int given = 0; given < 2; given++) {
        sample d = lit_quad(given ? inset : NULL, 4);
        sample_add_accessor(&d, INSTANCES "TRANSLATION", "VEC3", COMPONENT_FLOAT, moves, sizeof moves);
        sample_add_accessor(&d, INSTANCES "SCALE", "VEC3", COMPONENT_FLOAT, sizes, sizeof sizes);
        sample_add_accessor(&d, INSTANCES "ROTATION", "VEC4", COMPONENT_I16, turns, sizeof turns);
        sample_set(&d, given ? "accessors/6/normalized" : "accessors/5/normalized", "true");
        sample_set(&d, "nodes/0/translation", "[0, 1, 0]");
        sample_set(&d, "extensionsRequired", "['EXT_mesh_gpu_instancing']");

        probe p = bake(&d, (probe_options){.texel_size = TEXEL, .detail_lighting = "vertex"});
        assert_int_equal(json_array_size(json_at(p.manifest, "surfaces")), 3);
        assert_int_equal(json_integer_value(json_at(p.manifest, "surfaces/2/instance")), 2);
        expect_lit(&p, 0.5, 1.5), expect_lit(&p, 4.5, 1.2), expect_lit(&p, -2.7, 1.8);
        probe_free(&p), sample_free(&d);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sound_coordinates_are_kept_unless_told_otherwise),
        cmocka_unit_test(case_21_unusable_coordinates_are_replaced_or_refused),
        cmocka_unit_test(islands_get_their_padding_or_a_warning),
        cmocka_unit_test(coordinates_that_outgrow_a_page_are_told_of),
        cmocka_unit_test(a_set_that_textures_use_is_not_taken_for_a_lightmaps),
        cmocka_unit_test(a_cache_tells_coordinates_and_modes_apart),
        cmocka_unit_test(each_gpu_instance_has_its_own_light),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

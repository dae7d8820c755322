/* What a bake hands over, apart from its light: files, manifest, report, warnings and refusals. */
#include "tests/support/probe.h"
#include "tests/support/test.h"

#include <time.h>

#define expect_shape(json, ...)                                                                              \
    do {                                                                                                     \
        json_error_t problem;                                                                                \
        expect(json_unpack_ex(json, &problem, 0, __VA_ARGS__) == 0, "%s", problem.text);                     \
    } while (0)

static void pages_come_first_and_the_report_last(void **state)
{
    (void)state;
    probe p = probe_bake(model_floor_and_lamp(), (probe_options){.texel_size = 0.1});
    const char *const names[] = {"lightmap-0.exr", "scene.glb", "manifest.json", "report.json"};
    assert_int_equal(p.files.count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++) assert_string_equal(p.files.items[i].name, names[i]);
    expect_near(p.progress, 1, 0);
    probe_free(&p);
}

static probe bake_under_lamps(int count, probe_options options)
{
    model *m = model_floor_and_lamp();
    for (int i = 1; i < count; i++) model_light(m, (lamp){LIGHT_POINT, 1, .at = {0.01 * i, 1, 0}});
    return probe_bake(m, options);
}

static void the_shares_of_progress_follow_the_scene(void **state)
{
    (void)state;
    probe one = bake_under_lamps(1, (probe_options){.texel_size = 0.1, .bounces = GIVEN(0)}),
          many = bake_under_lamps(200, (probe_options){.texel_size = 0.1, .bounces = GIVEN(0)}),
          sky = bake_under_lamps(1, (probe_options){.texel_size = 0.1, .bounces = GIVEN(0), .sky = 1});
    assert_true(many.in_direct > 1.3 * one.in_direct);
    assert_true(one.in_indirect == 0 && sky.in_indirect > 0.3);
    probe_free(&one), probe_free(&many), probe_free(&sky);
}

static void the_manifest_describes_the_files(void **state)
{
    (void)state;
    probe p = probe_bake(model_floor_and_lamp(), (probe_options){.texel_size = 0.1});
    int format, light, node, texcoord;
    const char *layer, *file, *sha256;
    expect_shape(p.manifest, "{si s[{s[{ss ss ss}!]}!] s[{si}!] s[{si si}!] s[!]}", "format", &format,
                 "pages", "images", "layer", &layer, "file", &file, "sha256", &sha256, "lights", "node",
                 &light, "surfaces", "node", &node, "texcoord", &texcoord, "warnings");
    assert_int_equal(format, 1);
    assert_string_equal(layer, "irradiance");
    digest actual = digest_of(probe_content(&p, file));
    assert_string_equal(sha256, actual.hex);
    assert_int_equal(node, 0);
    assert_int_equal(light, 1);
    assert_int_equal(texcoord, 1);

    const char *plain = "\"texel_size\": 0.1,";
    span text = probe_content(&p, "manifest.json");
    expect(memmem(text.data, text.size, plain, strlen(plain)), "the manifest does not say %s", plain);
    probe_free(&p);
}

static void the_resolved_texel_size_repeats_an_automatic_bake(void **state)
{
    (void)state;
    probe first = probe_bake(model_floor_and_lamp(), (probe_options){.page_size = 100});
    double size;
    expect_shape(first.manifest, "{s{sF}}", "settings", "texel_size", &size);
    expect_near(size, 0.04 * sqrt(2), 1e-12); /* 16 m2 is 5,000 such texels, and 6,000 are allowed */

    probe again = probe_bake(model_floor_and_lamp(), (probe_options){.texel_size = size, .page_size = 100});
    expect(json_equal(first.manifest, again.manifest), "the manifests differ");
    probe_free(&first);
    probe_free(&again);
}

static double cpu_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

static void the_reports_stages_add_up_to_the_processs_time(void **state)
{
    (void)state;
    double before = cpu_seconds();
    probe p = probe_bake(model_many_lights(2), (probe_options){.texel_size = 0.2});
    double after = cpu_seconds(), s[6];

    int total, traced;
    json_int_t memory;
    expect_shape(p.report, "{sI s{sF sF sF sF sF sF!} s{si si}}", "peak_memory_bytes", &memory, "cpu_seconds",
                 "load", &s[0], "atlas", &s[1], "direct", &s[2], "indirect", &s[3], "polish", &s[4], "write",
                 &s[5], "lights", "total", &total, "traced", &traced);
    double sum = s[0] + s[1] + s[2] + s[3] + s[4] + s[5];
    expect(before <= sum && sum <= after, "%g s is not between %g and %g", sum, before, after);
    assert_true((size_t)memory > sizeof(vec3) * p.pages.items[0].width * p.pages.items[0].height);
    assert_int_equal(total, 4);
    assert_int_equal(traced, 4);
    probe_free(&p);
}

static void a_scene_without_lights_is_black_and_says_why(void **state)
{
    (void)state;
    model *m = model_new();
    int node = model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), 1, 1);

    probe p = probe_bake(m, DEFAULTS);
    const char *code, *message;
    expect_shape(p.warnings, "[{ss ss}!]", "code", &code, "message", &message);
    assert_string_equal(code, "no_lights");
    expect_text(message, "Punctual Lights");
    expect(json_equal(p.warnings, json_object_get(p.manifest, "warnings")),
           "the manifest has other warnings");
    expect_near(probe_range(&p, node).most, 0, 0);
    probe_free(&p);
}

static void expect_refusal(model *m, probe_options options, status wanted, const char *cause)
{
    probe p;
    error err;
    assert_int_equal(probe_try(m, options, &p, &err), wanted);
    expect_text(err.message, cause);
    assert_int_equal(p.files.count, 0);
    probe_free(&p);
}

static void a_scene_without_triangles_is_refused(void **state)
{
    (void)state;
    model *m = model_new();
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1});
    expect_refusal(m, DEFAULTS, STATUS_BAD_SCENE, "no triangles");
}

static void an_unknown_code_path_is_refused(void **state)
{
    (void)state;
    expect_refusal(model_floor_and_lamp(), (probe_options){.isa = "sse9"}, STATUS_USAGE, "sse9");
}

static status fill_up(void *context, const char *name, span content, error *err)
{
    (void)content;
    int *room = context;
    return (*room)-- > 0 ? STATUS_OK : FAIL(err, STATUS_INTERNAL, "no room for %s", name);
}

static void a_file_that_cannot_be_kept_ends_the_bake(void **state)
{
    (void)state;
    bytes glb = model_finish(model_floor_and_lamp());
    bake_request request = {
        .scene = {.file = span_of(&glb)}, .settings = settings_defaults(), .threads = &(pool){.threads = 1}};
    request.settings.texel_size = 0.2;
    for (int kept = 0; kept < 4; kept++) {
        int room = kept;
        error err;
        assert_int_equal(bake_once(&request, &(bake_sink){.context = &room, .file = fill_up}, &err),
                         STATUS_INTERNAL);
        expect_text(err.message, "no room");
        assert_int_equal(room, -1);
    }
    array_free(&glb);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pages_come_first_and_the_report_last),
        cmocka_unit_test(the_shares_of_progress_follow_the_scene),
        cmocka_unit_test(the_manifest_describes_the_files),
        cmocka_unit_test(the_resolved_texel_size_repeats_an_automatic_bake),
        cmocka_unit_test(the_reports_stages_add_up_to_the_processs_time),
        cmocka_unit_test(a_scene_without_lights_is_black_and_says_why),
        cmocka_unit_test(a_scene_without_triangles_is_refused),
        cmocka_unit_test(an_unknown_code_path_is_refused),
        cmocka_unit_test(a_file_that_cannot_be_kept_ends_the_bake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

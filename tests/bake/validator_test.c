/* Puts scene.glb to Khronos's glTF validator, which `make test` installs from npm. */
#include "host/files.h"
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

static void expect_valid_result(model *m, probe_options options)
{
    probe p = probe_bake(m, options);
    outcome verdict = validate(probe_content(&p, "scene.glb"));
    expect(verdict.exit_status == 0, "%s%s", verdict.out, verdict.err);
    outcome_free(&verdict);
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
    outcome verdict = validate(glb);
    expect(verdict.exit_status == 0, "%s%s", verdict.out, verdict.err);
    outcome_free(&verdict);
    probe_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_validator_notices_a_fault),
        cmocka_unit_test(a_hall_of_shared_meshes_is_valid),
        cmocka_unit_test(meshes_that_are_cut_across_pages_are_valid),
        cmocka_unit_test(copies_for_other_scales_are_valid),
        cmocka_unit_test(light_at_vertices_is_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

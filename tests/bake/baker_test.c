/* A baker that stays open gives the bytes of a new one that has had the same edits. */
#include "tests/support/memory_cache.h"
#include "tests/support/probe.h"
#include "tests/support/test.h"

/* Nodes 0 to 4: a floor, a two-sided screen, a ball, a lamp on one side of the screen, and a sun. */
static model *yard(void)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), 4, 4);
    model_place(m, model_mesh(m), (pose){0});
    model_material(m, "{'doubleSided': true}");
    model_quad(m, XYZ(-1, 0, 0), XYZ(1, 0, 0), XYZ(1, 1, 0), XYZ(-1, 1, 0));
    model_extras(m, model_place(m, model_mesh(m), (pose){.at = {1, 0.3, 1}}), "{'bake_detail': true}");
    model_sphere(m, XYZ(0, 0, 0), 0.3, 12);
    model_light(m, (lamp){LIGHT_POINT, .intensity = 50, .at = {0, 1, 1}});
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1, .direction = {1, -2, 0}});
    return m;
}

static const char *const edits[] = {
    "[{'node': 3, 'intensity': 20, 'color': [1, 0.5, 0.2]}]",
    "[{'node': 3, 'translation': [0, 1, -1]}]", /* so the screen's other side is the brighter */
    "[{'node': 2, 'translation': [-1, 0.3, -1]}]",
    "[{'node': 3, 'translation': [0.5, 1, 1]}, {'node': 4, 'intensity': 0}]",
    "[{'node': 0, 'scale': [1.5, 1, 1]}]",
};

static bool have_same_light(const probe *a, const probe *b)
{
    return key_equals(key_of(span_of(&a->files.items[0].content)),
                      key_of(span_of(&b->files.items[0].content)));
}

static void expect_edits_as_fresh(probe_options options)
{
    probe_baker open = probe_open(yard(), options);
    probe last = probe_bake_open(&open);
    options.cache = NULL;
    for (size_t count = 1; count <= COUNT_OF(edits); count++) {
        assert_int_equal(probe_edit(&open, edits[count - 1]), STATUS_OK);
        probe_baker fresh = probe_open(yard(), options);
        for (size_t i = 0; i < count; i++) assert_int_equal(probe_edit(&fresh, edits[i]), STATUS_OK);

        probe again = probe_bake_open(&open), wanted = probe_bake_open(&fresh);
        probe_expect_same(&again, &wanted);
        expect(!have_same_light(&again, &last), "edit %zu changed nothing", count);
        probe_free(&wanted);
        probe_free(&last);
        probe_close(&fresh);
        last = again;
    }
    probe_free(&last);
    probe_close(&open);
}

static void edits_give_the_bytes_of_a_new_baker(void **state)
{
    (void)state;
    memory_cache *c = memory_cache_new();
    expect_edits_as_fresh((probe_options){.texel_size = 0.1});
    expect_edits_as_fresh((probe_options){.texel_size = 0.1, .light_radius = 0.1, .cache = &c->cache});
    expect_edits_as_fresh((probe_options){.texel_size = 0.1, .double_sided = "brighter"});
    expect_edits_as_fresh((probe_options){.texel_size = 0.1, .detail_lighting = "vertex"});
    expect_edits_as_fresh((probe_options){.texel_size = 0.1, .camera = "0,2,3,0,0,0,40"});
    memory_cache_free(c);
}

static void a_refused_edit_changes_nothing(void **state)
{
    (void)state;
    probe_baker b = probe_open(yard(), (probe_options){.texel_size = 0.1});
    probe before = probe_bake_open(&b);
    assert_int_equal(probe_edit(&b, "[{'node': 3, 'intensity': 5}, {'node': 99, 'intensity': 5}]"),
                     STATUS_USAGE);
    probe after = probe_bake_open(&b);
    probe_expect_same(&before, &after);
    probe_free(&before);
    probe_free(&after);
    probe_close(&b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_give_the_bytes_of_a_new_baker),
        cmocka_unit_test(a_refused_edit_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

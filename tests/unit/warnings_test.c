#include "core/base/warnings.h"
#include "tests/support/test.h"

static void count_told(void *context, const json_t *warning)
{
    (void)warning;
    ++*(size_t *)context;
}

static void expect_json(const json_t *actual, const char *text)
{
    json_t *wanted = json_loads(text, 0, NULL);
    char *shown = json_dumps(actual, 0);
    expect(json_equal(actual, wanted), "got %s", shown);
    free(shown);
    json_decref(wanted);
}

static void a_warning_names_its_node_and_place(void **state)
{
    (void)state;
    json_t *nodes = json_pack("[{} {ss}]", "name", "Lamp\033[2J");
    warnings w = {.nodes = nodes};
    error err;
    assert_int_equal(warnings_raise(&w, WARNING_LIGHT_INSIDE_SOLID, 1, &(dvec3){100000.25, -1e-9, 0.1234},
                                    &err, "%s", "dark"),
                     STATUS_OK);
    assert_int_equal(warnings_raise(&w, WARNING_UNUSABLE_UV, 0, NULL, &err, "folded"), STATUS_OK);
    expect_json(w.told, "[{\"code\": \"light_inside_solid\", \"node\": 1, \"name\": \"Lamp\\u001b[2J\","
                        "  \"position\": [100000.25, 0.0, 0.123],"
                        "  \"message\": \"node 1 \\\"Lamp?[2J\\\" at (100000.25, 0, 0.123): dark\"},"
                        " {\"code\": \"unusable_uv\", \"node\": 0, \"message\": \"node 0: folded\"}]");
    warnings_free(&w);
    json_decref(nodes);
}

static void many_of_a_kind_are_summed_up(void **state)
{
    (void)state;
    size_t told = 0;
    warnings w = {.tell = count_told, .context = &told};
    error err;
    assert_int_equal(warnings_refuse(&w, &err), STATUS_OK);
    for (uint32_t node = 0; node < 12; node++)
        assert_int_equal(warnings_raise(&w, WARNING_LIT_FROM_BEHIND, node, NULL, &err, "turn it"), STATUS_OK);
    assert_int_equal(warnings_raise(&w, WARNING_ALL_BLACK, WARNING_NO_NODE, NULL, &err, "black"), STATUS_OK);
    assert_int_equal(warnings_sum_up(&w, &err), STATUS_OK);

    assert_int_equal(told, 10);
    expect_json(json_array_get(w.told, 9),
                "{\"code\": \"lit_from_behind\", \"count\": 4, \"nodes\": [8, 9, 10, 11],"
                " \"message\": \"4 more of this kind, 12 in all: node 8, node 9, node 10 and others\"}");
    assert_int_equal(warnings_refuse(&w, &err), STATUS_STRICT);
    assert_string_equal(err.message,
                        "strict is on, and the scene has 13 warnings: lit_from_behind, all_black. "
                        "The first is: node 0: turn it");
    warnings_free(&w);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_warning_names_its_node_and_place),
        cmocka_unit_test(many_of_a_kind_are_summed_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The page's scenarios that draw a result: those of the viewer and of the light editor. */
#include "tests/web/scenarios.h"

static void shows_and_edits_results(void **state)
{
    (void)state;
    scenarios_run("^(?!" UNDRAWN_SCENARIOS ")");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(shows_and_edits_results)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

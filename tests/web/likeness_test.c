/* Results beside their sources in three.js, which likeness.js draws in Chromium. */
#include "tests/support/process.h"
#include "tests/support/test.h"

static void results_look_as_their_sources_do(void **state)
{
    (void)state;
    short_text folder = scratch_create();
    outcome run = process_run(ARGS("node", "tests/web/likeness.js", program_path("beambake").text,
                                   program_path("web").text, folder.text));
    scratch_remove(folder.text);
    expect(run.exit_status == 0, "%s", run.err);
    outcome_free(&run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(results_look_as_their_sources_do)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

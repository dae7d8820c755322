/* Results in engines, which these scripts draw in Chromium. */
#include "tests/support/process.h"
#include "tests/support/test.h"

#include <stdio.h>

static void run_script(const char *script)
{
    short_text folder = scratch_create();
    outcome run = process_run(
        ARGS("node", script, program_path("beambake").text, program_path("web").text, folder.text));
    scratch_remove(folder.text);
    fputs(run.out, stdout); /* print_message would cut it short */
    expect(run.exit_status == 0, "%s", run.err);
    outcome_free(&run);
}

static void results_look_as_their_sources_do(void **state)
{
    (void)state;
    run_script("tests/web/likeness.js");
}

static void layers_and_probes_are_applied(void **state)
{
    (void)state;
    run_script("tests/web/layers.js");
}

static void the_package_serves_each_engine(void **state)
{
    (void)state;
    run_script("tests/web/engines.js");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(results_look_as_their_sources_do),
                                       cmocka_unit_test(layers_and_probes_are_applied),
                                       cmocka_unit_test(the_package_serves_each_engine)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

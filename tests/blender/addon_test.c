/* The add-on, installed from its zip into a real Blender. The checks are Python, and run inside that. */
#include "tests/support/daemon.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Blender's home is a folder with an awkward name, so the add-on and all its files have such paths. */
static void run_checks(const char *module, const char *server)
{
    short_text folder = scratch_create();
    short_text home = format_text("%s/Zoë's \"big\" 家", folder.text);
    assert_int_equal(mkdir(home.text, 0700), 0);
    setenv("BLENDER_USER_CONFIG", format_text("%s/config", home.text).text, 1);
    setenv("BLENDER_USER_SCRIPTS", format_text("%s/scripts", home.text).text, 1);
    outcome run = process_run(ARGS("env", format_text("HOME=%s", home.text).text,
                                   format_text("TMPDIR=%s", home.text).text, "blender", "--background",
                                   "--factory-startup", "--python-exit-code", "1", "--python",
                                   "tests/blender/run.py", "--", module, program_path(".").text, server));
    scratch_remove(folder.text);
    fputs(run.err, stdout); /* print_message would cut it short */
    expect(run.exit_status == 0, "the checks in %s.py failed", module);
    outcome_free(&run);
}

static void light_is_as_in_cycles(void **state)
{
    (void)state;
    run_checks("light", "");
}

static void the_button_bakes_and_changes_nothing(void **state)
{
    (void)state;
    run_checks("button", "");
}

static void a_bake_runs_here_or_on_a_server_until_cancelled(void **state)
{
    (void)state;
    short_text data = scratch_create();
    test_daemon server = daemon_start(data.text, NULL);
    run_checks("running", server.url);
    daemon_stop(&server);
    scratch_remove(data.text);
}

static void a_build_script_bakes(void **state)
{
    (void)state;
    run_checks("build_script", "");
}

int main(void)
{
    /* Blender is started some forty times, and would spend most of each start on compiling its scripts. */
    short_text compiled = scratch_create();
    unsetenv("PYTHONDONTWRITEBYTECODE");
    setenv("PYTHONPYCACHEPREFIX", compiled.text, 1);
    const struct CMUnitTest tests[] = {cmocka_unit_test(light_is_as_in_cycles),
                                       cmocka_unit_test(the_button_bakes_and_changes_nothing),
                                       cmocka_unit_test(a_bake_runs_here_or_on_a_server_until_cancelled),
                                       cmocka_unit_test(a_build_script_bakes)};
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    scratch_remove(compiled.text);
    return failed;
}

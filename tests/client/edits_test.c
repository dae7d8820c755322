/* --edits: a bake with them has the bytes of a file that was saved with them. */
#include "tests/support/client.h"
#include "tests/support/daemon.h"
#include "tests/support/model.h"
#include "tests/support/test.h"

#include <signal.h>

#define BAKE(scene, ...) CLIENT("bake", scene, "--texel-size=0.25", "--bounces=0", "-o", __VA_ARGS__)

#define DIMMED "[{\"node\": 1, \"intensity\": 7}]"

static void save_lamp(const char *path, double intensity)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), 2, 2);
    model_light(m, (lamp){LIGHT_POINT, intensity, .at = {0, 1, 0}});
    model_save(m, path);
}

static void bake_the_dimmed_file(void)
{
    save_lamp("lamp.glb", 100);
    save_lamp("dimmed.glb", 7);
    expect_exit(0, "", BAKE("dimmed.glb", "saved"));
}

static void expect_dimmed(const char *folder)
{
    expect_exit(0, "", ARGS("cmp", "saved/lightmap-0.exr", format_text("%s/lightmap-0.exr", folder).text));
}

static void edits_apply_here_and_on_a_server(void **state)
{
    (void)state;
    bake_the_dimmed_file();
    write_text(".", "edits.json", "\xEF\xBB\xBF" DIMMED "\r\n");
    expect_exit(0, "", BAKE("lamp.glb", "here", "--edits=edits.json"));
    expect_dimmed("here");

    test_daemon server = daemon_start("data", ARGS("--threads", "1"));
    expect_exit(0, "", BAKE("lamp.glb", "there", "--edits=edits.json", "--server", server.url));
    expect_same_result("here", "there");
    outcome job =
        process_run(CLIENT("submit", "lamp.glb", "--edits=edits.json", "--json", "--server", server.url));
    daemon_stop(&server);
    write_text(".", "job.json", job.out);
    outcome_free(&job);
    expect_exit(0, "", BAKE("lamp.glb", "again", "--edits=job.json"));
    expect_same_result("here", "again");
}

static void bad_edits_are_refused_with_their_cause(void **state)
{
    (void)state;
    write_text(".", "none.json", "{\"lights\": []}");
    write_text(".", "typo.json", "[{\"node\": 1, \"intensty\": 7}]");
    write_text(".", "absent.json", "[{\"node\": \"Desk\", \"intensity\": 7}]");
    expect_exit(2, "cannot read gone.json", BAKE("lamp.glb", "out", "--edits=gone.json"));
    expect_exit(2, "none.json: edits must be a list", BAKE("lamp.glb", "out", "--edits=none.json"));
    expect_exit(2, "the nearest is \"intensity\"", BAKE("lamp.glb", "out", "--edits=typo.json"));
    expect_exit(2, "no node named \"Desk\"", CLIENT("inspect", "lamp.glb", "--edits=absent.json"));
    expect_listing(".", "absent.json lamp.glb none.json typo.json");
}

static void saving_the_edits_starts_a_bake(void **state)
{
    (void)state;
    bake_the_dimmed_file();
    write_text(".", "edits.json", "[]");
    process watch = process_start(BAKE("lamp.glb", "out", "--edits=edits.json", "--watch"));
    free(process_await(&watch, watch.err, "Watching"));
    write_text(".", "edits.json", "[{");
    free(process_await(&watch, watch.err, "edits.json: its JSON fails"));
    write_text(".", "edits.json", DIMMED);
    free(process_await(&watch, watch.out, " s\nout: 1 light"));
    expect_dimmed("out");
    expect_stopped_by(&watch, SIGTERM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        client_test(edits_apply_here_and_on_a_server),
        client_test(bad_edits_are_refused_with_their_cause),
        client_test(saving_the_edits_starts_a_bake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

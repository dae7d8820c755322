/* --cache and --watch, and pages that are not downloaded twice. */
#include "tests/support/client.h"
#include "tests/support/daemon.h"
#include "tests/support/model.h"
#include "tests/support/test.h"

#include <signal.h>
#include <sys/stat.h>

#define BAKE(scene, folder, ...)                                                                             \
    CLIENT("bake", scene, "-o", folder, "--texel-size=0.1", "--bounces=0", __VA_ARGS__)

static void shell(const char *script) { expect_exit(0, "", ARGS("sh", "-ec", script)); }

static void save_with_second_lamp(const char *path)
{
    model *m = model_floor_and_lamp();
    model_light(m, (lamp){LIGHT_POINT, 30, .at = {1, 1, 0}});
    model_save(m, path);
}

static void a_damaged_cache_costs_only_time(void **state)
{
    (void)state;
    expect_exit(0, "", BAKE("lamp.glb", "fresh", "--quiet"));
    expect_exit(0, "\"traced\": 1", BAKE("lamp.glb", "out", "--json", "--cache=a/cache"));
    expect_exit(0, "\"reused\": 1", BAKE("lamp.glb", "out", "--json", "--cache=a/cache"));
    static const char *const damage[] = {
        "for f in a/cache/*; do printf X | dd of=$f bs=1 seek=600 conv=notrunc status=none; done",
        "truncate -s 100 a/cache/*",
        "truncate -s +100 a/cache/*",
        "set -- a/cache/*.beambake; cp $1 first; for f; do cp first $f; done; rm $1",
    };
    for (size_t i = 0; i < COUNT_OF(damage); i++) {
        shell(damage[i]);
        expect_exit(0, "\"traced\": 1", BAKE("lamp.glb", "out", "--json", "--cache=a/cache"));
        expect_same_result("fresh", "out");
        expect_exit(0, "\"reused\": 1", BAKE("lamp.glb", "out", "--json", "--cache=a/cache"));
    }
    expect_exit(2, "cannot keep a cache in lamp.glb", BAKE("lamp.glb", "out", "--cache=lamp.glb"));
}

static void a_full_cache_drops_what_was_used_longest_ago(void **state)
{
    (void)state;
    shell("mkdir cache; head -c 2000000 /dev/zero >cache/mine; touch -d 2001-01-01 cache/mine");
    for (int i = 0; i < 4; i++) {
        expect_exit(0, i ? "\"reused\": 1" : "",
                    BAKE("lamp.glb", "out", "--json", "--cache=cache", "--cache-size=1"));
        short_text size = format_text("--texel-size=0.04%d", i);
        expect_exit(0, "", BAKE("lamp.glb", "out", "--cache=cache", "--cache-size=1", size.text));
        shell("test $(cat cache/*.beambake | wc -c) -le 1048576; test -s cache/mine");
    }
    expect_exit(0, "", BAKE("lamp.glb", "fresh", "--texel-size=0.01"));
    expect_exit(0, "", BAKE("lamp.glb", "out", "--texel-size=0.01", "--cache=cache", "--cache-size=1"));
    expect_same_result("fresh", "out");
    shell("test $(cat cache/*.beambake | wc -c) -le 1048576");
}

static void watching_rebakes_on_each_save(void **state)
{
    (void)state;
    assert_int_equal(mkdir("temporary", 0700), 0);
    process watch =
        process_start(ARGS("env", "TMPDIR=temporary", program_path("beambake").text, "bake", "lamp.glb", "-o",
                           "out", "--texel-size=0.1", "--bounces=0", "--watch", "--json"));
    free(process_await(&watch, watch.err, "Watching"));
    write_text(".", "lamp.glb", "half saved");
    free(process_await(&watch, watch.err, "beambake: "));
    expect_listing("out", RESULT_LISTING);

    save_with_second_lamp("next.glb");
    assert_int_equal(rename("next.glb", "lamp.glb"), 0);
    free(process_await(&watch, watch.out, "\"reused\": 1"));
    expect_exit(0, "", BAKE("lamp.glb", "fresh", "--quiet"));
    expect_same_result("fresh", "out");

    kill(watch.pid, SIGTERM);
    outcome end = process_finish(&watch);
    assert_int_equal(end.exit_status, 128 + SIGTERM);
    outcome_free(&end);
    expect_listing("temporary", "");
}

static void watching_sees_the_files_that_a_scene_names(void **state)
{
    (void)state;
    split_glb("lamp.glb", ".");
    process watch = process_start(BAKE("split.gltf", "out", "--watch", "--json", "--cache=cache"));
    free(process_await(&watch, watch.err, "Watching"));
    shell("touch ./*.bin");
    free(process_await(&watch, watch.out, "\"reused\": 1"));
    kill(watch.pid, SIGTERM);
    outcome end = process_finish(&watch);
    outcome_free(&end);
}

/* The second time, the server's copy of the page is spoilt, which would fail a download. */
static void a_page_that_is_here_already_is_not_downloaded(void **state)
{
    (void)state;
    test_daemon server = daemon_start("data", ARGS("--threads", "1"));
    expect_exit(0, "", BAKE("lamp.glb", "out", "--server", server.url));
    shell("cp -r out first; rm out/lightmap-0.exr");
    expect_exit(0, "", BAKE("lamp.glb", "out", "--server", server.url));
    expect_same_result("first", "out");

    shell("for f in data/results/*/*.exr; do printf X | dd of=$f conv=notrunc status=none; done");
    expect_exit(0, "", BAKE("lamp.glb", "out", "--server", server.url));
    expect_same_result("first", "out");
    expect_exit(6, "does not match", BAKE("lamp.glb", "elsewhere", "--server", server.url));
    daemon_stop(&server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        client_test(a_damaged_cache_costs_only_time),
        client_test(a_full_cache_drops_what_was_used_longest_ago),
        client_test(watching_rebakes_on_each_save),
        client_test(watching_sees_the_files_that_a_scene_names),
        client_test(a_page_that_is_here_already_is_not_downloaded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

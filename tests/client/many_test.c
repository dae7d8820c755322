/* bake and submit with many scenes. */
#include "host/member.h"
#include "tests/support/api.h"
#include "tests/support/client.h"
#include "tests/support/daemon.h"
#include "tests/support/model.h"
#include "tests/support/test.h"

#include <signal.h>

#define QUICK "--texel-size=0.5", "--bounces=0"

static void save_scenes(void)
{
    model *m = model_floor_and_lamp();
    model_light(m, (lamp){LIGHT_POINT, 30, .at = {1, 1, 0}});
    model_save(m, "two.glb");
    write_text(".", "bad.glb", "not a scene");
}

static void each_scene_has_the_bytes_of_its_own_bake(void **state)
{
    (void)state;
    save_scenes();
    expect_exit(0, "", CLIENT("bake", "lamp.glb", "-o", "lamp", QUICK));
    expect_exit(0, "", CLIENT("bake", "two.glb", "-o", "two", QUICK));
    test_daemon server = daemon_start("data", ARGS("--threads", "1"));
    const char *const places[] = {"", server.url};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        outcome o = process_run(
            CLIENT("bake", "lamp.glb", "bad.glb", "two.glb", "-o", "out", QUICK, "--server", places[i]));
        assert_int_equal(o.exit_status, 3);
        expect_text(o.err, " 33% 1 of 3, lamp: done\n");
        expect_text(o.err, "beambake: bad.glb: ");
        expect_text(o.err, "100% 3 of 3, two: done\nbeambake: 1 of 3 scenes failed\n");
        expect_text(o.out, "out/two: 2 lights");
        outcome_free(&o);
        expect_listing("out", "lamp two");
        expect_same_result("out/lamp", "lamp");
        expect_same_result("out/two", "two");
        run_ok(ARGS("rm", "-r", "out"));
    }
    daemon_stop(&server);
}

static void json_has_every_scenes_outcome(void **state)
{
    (void)state;
    save_scenes();
    run_ok(ARGS("install", "-D", "lamp.glb", "out/two/mine.glb"));
    json_t *answer =
        expect_answer(3, CLIENT("bake", "bad.glb", "two.glb", "lamp.glb", "-o", "out", QUICK, "--json"));
    int statuses[3];
    const char *cause, *name, *folder;
    assert_int_equal(json_unpack(answer, "{s[{si}, {si, ss}, {si, ss, sn, ss}!]}", "scenes", "status",
                                 &statuses[0], "status", &statuses[1], "error", &cause, "status",
                                 &statuses[2], "scene", &name, "error", "folder", &folder),
                     0);
    assert_memory_equal(statuses, ((int[]){3, 2, 0}), sizeof statuses);
    expect_text(cause, "it holds mine.glb");
    assert_string_equal(name, "lamp.glb");
    expect_text(folder, "/out/lamp");
    json_decref(answer);
}

static void like_named_scenes_get_folders_of_their_own(void **state)
{
    (void)state;
    run_ok(ARGS("sh", "-ec",
                "for f in day/x/hall.glb night/x/hall.glb old/Hall.glb lamp.gltf ...glb a.glb A.glb; do"
                " install -D lamp.glb $f; done"));
    expect_exit(0, "",
                CLIENT("bake", "day/x/hall.glb", "night/x/hall.glb", "old/Hall.glb", "lamp.glb", "lamp.gltf",
                       "./day/../lamp.glb", "...glb", "a.glb", "A.glb", "-o", "out", QUICK));
    expect_listing("out", "A-glb-2 _. a-glb day-x-hall lamp-glb lamp-gltf night-x-hall old-Hall");
}

static void submit_prints_an_id_for_each(void **state)
{
    (void)state;
    save_scenes();
    test_daemon server = daemon_start("data", ARGS("--threads", "1"));
    setenv("BEAMBAKE_SERVER", server.url, 1);
    outcome o = process_run(CLIENT("submit", "lamp.glb", "gone.glb", "two.glb", QUICK));
    assert_int_equal(o.exit_status, 3);
    expect_text(o.err, "beambake: gone.glb: ");
    char first[64], second[64];
    assert_int_equal(sscanf(o.out, "%63s\n%63s", first, second), 2);
    outcome_free(&o);
    expect_exit(0, "label     lamp\n", CLIENT("status", first));
    expect_exit(0, "2 lights", CLIENT("fetch", second, "-o", "out"));

    json_t *answer =
        expect_answer(0, CLIENT("submit", "lamp.glb", "two.glb", QUICK, "--json", "--label=nightly"));
    const json_t *job = json_object_get(json_array_get(json_object_get(answer, "scenes"), 1), "job");
    assert_string_equal(member_text(job, "label"), "nightly");
    json_decref(answer);
    daemon_stop(&server);
}

static void all_are_queued_at_once_and_ctrl_c_cancels_all(void **state)
{
    (void)state;
    save_scenes();
    model_save(model_many_lights(24), "hall.glb");
    test_daemon server = daemon_start("data", ARGS("--threads", "1"));
    setenv("BEAMBAKE_SERVER", server.url, 1);
    process p = process_start(CLIENT("bake", "hall.glb", "lamp.glb", "two.glb", "-o", "out"));
    free(process_await(&p, p.err, "1 of 3, hall: direct"));
    expect_stopped_by(&p, SIGINT);
    expect_listing(".", "bad.glb data hall.glb lamp.glb two.glb");

    json_t *answer = expect_answer(0, CLIENT("jobs", "--json")), *jobs = json_object_get(answer, "jobs");
    assert_int_equal(json_array_size(jobs), 3);
    for (size_t i = 0; i < 3; i++)
        expect_exit(6, "was cancelled", CLIENT("watch", member_text(json_array_get(jobs, i), "id")));
    json_decref(answer);
    daemon_stop(&server);
}

static void a_server_that_is_away_is_awaited_once(void **state)
{
    (void)state;
    save_scenes();
    test_daemon server = daemon_start("data", NULL);
    daemon_stop(&server);
    outcome o =
        process_run(CLIENT("submit", "lamp.glb", "two.glb", "--retry-seconds=1", "--server", server.url));
    assert_int_equal(o.exit_status, 6);
    expect_text(o.err, "2 of 2 scenes failed");
    expect_text(o.err, "trying again");
    assert_null(strstr(strstr(o.err, "trying again") + 1, "trying again"));
    outcome_free(&o);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        client_test(each_scene_has_the_bytes_of_its_own_bake),
        client_test(json_has_every_scenes_outcome),
        client_test(like_named_scenes_get_folders_of_their_own),
        client_test(submit_prints_an_id_for_each),
        client_test(all_are_queued_at_once_and_ctrl_c_cancels_all),
        client_test(a_server_that_is_away_is_awaited_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

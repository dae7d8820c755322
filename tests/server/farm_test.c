/* How a farm shares out its jobs. */
#include "host/files.h"
#include "tests/support/client.h"
#include "tests/support/held.h"
#include "tests/support/proxy.h"
#include "tests/support/test.h"
#include "tests/support/test_farm.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

static short_text upload_text(test_farm *f, const char *name, const char *text)
{
    write_text(f->api->scratch.text, name, text);
    api_call(f->api, 201, "/v1/scenes",
             ARGS("--data-binary", format_text("@%s", api_file(f->api, name).text).text));
    return format_text("%s", text_member(f->api->json, "id"));
}

#define EVERYTHING                                                                                           \
    "\"texel_size\": 0.3, \"page_size\": 32, \"indirect_quality\": \"low\", \"bounces\": 1, \"probes\": 4,"  \
    " \"layers\": [\"direction\", \"ao\"], \"sky_image\": \"%s\","                                           \
    " \"lights\": [{\"ies\": \"%s\", \"position\": [0, 1, 0]}]"

static void a_worker_gives_the_bytes_of_a_local_bake(void **state)
{
    test_farm *f = *state;
    short_text sky = upload_text(f, "sky.hdr", "#?RADIANCE\n\n-Y 1 +X 1\n\x80\x80\x80\x82");
    short_text profile = upload_text(f, "lamp.ies", "TILT=NONE\n1 -1 1 2 1 1 2 0 0 0 1 1 1 0 90 0 100 0");
    test_farm_start_worker(f, 0, NULL);
    short_text job = test_farm_submit(f, format_text(EVERYTHING, sky.text, profile.text).text, "");
    test_farm_expect_local_bytes(f, job.text, format_text(EVERYTHING, "sky.hdr", "lamp.ies").text);
    await_logged(&f->workers[0], "seccomp=yes");
    assert_int_equal(count_logged(&f->api->server.process, "bake started"), 0);
    api_call(f->api, 200, format_text("%s/events", job.text).text, NULL);
    expect_text(f->api->body, "event: progress");
    expect_text(f->api->body, "event: page");
}

static void warnings_and_failures_reach_the_job(void **state)
{
    test_farm *f = *state;
    api *a = f->api;
    test_farm_start_server(f, ARGS("--max-lights", "2"));
    test_farm_start_worker(f, 0, NULL);
    api_await(a, test_farm_submit(f, ROUGH, "").text, "failed");
    expect_text(a->body, "--max-lights");
    api_refused(a, 422, "glTF", "/v1/bake", ARGS("-d", "not a scene"));
    assert_int_equal(count_logged(&f->workers[0], "bake started"), 2);

    model *dark = model_new();
    model_place(dark, model_mesh(dark), (pose){0});
    model_floor(dark, XYZ(0, 0, 0), 1, 1);
    json_t *done = api_await(a, api_submit(a, api_upload(a, dark, "dark.glb").text, "").text, "done");
    assert_true(json_array_size(json_object_get(done, "warnings")) > 0);
}

static const char *started_at(api *a, const char *job)
{
    return text_member(api_await(a, job, "done"), "started_at");
}

static void jobs_go_by_priority_and_then_by_age(void **state)
{
    test_farm *f = *state;
    api *a = f->api;
    static const int priorities[] = {0, 5, -3, 5}, order[] = {1, 3, 0, 2};
    short_text scene_id = api_upload(a, held_model(1000), "small.glb"), jobs[COUNT_OF(order)], last = {""};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        jobs[i] = api_submit_anew(a, scene_id.text, format_text(", \"priority\": %d", priorities[i]).text);
        if (i == 0) test_farm_await_stage(f, jobs[i].text, "waiting for a worker");
    }
    api_call(a, 200, "/metrics", NULL);
    expect_text(a->body, "\nbeambake_queue_depth 4\n");
    assert_true(strtod(strstr(a->body, "\nbeambake_queue_age_seconds ") + 28, NULL) > 0);

    test_farm_start_worker(f, 0, NULL);
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        short_text start = format_text("%s", started_at(a, jobs[order[i]].text));
        expect(strcmp(last.text, start.text) < 0, "job %d started too soon", order[i]);
        last = start;
    }
    api_await_text(a, "/metrics", "\nbeambake_queue_age_seconds 0\n");
}

static void every_worker_has_a_job_whatever_the_server_could_bake(void **state)
{
    test_farm *f = *state;
    api *a = f->api;
    test_farm_start_server(f, ARGS("--threads", "1", "--max-memory-mb", "1"));
    short_text jobs[3];
    for (int i = 0; i < 3; i++) {
        test_farm_start_worker(f, i, ARGS("--max-memory-mb", "900"));
        jobs[i] = test_farm_hold_job(f, i, NULL);
    }
    test_farm_release_job(f, 0);
    api_await(a, jobs[0].text, "done");

    json_t *workers = json_object_get(api_call(a, 200, "/v1/workers", NULL), "workers");
    assert_int_equal(json_array_size(workers), 3);
    json_t *idle = json_array_get(workers, 0), *busy = json_array_get(workers, 1);
    assert_string_equal(text_member(idle, "state"), "idle");
    assert_true(json_is_null(json_object_get(idle, "job")));
    assert_string_equal(text_member(busy, "state"), "busy");
    assert_string_equal(text_member(busy, "job"), strrchr(jobs[1].text, '/') + 1);
    expect_text(text_member(busy, "name"), format_text(":%d", f->workers[1].pid).text);
    expect_text(a->body, "\"threads\":1,\"memory_mb\":900,\"seen_at\":\"2");
    api_call(a, 200, "/metrics", NULL);
    expect_text(a->body, "beambake_workers{state=\"busy\"} 2\nbeambake_workers{state=\"idle\"} 1\n");

    api_restart(a, ARGS("--data", api_file(a, "alone").text));
    api_call(a, 200, "/v1/workers", NULL);
    expect_text(a->body, "{\"workers\":[]}");
}

/* Returns how many lights it traced. */
static json_int_t move_lamp(test_farm *f, int worker, int height)
{
    short_text edits = format_text(", \"edits\": [{\"node\": 3, \"translation\": [0, %d, 2]}]", height);
    short_text job = test_farm_submit(f, ROUGH, edits.text);
    api_await(f->api, job.text, "done");
    assert_int_equal(count_logged(&f->workers[worker], strrchr(job.text, '/') + 1), 1);
    json_t *report = api_call(f->api, 200, format_text("%s/files/report.json", job.text).text, NULL);
    return json_integer_value(json_object_get(json_object_get(report, "lights"), "traced"));
}

static void an_edit_goes_to_the_worker_that_has_its_scene(void **state)
{
    test_farm *f = *state;
    test_farm_start_worker(f, 0, NULL);
    api_await(f->api, test_farm_submit(f, ROUGH, "").text, "done");
    test_farm_start_worker(f, 1, NULL);
    for (int height = 1; height <= 2; height++) assert_int_equal(move_lamp(f, 0, height), 1);

    end_process(&f->workers[0], SIGTERM);
    test_farm_start_worker(f, 0, NULL);
    assert_int_equal(move_lamp(f, 0, 3), 1);
}

static double seconds_at(const json_t *job, const char *moment)
{
    struct tm parts = {0};
    const char *fraction = strptime(text_member(job, moment), "%Y-%m-%dT%H:%M:%S", &parts);
    assert_non_null(fraction);
    return (double)timegm(&parts) + strtod(fraction, NULL);
}

static short_text scene_of(api *a, const char *job)
{
    return format_text("%s", text_member(api_call(a, 200, job, NULL), "scene"));
}

static void an_edit_waits_two_seconds_for_the_worker_at_its_scene(void **state)
{
    test_farm *f = *state;
    api *a = f->api;
    test_farm_start_worker(f, 0, NULL);
    short_text held = test_farm_hold_job(f, 0, NULL);
    short_text scene_id = scene_of(a, held.text);
    test_farm_start_worker(f, 1, NULL);
    short_text edit =
        api_submit(a, scene_id.text, ", \"edits\": [{\"node\": 1, \"translation\": [1, 2, 0]}]");
    json_t *done = api_await(a, edit.text, "done");
    assert_true(seconds_at(done, "started_at") - seconds_at(done, "created_at") > 1.99);
    test_farm_await_start(f, 1, edit.text);
}

/* Tiles go when their job ends, so a proxy holds the result's last file back while the test reads them. */
static void an_open_baker_on_a_worker_streams_tiles(void **state)
{
    test_farm *f = *state;
    api *a = f->api;
    short_text gate = api_file(a, "gate");
    test_daemon proxy =
        proxy_start(a->scratch.text,
                    format_text("location ~ /files/manifest { if (-f %s) { return 503; } proxy_pass %s; }\n"
                                "location / { proxy_pass %s; }",
                                gate.text, a->server.url, a->server.url)
                        .text);
    test_farm_start_worker(f, 0, ARGS("--server", proxy.url));
    short_text id = api_upload(a, model_floor_and_lamp(), "floor.glb");
    api_await(a, api_submit(a, id.text, "").text, "done");

    write_text(a->scratch.text, "gate", "");
    short_text job = api_submit(a, id.text, ", \"edits\": [{\"node\": 1, \"translation\": [1, 2, 0]}]");
    short_text tiles = format_text("%s/tiles/all", job.text);
    await_logged(&f->workers[0], "HTTP 503");
    api_call(a, 200, tiles.text, NULL);
    const uint8_t *head = (const uint8_t *)a->body;
    assert_int_equal(a->body_size, 10 + 6 * head[6] * head[8]);

    assert_int_equal(unlink(gate.text), 0);
    api_await(a, job.text, "done");
    assert_int_equal(count_logged(&f->workers[0], "bake confined"), 1);
    api_refused(a, 404, "no tiles", tiles.text, NULL);
    api_call(a, 200, format_text("%s/events", job.text).text, NULL);
    expect_text(a->body, "event: tiles\ndata: {\"light\":\"direct\",\"base\":[\"");
    expect_text(a->body, "event: tiles\ndata: {\"light\":\"all\",\"base\":[\"");
    daemon_stop(&proxy);
}

static void a_preview_passes_a_busy_worker_and_others_wait(void **state)
{
    test_farm *f = *state;
    api *a = f->api;
    test_farm_start_worker(f, 0, NULL);
    short_text held = test_farm_hold_job(f, 0, NULL), waiting = test_farm_submit(f, ROUGH, "");
    api_await(a, test_farm_submit(f, ROUGH ", \"quality\": \"preview\"", "").text, "done");
    held_await_state(a, waiting.text, "queued");
    test_farm_release_job(f, 0);
    api_await(a, held.text, "done");
    api_await(a, waiting.text, "done");
}

static void cancel(api *a, const char *job)
{
    api_call(a, 200, format_text("%s/cancel", job).text, ARGS("-X", "POST"));
}

static void duplicates_share_a_bake_and_the_last_cancel_stops_it(void **state)
{
    test_farm *f = *state;
    api *a = f->api;
    test_farm_start_worker(f, 0, NULL);
    short_text first = test_farm_hold_job(f, 0, NULL);
    short_text scene_id = scene_of(a, first.text);
    short_text second = api_submit(a, scene_id.text, "");
    cancel(a, first.text);
    api_await_text(a, "/v1/workers", strrchr(second.text, '/') + 1);
    test_farm_release_job(f, 0);
    api_await(a, second.text, "done");
    assert_int_equal(count_logged(&f->workers[0], "bake started"), 1);

    pid_t child;
    cancel(a, test_farm_hold_job(f, 0, &child).text);
    api_await(a, test_farm_submit(f, ROUGH, "").text, "done");
    assert_int_not_equal(kill(child, 0), 0);
}

static void a_worker_keeps_sound_scenes_within_a_limit(void **state)
{
    test_farm *f = *state;
    short_text scenes = api_file(f->api, "worker-0/worker-1/scenes"),
               old = format_text("%s/%064d", scenes.text, 0);
    test_farm_start_worker(f, 0, ARGS("--max-cache-mb=1"));
    assert_true(folder_make(scenes.text));
    write_text(scenes.text, f->scene.text, "another scene");
    run_ok(ARGS("truncate", "-s", "1M", old.text));
    run_ok(ARGS("touch", "-d", "yesterday", old.text));
    api_await(f->api, test_farm_submit(f, ROUGH, "").text, "done");
    expect_listing(scenes.text, f->scene.text);
    run_ok(ARGS("cmp", format_text("%s/%s", scenes.text, f->scene.text).text,
                api_file(f->api, "workshop.glb").text));
}

static void a_workers_folder_may_be_emptied(void **state)
{
    test_farm *f = *state;
    test_farm_start_worker(f, 0, NULL);
    run_ok(ARGS("rm", "-r", api_file(f->api, "worker-0/worker-1").text));
    api_await(f->api, test_farm_submit(f, ROUGH, "").text, "done");
}

int main(int argc, char **argv)
{
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        FARM_TEST(a_worker_gives_the_bytes_of_a_local_bake),
        FARM_TEST(warnings_and_failures_reach_the_job),
        FARM_TEST(jobs_go_by_priority_and_then_by_age),
        FARM_TEST(every_worker_has_a_job_whatever_the_server_could_bake),
        FARM_TEST(an_edit_goes_to_the_worker_that_has_its_scene),
        FARM_TEST(an_edit_waits_two_seconds_for_the_worker_at_its_scene),
        FARM_TEST(an_open_baker_on_a_worker_streams_tiles),
        FARM_TEST(a_preview_passes_a_busy_worker_and_others_wait),
        FARM_TEST(duplicates_share_a_bake_and_the_last_cancel_stops_it),
        FARM_TEST(a_worker_keeps_sound_scenes_within_a_limit),
        FARM_TEST(a_workers_folder_may_be_emptied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The server keeps a child open for a scene that is being edited. */
#include "host/files.h"
#include "tests/support/api.h"
#include "tests/support/test.h"

#include <signal.h>
#include <unistd.h>

static short_text move_lamp(api *a, const char *scene_id, double x)
{
    return api_submit(a, scene_id,
                      format_text(", \"edits\": [{\"node\": 1, \"translation\": [%g, 2, 0]}]", x).text);
}

static pid_t finish(api *a, short_text job)
{
    api_await(a, job.text, "done");
    return api_await_child(a, job.text);
}

static void await_exit(pid_t pid)
{
    for (int tries = 0; kill(pid, 0) == 0; tries++) {
        expect(tries < 3000, "process %d stays", pid);
        usleep(10000);
    }
}

static void expect_as_if_baked_here(api *a, short_text job, double x)
{
    short_text edits = api_file(a, "edits.json"), local = api_file(a, "local");
    short_text text = format_text("[{\"node\": 1, \"translation\": [%g, 2, 0]}]", x);
    error err;
    expect_ok(
        file_write(a->scratch.text, "edits.json", (span){(uint8_t *)text.text, strlen(text.text)}, &err),
        &err);
    run_ok(ARGS(program_path("beambake").text, "bake", api_file(a, "floor.glb").text, "-o", local.text,
                "--edits", edits.text, "--server=", "--texel-size=0.1", "--quiet"));
    run_ok(
        ARGS("diff", "-r", "-x", "report.json", "-x", ".*", local.text, api_result_folder(a, job.text).text));
}

static void edits_share_a_child_and_stream_tiles(void **state)
{
    api *a = *state;
    short_text id = api_upload(a, model_floor_and_lamp(), "floor.glb"), first = api_submit(a, id.text, "");
    pid_t pid = finish(a, first);
    json_t *manifest = api_call(a, 200, format_text("%s/files/manifest.json", first.text).text, NULL);
    json_t *images = json_object_get(json_array_get(json_object_get(manifest, "pages"), 0), "images");
    short_text base = format_text("%s", text_member(json_array_get(images, 0), "sha256"));

    short_text job = move_lamp(a, id.text, 1);
    assert_int_equal(finish(a, job), pid);
    expect_as_if_baked_here(a, job, 1);
    api_call(a, 200, format_text("%s/events", job.text).text, NULL);
    const char *at = a->body;
    for (const char *const *light = ARGS("direct", "all"); *light; light++) {
        short_text event =
            format_text("event: tiles\ndata: {\"light\":\"%s\",\"base\":[\"%s\"],\"url\":\"%s/tiles/%s\"}",
                        *light, base.text, job.text, *light);
        expect_text(at, event.text);
        at = strstr(at, event.text);
    }
    expect_text(at, "event: page");
    api_call(a, 200, format_text("%s/tiles/direct", job.text).text, NULL);
    const uint8_t *head = (const uint8_t *)a->body;
    assert_int_equal(a->body_size, 10 + 6 * head[6] * head[8]);
    api_refused(a, 404, "no tiles", format_text("%s/tiles/other", job.text).text, NULL);

    /* A refused edit leaves it open, and other settings get another. */
    api_await(a, api_submit(a, id.text, ", \"edits\": [{\"node\": 9, \"intensity\": 1}]").text, "failed");
    api_refused(a, 404, "no tiles", format_text("%s/tiles/direct", job.text).text, NULL);
    assert_int_not_equal(finish(a, api_submit_anew(a, id.text, "")), pid);
    assert_int_equal(finish(a, move_lamp(a, id.text, 2)), pid);
}

static void a_cancelled_edit_leaves_it_open(void **state)
{
    api *a = *state;
    api_restart(a, ARGS("--max-bakes", "2"));
    short_text id = api_upload(a, model_floor_and_lamp(), "floor.glb");
    pid_t pid = finish(a, api_submit(a, id.text, ""));
    kill(pid, SIGSTOP);
    short_text job = move_lamp(a, id.text, 1);
    assert_int_equal(api_await_child(a, job.text), pid);
    api_call(a, 200, format_text("%s/cancel", job.text).text, ARGS("-X", "POST"));

    /* The next waits for it to stop, though there is room for another bake. */
    job = move_lamp(a, id.text, 2);
    assert_string_equal(text_member(api_call(a, 200, job.text, NULL), "state"), "queued");
    kill(pid, SIGCONT);
    assert_int_equal(finish(a, job), pid);
    expect_as_if_baked_here(a, job, 2);
}

static void a_crash_or_a_lost_folder_costs_only_time(void **state)
{
    api *a = *state;
    short_text id = api_upload(a, model_floor_and_lamp(), "floor.glb");
    pid_t pid = finish(a, api_submit(a, id.text, ""));
    kill(pid, SIGSTOP);
    short_text job = move_lamp(a, id.text, 1);
    assert_int_equal(api_await_child(a, job.text), pid);
    kill(pid, SIGABRT);
    kill(pid, SIGCONT);
    api_await(a, job.text, "done");
    expect_as_if_baked_here(a, job, 1);

    run_ok(ARGS("rm", "-r", format_text("%s/beambake-work", a->data.text).text));
    job = move_lamp(a, id.text, 2);
    api_await(a, job.text, "done");
    expect_as_if_baked_here(a, job, 2);
}

static void an_idle_child_may_die_or_lose_its_scene(void **state)
{
    api *a = *state;
    short_text id = api_upload(a, model_floor_and_lamp(), "floor.glb"), job = api_submit(a, id.text, "");
    pid_t pid = finish(a, job);
    api_call(a, 204, job.text, ARGS("-X", "DELETE"));
    api_call(a, 204, format_text("/v1/scenes/%s", id.text).text, ARGS("-X", "DELETE"));
    api_upload(a, model_floor_and_lamp(), "floor.glb");
    job = move_lamp(a, id.text, 1);
    assert_int_equal(finish(a, job), pid);
    expect_as_if_baked_here(a, job, 1);

    kill(pid, SIGKILL);
    await_exit(pid);
    job = move_lamp(a, id.text, 2);
    finish(a, job);
    expect_as_if_baked_here(a, job, 2);
}

static void an_idle_child_is_closed(void **state)
{
    api *a = *state;
    api_restart(a, ARGS("--keep-open", "200ms"));
    short_text id = api_upload(a, model_floor_and_lamp(), "floor.glb");
    await_exit(finish(a, api_submit(a, id.text, "")));
    short_text job = move_lamp(a, id.text, 1);
    finish(a, job);
    expect_as_if_baked_here(a, job, 1);
}

static void only_a_few_stay_open(void **state)
{
    api *a = *state;
    short_text id = api_upload(a, model_floor_and_lamp(), "floor.glb");
    pid_t first = finish(a, api_submit(a, id.text, "")), second = finish(a, api_submit_anew(a, id.text, ""));
    for (int i = 0; i < 3; i++) finish(a, api_submit_anew(a, id.text, ""));
    await_exit(first);
    assert_int_equal(kill(second, 0), 0);
}

static json_int_t peak_mb(api *a, short_text job)
{
    api_await(a, job.text, "done");
    json_t *report = api_call(a, 200, format_text("%s/files/report.json", job.text).text, NULL);
    return json_integer_value(json_object_get(report, "peak_memory_bytes")) >> 20;
}

static short_text submit_large(api *a, const char *scene_id, int intensity)
{
    short_text body =
        format_text("{\"scene\": \"%s\", \"settings\": {\"texel_size\": 0.005, \"indirect_quality\": "
                    "\"low\"}, \"edits\": [{\"node\": 1, \"intensity\": %d}]}",
                    scene_id, intensity);
    api_call(a, 202, "/v1/jobs", ARGS("-d", body.text));
    return api_header(a, "Location");
}

static void a_bake_that_cannot_stay_open_within_the_limit_is_made_without(void **state)
{
#ifdef __SANITIZE_ADDRESS__
    skip(); /* which holds on to what is freed */
#endif
    api *a = *state;
    short_text id = api_upload(a, model_floor_and_lamp(), "floor.glb");
    finish(a, submit_large(a, id.text, 1));
    json_int_t open_mb = peak_mb(a, submit_large(a, id.text, 2));
    api_restart(a, ARGS("--max-memory-mb", format_text("%lld", open_mb * 8 / 10).text));
    finish(a, submit_large(a, id.text, 3));
    await_exit(finish(a, submit_large(a, id.text, 5)));
    free(process_await(&a->server.process, a->server.process.err, "outgrew its memory limit"));

    /* With other settings there is room. */
    pid_t pid = finish(a, api_submit(a, id.text, ""));
    assert_int_equal(finish(a, move_lamp(a, id.text, 1)), pid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(edits_share_a_child_and_stream_tiles),
        API_TEST(a_cancelled_edit_leaves_it_open),
        API_TEST(a_crash_or_a_lost_folder_costs_only_time),
        API_TEST(an_idle_child_may_die_or_lose_its_scene),
        API_TEST(an_idle_child_is_closed),
        API_TEST(only_a_few_stay_open),
        API_TEST(a_bake_that_cannot_stay_open_within_the_limit_is_made_without),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

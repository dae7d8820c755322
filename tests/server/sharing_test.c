/* Many users on one server: duplicate jobs, slots, and the threads and memory that bakes share. */
#include "server/child/protocol.h"
#include "tests/support/api.h"
#include "tests/support/held.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#define POST ARGS("-X", "POST")
#define DELETE ARGS("-X", "DELETE")

static bool is_cached(const api *a) { return json_is_true(json_object_get(a->json, "cached")); }

static void expect_state(api *a, const char *job, const char *state)
{
    assert_string_equal(text_member(api_call(a, 200, job, NULL), "state"), state);
}

static short_text submit_with(api *a, const char *scene_id, const char *settings)
{
    short_text body = format_text("{\"scene\": \"%s\", \"settings\": {%s}}", scene_id, settings);
    api_call(a, 202, "/v1/jobs", ARGS("-d", body.text));
    return api_header(a, "Location");
}

static int count_bakes(const api *a)
{
    int count = 0;
    char *log = process_await(&a->server.process, a->server.process.err, "");
    for (const char *at = log; (at = strstr(at, "msg=\"bake started\"")); at++) count++;
    free(log);
    return count;
}

static void expect_same_archive(api *a, const char *job, const char *duplicate)
{
    short_text first = api_file(a, "first.tar.gz"), second = api_file(a, "second.tar.gz");
    api_call(a, 200, format_text("%s/result.tar.gz", job).text, ARGS("-o", first.text));
    api_call(a, 200, format_text("%s/result.tar.gz", duplicate).text, ARGS("-o", second.text));
    run_ok(ARGS("cmp", first.text, second.text));
}

static void a_repeat_is_done_at_once_and_outlives_the_original(void **state)
{
    api *a = *state;
    model *unlit = model_new();
    int mesh = model_mesh(unlit);
    model_floor(unlit, XYZ(0, 0, 0), 1, 1);
    model_place(unlit, mesh, (pose){0});
    short_text scene_id = api_upload(a, unlit, "scene.glb");
    short_text first = api_submit(a, scene_id.text, "");
    api_await(a, first.text, "done");
    assert_false(is_cached(a));
    short_text folder = api_result_folder(a, first.text);

    api_restart(a, NULL);
    short_text repeat = submit_with(a, scene_id.text, "\"padding\": 2, \"texel_size\": 1e-1");
    assert_string_equal(text_member(a->json, "state"), "done");
    assert_true(is_cached(a));
    expect_text(a->body, format_text("%s/files/scene.glb", repeat.text).text);
    api_call(a, 200, format_text("%s/events", repeat.text).text, NULL);
    expect_text(a->body, "event: warning\ndata: {\"code\":\"no_lights\"");
    expect_text(a->body, "event: page\n");
    expect_same_archive(a, first.text, repeat.text);
    assert_int_equal(count_bakes(a), 0);

    api_await(a, submit_with(a, scene_id.text, "\"texel_size\": 0.2").text, "done");
    assert_false(is_cached(a));

    api_call(a, 204, first.text, DELETE);
    api_call(a, 200, format_text("%s/files/lightmap-0.exr", repeat.text).text, NULL);
    api_call(a, 204, repeat.text, DELETE);
    assert_int_not_equal(access(folder.text, F_OK), 0);
    api_await(a, api_submit(a, scene_id.text, "").text, "done");
    assert_false(is_cached(a));
}

static void duplicates_share_a_bake_that_one_cancel_does_not_end(void **state)
{
    api *a = *state;
    short_text scene_id = held_upload(a, 1);
    short_text jobs[4] = {api_submit(a, scene_id.text, "")};
    api_await_child(a, jobs[0].text);
    for (size_t i = 1; i < COUNT_OF(jobs); i++) jobs[i] = api_submit(a, scene_id.text, "");
    assert_string_equal(text_member(a->json, "state"), "running");
    api_call(a, 200, format_text("%s/cancel", jobs[0].text).text, POST);
    api_call(a, 204, jobs[1].text, DELETE);
    api_release_scene(a, scene_id.text, true);

    api_await(a, jobs[2].text, "done");
    assert_false(is_cached(a));
    api_await(a, jobs[3].text, "done");
    assert_true(is_cached(a));
    expect_state(a, jobs[0].text, "cancelled");
    expect_same_archive(a, jobs[2].text, jobs[3].text);
    assert_int_equal(count_bakes(a), 1);
}

static void queued_duplicates_start_together_and_a_failure_is_not_kept(void **state)
{
    api *a = *state;
    short_text blocker = api_submit(a, held_upload(a, 1).text, "");
    short_text junk =
        format_text("%s", text_member(api_call(a, 201, "/v1/scenes", ARGS("-d", "junk")), "id"));
    short_text one = api_submit(a, junk.text, ""), other = api_submit(a, junk.text, "");
    api_await_child(a, blocker.text);
    api_call(a, 204, blocker.text, DELETE);
    api_await(a, one.text, "failed");
    expect_state(a, other.text, "failed");
    assert_int_equal(count_bakes(a), 2);
    api_await(a, api_submit(a, junk.text, "").text, "failed");
    assert_int_equal(count_bakes(a), 3);
}

/* Waits until a bake has been told to use so many threads, which its child_config says. */
static void await_threads(pid_t bake, int wanted)
{
    int threads = 0, fd = open(format_text("/proc/%d/fd/0", bake).text, O_RDONLY | O_CLOEXEC);
    for (int tries = 0; threads != wanted; tries++, usleep(2000)) {
        expect(tries < 30000, "the bake has %d threads, not %d", threads, wanted);
        assert_int_equal(pread(fd, &threads, sizeof threads, offsetof(child_config, threads_now)),
                         sizeof threads);
    }
    close(fd);
}

static void a_preview_passes_long_bakes_and_shares_their_threads(void **state)
{
    api *a = *state;
    api_restart(a, ARGS("--threads", "6", "--max-bakes", "2"));
    short_text slow = held_upload(a, 1), quick = held_upload(a, 2);
    pid_t first = api_await_child(a, api_submit_anew(a, slow.text, "").text);
    await_threads(first, 6);
    pid_t second = api_await_child(a, api_submit_anew(a, slow.text, "").text);
    await_threads(first, 3);
    short_text waiting = api_submit_anew(a, slow.text, ", \"priority\": 9");

    short_text preview = submit_with(a, quick.text, "\"quality\": \"preview\", \"texel_size\": 0.5");
    short_text next = submit_with(a, quick.text, "\"quality\": \"preview\", \"texel_size\": 0.25");
    await_threads(api_await_child(a, preview.text), 2);
    await_threads(second, 2);
    expect_state(a, next.text, "queued");
    api_release_scene(a, quick.text, true);
    api_await(a, preview.text, "done");
    api_await(a, next.text, "done");
    expect_state(a, waiting.text, "queued");
    await_threads(first, 3);
}

static void a_bake_that_fits_alone_is_put_off_and_not_failed(void **state)
{
    api *a = *state;
    api_restart(a, ARGS("--max-memory-mb", "128", "--max-bakes", "2"));
    short_text scenes[] = {held_upload(a, 1), held_upload(a, 2)}, jobs[2];
    int pipes[2];
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        jobs[i] = api_submit(a, scenes[i].text, "");
        pipes[i] = held_swell(a, scenes[i].text, api_await_child(a, jobs[i].text), 70);
    }
    free(process_await(&a->server.process, a->server.process.err, "put off until there is memory"));
    held_await_state(a, jobs[1].text, "queued");
    expect_state(a, jobs[0].text, "running");
    assert_int_equal(count_bakes(a), 2);

    api_release_scene(a, scenes[1].text, false);
    api_call(a, 204, jobs[0].text, DELETE);
    api_await(a, jobs[1].text, "done");
    for (size_t i = 0; i < COUNT_OF(pipes); i++) close(pipes[i]);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        API_TEST(a_repeat_is_done_at_once_and_outlives_the_original),
        API_TEST(duplicates_share_a_bake_that_one_cancel_does_not_end),
        API_TEST(queued_duplicates_start_together_and_a_failure_is_not_kept),
        API_TEST(a_preview_passes_long_bakes_and_shares_their_threads),
        API_TEST(a_bake_that_fits_alone_is_put_off_and_not_failed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

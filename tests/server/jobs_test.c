/* The queue, and the ways in which a job can end. */
#include "tests/support/api.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define POST ARGS("-X", "POST")

static short_text upload_held(api *a)
{
    short_text scene_id = api_upload(a, model_floor_and_lamp(), "scene.glb");
    api_hold_scene(a, scene_id.text);
    return scene_id;
}

static void expect_failure(api *a, const char *job, const char *code, const char *cause)
{
    json_t *failure = json_object_get(api_await(a, job, "failed"), "error");
    assert_string_equal(text_member(failure, "code"), code);
    expect_text(text_member(failure, "detail"), cause);
    api_refused(a, 409, cause, format_text("%s/result.tar.gz", job).text, NULL);
}

static void expect_no_result_folder(const api *a, const char *job)
{
    assert_int_not_equal(access(api_result_folder(a, job).text, F_OK), 0);
}

static void a_job_tells_what_was_asked_and_what_came_of_it(void **state)
{
    api *a = *state;
    short_text scene_id = api_upload(a, model_floor_and_lamp(), "scene.glb");
    short_text job = api_submit(a, scene_id.text, ", \"label\": \"'); DROP \\u00e9\\n<b>\"");
    assert_string_equal(text_member(a->json, "state"), "queued");
    assert_true(json_is_null(json_object_get(a->json, "started_at")));

    json_t *done = api_await(a, job.text, "done");
    assert_string_equal(text_member(done, "scene"), scene_id.text);
    assert_string_equal(text_member(done, "label"), "'); DROP \xc3\xa9?<b>");
    expect_text(a->body, "\"texel_size\":0.1,");
    expect_near(json_number_value(json_object_get(done, "progress")), 1, 0);
    assert_true(json_is_null(json_object_get(done, "error")));
    assert_int_equal(json_array_size(json_object_get(done, "files")), 4);
    expect_text(text_member(done, "finished_at"), "Z");

    api_refused(a, 409, "ended as done", format_text("%s/cancel", job.text).text, POST);
    api_call(a, 204, job.text, ARGS("-X", "DELETE"));
    api_refused(a, 404, "no job", job.text, NULL);
    expect_no_result_folder(a, job.text);
}

static void a_bad_scene_fails_its_job_and_the_server_goes_on(void **state)
{
    api *a = *state;
    short_text junk =
        format_text("%s", text_member(api_call(a, 201, "/v1/scenes", ARGS("-d", "junk")), "id"));
    short_text bad = api_submit(a, junk.text, "");
    short_text good = api_submit(a, api_upload(a, model_floor_and_lamp(), "scene.glb").text, "");
    expect_failure(a, bad.text, "bad_scene", "not a GLB");
    expect_no_result_folder(a, bad.text);
    api_await(a, good.text, "done");
}

static void a_scene_cannot_read_the_files_beside_it(void **state)
{
    api *a = *state;
    short_text other = api_upload(a, model_floor_and_lamp(), "scene.glb");
    short_text gltf = format_text(
        "{\"asset\": {\"version\": \"2.0\"}, \"scenes\": [{\"nodes\": [0]}], \"nodes\": [{\"mesh\": 0}],"
        " \"meshes\": [{\"primitives\": [{\"attributes\": {\"POSITION\": 0}}]}],"
        " \"accessors\": [{\"bufferView\": 0, \"componentType\": 5126, \"count\": 3, \"type\": \"VEC3\"}],"
        " \"bufferViews\": [{\"buffer\": 0, \"byteLength\": 36}],"
        " \"buffers\": [{\"uri\": \"%s\", \"byteLength\": 36}]}",
        other.text);
    api_refused(a, 422, other.text, "/v1/bake", ARGS("-d", gltf.text));
}

static void a_crash_fails_only_its_job(void **state)
{
    api *a = *state;
    short_text scene_id = upload_held(a);
    short_text doomed = api_submit(a, scene_id.text, "");
    pid_t child = api_await_child(a, doomed.text);
    short_text next = api_submit(a, api_upload(a, model_many_lights(1), "next.glb").text, "");
    kill(child, SIGABRT);
    expect_failure(a, doomed.text, "internal", "crashed with signal 6");
    api_await(a, next.text, "done");
}

static void queued_and_running_jobs_can_be_cancelled(void **state)
{
    api *a = *state;
    short_text scene_id = upload_held(a);
    short_text running = api_submit_anew(a, scene_id.text, ""),
               queued = api_submit_anew(a, scene_id.text, "");
    api_await_child(a, running.text);
    api_call(a, 200, format_text("%s?wait=1", running.text).text, NULL);
    assert_string_equal(text_member(a->json, "state"), "running");
    process waiter = api_begin(a, format_text("%s?wait=100", running.text).text, NULL);

    const char *jobs[] = {queued.text, running.text, running.text};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        api_call(a, 200, format_text("%s/cancel", jobs[i]).text, POST);
        assert_string_equal(text_member(a->json, "state"), "cancelled");
    }
    assert_string_equal(text_member(api_end(a, &waiter, 200), "state"), "cancelled");

    api_release_scene(a, scene_id.text, false);
    api_await(a, api_submit_anew(a, scene_id.text, "").text, "done");
    api_await(a, running.text, "cancelled");
    expect_no_result_folder(a, running.text);
}

static void higher_priorities_go_first_and_the_queue_has_a_limit(void **state)
{
    api *a = *state;
    api_restart(a, ARGS("--max-queue", "3"));
    short_text scene_id = upload_held(a);
    short_text blocker = api_submit_anew(a, scene_id.text, "");
    api_await_child(a, blocker.text);
    short_text low = api_submit_anew(a, scene_id.text, ", \"priority\": -1");
    short_text high = api_submit_anew(a, scene_id.text, ", \"priority\": 5");
    short_text later = api_submit_anew(a, scene_id.text, ", \"priority\": 5");
    short_text stored = format_text("%s/scenes/%s", a->data.text, scene_id.text);
    struct stat used;
    assert_int_equal(utimensat(AT_FDCWD, stored.text, (struct timespec[2]){0}, 0), 0);
    api_refused(a, 429, "3 jobs", "/v1/jobs",
                ARGS("-d", format_text("{\"scene\": \"%s\"}", scene_id.text).text));
    assert_string_not_equal(api_header(a, "Retry-After").text, "");
    expect(stat(stored.text, &used) == 0 && used.st_atime > 0, "a waiting client's scene would expire");

    const char *order[] = {blocker.text, high.text, later.text, low.text};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        api_await_child(a, order[i]);
        api_call(a, 204, order[i], ARGS("-X", "DELETE"));
    }
}

/* Lists jobs, and expects their labels to spell `labels`. */
static void expect_list(api *a, const char *query, const char *labels)
{
    json_t *jobs = json_object_get(api_call(a, 200, format_text("/v1/jobs%s", query).text, NULL), "jobs");
    assert_int_equal(json_array_size(jobs), strlen(labels));
    for (size_t i = 0; labels[i]; i++)
        assert_int_equal(*text_member(json_array_get(jobs, i), "label"), labels[i]);
}

static void jobs_are_listed_newest_first_a_page_at_a_time(void **state)
{
    api *a = *state;
    expect_list(a, "", "");
    short_text scene_id = upload_held(a);
    api_await_child(a, api_submit_anew(a, scene_id.text, ", \"label\": \"a\"").text);
    for (const char *label = "bcd"; *label; label++)
        api_submit_anew(a, scene_id.text, format_text(", \"label\": \"%c\"", *label).text);

    expect_list(a, "", "dcba");
    expect_list(a, "?state=running", "a");
    expect_list(a, "?state=queued&limit=2", "dc");
    short_text cursor = format_text("%s", text_member(a->json, "next"));
    expect_list(a, format_text("?state=queued&limit=2&cursor=%s", cursor.text).text, "b");
    expect_list(a, format_text("?limit=2&cursor=%s", cursor.text).text, "ba");
    assert_true(json_is_null(json_object_get(a->json, "next")));
}

static void expect_counts(const api *a, int queued, int running, int cancelled)
{
    expect_text(
        a->body,
        format_text("\"counts\":{\"queued\":%d,\"running\":%d,\"done\":0,\"failed\":0,\"cancelled\":%d}",
                    queued, running, cancelled)
            .text);
}

static void a_series_is_listed_and_counted_by_its_newest_job(void **state)
{
    api *a = *state;
    short_text scene_id = upload_held(a), first = api_submit_anew(a, scene_id.text, ", \"label\": \"a\"");
    short_text series = format_text("%s", text_member(a->json, "series"));
    assert_string_equal(series.text, text_member(a->json, "id"));
    api_await_child(a, first.text);
    short_text second = api_submit_anew(
        a, scene_id.text, format_text(", \"label\": \"b\", \"series\": \"%s\"", series.text).text);
    short_text third = api_submit_anew(
        a, scene_id.text, format_text(", \"label\": \"c\", \"series\": \"%s\"", series.text).text);
    assert_string_equal(text_member(a->json, "series"), series.text);
    api_submit_anew(a, scene_id.text, ", \"label\": \"%\"");
    api_call(a, 200, format_text("%s/cancel", second.text).text, POST);

    expect_list(a, "?newest=false&state=running", "a");
    expect_counts(a, 2, 1, 1);
    expect_list(a, "?newest=true", "%c");
    expect_counts(a, 2, 0, 0);
    expect_list(a, "?label=B", "b");
    expect_counts(a, 0, 0, 1);
    expect_list(a, "?label=%25", "%");
    expect_list(a, "?label=_", "");
    expect_list(a, "?label=%5C'", "");
    expect_list(a, "?label=b&newest=true", "");
    expect_counts(a, 0, 0, 0);

    api_call(a, 204, third.text, ARGS("-X", "DELETE"));
    expect_list(a, "?newest=true", "%b");
    expect_counts(a, 1, 0, 1);
    api_call(a, 204, first.text, ARGS("-X", "DELETE"));
    api_restart(a, NULL);
    expect_list(a, "?newest=true&state=cancelled", "b");
    expect_text(a->body, "\"cancelled\":1}");

    api_refused(a, 400, "newest must be true or false", "/v1/jobs?newest=yes", NULL);
    api_refused(a, 400, "at most 200 bytes", format_text("/v1/jobs?label=%0201d", 0).text, NULL);
    api_refused(a, 400, "series must be the id of a job", "/v1/jobs", ARGS("-d", "{\"series\": 1}"));
}

static void a_one_call_bake_is_cancelled_when_its_client_leaves(void **state)
{
    api *a = *state;
    upload_held(a);
    process curl =
        api_begin(a, "/v1/bake", ARGS("--data-binary", format_text("@%s/scene.glb", a->scratch.text).text));
    free(process_await(&a->server.process, a->server.process.err, "state=running"));
    kill(curl.pid, SIGKILL);
    outcome killed = process_finish(&curl);
    outcome_free(&killed);
    free(process_await(&a->server.process, a->server.process.err, "state=cancelled"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(a_job_tells_what_was_asked_and_what_came_of_it),
        API_TEST(a_bad_scene_fails_its_job_and_the_server_goes_on),
        API_TEST(a_scene_cannot_read_the_files_beside_it),
        API_TEST(a_crash_fails_only_its_job),
        API_TEST(queued_and_running_jobs_can_be_cancelled),
        API_TEST(higher_priorities_go_first_and_the_queue_has_a_limit),
        API_TEST(jobs_are_listed_newest_first_a_page_at_a_time),
        API_TEST(a_series_is_listed_and_counted_by_its_newest_job),
        API_TEST(a_one_call_bake_is_cancelled_when_its_client_leaves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

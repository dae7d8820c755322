/* What the data folder keeps, and for how long. tests/server/stores holds one folder of each format, as its
 * server left it when killed, with the database as SQL. Each has a job of every label below. */
#include "host/files.h"
#include "tests/support/api.h"
#include "tests/support/held.h"
#include "tests/support/test.h"

#include <sqlite3.h>
#include <unistd.h>

static void run_sql(const api *a, const char *sql)
{
    sqlite3 *db;
    assert_int_equal(sqlite3_open(api_file(a, "data/jobs.sqlite").text, &db), SQLITE_OK);
    expect(sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK, "%s", sqlite3_errmsg(db));
    sqlite3_close(db);
}

static void restore(api *a, int format)
{
    daemon_stop(&a->server);
    run_ok(ARGS("rm", "-r", a->data.text));
    run_ok(ARGS("cp", "-r", format_text("tests/server/stores/%d", format).text, a->data.text));
    bytes sql = {0};
    error err;
    expect_ok(file_read(api_file(a, "data/jobs.sql").text, &sql, &err), &err);
    assert_true(array_push(&sql, 0));
    run_sql(a, (const char *)sql.items);
    array_free(&sql);
}

static short_text find_job(api *a, const char *label)
{
    json_t *jobs = json_object_get(api_call(a, 200, "/v1/jobs", NULL), "jobs");
    size_t i = 0;
    while (strcmp(text_member(json_array_get(jobs, i), "label"), label) != 0) i++;
    return format_text("/v1/jobs/%s", text_member(json_array_get(jobs, i), "id"));
}

static void await_expiry(const api *a, const char *id, const char *reason)
{
    free(process_await(&a->server.process, a->server.process.err,
                       format_text("=%s reason=%s", id, reason).text));
}

static void stores_of_every_format_still_serve(void **state)
{
    api *a = *state;
    for (int format = 1; format <= 3; format++) {
        restore(a, format);
        api_restart(a, ARGS("--keep", "36500d"));
        api_await(a, find_job(a, "running").text, "done");
        api_await(a, find_job(a, "queued").text, "done");
        api_await(a, find_job(a, "cancelled").text, "cancelled");
        api_await(a, find_job(a, "failed").text, "failed");
        expect_text(a->body, "not a GLB");
        expect_text(a->body, "\"edits\":[]");

        short_text done = find_job(a, "done");
        api_call(a, 200, format_text("%s/files/lightmap-0.exr", done.text).text, NULL);
        digest hash = digest_of((span){(const uint8_t *)a->body, a->body_size});
        api_call(a, 200, format_text("%s/files/manifest.json", done.text).text, NULL);
        expect_text(a->body, hash.hex);
        api_call(a, 200, format_text("%s/events", done.text).text, NULL);
        expect_text(a->body, "event: page\n");

        daemon_stop(&a->server);
        run_sql(a,
                "UPDATE jobs SET finished_at = '2001', document = json_set(document, '$.finished_at', '2001')"
                " WHERE document ->> 'label' = 'done' AND finished_at > created_at");
        api_restart(a, NULL);
        await_expiry(a, strrchr(done.text, '/') + 1, "age");
    }
}

static void expect_scene(api *a, int code, const char *id)
{
    api_call(a, code, format_text("/v1/scenes/%s", id).text, NULL);
}

static short_text upload_filler(api *a, char letter, size_t size)
{
    short_text file = api_file(a, "filler");
    FILE *out = fopen(file.text, "we");
    expect(out, "cannot write %s", file.text);
    for (size_t i = 0; i < size; i++) putc(letter, out);
    fclose(out);
    api_call(a, 201, "/v1/scenes", ARGS("--data-binary", format_text("@%s", file.text).text));
    return format_text("%s", text_member(a->json, "id"));
}

static void age_removes_all_but_what_pending_jobs_need(void **state)
{
    api *a = *state;
    short_text running_scene = held_upload(a, 1), sky = upload_filler(a, 's', 10),
               profile = upload_filler(a, 'p', 10);
    short_text queued_scene = api_upload(a, held_model(2), "scene.glb");
    short_text old_scene = api_upload(a, held_model(3), "scene.glb"), old = api_submit(a, old_scene.text, "");
    api_await(a, old.text, "done");
    short_text old_result = api_result_folder(a, old.text), running = api_submit(a, running_scene.text, "");
    short_text order = format_text("{\"scene\": \"%s\", \"settings\": {\"sky_image\": \"%s\", \"lights\": "
                                   "[{\"ies\": \"%s\", \"position\": [0, 1, 0]}]}}",
                                   queued_scene.text, sky.text, profile.text);
    api_call(a, 202, "/v1/jobs", ARGS("-d", order.text));
    short_text queued = api_header(a, "Location"), newest = upload_filler(a, 'n', 10);

    api_restart(a, ARGS("--keep", "1ms"));
    await_expiry(a, newest.text, "age");
    api_refused(a, 404, "no job", old.text, NULL);
    assert_int_not_equal(access(old_result.text, F_OK), 0);
    expect_scene(a, 404, old_scene.text);
    const char *needed[] = {running_scene.text, queued_scene.text, sky.text, profile.text};
    for (size_t i = 0; i < COUNT_OF(needed); i++) expect_scene(a, 200, needed[i]);
    held_await_state(a, running.text, "running");
    held_await_state(a, queued.text, "queued");
}

static void the_quota_takes_the_least_recently_used_and_no_more(void **state)
{
    api *a = *state;
    enum { SIZE = 400 << 10 };
    short_text old = api_submit(a, api_upload(a, held_model(1), "scene.glb").text, "");
    api_await(a, old.text, "done");
    short_text asked_for = upload_filler(a, 'a', SIZE), unused = upload_filler(a, 'b', SIZE);
    short_text newest = upload_filler(a, 'c', SIZE);
    expect_scene(a, 200, asked_for.text);

    api_restart(a, ARGS("--max-disk-mb", "1")); /* all of them are too new to go */
    api_call(a, 200, old.text, NULL);
    api_restart(a, ARGS("--max-disk-mb", "1", "--keep-at-least", "1ms"));
    await_expiry(a, unused.text, "quota");
    api_refused(a, 404, "no job", old.text, NULL);
    expect_scene(a, 200, asked_for.text);
    expect_scene(a, 200, newest.text);
}

static void expect_tally(api *a, int done, json_int_t size)
{
    api_call(a, 200, "/metrics", NULL);
    expect_text(a->body, format_text("\nbeambake_jobs{state=\"done\"} %d\n", done).text);
    expect_text(a->body, format_text("\nbeambake_store_bytes %lld\n", size).text);
}

static void uploads_wait_while_nothing_can_make_room_for_them(void **state)
{
    api *a = *state;
    enum { SIZE = 600 << 10 };
    api_restart(a, ARGS("--max-disk-mb", "1"));
    api_refused(a, 413, "1 MiB (--max-disk-mb)", "/v1/scenes",
                ARGS("-H", "Content-Length: 2000000", "-H", "Expect: 100-continue", "-d", "x"));
    short_text first = upload_filler(a, 'a', SIZE);
    upload_filler(a, 'b', SIZE);
    free(process_await(&a->server.process, a->server.process.err, "uploads must wait"));
    api_refused(a, 429, "1 MiB (--max-disk-mb)", "/v1/scenes", ARGS("-d", "more"));
    assert_string_equal(api_header(a, "Retry-After").text, "10");
    api_refused(a, 429, "--max-disk-mb", "/v1/bake", ARGS("-d", "more"));
    api_submit(a, first.text, ""); /* what is here can still be baked */

    api_restart(a, ARGS("--max-disk-mb", "1", "--keep-at-least", "1ms"));
    free(process_await(&a->server.process, a->server.process.err, "upload expired"));
    api_call(a, 201, "/v1/scenes", ARGS("-d", "more"));
}

static void a_shared_result_counts_once_and_a_lost_one_is_baked_again(void **state)
{
    api *a = *state;
    short_text scene_id = api_upload(a, held_model(1), "scene.glb"), first = api_submit(a, scene_id.text, "");
    json_t *files = json_object_get(api_await(a, first.text, "done"), "files");
    json_int_t size = 0;
    for (size_t i = 0; i < json_array_size(files); i++)
        size += json_integer_value(json_object_get(json_array_get(files, i), "size"));
    short_text result = api_result_folder(a, first.text), duplicate = api_submit(a, scene_id.text, "");
    api_call(a, 204, format_text("/v1/scenes/%s", scene_id.text).text, ARGS("-X", "DELETE"));
    api_restart(a, NULL);
    expect_tally(a, 2, size);
    api_call(a, 204, first.text, ARGS("-X", "DELETE"));
    expect_tally(a, 1, size);

    assert_int_equal(unlink(format_text("%s/scene.glb", result.text).text), 0);
    short_text anew = api_submit(a, api_upload(a, held_model(1), "scene.glb").text, "");
    assert_true(json_is_false(json_object_get(api_await(a, anew.text, "done"), "cached")));
    api_call(a, 200, format_text("%s/files/scene.glb", anew.text).text, NULL);
    api_refused(a, 404, "no job", duplicate.text, NULL);
    api_call(a, 204, anew.text, ARGS("-X", "DELETE"));
    api_call(a, 204, format_text("/v1/scenes/%s", scene_id.text).text, ARGS("-X", "DELETE"));
    expect_tally(a, 0, 0);
    expect_text(a->body, "\nbeambake_jobs_ended_total{state=\"done\"} 1\n");
}

static void a_list_of_large_jobs_comes_in_shorter_pages(void **state)
{
    api *a = *state;
    restore(a, 2);
    run_sql(a,
            "UPDATE jobs SET document = json_set(document, '$.warnings', json_array(hex(zeroblob(1500000))))"
            " WHERE state NOT IN ('queued', 'running')");
    api_restart(a, ARGS("--keep", "36500d"));
    size_t count = json_array_size(json_object_get(api_call(a, 200, "/v1/jobs", NULL), "jobs"));
    api_call(a, 200, format_text("/v1/jobs?cursor=%s", text_member(a->json, "next")).text, NULL);
    assert_int_equal(count + json_array_size(json_object_get(a->json, "jobs")), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(stores_of_every_format_still_serve),
        API_TEST(age_removes_all_but_what_pending_jobs_need),
        API_TEST(the_quota_takes_the_least_recently_used_and_no_more),
        API_TEST(uploads_wait_while_nothing_can_make_room_for_them),
        API_TEST(a_shared_result_counts_once_and_a_lost_one_is_baked_again),
        API_TEST(a_list_of_large_jobs_comes_in_shorter_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
